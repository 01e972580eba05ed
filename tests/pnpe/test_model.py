"""pnpe.train, Model and its file."""

import copy
import io
import json
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pnpe
from tests.app.samples import ROOT, SETOSA, customers
from tests.pnpe.samples import patients

IRIS_FILE = ROOT / "examples" / "iris.csv"
PLAIN = {"params": {"C": 1}}


@pytest.fixture(scope="module")
def people():
    frame = customers()
    return frame.set_axis([f"p{number}" for number in range(len(frame))])


@pytest.fixture(scope="module")
def churn(people):
    return pnpe.train(people, target="churned", params={"probability": True})


def test_every_kind_of_table_gives_the_same_model(people, churn, tmp_path):
    people.to_parquet(tmp_path / "people.parquet")
    arrow = pa.Table.from_pandas(people, preserve_index=False)
    for data in (pl.from_arrow(arrow), arrow, tmp_path / "people.parquet", pnpe.read(people)):
        model = pnpe.train(data, target="churned", params={"probability": True})
        assert model.features == churn.features
        np.testing.assert_allclose(model.decision_function(data), churn.decision_function(people), atol=1e-9)


def test_predictions_keep_the_index_and_the_labels(people, churn):
    rows = people.iloc[[7, 3, 3]]
    predicted, probabilities = churn.predict(rows), churn.predict_proba(rows)
    assert predicted.index.tolist() == probabilities.index.tolist() == ["p7", "p3", "p3"]
    assert probabilities.columns.tolist() == churn.classes == sorted(set(people["churned"]))
    assert churn.predict(rows.to_dict("records")).tolist() == predicted.tolist()
    assert churn.predict(rows.iloc[0].to_dict()).tolist() == predicted.tolist()[:1]


def test_a_file_holds_the_whole_model(people, churn, tmp_path):
    churn.save(tmp_path / "churn")
    for twin in (pnpe.load(tmp_path / "churn"), copy.deepcopy(churn), pickle.loads(pickle.dumps(churn))):
        assert twin.describe() == churn.describe()
        assert twin.predict_proba(people).equals(churn.predict_proba(people))
    assert [path.name for path in tmp_path.iterdir()] == ["churn"]


def test_the_report_is_json_with_attributes(churn):
    assert churn.metrics.validation.accuracy == churn.metrics["validation"]["accuracy"] > 0.5
    assert json.loads(json.dumps(churn.certificate))["gap"] == churn.certificate.gap <= 1e-3


def test_evaluate_counts_the_rows_that_were_trained_on(people, churn):
    metrics = churn.evaluate(people)
    assert metrics.accuracy == (churn.predict(people) == people["churned"]).mean()
    assert any("trained on" in warning for warning in metrics.warnings)


def test_the_format_of_an_export_is_named_or_its_suffix(tmp_path):
    model = pnpe.train(IRIS_FILE, target="species", **PLAIN)
    assert model.describe().request.name == "iris"
    assert model.export(tmp_path / "m.libsvm") == model.export(format="libsvm")
    assert (tmp_path / "m.libsvm").read_text().startswith("svm_type c_svc")
    with pytest.raises(pnpe.Error, match="Set `format`"):
        model.export(tmp_path / "m.bin")


def test_unusual_cells_and_a_missed_tolerance_warn():
    model = pnpe.train(IRIS_FILE, target="species", **PLAIN)
    with pytest.warns(pnpe.ModelWarning, match="far outside") as caught:
        model.predict(np.array([[500, 3.5, np.nan, 0.2]]))
    assert caught[0].filename == __file__
    model = pnpe.train(patients(300), target="state", params={"C": 1e6, "tol": 1e-300})
    with pytest.warns(pnpe.ModelWarning, match="did not reach its tolerance"):
        model.predict(patients(3))


@pytest.mark.parametrize(
    ("data", "fields", "code", "words"),
    [
        (IRIS_FILE, {"target": "specis"}, "unknown_column", "Did you mean 'species'"),
        (IRIS_FILE, {"target": "species", "promote": True}, "invalid_request", "`promote` is not a field"),
        (IRIS_FILE, {"target": "species", "params": {"C": -1}}, "invalid_request", "`params.C`"),
        (IRIS_FILE, {"target": "species", "seed": object()}, "invalid_request", "not a number"),
        (np.eye(3), {"target": "y"}, "invalid_request", "not a ndarray"),
        ([], {"target": "y"}, "invalid_request", "at least one table"),
    ],
)
def test_a_refusal_is_a_value_error_with_a_code_that_survives_pickling(data, fields, code, words):
    with pytest.raises(ValueError, match=words) as caught:
        pnpe.train(data, **fields)
    again = pickle.loads(pickle.dumps(caught.value))
    assert (type(again), again.code, str(again)) == (type(caught.value), code, str(caught.value))


