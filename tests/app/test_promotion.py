"""A version goes live only if nothing later has settled the matter, and its callers can still use it."""

from types import SimpleNamespace

import pytest

import pnpe
from app.models import promotion
from app.models.tables import NameRow
from tests.app.samples import noise, two_clusters
from tests.app.server import ok, refused
from tests.pnpe.samples import houses

pytestmark = pytest.mark.database

SLOW = {"C": 1e6, "tol": 1e-15, "gamma": 0.05, "max_seconds": 2, "n_jobs": 1}


def live_version(server, name):
    return ok(server.get(f"/models/{name}"))["version"]


def asking(promote, comparison=None):
    """Enough of a report to settle on."""
    request, fields = SimpleNamespace(promote=promote), {"task": "", "classes": []}
    return SimpleNamespace(request=request, comparison=comparison, features=[], model_dump=lambda: fields)


def test_a_rollback_stands_against_a_job_that_was_asked_for_before_it(server):
    small, request = server.dataset(noise(30)), {"target": "y", "name": "rolled-back", "validation": 0}
    for _ in range(2):
        server.train(small, promote=True, params={"C": 1}, **request)
    slow = ok(server.submit(server.dataset(noise(3000)), promote=True, params=SLOW, **request), 202)
    ok(server.put("/models/rolled-back/live", json={"version": 1}))
    late = server.model_of(slow)
    assert (late["live"], live_version(server, "rolled-back")) == (False, 1)
    assert "Not promoted. Version 1 was made live by a later request" in late["warnings"][-1]
    assert server.train(small, promote=True, params={"C": 1}, **request)["live"]


@pytest.mark.parametrize(("turns", "live"), [((1, 2), 3), ((2, 1), 2)])
def test_of_two_jobs_the_one_asked_for_last_is_live_whichever_ends_first(monkeypatch, turns, live):
    monkeypatch.setattr(promotion, "check_replaces", lambda *_: None)
    versions = NameRow(last_version=1, live_version=1, last_turn=2, live_turn=0)
    report = asking(True)
    for turn in turns:
        versions.last_version += 1
        promotion.settle(None, versions, report, turn)
    assert (versions.live_version, versions.live_turn) == (live, 2)


def test_another_task_or_other_classes_need_force(server):
    def train(first, second, **fields):
        return server.train(server.dataset(two_clusters(first, second)), **request, **fields)

    request = {"target": "y", "name": "changing", "params": {"C": 1}}
    train(0, 1)
    numbers = server.dataset(two_clusters(0, 1))
    response = server.submit(numbers, task="regression", promote=True, **request)
    refused(response, 409, "predictions_differ", "regression", "force")

    others = [train(0, 1, task="regression"), train(0, 2, promote=True), train("false", "true", promote=True)]
    assert all("Not promoted. The classes are" in model["warnings"][-1] for model in others[1:])
    for model in others:
        response = server.put("/models/changing/live", json={"version": model["version"]})
        refused(response, 409, "predictions_differ", "force")
    assert live_version(server, "changing") == 1
    assert train(0, 1, promote=True, positive_class=0)["live"]
    assert ok(server.put("/models/changing/live", json={"version": 2, "force": True}))["live"]


def test_only_a_better_version_goes_live_and_each_records_its_comparison(server):
    def train(seed, is_shuffled=False):
        rows = houses(seed=seed)
        rows = (
            rows.assign(price=rows.price.sample(frac=1, random_state=0).to_numpy()) if is_shuffled else rows
        )
        return server.train(server.dataset(rows.to_csv(index=False)), promote="if_better", **request)

    request = {"target": "price", "name": "contested", "params": {"C": 1}}
    first, better, shuffled, same = train(0, True), train(1), train(2, True), train(1)
    assert [each["live"] for each in (first, better, shuffled, same)] == [True, True, False, False]
    assert (first["comparison"], live_version(server, "contested")) == (None, 2)
    [score] = better["comparison"]["scores"]
    assert (better["comparison"]["live_version"], score["metric"], score["rows"]) == (1, "r2", 60)
    assert score["new"] == pytest.approx(better["metrics"]["validation"]["r2"])
    assert "over version 2. It is not clearly better than chance" in shuffled["warnings"][-1]
    assert "neither version was trained on" in same["warnings"][-1]

    client = pnpe.Client(str(server.base_url))
    client.promote("contested", 1)
    assert train(3)["comparison"]["live_version"] == 1
    assert client.push(client.pull("contested@2"), "contested").comparison is None
    refused(server.post("/train", json={"promote": "maybe"}), 422, "invalid_request", "if_better")


def test_several_targets_must_be_better_for_one_and_sound_for_all(server):
    def train(seed, shuffled=None):
        rows = houses(seed=seed).eval("tax = 10 * area + luck")
        if shuffled:
            rows[shuffled] = rows[shuffled].sample(frac=1, random_state=0).to_numpy()
        return server.train(server.dataset(rows.to_csv(index=False)), promote="if_better", **request)

    request = {"target": ["price", "tax"], "name": "contested-twice", "params": {"C": 1}}
    _, mixed, better = train(0, "tax"), train(1, "price"), train(2)
    assert (mixed["live"], better["live"]) == (False, True)
    assert "chance for 'price'" in mixed["comparison"]["reason"]
    assert [score["target"] for score in better["comparison"]["scores"]] == ["price", "tax"]


@pytest.mark.parametrize(("compared", "turn", "words"), [(1, 3, "went live before"), (2, 1, "later request")])
def test_a_comparison_counts_only_against_the_live_version_and_in_its_turn(
    monkeypatch, compared, turn, words
):
    monkeypatch.setattr(promotion, "check_replaces", lambda *_: None)
    versions = NameRow(last_version=3, live_version=2, last_turn=3, live_turn=2)
    report = asking("if_better", SimpleNamespace(better=True, live_version=compared))
    assert words in promotion.settle(None, versions, report, turn)[0]
    assert versions.live_version == 2
