"""The tables that take the method apart: what Newton, pre-extraction and the smoothing each contribute."""

from benchmarks.cases import CASES, CORE, STIFF, Case
from benchmarks.measuring import Bench, Result
from benchmarks.tables import gap, header, mean_times, percent, row, seconds, times

_PAPER_CASES = [
    CASES[name] for name in ("vehicle-2", "spam", "shuttle", "shuttle-hard", "magic", "letter", "a9a")
]


def newton(bench: Bench) -> None:
    header("Newton's part", "case", "tol", "gap with", "gap without", "seconds without / with")

    def compare(case: Case, tol: float) -> tuple[Result, Result]:
        return bench.in_turn(case, ("pnpe without Newton", {"tol": tol}), ("pnpe", {"tol": tol}))

    for case, tol in [*((CASES[name], 1e-6) for name in ("spam", "magic", "magic-hard")), (STIFF, 1e-3)]:
        off, on = compare(case, tol)
        row(case.name, f"{tol:.0e}", gap(on), gap(off), times(off, on))
    pairs = [compare(case, 1e-3) for case in CORE]
    off, on = (max(results, key=lambda result: result.gap) for results in zip(*pairs, strict=True))
    row("core cases: worst gap, geometric mean", "1e-03", gap(on), gap(off), mean_times(pairs))


def paper(bench: Bench) -> None:
    modes = ('"none"', '"sample"', '"full"')
    header(
        "Pre-extraction: seconds to fit",
        "case",
        *modes,
        "worst gap",
        "SVMlight",
        "its gap",
        'SVMlight / "sample"',
    )
    pairs = []
    for case in _PAPER_CASES:
        none, sample = (bench.fit("pnpe", case, pre_extraction=mode) for mode in ("none", "sample"))
        results, peer = [none, sample, bench.fit("pnpe", case)], ["", "", ""]
        if bench.svmlight:
            light = bench.fit("SVMlight", case, program=str(bench.svmlight))
            peer = [seconds(light), gap(light), times(light, sample)]
            pairs.append((light, sample))
        row(case.name, *map(seconds, results), gap(max(results, key=lambda result: result.gap)), *peer)
    if pairs:
        row("geometric mean", *[""] * 6, mean_times(pairs))


def huber(bench: Bench) -> None:
    widths, cases = (1.0, 0.1, 0.01, 0.001, None), [CASES[name] for name in ("spam", "shuttle", "magic")]
    columns = [f"{case.name}: s / gap / %" for case in cases]
    header(
        'A fixed `huber`, with pre_extraction="sample": seconds, hinge gap and accuracy', "huber", *columns
    )
    variants = [{"pre_extraction": "sample", "huber": width} for width in widths]
    sweeps = [bench.fit_each("pnpe", case, variants, predict=True) for case in cases]
    for width, *results in zip(widths, *sweeps, strict=True):
        row(str(width), *(f"{seconds(each)} / {gap(each)} / {percent(each.accuracy)}" for each in results))
