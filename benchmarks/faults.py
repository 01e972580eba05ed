"""The fault run: python -m benchmarks.faults [--jobs 200] [--faults 32] [--seed 0]

Sends jobs to two APIs and three workers on PostgreSQL, while killing them and restarting the database.
Fails unless each accepted job ends with exactly one model, and no process is left behind.
"""

import argparse
import io
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np
import psutil

from benchmarks.deployment import PATIENCE_SECONDS, Deployment, until
from benchmarks.postgresql import Cluster
from benchmarks.processes import trainers

FAULTS = ("kill a worker", "kill an API", "restart the database", "kill a trainer")

_SENDERS = 6  # more than the workers, so that a kill finds them busy
_FIT_SECONDS = 0.4
# Out of reach, so that each fit takes its time on a machine of any speed.
ENDLESS = {"C": 1e6, "tol": 1e-15, "gamma": 0.05, "pre_extraction": "sample"}


def noise(rows: int) -> bytes:
    """A CSV file whose labels, in `y`, have nothing to do with its eight features."""
    random, file = np.random.default_rng(0), io.BytesIO()
    table = np.column_stack([random.normal(size=(rows, 8)), random.integers(2, size=rows)])
    np.savetxt(file, table, "%.4g", ",", header="a,b,c,d,e,f,g,h,y", comments="")
    return file.getvalue()


class FaultRun:
    def __init__(self, deployment: Deployment, cluster: Cluster, seed: int) -> None:
        self._deployment, self._cluster, self._random = deployment, cluster, Random(seed)

    def run(self, jobs: int, faults: int) -> Counter[str]:
        """Counts what happened."""
        self._dataset = self._deployment.ask("POST", "/datasets", files={"file": noise(3000)})["id"]
        kinds = [FAULTS[number % len(FAULTS)] for number in range(faults)]
        self._random.shuffle(kinds)
        with ThreadPoolExecutor(_SENDERS) as senders:
            sent = [senders.submit(self._see_through, number) for number in range(jobs)]
            for number, kind in enumerate(kinds, 1):
                # Spread over the jobs and not over time, which a slow machine would spend on restarts.
                due = number * (jobs - _SENDERS) // faults
                until(lambda due=due: sum(each.done() for each in sent) >= due)  # type: ignore[misc]
                time.sleep(self._random.uniform(0, _FIT_SECONDS))
                self._inflict(kind)
            ended = [each.result() for each in sent]
        return Counter(kinds) + self._check(ended)

    def _see_through(self, number: int) -> dict[str, Any]:
        ask, clients = self._deployment.ask, self._deployment.clients[:: 1 if number % 2 else -1]
        request = {
            "dataset_id": self._dataset,
            "target": "y",
            "name": f"model-{number}",
            "params": {**ENDLESS, "max_seconds": _FIT_SECONDS},
        }
        options = {"params": {"wait": PATIENCE_SECONDS / 2}, "headers": {"Idempotency-Key": str(number)}}
        return ask("POST", "/train", clients, json=request, **options)

    def _inflict(self, kind: str) -> None:
        deployment = self._deployment
        if kind == "restart the database":
            return self._restart_database()
        role = "api" if kind == "kill an API" else "worker"
        name = self._random.choice([name for name in deployment.processes if name.startswith(role)])
        if kind == "kill a trainer":
            until(lambda: trainers(deployment.processes[name]))
            with suppress(psutil.NoSuchProcess):
                trainers(deployment.processes[name])[0].kill()
        else:
            deployment.processes[name].kill()
            deployment.processes[name].wait()
            deployment.start(name)

    def _restart_database(self) -> None:
        self._cluster.stop(self._random.choice(["fast", "immediate"]))
        for client in self._deployment.clients:
            with suppress(httpx.TransportError):  # it was killed, and has yet to start
                answers = [client.get(path).status_code for path in ("/health", "/ready", "/jobs")]
                _expect("answers without a database", answers, [200, 503, 503])
        time.sleep(self._random.uniform(0, 8))  # often longer than a worker may be silent
        self._cluster.start()

    def _check(self, ended: list[dict[str, Any]]) -> Counter[str]:
        ask = self._deployment.ask
        _expect("jobs that did not succeed", [job for job in ended if job["status"] != "succeeded"], [])
        _expect(
            "the jobs", sorted(job["id"] for job in self._all("/jobs")), sorted(job["id"] for job in ended)
        )
        models = sorted((model["id"], model["name"], model["version"]) for model in self._all("/models"))
        _expect("the models", models, sorted((job["model_id"], job["request"]["name"], 1) for job in ended))
        for model_id, name, _ in models:
            answer = ask("GET", "/predict", params={"model": name, "x": "0,0,0,0,0,0,0,0"})
            _expect("the model that answers", answer["model_id"], model_id)
        self._deployment.await_ready()
        histories = [self._deployment.clients[0].get(f"/jobs/{job['id']}/events").text for job in ended]
        again = sum(history.count('{"status": "running"}') > 1 for history in histories)
        return Counter({"jobs": len(ended), "models": len(models), "jobs that had to start again": again})

    def _all(self, path: str) -> list[dict[str, Any]]:
        items: list[dict[str, Any]] = []
        cursor = ""
        while cursor is not None:
            page = self._deployment.ask("GET", path, params={"cursor": cursor})
            items, cursor = items + page["items"], page["next_cursor"]
        return items


def _expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise AssertionError(f"{what}: expected {expected}, found {found}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--faults", type=int, default=32)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--logs", type=Path, help="an empty folder in which to keep the logs")
    options = parser.parse_args()
    with TemporaryDirectory() as folder, Cluster() as cluster:
        url = cluster.create_database()
        with Deployment(options.logs or Path(folder), 2, 3, database_url=url, threads=1) as deployment:
            deployment.await_ready()
            counts = FaultRun(deployment, cluster, options.seed).run(options.jobs, options.faults)
        _expect("processes left behind", deployment.leftovers(), [])
    for what, count in counts.items():
        print(f"{count:5} {what}")
    print("Each job has exactly one model, and no process is left.")


if __name__ == "__main__":
    main()