def test_fields_may_be_tuples_arrays_and_numpy_numbers():
    frame = pd.read_csv(IRIS_FILE).assign(species=np.repeat([0, 1, 2], 50))
    params = {"C": np.float32(2), "class_weight": {np.int64(1): 3}}
    model = pnpe.train(frame, "species", ignore=frame.columns[:2], seed=np.int64(3), params=params)
    assert model.features == ["petal_length", "petal_width"]
    assert model.describe().params.class_weight == {"1": 3}


def test_other_files_are_refused_by_name(tmp_path):
    from pnpe_core import dump_model

    (tmp_path / "bare").write_bytes(dump_model(pnpe.SVC().fit([[0], [1]], [0, 1])))
    for path, words in ((IRIS_FILE, "not a pnpe model"), (tmp_path / "bare", "load_model")):
        with pytest.raises(pnpe.Error, match=words):
            pnpe.load(path)


def test_a_summary_keeps_names_as_text():
    model = pnpe.train(pd.read_csv(IRIS_FILE).rename(columns={"species": "<b>kind"}), target="<b>kind")
    assert "held-out rows" in repr(model)
    assert "&lt;b&gt;kind" in model._repr_html_()
    assert "<b>" not in model._repr_html_()


def test_a_function_gets_the_progress_and_may_stop_the_job():
    def stop(report):
        raise KeyboardInterrupt(report.phase)

    with pytest.raises(KeyboardInterrupt, match="validation"):
        pnpe.train(patients(300), target="state", progress=stop, **PLAIN)


def test_a_test_set_and_joined_tables():
    model = pnpe.train([patients(200), patients(50, seed=1)], "state", test=patients(30, seed=2))
    assert (model.describe().training_rows, model.metrics.validation.rows) == (250, 30)
    assert pnpe.train(patients(200), from_model=model).metrics.validation.rows == 40


def test_starting_from_a_model_saves_work():
    frame = patients(4200)
    parent = pnpe.train(frame[:4000], target="state", validation=0, **PLAIN)
    cold = pnpe.train(frame, target="state", validation=0, **PLAIN).certificate
    warm = pnpe.train(frame, from_model=parent).certificate
    assert warm.primal == pytest.approx(cold.primal, rel=2e-3)
    assert warm.kernel_evaluations < cold.kernel_evaluations


def test_a_model_file_of_version_1_predicts_and_can_be_started_from(tmp_path):
    model = pnpe.train(IRIS_FILE, target="species", **PLAIN)
    with zipfile.ZipFile(io.BytesIO(model.export())) as new, zipfile.ZipFile(tmp_path / "old", "w") as old:
        manifest = json.loads(new.read("manifest.json")) | {"version": 1}
        del manifest["target_offset"], manifest["target_scale"]
        old.writestr("manifest.json", json.dumps(manifest))
        for name in ("row_digests", "svm", "report.json"):
            old.writestr(name, new.read(name))
    earlier = pnpe.load(tmp_path / "old")
    assert earlier.decision_function([SETOSA]).equals(model.decision_function([SETOSA]))
    assert pnpe.train(IRIS_FILE, from_model=earlier).certificate.converged


def test_the_library_loads_nothing_of_the_service():
    script = (
        "import sys, pnpe; [getattr(pnpe, name) for name in dir(pnpe)];"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split())
    assert "pnpe_core" in loaded
    assert not loaded & {"app", "fastapi", "starlette", "sqlalchemy", "dbos", "onnx"}


def test_a_model_that_learned_bare_counts_gets_a_durations_own():
    """As release 0.1.0 read Parquet's durations."""
    counts = pd.DataFrame({"wait": np.arange(40) * 1500, "late": np.arange(40) > 19})
    model = pnpe.train(counts, "late", **PLAIN)
    durations = counts.astype({"wait": "timedelta64[ms]"})
    assert model.decision_function(durations).equals(model.decision_function(counts))
