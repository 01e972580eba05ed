"""Jobs and models outlive dying processes and a full disk."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection

import psutil
import pytest
from sqlalchemy import func, select

from app.db import blobs
from app.jobs import lifecycle
from app.settings import MEGABYTE, Settings
from app.worker.run import share_of
from benchmarks.processes import family, has_exited, trainers
from pnpe_core.resources import available_threads, memory_bytes
from tests.app.samples import IRIS, SETOSA, noise
from tests.app.server import Server, ok, refused, until

# Out of reach, so that the fit lasts until its time is up on a machine of any speed.
ENDLESS = {"C": 1e6, "tol": 1e-15, "gamma": 0.05, "pre_extraction": "sample", "n_jobs": 1}

needs_limits = pytest.mark.skipif(sys.platform != "linux", reason="sets the limits of another process")


@pytest.fixture(scope="module")
def mortal(tmp_path_factory):
    """A server that the tests may kill. Each leaves it running."""
    with Server(tmp_path_factory.mktemp("mortal"), max_attempts=2) as server:
        yield server


def start_long_fit(server, seconds, name="long"):
    dataset = server.dataset(noise(6000))
    params = {**ENDLESS, "max_seconds": seconds}
    job = ok(server.submit(dataset, target="y", name=name, validation=0, params=params), 202)
    until(lambda: ok(server.get(f"/jobs/{job['id']}"))["progress"])
    assert ok(server.get(f"/jobs/{job['id']}"))["status"] == "running"
    return job


def uploads(server):
    return list(server.folder.glob("tmp/pnpe-*/*"))


def statuses(server, job):
    return [data["status"] for _, name, data in server.events(job) if name != "progress"]


@pytest.mark.database
def test_models_and_jobs_survive_a_kill_and_then_a_shutdown(mortal):
    iris = mortal.dataset(IRIS)
    model = mortal.train(iris, target="species")
    before = ok(mortal.predict(model, [SETOSA]))
    running = start_long_fit(mortal, seconds=3)
    queued = ok(mortal.submit(iris, target="species", name="queued"), 202)
    orphans = family(mortal.process)
    assert len(orphans) > 2
    for child in orphans[1:]:
        child.suspend()  # so that the fit and an upload are still under way
    with ThreadPoolExecutor(1) as thread:
        thread.submit(mortal.upload, IRIS)
        until(lambda: uploads(mortal))
        mortal.process.kill()
    mortal.process.wait()
    for child in orphans[1:]:
        with suppress(psutil.NoSuchProcess):
            child.resume()
    until(lambda: all(map(has_exited, orphans)))
    assert uploads(mortal)

    mortal.start()
    assert not uploads(mortal)
    starts = (name for _, name, _ in mortal.events(running) if name == "status")
    next(starts), next(starts)
    starts.close()
    with closing(HTTPConnection("127.0.0.1", mortal.port)) as waiting:
        waiting.request("GET", f"/jobs/{running['id']}?wait=600")
        ok(mortal.predict(model, [SETOSA] * 100))  # by now the service has that request
        mortal.stop()
        assert json.load(waiting.getresponse())["status"] == "running"
    assert mortal.process.returncode == 0

    mortal.start()  # the third start of a job that has two attempts: handing it back cost none
    assert ok(mortal.get(f"/models/{model['id']}/drift"))["rows"] >= 100  # a kill may lose the last second's
    assert ok(mortal.predict(model, [SETOSA])) == before
    assert ok(mortal.get(f"/models/{model['id']}")) == model
    assert [mortal.model_of(job)["version"] for job in (running, queued)] == [1, 1]
    assert statuses(mortal, running) == ["running", "running", "queued", "running", "succeeded"]


def test_a_service_whose_trainers_die_as_they_start_is_not_ready(mortal):
    def kill_trainers_until_unready():
        for trainer in trainers(mortal.process):
            with suppress(psutil.NoSuchProcess):
                trainer.kill()
        return (answer := mortal.get("/ready")).is_error and answer

    refused(until(kill_trainers_until_unready), 503, "not_ready", "A trainer died")
    ok(mortal.get("/health"))
    until(mortal.is_ready)


@pytest.mark.database
def test_a_job_that_keeps_killing_its_trainer_fails_and_the_queue_goes_on(mortal):
    job = start_long_fit(mortal, seconds=60)
    behind = ok(mortal.submit(mortal.dataset(IRIS), target="species"), 202)
    for _, name, _ in mortal.events(job):
        if name == "status":
            trainers(mortal.process)[0].kill()
    assert statuses(mortal, job) == ["running", "running", "failed"]
    error = mortal.ended(job)["error"]
    assert error["code"] == "worker_died"
    assert "2 times" in error["detail"]
    assert mortal.model_of(behind)["certificate"]["converged"]


@needs_limits
def test_a_job_that_runs_out_of_memory_says_so_and_the_queue_goes_on(mortal):
    iris, wide = mortal.dataset(IRIS), mortal.dataset("".join(f"{i % 2} {i % 9 + 1}:1\n" for i in range(50)))
    mortal.train(iris, target="species"), mortal.train(wide)  # so that every thread has started
    # As dense rows, these take gigabytes.
    huge = mortal.dataset("".join(f"{i % 2} {i + 1}:{i % 7 + 1}\n" for i in range(30_000)))
    [trainer] = trainers(mortal.process)
    unlimited = trainer.rlimit(psutil.RLIMIT_AS)
    trainer.rlimit(psutil.RLIMIT_AS, (trainer.memory_info().vms + 200 * MEGABYTE, unlimited[1]))
    job = mortal.ended(ok(mortal.submit(huge, validation=0, params={"gamma": 1e-3, "n_jobs": 1}), 202))
    trainer.rlimit(psutil.RLIMIT_AS, unlimited)
    assert (job["status"], job["error"]["code"]) == ("failed", "out_of_memory")
    assert mortal.train(iris, target="species")["certificate"]["converged"]


@needs_limits
@pytest.mark.database
def test_a_full_disk_refuses_the_write_and_harms_nothing(mortal):
    """No file may grow past the limit: first an upload's own copy, then SQLite's files."""
    model = mortal.train(mortal.dataset(IRIS), target="species")
    before = ok(mortal.get("/datasets")), ok(mortal.predict(model, [SETOSA]))
    content = noise(40_000)
    processes = family(mortal.process)
    unlimited = processes[0].rlimit(psutil.RLIMIT_FSIZE)
    for room in [0.5] if mortal.cluster else [0.5, 1.001]:
        for process in processes:
            process.rlimit(psutil.RLIMIT_FSIZE, (int(room * len(content)), unlimited[1]))
        try:
            refused(mortal.upload(content), 507, "storage_full")
            assert (ok(mortal.get("/datasets")), ok(mortal.predict(model, [SETOSA]))) == before
        finally:
            for process in processes:
                process.rlimit(psutil.RLIMIT_FSIZE, unlimited)
    assert mortal.dataset(content)["rows"] == 40_000
    assert mortal.train(mortal.dataset(IRIS), target="species")["certificate"]["converged"]


@pytest.mark.database
def test_deleting_frees_the_space(mortal):
    def stored():
        with mortal.database() as database, database.transaction() as session:
            chunks = session.scalar(select(func.sum(func.length(blobs.ChunkRow.data))))
        return chunks or 0, sum(path.stat().st_size for path in mortal.folder.glob("pnpe-data/*"))

    chunks, _ = stored()
    dataset = mortal.dataset(noise(40_000))
    model = mortal.train(mortal.dataset(IRIS), target="species", name="passing")
    _, files = stored()
    for path in (
        f"/datasets/{dataset['id']}",
        "/models/passing",
        f"/datasets/{model['request']['dataset_id']}",
    ):
        assert mortal.delete(path).status_code == 204
    assert stored()[0] == chunks
    assert mortal.cluster or stored()[1] < files - dataset["size_bytes"]


@pytest.mark.database
def test_only_the_first_of_two_runs_stores_its_model(server):
    job = start_long_fit(server, seconds=60, name="twice")

    def finish(model_id):
        with database.transaction() as session:
            return lifecycle.succeed(session, job["id"], model_id)

    with server.database() as database, ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(finish, "abcd")) == [False, False, False, True]
    assert server.train(server.dataset(IRIS), target="species")  # so the trainer has let go
    refused(server.get("/models/twice"), 404, "model_not_found")
    assert server.delete(f"/jobs/{job['id']}").status_code == 204


@pytest.mark.database
def test_the_api_answers_during_a_fit_and_can_cancel_it(server, iris, iris_model):
    job = start_long_fit(server, seconds=600)
    waiting = ok(server.submit(iris, target="species", name="never"), 202)
    assert ok(server.predict(iris_model, [SETOSA]))["predictions"] == ["setosa"]
    refused(server.delete(f"/datasets/{job['request']['dataset_id']}"), 409, "dataset_in_use", job["id"])
    refused(server.delete(f"/jobs/{job['id']}"), 409, "job_unfinished")
    for each in (waiting, job):
        assert ok(server.post(f"/jobs/{each['id']}/cancel"))["status"] == "cancelled"
    assert server.train(iris, target="species")["certificate"]["converged"]
    assert (statuses(server, job), statuses(server, waiting)) == (["running", "cancelled"], ["cancelled"])
    assert server.ended(job)["model_id"] is None


def test_slots_share_the_machine_unless_told_otherwise():
    unset = Settings(threads=None, memory_mb=None)
    assert share_of(unset, 1) == unset
    shared = share_of(unset, 4)
    assert shared.threads == max(available_threads() // 4, 1)
    assert shared.memory_mb == int(memory_bytes(None) / 2 / MEGABYTE)
    told = Settings(threads=3, memory_mb=5000)
    assert share_of(told, 4) == told
