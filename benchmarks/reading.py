"""Times the upload of a CSV file against `pandas.read_csv` plus storing the file.

Run as `python -m benchmarks.reading`. Both sides store through the same blob code, on SQLite. Our time
is that of the whole request to a running service, and includes the profile of every column.

With `--parquet`, it measures instead the memory in which a new process reads and profiles a Parquet file.
"""

import argparse
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path
from subprocess import DEVNULL, Popen
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd

from app.db import blobs
from app.db.engine import Database
from app.db.migrate import migrate
from app.settings import MEGABYTE, Settings
from pnpe.tables.options import Limits, ReadOptions
from pnpe.tables.profile import parse_table
from pnpe.tables.reading import read_file

Block = Callable[[np.random.Generator], pd.DataFrame]

_BLOCK_ROWS = 10_000


def _numbers(random: np.random.Generator) -> pd.DataFrame:
    frame = pd.DataFrame(random.normal(size=(_BLOCK_ROWS, 20)).round(6)).add_prefix("x")
    return frame.assign(label=random.choice(["yes", "no"], _BLOCK_ROWS))


def _mixed(random: np.random.Generator) -> pd.DataFrame:
    def gaps(values: np.ndarray) -> np.ndarray:
        return np.where(random.random(_BLOCK_ROWS) < 0.05, np.nan, values)

    columns = {
        "when": pd.to_datetime(random.integers(15 * 10**8, 17 * 10**8, _BLOCK_ROWS), unit="s"),
        **{f"amount{i}": gaps(random.lognormal(5, 2, _BLOCK_ROWS).round(2)) for i in range(5)},
        **{f"count{i}": random.poisson(10**i, _BLOCK_ROWS) for i in range(4)},
        **{f"kind{i}": random.choice([f"type {n}" for n in range(3 * 10**i)], _BLOCK_ROWS) for i in range(3)},
        "place": random.choice(["Paris, France", "Lima, Peru", "Oslo"], _BLOCK_ROWS),
    }
    return pd.DataFrame(columns)


def _write(path: Path, block: Block, megabytes: float) -> None:
    random = np.random.default_rng(0)
    with path.open("w") as file:
        while file.tell() < megabytes * MEGABYTE:
            block(random).to_csv(file, index=False, header=file.tell() == 0)


@contextmanager
def _service(folder: Path) -> Iterator[tuple[httpx.Client, int]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "pnpe", "serve", f"--port={port}", "--workers=0"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PNPE_")}
    with (
        Popen(command, cwd=folder, env=environment, stdout=DEVNULL, stderr=DEVNULL) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client,
    ):
        try:
            while not _is_ready(client) and process.poll() is None:
                time.sleep(0.1)
            client.post("/datasets", files={"file": b"a,b\n1,2\n"}).raise_for_status()
            yield client, process.pid
        finally:
            process.terminate()


def _is_ready(client: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return client.get("/ready").is_success
    return False


def _peak_megabytes(server: int) -> float:
    """Of the service and its children together, from Linux's /proc; NaN elsewhere."""
    lists = Path(f"/proc/{server}/task").glob("*/children")
    children = [int(pid) for path in lists for pid in path.read_text().split()]
    if not children:
        return np.nan
    statuses = [Path(f"/proc/{pid}/status").read_text() for pid in (server, *children)]
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024


def _upload(client: httpx.Client, path: Path) -> None:
    with path.open("rb") as file:
        client.post("/datasets", files={"file": file}).raise_for_status()


def _read_and_store(database: Database, path: Path) -> None:
    pd.read_csv(path)
    with blobs.staged(database, path.read_bytes()) as blob_id, database.transaction() as session:
        blobs.keep(session, blob_id)


def _seconds(action: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def _measure(block: Block, megabytes: float, repeats: int) -> str:
    with TemporaryDirectory() as name:
        folder = Path(name)
        _write(path := folder / "data.csv", block, megabytes)
        settings = Settings(data_dir=folder / "peer", database_url=None)
        with closing(Database(settings)) as database, _service(folder) as (client, server):
            migrate(database)
            idle = _peak_megabytes(server)
            times = [
                (_seconds(_upload, client, path), _seconds(_read_and_store, database, path))
                for _ in range(repeats)
            ]
            memory = _peak_megabytes(server) - idle
        ours, theirs = np.min(times, axis=0)
        size = path.stat().st_size / MEGABYTE
    timing = f"{ours:8.2f} {theirs:10.2f} {ours / theirs:5.2f} {1000 * ours / size:6.1f}"
    return f"{size:6.0f} {timing} {memory:11.0f}"


def _peak_bytes() -> int:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def _read_alone(path: Path, small: Path, is_ours: bool) -> tuple[int, float]:
    """What reading adds to the process's peak, and its time. `small` first loads the libraries' code."""

    def read(path: Path) -> object:
        return parse_table(read_file(path, ReadOptions(), Limits())) if is_ours else pd.read_parquet(path)

    read(small)
    before = _peak_bytes()
    seconds = _seconds(read, path)
    return _peak_bytes() - before, seconds


def _measure_parquet(megabytes: float, columns: int, kind: str) -> str:
    rows = int(megabytes * MEGABYTE / columns / np.dtype(kind).itemsize)
    frame = pd.DataFrame(
        np.random.default_rng(0).standard_normal((columns, rows), np.dtype(kind)).T
    ).add_prefix("x")
    figures = []
    with TemporaryDirectory() as name:
        frame.to_parquet(path := Path(name) / "data.parquet")
        frame.iloc[:100, :5].to_parquet(small := Path(name) / "small.parquet")
        for is_ours in (True, False):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                peak, seconds = process.submit(_read_alone, path, small, is_ours).result()
            figures.append(f"{peak / MEGABYTE / megabytes:14.2f} {seconds:6.2f}")
    return f"{megabytes:11.0f} {columns:7} {kind:8} {' '.join(figures)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, nargs="+", default=[20, 200])
    parser.add_argument("--repeats", type=int, default=3, help="the quickest counts")
    parser.add_argument("--parquet", action="store_true", help="measure memory on Parquet (Linux only)")
    arguments = parser.parse_args()
    if arguments.parquet:
        print("numbers, MB columns type     pnpe / numbers      s  pandas / numbers    s")
        for columns, kind in ((10, "float64"), (1000, "float64"), (50, "float32")):
            print(_measure_parquet(max(arguments.megabytes), columns, kind), flush=True)
        return
    print("table        MB  pnpe, s  pandas, s ratio  ms/MB  memory, MB")
    for name, block in (("numbers", _numbers), ("mixed", _mixed)):
        for megabytes in arguments.megabytes:
            print(f"{name:8} {_measure(block, megabytes, arguments.repeats)}", flush=True)


if __name__ == "__main__":
    main()
