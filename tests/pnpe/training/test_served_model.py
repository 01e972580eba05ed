"""The refit is served only if it is as good as the model that was scored, and within `max_seconds`."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from pnpe.scoring.predictor import TablePredictor
from pnpe.training import budget, job
from tests.pnpe.helpers import train, warns_of
from tests.pnpe.samples import houses, normal, patients, rare_events

pytestmark = pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")

KEPT = "This is the model that was scored"


def signal(columns, is_number, seed=0):
    frame, random = normal(1000, ["a", *(f"n{place}" for place in range(columns))], seed)
    value = frame.a + 0.2 * random.normal(size=1000)
    return frame.assign(y=value if is_number else value > 0)


@pytest.mark.parametrize(("columns", "is_number"), [(1, False), (1, True), (40, False)])
def test_a_wild_held_out_cell_does_not_spoil_the_served_model(columns, is_number):
    """With many columns the spoiled refit still knows the held-out rows by heart."""
    frame, fields = signal(columns, is_number), {"target": "y", "params": {"C": 10}}
    frame.loc[train(frame, **fields).held_out.scored.rows[0], "a"] = 999999
    model = train(frame, **fields)
    reported = model.metrics.validation.headline[0]
    assert model.evaluate(signal(columns, is_number, seed=1))[reported.metric] > reported.value - 0.06 > 0.75
    assert warns_of(model, KEPT, "800")
    assert model.report.training_rows == 800


@pytest.mark.parametrize("seed", range(4))
def test_a_sound_refit_is_served(seed):
    noise, random = normal(150, "abc", seed)
    for frame, target, fields in (
        (rare_events(600, seed=seed), "y", {"params": {"class_weight": "balanced"}}),
        (patients(60, seed), "state", {"params": {"C": 100}}),
        (houses(100, seed), "price", {"split": {"time": "area"}}),
        (noise.assign(y=random.integers(3, size=150)), "y", {"validation": 0.8}),
    ):
        assert train(frame, target=target, **fields).report.training_rows == len(frame)


@pytest.fixture
def clock(monkeypatch):
    """The job's time stands still, unless a test moves it. The engine's own goes on, far from its limit."""
    clock = SimpleNamespace(now=time.monotonic())
    for module in (job, budget):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def train_in(clock, frame, spent, **fields):
    """With 1,000 seconds, of which the fit of each phase takes what `spent` says."""
    spent = dict(spent)

    def spend(report):
        clock.now += spent.pop(report.phase, 0)

    return train(
        frame, target="state", params={"max_seconds": 1000}, progress=spend, started=clock.now, **fields
    )


@pytest.mark.parametrize(
    ("spent", "reason"),
    [({"validation": 600}, "no time to fit it again"), ({"validation": 300, "final": 600}, "cut short")],
)
def test_a_refit_without_the_time_to_finish_is_not_served(clock, spent, reason):
    model = train_in(clock, patients(), spent)
    assert (model.report.training_rows, model.certificate.converged) == (240, True)
    assert warns_of(model, KEPT, reason)


def test_a_budget_that_is_ample_changes_nothing(clock):
    model, unbounded = train_in(clock, patients(), {"validation": 100}), train(patients(), target="state")
    assert (model.metrics, model.warnings, model.report.training_rows) == (unbounded.metrics, [], 300)


@pytest.mark.parametrize("test", [None, patients(600, seed=1)], ids=["held out", "test set"])
@pytest.mark.parametrize("row_seconds", [0.4, 3])
def test_scoring_and_importance_shrink_to_the_budget(clock, monkeypatch, test, row_seconds):
    predict = TablePredictor.predict

    def slowly(model, inputs):
        clock.now += row_seconds * inputs.rows
        return predict(model, inputs)

    monkeypatch.setattr(TablePredictor, "predict", slowly)
    began = clock.now
    model = train_in(clock, patients(3000), {"validation": 700, "final": 700}, test=test)
    assert clock.now - began < 1000
    assert 30 <= model.metrics.validation.rows < 600
    assert model.metrics.validation.roc_auc > 0.7
    assert warns_of(model, "`max_seconds`", "of the 600 rows")
    if row_seconds < 1:
        assert [each.name for each in model.metrics.importance.columns] == ["marker", "luck"]
    else:
        assert warns_of(model, "no time to rank")
    assert np.isfinite(model.metrics.validation.headline[0].low)
