import numpy as np
import pytest

from tests.pnpe.helpers import column, held_out_rows, scores, table, train
from tests.pnpe.samples import patients

pytestmark = pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")


@pytest.fixture(scope="module")
def model():
    return train(patients(), task="novelty", target="state", params={"nu": 0.1})


def test_a_far_row_is_novel(model):
    assert (model.classes, model.features) == ([-1, 1], ["marker", "luck"])
    assert "'state' was left out" in model.warnings[0]
    rows = [[0.3, 0.5], [9, 0.5]]
    assert model.predict(rows).tolist() == [1, -1]
    assert scores(model, rows)[0] > 0 > scores(model, rows)[1]
    assert model.predict(table("marker,luck\n0.3,0.5\n9,0.5\n")).tolist() == [1, -1]


def test_the_metrics_count_the_flagged_rows(model):
    metrics = model.metrics.validation
    assert metrics.novel_share == np.mean(column(held_out_rows(model), "prediction") == -1)
    assert sum(metrics.score_histogram.counts) == metrics.rows == 60
    assert (model.metrics.baseline, model.metrics.importance) == (None, None)


def test_an_evaluation_needs_no_labels(model):
    fresh = patients(seed=1).drop(columns="state")
    assert model.evaluate(fresh).novel_share == pytest.approx(0.1, abs=0.07)
    assert model.evaluate(fresh.assign(marker=fresh.marker + 10)).novel_share == 1


def test_a_column_that_never_varied_still_counts():
    model = train(patients().drop(columns="state").assign(alarms=0), task="novelty", params={"nu": 0.1})
    assert model.predict([[0.3, 0.5, 0], [0.3, 0.5, 5]]).tolist() == [1, -1]


def test_libsvm_labels_are_left_out():
    text = "".join(f"1 1:{row.marker} 2:{row.luck}\n" for row in patients().itertuples())
    model = train(text, task="novelty", params={"nu": 0.1})
    assert model.features == ["1", "2"]
    ordinary = {"1": 0.3, "2": 0.5}
    assert model.predict([ordinary, ordinary | {"7": 50}]).tolist() == [1, -1]


def test_the_stored_request_can_be_sent_again(model):
    assert train(patients(), **model.describe().request).metrics == model.metrics
