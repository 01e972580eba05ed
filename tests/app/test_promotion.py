"""A version goes live only if nothing later has settled the matter, and its callers can still use it."""

from types import SimpleNamespace

import pytest

from app.models import promotion
from app.models.tables import NameRow
from tests.app.samples import noise, two_clusters
from tests.app.server import ok, refused

pytestmark = pytest.mark.database

SLOW = {"C": 1e6, "tol": 1e-15, "gamma": 0.05, "max_seconds": 2, "n_jobs": 1}


def live_version(server, name):
    return ok(server.get(f"/models/{name}"))["version"]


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
    report = SimpleNamespace(request=SimpleNamespace(promote=True), task="", features=[], classes=[])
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
