"""Times the running service: python -m benchmarks.serving DATA_FOLDER [--postgresql] [--only PART ...]

Needs wrk, and a9a.npz and tables/ in the folder. Everything runs on loopback.
"""

import argparse
import io
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx
import numpy as np
import pandas as pd
import psutil
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_iris

from benchmarks.cases import CASES
from benchmarks.deployment import Deployment, until
from benchmarks.faults import ENDLESS, noise
from benchmarks.postgresql import Cluster
from benchmarks.processes import family, free_port, trainers
from pnpe_core import SVC

_ROUNDS, _SECONDS, _CONNECTIONS = 3, 2, 8
_SCALING_ROUNDS, _FITS = 7, 8
_IRIS_ROW = "5.1,3.5,1.4,0.2"
_A9A = {"C": 1, "gamma": 0.05}
_OURS = {"iris": ("iris",), "a9a": ("a9a-libsvm", "a9a-csv")}
_BARE_ROUTES = {"iris": ("def", "async"), "a9a": ("def", "async", "sparse")}
_TABLES, _TABLE_ROWS, _RECIPES = ("credit", "adult", "magic"), 20_000, ("auto", "plain")
_MEGABYTE = 2**20


class Load(NamedTuple):
    requests: int
    rate: float
    p99_ms: float


def load(url: str, connections: int = _CONNECTIONS) -> Load:
    command = ["wrk", "--latency", "-t1", f"-c{connections}", f"-d{_SECONDS}s", url]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = re.search(r"99%\s+([\d.]+)(us|ms|s).*?(\d+) requests in.*Requests/sec:\s+([\d.]+)", report, re.S)
    if found is None or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(report)
    return Load(int(found[3]), float(found[4]), float(found[1]) * {"us": 1e-3, "ms": 1, "s": 1e3}[found[2]])


class Service(Deployment):
    def upload(self, content: bytes) -> str:
        return self.ask("POST", "/datasets", files={"file": content})["id"]

    def train(self, dataset_id: str, wait: float = 500, **request: object) -> dict[str, Any]:
        return self.ask("POST", "/train", params={"wait": wait}, json={"dataset_id": dataset_id, **request})

    def url(self, model: str, row: str) -> str:
        return f"{self.clients[0].base_url}/predict?model={model}&x={row}"

    @contextmanager
    def fitting(self, dataset_id: str, **request: object) -> Iterator[None]:
        """A fit on every core, which is cancelled on the way out."""
        job = f"/jobs/{self.train(dataset_id, 0, **request)['id']}"
        until(lambda: self.ask("GET", job)["progress"])
        yield
        if self.ask("POST", f"{job}/cancel")["status"] != "cancelled":
            raise RuntimeError("the fit ended too soon")


