"""Whether a whole job keeps to `max_seconds`, and how much memory many classes take to score.

Run as `python -m benchmarks.budgets`. A job's time runs from reading a CSV file to having the model's file
and the compressed held-out rows. It fails if that is over the budget by 25% and two seconds, if the model
is no use on fresh rows, or if scoring takes a gigabyte.
"""

import argparse
import gzip
import io
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import pnpe
import pnpe_core
from benchmarks.measuring import forget_peak, megabytes

_SLACK_SHARE, _SLACK_SECONDS = 0.25, 2.0
_FRESH_ROWS, _SCORED_ROWS, _MOST_MEGABYTES = 1000, 20_000, 1000
_COLUMNS = 10


class Job(NamedTuple):
    table: Callable[[int, int], pd.DataFrame]  # from its rows and a seed
    rows: int
    seconds: float
    least_accuracy: float  # on fresh rows


def _noisy(rows: int, seed: int) -> pd.DataFrame:
    """No model can be right for more than three rows in four."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, _COLUMNS)).round(4)
    return pd.DataFrame(values).add_prefix("x").assign(y=values[:, 0] + random.normal(size=rows) > 0)


def _classes(count: int) -> Callable[[int, int], pd.DataFrame]:
    centres = np.random.default_rng(count).normal(size=(count, _COLUMNS))

    def table(rows: int, seed: int) -> pd.DataFrame:
        codes = np.arange(rows) % count
        values = centres[codes] + np.random.default_rng(seed).normal(0, 0.1, (rows, _COLUMNS))
        return pd.DataFrame(values.round(4)).add_prefix("x").assign(y=[f"class {code}" for code in codes])

    return table


JOBS = {
    "long": Job(_noisy, 400_000, 20, 0.7),
    "classes": Job(_classes(300), 600, 3, 0.8),
    "classes-held-out": Job(_classes(300), 3000, 5, 0.8),
}


def _time_job(name: str, job: Job, fields: dict[str, Any]) -> bool:
    with TemporaryDirectory() as folder:
        job.table(job.rows, 0).to_csv(path := Path(folder) / "data.csv", index=False)
        began = time.monotonic()
        model = pnpe.train(path, "y", params={"max_seconds": job.seconds}, progress=False, **fields)
        model.save(Path(folder) / "model")
        if model.held_out is not None:
            with gzip.open(io.BytesIO(), "wb", compresslevel=1) as packed:
                model.held_out.write_csv(packed)  # type: ignore[arg-type]
        seconds = time.monotonic() - began
    accuracy = model.evaluate(job.table(_FRESH_ROWS, 1)).accuracy
    passed = seconds <= job.seconds * (1 + _SLACK_SHARE) + _SLACK_SECONDS and accuracy >= job.least_accuracy
    print(
        f"{name}: {seconds:.1f} s of {job.seconds:g}, accuracy {accuracy:.3f} on fresh rows, "
        f"gap {model.certificate.gap:.1e}{'' if passed else ', FAILED'}",
        flush=True,
    )
    return passed


def _weigh_scoring(fields: dict[str, Any]) -> bool:
    table = _classes(1000)
    model = pnpe.train(table(2000, 0), "y", validation=0, progress=False, **fields)
    rows, passed = table(_SCORED_ROWS, 1), True
    for action in (model.predict, model.evaluate):
        forget_peak()
        before, began = megabytes("VmRSS"), time.monotonic()
        action(rows)
        added = megabytes("VmHWM") - before
        passed &= added < _MOST_MEGABYTES
        print(
            f"memory: {action.__name__} of {_SCORED_ROWS:,} rows by 1,000 classes took {added:.0f} MB more, "
            f"in {time.monotonic() - began:.1f} s{'' if added < _MOST_MEGABYTES else ', FAILED'}",
            flush=True,
        )
    return passed


def main() -> None:
    names = [*JOBS, "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--recipe", help="by default, the default")
    arguments = parser.parse_args()
    fields = {} if arguments.recipe is None else {"recipe": arguments.recipe}
    pnpe_core.warm_up()
    pnpe.train(_noisy(200, 0), "y", progress=False, **fields)  # as a worker has, it loads its code once
    results = [
        _time_job(name, JOBS[name], fields) if name in JOBS else _weigh_scoring(fields)
        for name in arguments.only
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
