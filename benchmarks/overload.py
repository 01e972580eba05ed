"""Times one-row predictions under strain, and the service's refusals: python -m benchmarks.overload

Needs Linux. Everything runs on loopback.
"""

import argparse
import json
import re
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np
import psutil

from benchmarks.deployment import Deployment, until
from benchmarks.faults import ENDLESS, noise
from benchmarks.limits import MOST_QUEUED_JOBS, excesses
from benchmarks.processes import family

Result = TypeVar("Result")

_MEGABYTE = 2**20
_PROBE_SECONDS, _QUIET_SECONDS = 0.005, 6
_WIDTH, _ROWS, _STREAMS = 30, 98_000, 200
_CAP_BYTES = 1024 * _MEGABYTE


class Bench:
    def __init__(self, service: Deployment) -> None:
        self._service, self._client = service, service.clients[0]
        self._address = "127.0.0.1", self._client.base_url.port or 0
        self._rows = np.random.default_rng(0).normal(size=(_ROWS, _WIDTH))
        lines = [",".join(f"x{column}" for column in range(_WIDTH)) + ",y"]
        lines += [",".join(map(str, [*row, row[0] > 0])) for row in self._rows[:200]]
        self._dataset_id = self._upload("\n".join(lines).encode())
        request = {"dataset_id": self._dataset_id, "target": "y", "name": "m", "params": {"C": 1}}
        service.ask("POST", "/train?wait=500", json=request)
        self._noise_id = self._upload(noise(20_000))

    def bodies(self) -> None:
        body = json.dumps({"model": "m", "rows": self._rows.tolist()}).encode()

        def send(_: int) -> None:
            with closing(HTTPConnection(*self._address)) as connection:
                _ask(connection, "POST", "/predict", body)

        def three_at_once() -> None:
            with ThreadPoolExecutor(3) as threads:
                list(threads.map(send, range(3)))

        name, idle = f"three requests of {len(body) / _MEGABYTE:.0f} MB", self._latencies()
        print(f"they took {self._measured(lambda: self._compare(name, idle, three_at_once))[1]}")

    def streams(self) -> None:
        idle = self._latencies()
        with self._fitting() as job_id, ExitStack() as stack:
            self._compare("a fit on one core", idle)
            streams = [stack.enter_context(socket.create_connection(self._address)) for _ in range(_STREAMS)]
            for stream in streams:
                stream.sendall(f"GET /jobs/{job_id}/events HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            for stream in streams:
                _await_progress(stream)
            self._compare(f"that fit and {_STREAMS} streams of its events", idle)
            for stream in streams:
                _await_progress(stream)

    def limits(self) -> None:
        """Each process but the trainer may map a gigabyte more than it has now."""
        missed = []
        with self._fitting():  # which keeps the queue full
            for _ in range(MOST_QUEUED_JOBS):
                self._service.ask("POST", "/train", json={"dataset_id": self._dataset_id, "target": "y"})
            for process in self._serving():
                process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + _CAP_BYTES,) * 2)
            for name, words, send in excesses(self._client, self._dataset_id):
                answer, cost = self._measured(send)
                print(f"{name}: {answer.status_code} after {cost}")
                if not (answer.is_client_error and words in answer.text):
                    missed.append(f"{name}: {answer.text[:300]}")
        if missed:
            raise RuntimeError("\n".join(["Not refused by their limits:", *missed]))

    def _compare(self, name: str, idle: np.ndarray, during: Callable[[], None] | None = None) -> None:
        busy = self._latencies(during)
        before, after = np.percentile(idle, 99), np.percentile(busy, 99)
        print(
            f"p99 with {name}: {after:.2f} ms, {after / before:.1f} times the idle {before:.2f} ms; "
            f"the slowest of {len(busy):,} took {busy.max():.0f} ms"
        )

    def _latencies(self, during: Callable[[], None] | None = None) -> np.ndarray:
        """Milliseconds from when each was due, so that a stall counts for every request that it puts off."""
        path = f"/predict?model=m&x={','.join(f'{value:.3f}' for value in self._rows[0])}"
        latencies = []
        with ThreadPoolExecutor(1) as thread, closing(HTTPConnection(*self._address)) as connection:
            _ask(connection, "GET", path)
            strain = thread.submit(during or (lambda: time.sleep(_QUIET_SECONDS)))
            due = time.perf_counter()
            while not strain.done():
                due += _PROBE_SECONDS
                time.sleep(max(due - time.perf_counter(), 0))
                _ask(connection, "GET", path)
                latencies.append(time.perf_counter() - due)
            strain.result()
        return 1000 * np.array(latencies)

    @contextmanager
    def _fitting(self) -> Iterator[str]:
        request = {"dataset_id": self._noise_id, "target": "y", "params": ENDLESS | {"n_jobs": 1}}
        job_id = self._service.ask("POST", "/train", json=request)["id"]
        until(lambda: self._service.ask("GET", f"/jobs/{job_id}")["progress"])
        yield job_id
        if self._service.ask("POST", f"/jobs/{job_id}/cancel")["status"] != "cancelled":
            raise RuntimeError("the fit ended too soon")

    def _measured(self, work: Callable[[], Result]) -> tuple[Result, str]:
        """With its time, and how far the peaks of the API and its pool add up beyond what they held."""
        for process in self._serving():
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # resets the peak
        before, began = self._peak_megabytes(), time.perf_counter()
        result = work()
        seconds = time.perf_counter() - began
        return result, f"{seconds:.2f} s and {self._peak_megabytes() - before:.0f} MB more"

    def _peak_megabytes(self) -> float:
        statuses = "".join(Path(f"/proc/{process.pid}/status").read_text() for process in self._serving())
        return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) / 1024

    def _serving(self) -> list[psutil.Process]:
        api = self._service.processes["api-0"]
        return [each for each in family(api) if "app.worker.trainer" not in each.cmdline()]

    def _upload(self, content: bytes) -> str:
        return self._service.ask("POST", "/datasets", files={"file": content})["id"]


def _ask(connection: HTTPConnection, method: str, path: str, body: bytes | None = None) -> None:
    connection.request(method, path, body, {"Content-Type": "application/json"})
    answer = connection.getresponse()
    if (text := answer.read()) and answer.status != 200:
        raise RuntimeError(text)


def _await_progress(stream: socket.socket) -> None:
    while b"event: progress" not in (received := stream.recv(_MEGABYTE)):
        if not received:
            raise RuntimeError("a stream has ended")


PARTS = {part.__name__: part for part in (Bench.bodies, Bench.streams, Bench.limits)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    chosen = parser.parse_args().only
    with (
        TemporaryDirectory() as folder,
        Deployment(Path(folder), apis=1, workers=0, slots=1, max_queued_jobs=MOST_QUEUED_JOBS) as service,
    ):
        service.await_ready()
        bench = Bench(service)
        for name, part in PARTS.items():  # in this order, since the last leaves its cap
            if name in chosen:
                part(bench)


if __name__ == "__main__":
    main()
