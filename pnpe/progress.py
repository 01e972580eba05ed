"""Shows how a training job is going, in a terminal or a notebook."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from time import monotonic
from typing import Any, TypeAlias

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from pnpe.errors import quoted

# Takes what is being done, and the share of that which is done, if it can be told.
Show: TypeAlias = Callable[[str, float | None], None]

_PHASES = {"search": "Trying settings", "validation": "Training to test", "final": "Training the model"}
_STEPS = {
    "reading": "preparing the rows",
    "kernel": "learning the kernel",
    "trial": "trying a basis and cells",
    "scoring": "scoring the model",
}
_NOTEBOOK_SECONDS = 0.2  # each update is a message to the browser


def describe(progress: Mapping[str, Any]) -> tuple[str, float | None]:
    """A job's `progress`, as `Show` takes it."""
    doing, share = _step(progress)
    if (target := progress.get("target")) is None:
        return doing, share
    name, number, count = map(dict(target).get, ("name", "number", "of"))
    return f"{quoted(name)}, {number} of {count}. {doing}", share


def _step(progress: Mapping[str, Any]) -> tuple[str, float | None]:
    doing, gap = _PHASES[progress["phase"]], progress["gap"]
    done, planned = progress["problem"], progress["problems"]
    if progress["phase"] == "search" and done < planned:
        return f"{doing}: {done:,} of {planned:,}", done / planned
    if progress["stage"] == "cells" and gap is None:
        return f"{doing}: making cells", None
    if progress["stage"] == "cells":
        return f"{doing}: {done + 1:,} of {planned:,} cells", (done + 1) / planned
    if step := _STEPS.get(progress["stage"]):
        return f"{doing}: {step}", done / planned if planned > 1 else None
    if progress["stage"] == "calibration":
        return f"{doing}: calibrating", None
    return doing if gap is None else f"{doing}: gap {gap:.1e}", None


def display(wanted: bool = True) -> AbstractContextManager[Show]:
    """Shows nothing in a pipe or a log, and leaves nothing behind."""
    console = Console(stderr=True)
    if wanted and console.is_jupyter:
        return _notebook_line()
    return _terminal_bar(console) if wanted and console.is_terminal else nullcontext(lambda *_: None)


@contextmanager
def _terminal_bar(console: Console) -> Iterator[Show]:
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        bar.add_task("")
        [task] = bar.tasks

        def show(doing: str, share: float | None) -> None:
            task.total = None if share is None else 1  # `update` cannot go back to a bar without an end
            bar.update(task.id, description=doing, completed=min(share or 0, 0.99))

        yield show


@contextmanager
def _notebook_line() -> Iterator[Show]:
    """Rich's bar would need ipywidgets."""
    from IPython.display import DisplayHandle

    line, began, due = DisplayHandle(), monotonic(), 0.0
    line.display({"text/plain": ""}, raw=True)

    def show(doing: str, share: float | None) -> None:
        nonlocal due
        if (now := monotonic()) >= due:
            due = now + _NOTEBOOK_SECONDS
            line.update({"text/plain": f"{doing} ({now - began:.0f} s)"}, raw=True)

    try:
        yield show
    finally:
        line.update({"text/plain": ""}, raw=True)
