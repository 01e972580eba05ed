"""What counting live traffic costs in one-row requests: python -m benchmarks.counting

Needs wrk. Each model is served twice by one process, with its drift reference and without, which counts
nothing. The models are small, since the share is then the largest.
"""

import io
import zipfile
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import pnpe
from benchmarks import tables
from benchmarks.serving import Service, load
from pnpe.analysis.drift.reference import Reference

_ROUNDS, _ROWS = 4, 200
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


def main() -> None:
    tables.header(
        "Counting", "columns", "requests a second", "without counting", "cost, %", "middle half of the rounds"
    )
    with TemporaryDirectory() as folder, Service(Path(folder), apis=1, workers=0) as service:
        service.await_ready()
        client = pnpe.Client(str(service.clients[0].base_url))
        for title, shape in _SHAPES.items():
            table = _table(*shape)
            model = pnpe.train(table.assign(y=table.x0 > 0), target="y", recipe="plain", progress=False)
            row = ",".join(map(str, table.iloc[0]))
            urls = [
                service.url(client.push(each).id, row) for each in (model, _without_reference(model.export()))
            ]
            # Each goes first in turn.
            rounds = [[load(url, seconds=1).rate for url in urls[::way]][::way] for way in (1, -1) * _ROUNDS]
            costs = [100 * (1 - counted / uncounted) for counted, uncounted in rounds]
            middle = "{:.1f} to {:.1f}".format(*np.quantile(costs, [0.25, 0.75]))
            tables.row(title, *map(median, zip(*rounds, strict=True)), f"{median(costs):.1f}", middle)


if __name__ == "__main__":
    main()
