"""Rows that lie on a model's boundary get one label, whatever computes their score."""

import numpy as np
import pandas as pd
import pytest

import pnpe
from tests.pnpe.export.test_damaged_files import rewritten, setting
from tests.pnpe.export.test_exports import assert_onnx_agrees
from tests.pnpe.helpers import scores, train

pytestmark = pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")


def categories(seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame({"plan": random.choice(list("abc"), 200), "region": random.choice(list("wxyz"), 200)})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("params", [{"nu": 0.05}, {"nu": 0.2, "tol": 1e-10}, {"nu": 0.1, "tol": 0.05}])
def test_novelty_on_categories(seed, params):
    frame = categories(seed)
    model = train(frame, task="novelty", params=params, validation=0)
    labels = model.predict(frame)
    assert (labels == -1).mean() <= params["nu"]
    assert ((scores(model, frame) < 0) == (labels == -1)).all()
    assert [model.predict([row])[0] for row in frame[:20].to_dict("records")] == labels[:20].tolist()
    assert pnpe.Model.from_bytes(model.export()).predict(frame).equals(labels)
    assert_onnx_agrees(model, frame)


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_row_as_near_to_one_class_as_to_another(classes, kernel):
    levels = list("abcde")[:classes] * 7
    frame = pd.DataFrame({"level": levels, "y": [level.upper() for level in levels]})
    model = train(frame, target="y", params={"kernel": kernel, "tol": 1e-12, "C": 3}, validation=0)
    assert_onnx_agrees(model, pd.DataFrame({"level": ["unseen", *levels]}))


def test_a_model_of_an_earlier_release_keeps_its_own_boundary():
    frame = categories(0)
    model = train(frame, task="novelty", params={"nu": 0.05})
    earlier = pnpe.Model.from_bytes(rewritten(model.export(), "manifest.json", setting(["nudge"], 0)))
    encoded = model.predictor.manifest.pipeline.encode(model.predictor.schema.read(pnpe.read(frame).table)[0])
    assert scores(earlier, frame).tolist() == model.predictor.svm.decision_function(encoded).tolist()
    assert type(model.predictor.manifest).model_fields["nudge"].default == 0