class Bench:
    def __init__(self, data: Path, folder: Path, cluster: Cluster | None, stack: ExitStack) -> None:
        self._folder, self._cluster, self._tables = folder, cluster, data / "tables"
        self._a9a, text = CASES["a9a"].load(data), io.BytesIO()
        dump_svmlight_file(self._a9a.X, self._a9a.y, text, zero_based=False)
        self._a9a_text = text.getvalue()
        self._service = service = stack.enter_context(self._started("service", workers=0, slots=1))
        iris = load_iris(as_frame=True).frame.to_csv(index=False).encode()
        self._iris, self._noise = service.upload(iris), service.upload(noise(20_000))
        self._a9a_id = service.upload(self._a9a_text)
        service.train(self._iris, target="target", name="iris")

    def rate(self) -> None:
        X, y, service = self._a9a.X, self._a9a.y, self._service
        table = service.upload(pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(index=False).encode())
        service.train(table, target="y", name="a9a-csv", scale="none", validation=0, params=_A9A)
        service.train(self._a9a_id, name="a9a-libsvm", validation=0, params=_A9A)
        # The support vectors alone have the same optimum, and scikit-learn fits them much sooner.
        support = SVC(C=_A9A["C"], gamma=_A9A["gamma"]).fit(X, y).support_
        np.savez(self._folder / "a9a.npz", X=X[support], y=y[support], **_A9A)  # type: ignore[arg-type]
        rows = {"iris": _IRIS_ROW, "a9a": ",".join(f"{value:g}" for value in X[0])}
        with _bare_server(self._folder / "a9a.npz") as bare:
            for model, row in rows.items():
                ours = {name: service.url(name, row) for name in _OURS[model]}
                theirs = {
                    f"bare /{route}": f"{bare}/{route}?model={model}&x={row}" for route in _BARE_ROUTES[model]
                }
                urls = ours | theirs
                rounds = [{name: load(url).rate for name, url in urls.items()} for _ in range(_ROUNDS)]
                rates = {name: median(each[name] for each in rounds) for name in urls}
                best = max(rates[name] for name in theirs)
                for name, rate in rates.items():
                    print(f"{name}: {rate:.0f} a second, {rate / best:.2f} of the best bare route")

    def recipes(self) -> None:
        for name in _TABLES:
            table = pd.read_csv(self._tables / f"{name}.csv.gz", nrows=_TABLE_ROWS)
            dataset_id = self._service.upload(table.to_csv(index=False).encode())
            row = quote(table.drop(columns="target").dropna()[:1].to_csv(index=False, header=False).strip())
            urls = [self._service.url(f"{name}-{recipe}", row) for recipe in _RECIPES]
            for recipe in _RECIPES:
                self._service.train(dataset_id, target="target", name=f"{name}-{recipe}", recipe=recipe)
            rounds = [[load(url).rate for url in urls] for _ in range(_ROUNDS)]
            auto, plain = map(median, zip(*rounds, strict=True))
            print(f"{name}, {len(table):,} rows: auto {auto:.0f}/s, plain {plain:.0f}: {auto / plain:.2f}")

    def latency(self) -> None:
        url = self._service.url("iris", _IRIS_ROW)
        for connections in (1, _CONNECTIONS):
            idle = median(load(url, connections).p99_ms for _ in range(_ROUNDS))
            with self._service.fitting(self._noise, target="y", params=ENDLESS):
                busy = median(load(url, connections).p99_ms for _ in range(_ROUNDS))
            print(
                f"p99 of {connections} clients: {idle:.2f} ms, {busy:.2f} in a fit: {busy / idle:.1f} times"
            )
            time.sleep(1)

    def cancel(self) -> None:
        fits: dict[str, tuple[str, dict[str, Any]]] = {
            "noise": (self._noise, {"target": "y", "params": ENDLESS}),
            "a9a": (self._a9a_id, {"params": {"C": 1e4, "tol": 1e-9}}),
            "a search": (self._noise, {"target": "y", "search": {"C": [1e4, 1e5], "gamma": [0.3, 1]}}),
        }
        for name, (dataset_id, request) in fits.items():
            delays = []
            for pause in (0.2, 1, 3):
                with self._service.fitting(dataset_id, **request):
                    time.sleep(pause)
                    began = time.perf_counter()
                delays.append(self._last_busy() - began)
            print(
                f"the CPU is free after cancelling {name}: {', '.join(f'{delay:.2f}' for delay in delays)} s"
            )

    def memory(self) -> None:
        def show(when: str) -> None:
            sizes = (member.memory_info().rss / _MEGABYTE for member in (api, trainer))
            print("{}: API {:.1f} MB, trainer {:.1f} MB".format(when, *sizes))

        process = self._service.processes["api-0"]
        api, [trainer] = psutil.Process(process.pid), trainers(process)
        for stage, (predictions, jobs) in {"warmed": (5000, 30), "then": (50_000, 300)}.items():
            done = 0
            while done < predictions:
                done += load(self._service.url("iris", _IRIS_ROW)).requests
            show(f"{stage}, after {done} predictions")
            for seed in range(jobs):
                self._service.train(self._iris, target="target", name="many", seed=seed)
            show(f"{stage}, after {jobs} jobs")

    def scaling(self) -> None:
        X, y = sparse.csr_array(self._a9a.X), self._a9a.y
        with (
            self._started("scaling-1", 1, slots=0, threads=1) as single,
            self._started("scaling-2", 2, slots=0, threads=1) as double,
            ProcessPoolExecutor(1, get_context("spawn")) as alone,
            ProcessPoolExecutor(2, get_context("spawn")) as pair,
        ):
            queues = [(service, service.upload(self._a9a_text)) for service in (single, double)]
            runs = [partial(_empty_queue, *queue) for queue in queues]
            runs += [partial(_bare_fits, pool, X, y) for pool in (alone, pair)]
            # By turns, because the machine's speed drifts. The first turn starts the pools' processes.
            turns = [[run() for run in runs] for _ in range(1 + _SCALING_ROUNDS)][1:]
        times = [median(each) for each in zip(*turns, strict=True)]
        for kind, (one, two) in {"worker": times[:2], "bare process": times[2:]}.items():
            print(
                f"{_FITS} fits of a9a: {one:.1f} s on one {kind}, {two:.1f} s on two: {one / two:.2f} times"
            )

    @contextmanager
    def _started(self, name: str, workers: int, slots: int, **settings: object) -> Iterator[Service]:
        (self._folder / name).mkdir()
        if self._cluster:
            settings["database_url"] = self._cluster.create_database()
        with Service(self._folder / name, 1, workers, slots, **settings) as service:
            service.await_ready()
            yield service

    def _last_busy(self) -> float:
        """When the service last used half a core, before a quiet second. A new trainer's imports count."""
        busy, before = time.perf_counter(), self._cpu_seconds()
        while time.perf_counter() - busy < 1:
            time.sleep(0.1)
            if abs((used := self._cpu_seconds()) - before) > 0.05:
                busy = time.perf_counter()
            before = used
        return busy

    def _cpu_seconds(self) -> float:
        used = 0.0
        for member in family(self._service.processes["api-0"]):
            with suppress(psutil.NoSuchProcess):
                used += sum(member.cpu_times()[:2])
        return used


