"""What counting live traffic costs in one-row requests: python -m benchmarks.counting

Each model is served twice by one process, with its drift reference and without, which counts
nothing. The models are small, since the share is then the largest.
"""

import io
import socket
import time
import zipfile
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import sem

import pnpe
from benchmarks import tables
from benchmarks.serving import Service
from pnpe.analysis.drift.reference import Reference

_ROUNDS, _ROWS = 20, 200
_REQUESTS = 256  # one batch of counting
_SHAPES = {"4 numbers": (4, 0), "120 numbers": (120, 0), "6 numbers, 8 categories": (6, 8)}


def _table(numbers: int, categories: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(_ROWS, numbers)).round(2)).add_prefix("x")
    return table.assign(**{f"c{place}": random.choice(list("pqrsu"), _ROWS) for place in range(categories)})


def _without_reference(model: bytes) -> io.BytesIO:
    lighter = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(model)) as whole, zipfile.ZipFile(lighter, "w") as archive:
        for name in set(whole.namelist()) - {Reference.member}:
            archive.writestr(name, whole.read(name))
    lighter.seek(0)
    return lighter


def _rate(connection: socket.socket, model_id: str, row: str) -> float:
    """A bare socket, so that the time is the service's."""
    request = f"GET /predict?model={model_id}&x={row} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    began = time.perf_counter()
    for _ in range(_REQUESTS):
        connection.sendall(request)
        answer = b""
        while not answer.endswith(b"}"):
            answer += connection.recv(1 << 16)
        if not answer.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(answer)
    return _REQUESTS / (time.perf_counter() - began)


def main() -> None:
    tables.header("Counting", "columns", "requests a second", "without counting", "cost, %")
    with TemporaryDirectory() as folder, Service(Path(folder), apis=1, workers=0) as service:
        service.await_ready()
        url = service.clients[0].base_url
        client = pnpe.Client(str(url))
        for title, shape in _SHAPES.items():
            table = _table(*shape)
            model = pnpe.train(table.assign(y=table.x0 > 0), target="y", recipe="plain", progress=False)
            ids = [client.push(each).id for each in (model, _without_reference(model.export()))]
            row = ",".join(map(str, table.iloc[0]))
            with socket.create_connection((url.host, url.port)) as connection:
                rounds = [[_rate(connection, each, row) for each in ids] for _ in range(_ROUNDS + 1)][1:]
            costs = [100 * (1 - counted / uncounted) for counted, uncounted in rounds]
            cost = f"{np.mean(costs):.1f} ± {sem(costs):.1f}"
            tables.row(title, *map(median, zip(*rounds, strict=True)), cost)


if __name__ == "__main__":
    main()
