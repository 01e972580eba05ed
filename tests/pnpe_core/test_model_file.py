import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pnpe_core import SVC, ModelFileError, dump_model, load_model
from tests.pnpe_core.reference import blobs

X, Y = blobs(90, 3)


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (X, Y),
        (X, Y > 0),
        (sparse.csr_matrix(X), np.array(["01", "1", "NA"])[Y]),
        (pd.DataFrame(X, columns=list("abcd")), np.array(["x", "y", "z"], object)[Y]),
    ],
)
@pytest.mark.parametrize(
    "copy", [lambda svc: load_model(dump_model(svc)), lambda svc: pickle.loads(pickle.dumps(svc))]
)
def test_a_stored_model_is_the_same_model(rows, labels, copy):
    model = SVC(C=3, class_weight={labels[0].item() if labels.dtype != object else "x": 2}).fit(rows, labels)
    loaded = copy(model)
    assert loaded.get_params() == model.get_params()
    for name in (name for name in vars(model) if name.endswith("_")):
        ours, theirs = getattr(model, name), getattr(loaded, name)
        assert type(ours) is type(theirs), name
        np.testing.assert_equal(
            *(part.toarray() if sparse.issparse(part) else part for part in (ours, theirs))
        )
    np.testing.assert_array_equal(loaded.decision_function(rows), model.decision_function(rows))


def rewritten(**changes):
    with np.load(io.BytesIO(dump_model(SVC().fit(X, Y)))) as archive:
        arrays = dict(archive)
    manifest = json.loads(arrays["manifest"].tobytes()) | changes.pop("manifest", {})
    buffer = io.BytesIO()
    np.savez(
        buffer, **arrays | changes | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)}
    )
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda: b"", "not a pnpe model"),
        (lambda: rewritten()[:-100], "not a pnpe model"),
        (lambda: rewritten(manifest={"version": 99}), "later release"),
        (lambda: rewritten(counts=np.array([1000, 1, 1])), "do not fit"),
        (lambda: rewritten(classes=np.array([{}, {}, {}])), "pickle"),
    ],
)
def test_other_bytes_are_refused(damage, cause):
    with pytest.raises(ModelFileError, match=cause):
        load_model(damage())


@pytest.mark.parametrize("name", ["two", "four", "regression", "novelty"])
def test_a_file_of_version_2_predicts_what_it_did(name):
    """The archive holds files that release 2877a72 wrote, and its answers."""
    with np.load(Path(__file__).parent / "files" / "version_2.npz") as recorded:
        model = load_model(recorded[name].tobytes())
        for outputs in (each.outputs(recorded["rows"]) for each in (model, load_model(dump_model(model)))):
            np.testing.assert_allclose(outputs.scores, recorded[f"{name} scores"], atol=1e-12)
            if outputs.probabilities is not None:
                np.testing.assert_allclose(
                    outputs.probabilities, recorded[f"{name} probabilities"], atol=1e-10
                )
    assert len(model.certificate_.problems) == (6 if name == "four" else 0)