def _empty_queue(service: Service, dataset_id: str) -> float:
    """The seconds that a queue of fits takes."""
    began = time.perf_counter()
    jobs = [service.train(dataset_id, 0, validation=0, params=_A9A) for _ in range(_FITS)]
    for job in jobs:
        if service.ask("GET", f"/jobs/{job['id']}?wait=500")["status"] != "succeeded":
            raise RuntimeError("a job did not succeed")
    return time.perf_counter() - began


def _bare_fits(pool: ProcessPoolExecutor, X: sparse.csr_array, y: np.ndarray) -> float:
    """The seconds that the same fits take without a service, to show what a second core is worth here."""
    began = time.perf_counter()
    list(pool.map(_fit_on_one_thread, [X] * _FITS, [y] * _FITS))
    return time.perf_counter() - began


def _fit_on_one_thread(X: sparse.csr_array, y: np.ndarray) -> None:
    SVC(C=_A9A["C"], gamma=_A9A["gamma"], n_jobs=1).fit(X, y)


@contextmanager
def _bare_server(a9a: Path) -> Iterator[str]:
    def answers() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/openapi.json", trust_env=False).is_success
        return False

    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([sys.executable, "-m", "benchmarks.bare_route", str(port), str(a9a)]) as process:
        try:
            until(answers)
            yield url
        finally:
            process.terminate()


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part
    for part in (Bench.memory, Bench.rate, Bench.recipes, Bench.latency, Bench.cancel, Bench.scaling)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--postgresql", action="store_true", help="instead of SQLite")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    with TemporaryDirectory() as folder, ExitStack() as stack:
        cluster = stack.enter_context(Cluster()) if options.postgresql else None
        bench = Bench(options.data, Path(folder), cluster, stack)
        for part in options.only:
            PARTS[part](bench)


if __name__ == "__main__":
    main()
