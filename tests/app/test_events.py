"""A job's server-sent events."""

import pytest

from tests.app.server import ok, refused

pytestmark = pytest.mark.database


def test_a_job_is_followed_live_then_replayed_and_resumed(server, iris):
    job = ok(server.submit(iris, target="species", name="followed"), 202)
    live = list(server.events(job))
    numbers, names, payloads = zip(*live, strict=True)
    assert numbers == tuple(range(1, len(live) + 1))
    assert (names[0], payloads[0]) == ("status", {"status": "running"})
    assert set(names[1:-1]) == {"progress"}
    assert {"stage", "gap", "support_vectors", "elapsed"} <= payloads[1].keys()
    assert (names[-1], payloads[-1]) == ("end", server.ended(job))
    assert payloads[-2] == payloads[-1]["progress"]

    assert list(server.events(job)) == live
    assert list(server.events(job, after=3)) == live[3:]
    after_the_end = server.get(f"/jobs/{job['id']}/events", headers={"Last-Event-ID": str(numbers[-1])})
    assert after_the_end.status_code == 204


def test_a_stream_that_cannot_start_is_a_problem(server):
    refused(server.get("/jobs/nope/events"), 404, "job_not_found")
    refused(
        server.get("/jobs/nope/events", headers={"Last-Event-ID": "x"}), 422, "invalid_request", "last-event"
    )
