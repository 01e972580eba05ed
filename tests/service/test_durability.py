import os
import signal
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import app.main  # noqa: F401  (defines every table)
from app.db.base import Base
from app.db.engine import Database
from app.db.migrate import migrate
from app.settings import Settings
from tests.service.samples import IRIS, SETOSA, noise
from tests.service.server import Server, ok, refused, until

# Out of reach, so that the fit lasts until its time is up on a machine of any speed.
ENDLESS = {"C": 1e6, "tol": 1e-15, "gamma": 0.05, "pre_extraction": "sample", "n_jobs": 1}

needs_proc = pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="reads /proc")


def start_long_fit(server, seconds):
    dataset = server.dataset(noise(6000))
    params = {**ENDLESS, "max_seconds": seconds}
    job = ok(server.submit(dataset, target="y", name="long", validation=0, params=params), 202)
    until(lambda: ok(server.get(f"/jobs/{job['id']}"))["progress"])
    assert ok(server.get(f"/jobs/{job['id']}"))["status"] == "running"
    return job


def children(server):
    lists = Path(f"/proc/{server.process.pid}/task").glob("*/children")
    return [int(pid) for path in lists for pid in path.read_text().split()]


def trainer_of(server):
    [trainer] = [pid for pid in children(server) if "trainer" in Path(f"/proc/{pid}/cmdline").read_text()]
    return trainer


def has_exited(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def test_the_migrations_build_the_tables_that_the_code_expects(tmp_path):
    database = Database(Settings(data_dir=tmp_path, database_url=None))
    migrate(database)
    migrate(database)
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
    database.close()


@needs_proc
def test_models_and_jobs_survive_a_kill_in_mid_fit(tmp_path):
    with Server(tmp_path) as server:
        iris = server.dataset(IRIS)
        model = server.train(iris, target="species")
        before = ok(server.predict(model, [SETOSA]))
        running = start_long_fit(server, seconds=4)
        queued = ok(server.submit(iris, target="species", name="queued"), 202)
        orphans = children(server)
        assert trainer_of(server) in orphans
        server.process.kill()
        server.process.wait()
        until(lambda: all(map(has_exited, orphans)))

        server.start()
        assert ok(server.predict(model, [SETOSA])) == before
        assert ok(server.get(f"/models/{model['id']}")) == model
        assert [server.model_of(job)["version"] for job in (running, queued)] == [1, 1]
        assert sorted(each["name"] for each in ok(server.get("/models"))["items"]) == [
            "data",
            "long",
            "queued",
        ]


def test_a_shutdown_hands_the_job_back(tmp_path):
    with Server(tmp_path) as server:
        job = start_long_fit(server, seconds=3)
        server.stop()
        server.start()
        assert server.model_of(job)["version"] == 1


@needs_proc
def test_a_job_outlives_its_training_process(server):
    job = start_long_fit(server, seconds=2)
    os.kill(trainer_of(server), signal.SIGKILL)
    assert server.model_of(job)["name"] == "long"


def test_the_api_answers_during_a_fit_and_can_cancel_it(server, iris, iris_model):
    job = start_long_fit(server, seconds=60)
    assert ok(server.predict(iris_model, [SETOSA]))["predictions"] == ["setosa"]
    refused(server.delete(f"/datasets/{job['request']['dataset_id']}"), 409, "dataset_in_use", job["id"])
    refused(server.delete(f"/jobs/{job['id']}"), 409, "job_unfinished")
    assert ok(server.post(f"/jobs/{job['id']}/cancel"))["status"] == "cancelled"
    assert server.train(iris, target="species")["certificate"]["converged"]
    assert server.ended(job)["model_id"] is None
