"""The engine's tables, other than those of `benchmarks.suites`."""

import argparse
import os
import platform
from importlib.metadata import version
from pathlib import Path

# Before NumPy loads: these would hold OpenBLAS to a slower kernel than the processor's own.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

from threadpoolctl import threadpool_info

from benchmarks import against_peers, method, scaling, toolkit
from benchmarks.measuring import Bench

_SECTIONS = {
    section.__name__: section
    for section in (
        against_peers.linear,
        against_peers.grid,
        toolkit.tasks,
        toolkit.probabilities,
        toolkit.automatic,
        toolkit.retraining,
        toolkit.search,
        method.newton,
        method.paper,
        method.huber,
        scaling.passes,
        scaling.rate,
        scaling.starting,
        scaling.memory,
        scaling.growth,
        against_peers.large,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument(
        "--only", nargs="+", choices=_SECTIONS, default=list(_SECTIONS), help="the tables to make"
    )
    parser.add_argument("--svmlight", type=Path, metavar="PATH", help="an svm_learn program to time too")
    parser.add_argument("--limit", type=float, default=1800, help="seconds after which a fit is stopped")
    options = parser.parse_args()
    if not options.data.is_dir():
        parser.error(f"{options.data} is not a folder.")
    if options.svmlight and not os.access(options.svmlight, os.X_OK):
        parser.error(f"{options.svmlight} is not a program.")
    _describe_machine()
    bench = Bench(options.data, options.limit, options.svmlight and options.svmlight.resolve())
    for name in options.only:
        _SECTIONS[name](bench)


def _describe_machine() -> None:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    print(f"{next(models, platform.machine())}, {len(os.sched_getaffinity(0))} cores")
    for pool in threadpool_info():
        if pool["user_api"] == "blas":
            print(f"BLAS: {pool['internal_api']} {pool['version']}, kernel {pool.get('architecture')}")
    packages = ("numpy", "scipy", "numba", "scikit-learn", "scikit-learn-intelex")
    print(f"Python {platform.python_version()},", ", ".join(f"{name} {version(name)}" for name in packages))


if __name__ == "__main__":
    main()
