"""The tables that set pnpe beside other trainers, beyond the suites."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from benchmarks.cases import CASES, LARGE, LINEAR, Case
from benchmarks.measuring import Bench
from benchmarks.tables import figure, gap, header, percent, row, seconds, times

_GRID_CASES = ("magic", "letter", "a9a")
_GRID_ROWS = 6000
_GRID = [
    {"C": C, "gamma": gamma}
    for C, gamma in product((1e-3, 0.1, 10.0, 1e3, 1e5), (1e-4, 1e-3, 0.01, 0.1, 1.0, 10.0))
]


def linear(bench: Bench) -> None:
    _compare(bench, "The linear kernel", [LINEAR], ("LIBSVM", "LIBLINEAR"))


def large(bench: Bench) -> None:
    _compare(bench, "Large cases", LARGE, ("intelex",))


def _compare(bench: Bench, title: str, cases: Sequence[Case], peers: Sequence[str]) -> None:
    everyone = ("pnpe", *peers)
    header(f"{title}: seconds to fit", "case", *everyone, *(f"{peer} / pnpe" for peer in peers))
    for case in cases:
        ours, *theirs = (bench.fit(trainer, case) for trainer in everyone)
        row(case.name, *map(seconds, (ours, *theirs)), *(times(result, ours) for result in theirs))
    columns = ("gap", "test accuracy, %", "peak MB", "pnpe's dual / optimum")
    header(f"{title}: the models ({' / '.join(everyone)})", "case", *columns)
    for case in cases:
        results = [bench.fit(trainer, case) for trainer in everyone]
        parts = [(gap(result), percent(result.accuracy), figure(result.peak_mb)) for result in results]
        cells = [" / ".join(text or "-" for text in column) for column in zip(*parts, strict=True)]
        row(case.name, *cells, f"{results[0].dual / case.dual:.5f}" if case.dual else "")


def grid(bench: Bench) -> None:
    columns = ("certified", "worst gap", "pnpe, s", "LIBSVM, s", "pnpe - LIBSVM at worst, s", "there")
    header(f"A search grid of {len(_GRID)} fits on {_GRID_ROWS:,} rows", "case", *columns)
    for name in _GRID_CASES:
        case = replace(CASES[name], rows=_GRID_ROWS)
        ours, theirs = (bench.fit_each(trainer, case, _GRID) for trainer in ("pnpe", "LIBSVM"))
        delays = [our.seconds - their.seconds for our, their in zip(ours, theirs, strict=True)]
        row(
            name,
            sum(result.converged and result.gap <= 1e-3 for result in ours),
            gap(max(ours, key=lambda result: result.gap)),
            *(sum(result.seconds for result in results) for results in (ours, theirs)),
            f"{max(delays):+.3f}",
            "C={C:g}, gamma={gamma:g}".format(**_GRID[delays.index(max(delays))]),
        )
