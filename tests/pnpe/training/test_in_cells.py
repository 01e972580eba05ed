import numpy as np
import pandas as pd
import pytest

import pnpe
from pnpe import summary
from tests.pnpe_core.reference import overlapping


def table(rows):
    X, y = overlapping(rows)
    return pd.DataFrame(X).add_prefix("x").assign(kind=np.arange(rows) % 3, y=np.where(y, "yes", "no"))


@pytest.mark.parametrize("recipe", ["auto", "plain"])
def test_either_recipe_obeys_cell_rows(recipe, tmp_path):
    rows = table(400)
    model = pnpe.train(rows, target="y", recipe=recipe, params={"cell_rows": 100}, progress=False)
    assert (model.certificate.scope, model.certificate.proved) == ("cells", True)
    assert model.metrics.validation.accuracy > 0.7
    assert f"in the worst of {model.certificate.cells} cells, converged" in str(model)
    model.save(tmp_path / "model.pnpe")
    assert pnpe.load(tmp_path / "model.pnpe").predict(rows).equals(model.predict(rows))
    with pytest.raises(pnpe.Error, match="cannot express a model with cells"):
        model.export(format="libsvm")


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({}, "on the exact problem"),
        ({"max_vectors": 20}, "over its basis"),
        ({"max_vectors": 20, "cell_rows": 100}, "cells (each over its basis)"),
    ],
)
def test_the_summary_says_what_the_certificate_covers(params, words):
    model = pnpe.train(table(200), target="x0", recipe="plain", validation=0, params=params, progress=False)
    assert words in summary.facts(model.report.model_dump())["Certificate"]
