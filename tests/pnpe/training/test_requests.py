import gzip

import numpy as np
import pytest

from tests.app.samples import IRIS, SETOSA, two_clusters
from tests.pnpe.helpers import refusal, score_rows, scores, table, train, warns_of


def test_a_model_comes_with_its_metrics_certificate_and_request(flower_model):
    report = flower_model.describe()
    assert report.features == ["sepal_length", "sepal_width", "petal_length", "petal_width"]
    assert report.classes == ["setosa", "versicolor", "virginica"]
    assert report.certificate.converged
    assert report.certificate.gap <= 1e-3
    assert report.training_rows == 150
    assert report.request.task == "classification"
    held_out = report.metrics.validation
    confusion = np.array(held_out.confusion_matrix)
    assert confusion.sum(axis=1).tolist() == [10, 10, 10]
    assert held_out.accuracy == pytest.approx(confusion.trace() / 30)
    assert [each.recall for each in held_out.per_class] == pytest.approx(confusion.diagonal() / 10)
    assert min(held_out.accuracy, held_out.balanced_accuracy, held_out.roc_auc) > 0.85


def test_the_same_seed_gives_the_same_model(flower_model):
    again = train(IRIS, target="species")
    assert again.metrics == flower_model.metrics
    assert scores(again, [SETOSA]).tolist() == scores(flower_model, [SETOSA]).tolist()


def test_refit_and_validation_choose_the_training_rows():
    assert train(IRIS, target="species", refit=False).report.training_rows == 120
    assert train(IRIS, target="species", validation=0).metrics.validation is None


@pytest.mark.parametrize("kernel", ["linear", "poly", "sigmoid"])
@pytest.mark.parametrize("scale", ["standard", "minmax", "none"])
def test_every_kernel_and_scale_trains(kernel, scale):
    params = {"kernel": kernel, "C": 10, "gamma": 0.01, "coef0": 1 if kernel == "poly" else 0}
    model = train(IRIS, target="species", scale=scale, params=params, validation=0)
    assert model.report.params.kernel == kernel
    assert model.predict([SETOSA]).tolist() == ["setosa"]


def test_class_weight_is_keyed_by_label():
    tied = "x,y\n" + "".join(f"{x},{y}\n" for x in range(10) for y in "ab")
    for heavy in "ab":
        model = train(tied, target="y", validation=0, params={"class_weight": {heavy: 10}})
        assert model.predict([[4]]).tolist() == [heavy]


def test_a_model_that_missed_its_tolerance_says_so():
    model = train(IRIS, target="species", params={"C": 1000, "tol": 1e-12, "max_seconds": 1e-9})
    assert not model.certificate.converged
    assert warns_of(model, "max_seconds")
    assert "tolerance" in score_rows(model, [SETOSA])[1][0]


def test_a_kernel_that_overflows_fails_the_training():
    params = {"kernel": "poly", "degree": 500, "gamma": 100}
    with refusal("training_failed", "overflow"):
        train(two_clusters("a", "b"), target="y", scale="none", params=params)


@pytest.mark.parametrize(
    ("fields", "code", "word"),
    [
        ({"target": "specis"}, "unknown_column", "Did you mean 'species'"),
        ({"target": None}, "target_required", "species"),
        ({"task": "regression"}, "unsupported_task", "categorical"),
        ({"ignore": ["colour"]}, "unknown_column", "colour"),
        ({"ignore": ["species"]}, "invalid_request", "target"),
        ({"colour": 1}, "invalid_request", "colour"),
        ({"validation": 1}, "invalid_request", "validation"),
        ({"params": {"C": 0}}, "invalid_request", "params.C"),
        ({"params": {"C": 1e300}}, "invalid_request", "params.C"),
        ({"params": {"gama": 1}}, "invalid_request", "params.gama"),
        ({"params": {"class_weight": {"rose": 2}}}, "unknown_class", "rose"),
        ({"params": {"epsilon": 0.1}}, "invalid_request", "`params.epsilon` does not apply"),
        ({"params": {"epsilon": 0.1}}, "invalid_request", "holds categories"),
        ({"params": {"nu": 0.1, "C": 2}}, "invalid_request", "Leave one out"),
        ({"params": {"nu": 0.1}, "search": "auto"}, "invalid_request", "Leave one out"),
        ({"task": "novelty", "params": {"C": 1}}, "invalid_request", "`params.C` does not apply"),
        ({"task": "novelty", "search": "auto"}, "invalid_request", "`search` does not apply"),
        ({"target": "petal_width", "threshold": 0.3}, "invalid_request", "`threshold` does not apply"),
        ({"target": "petal_width", "params": {"probability": True}}, "invalid_request", "probability"),
        ({"target": "petal_width", "search": {"metric": "accuracy"}}, "invalid_request", "'r2'"),
        ({"positive_class": "setosa"}, "invalid_request", "two classes"),
        ({"params": {"threshold": 0.3}}, "invalid_request", "two classes"),
        ({"threshold": 1}, "invalid_request", "threshold"),
        ({"threshold": 0.2, "params": {"threshold": 0.3}}, "invalid_request", "differ"),
        ({"weight": "w"}, "unknown_column", "`weight`"),
        ({"weight": "species"}, "invalid_request", "target"),
        ({"search": "grid"}, "invalid_request", '"auto"'),
        ({"search": {"C": []}}, "invalid_request", "search.C"),
        ({"search": {"C": [1, -1]}}, "invalid_request", "search.C.1"),
        ({"search": {"epsilon": [1]}}, "invalid_request", "search.epsilon"),
        ({"search": {"degree": [2]}}, "invalid_request", "search.degree"),
        ({"search": {"metric": "speed"}}, "invalid_request", "search.metric"),
        ({"search": {"metric": "r2"}}, "invalid_request", "search.metric"),
        ({"search": {"metric": "f1"}}, "invalid_request", "f1_macro"),
    ],
)
def test_a_bad_request_is_refused(fields, code, word):
    with refusal(code, word):
        train(IRIS, **{"target": "species", **fields})


def test_one_class_is_refused():
    with refusal("one_class", "'a'"):
        train(two_clusters("a", "a"), target="y")


def test_a_target_of_names_needs_the_task_spelled_out():
    text = "x,y\n" + "".join(f"{i / 2},name-{i}\n" for i in range(21))
    with refusal("too_many_classes", "21 different", "`task`"):
        train(text, target="y")
    assert len(train(text, target="y", task="classification").classes) == 21


def test_long_labels_that_start_alike_are_two_classes():
    labels = ["x" * 300 + end for end in "ab"]
    assert train(two_clusters(*labels), target="y").classes == labels


def test_a_gzipped_file_gives_the_same_model(flower_model):
    packed = table(gzip.compress(IRIS.encode()))
    assert packed.table.read_as.compression == "gzip"
    assert train(packed, target="species").metrics == flower_model.metrics
