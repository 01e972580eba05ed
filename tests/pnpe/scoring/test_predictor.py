"""Many rows are scored in batches, which are smaller the more classes there are."""

import numpy as np
import pandas as pd
import pytest

from pnpe.scoring import predictor
from tests.pnpe.helpers import train


@pytest.mark.parametrize("probability", [False, True])
def test_batches_give_what_one_call_gives(monkeypatch, probability):
    frame = pd.DataFrame({"x": np.arange(100) / 25, "y": np.repeat(list("abcd"), 25)})
    model = train(frame, target="y", validation=0, params={"C": 1, "probability": probability})
    whole = model.answer_table(frame)[0].outputs

    sizes, machine = [], type(model.predictor.deciding)
    outputs = machine.outputs
    monkeypatch.setattr(machine, "outputs", lambda self, X: sizes.append(X.shape[0]) or outputs(self, X))
    monkeypatch.setattr(predictor, "_BATCH_SCORES", 4 * 30)
    batched = model.answer_table(frame)[0].outputs
    assert sizes == [25] * 4
    np.testing.assert_array_equal(batched.predicted, whole.predicted)
    np.testing.assert_allclose(batched.scores, whole.scores, atol=1e-5)
    if probability:
        np.testing.assert_allclose(batched.probabilities, whole.probabilities, atol=1e-5)
    else:
        assert batched.probabilities is None
