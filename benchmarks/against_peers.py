"""The tables that set pnpe beside other trainers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from statistics import geometric_mean

from benchmarks.cases import CASES, CORE, LARGE, LINEAR, SHAPES, Case
from benchmarks.measuring import Bench
from benchmarks.tables import figure, gap, header, mean_times, percent, row, seconds, times

_PEERS = ("LIBSVM", "intelex")
_GRID_CASES = ("magic", "letter", "a9a")
_GRID_ROWS = 6000
_GRID = [
    {"C": C, "gamma": gamma}
    for C, gamma in product((1e-3, 0.1, 10.0, 1e3, 1e5), (1e-4, 1e-3, 0.01, 0.1, 1.0, 10.0))
]


def core(bench: Bench) -> None:
    _compare(bench, "Core cases", CORE, _PEERS)


def shapes(bench: Bench) -> None:
    _compare(bench, "Many classes, text and a small table", SHAPES, _PEERS)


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
    if len(cases) > 2:
        means = [mean_times((bench.fit(peer, c), bench.fit("pnpe", c)) for c in cases) for peer in peers]
        row("geometric mean", *[""] * len(everyone), *means)
    columns = ("gap", "test accuracy, %", "peak MB", "pnpe's dual / optimum")
    header(f"{title}: the models ({' / '.join(everyone)})", "case", *columns)
    for case in cases:
        results = [bench.fit(trainer, case) for trainer in everyone]
        parts = [(gap(result), percent(result.accuracy), figure(result.peak_mb)) for result in results]
        cells = [" / ".join(text or "-" for text in column) for column in zip(*parts, strict=True)]
        row(case.name, *cells, f"{results[0].dual / case.dual:.5f}" if case.dual else "")


def prediction(bench: Bench) -> None:
    columns = ("test set, ms", "LIBSVM / pnpe", "intelex / pnpe", "one row, µs", "LIBSVM / pnpe")
    header("Prediction", "case", *columns)
    ratios = []
    for case in (*CORE, *SHAPES):
        ours, libsvm, intelex = (bench.fit(trainer, case) for trainer in ("pnpe", *_PEERS))
        batch = [peer.batch_seconds / ours.batch_seconds for peer in (libsvm, intelex)]
        ratios.append([*batch, libsvm.row_seconds / ours.row_seconds])
        row(case.name, 1e3 * ours.batch_seconds, *batch, 1e6 * ours.row_seconds, ratios[-1][-1])
    *batch_means, row_mean = (f"**{figure(geometric_mean(column))}**" for column in zip(*ratios, strict=True))
    row("geometric mean", "", *batch_means, "", row_mean)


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
