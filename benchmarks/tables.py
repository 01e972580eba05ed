"""Prints results as Markdown, a row at a time, since a whole table can take an hour."""

from collections.abc import Iterable
from statistics import geometric_mean

from benchmarks.measuring import Result


def header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row("---", *["---:"] * (len(columns) - 1))


def row(*cells: object) -> None:
    texts = [figure(cell) if isinstance(cell, float) else str(cell) for cell in cells]
    print("| " + " | ".join(texts) + " |", flush=True)


def figure(value: float) -> str:
    if value != value:
        return ""
    return f"{value:.1e}" if abs(value) < 0.002 else f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"


def seconds(result: Result) -> str:
    return ("over " if result.stopped else "") + figure(result.seconds)


def times(slower: Result, faster: Result) -> str:
    if faster.stopped:
        return "" if slower.stopped else f"under {figure(slower.seconds / faster.seconds)}"
    return ("over " if slower.stopped else "") + figure(slower.seconds / faster.seconds)


def mean_times(pairs: Iterable[tuple[Result, Result]]) -> str:
    return f"**{figure(geometric_mean(slower.seconds / faster.seconds for slower, faster in pairs))}**"


def percent(share: float) -> str:
    return "" if share != share else f"{100 * share:.2f}"


def gap(result: Result) -> str:
    return "" if result.gap != result.gap else f"{result.gap:.1e}"
