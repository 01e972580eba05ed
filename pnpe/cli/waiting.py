"""Takes a file through upload and training, with a progress bar on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from pnpe.cli.client import Service
from pnpe.cli.terminal import INTERRUPTED, REFUSED, Failure, Json, tell, warn

_PHASES = {"search": "Trying settings", "validation": "Training to test", "final": "Training the model"}


def train(service: Service, file: Path, fields: dict[str, str], request: Json) -> Json:
    with _progress_bar() as show:
        show("Reading the file", None)
        dataset = service.upload(file, fields)
        job = _submit(service, dataset, request)
        try:
            for state in service.follow(job):
                job = state
                show(*_standing(job))
        except KeyboardInterrupt:
            job = service.call("POST", f"/jobs/{job['id']}/cancel")
            if job["status"] == "cancelled":
                raise _cancelled(job, INTERRUPTED) from None
        except Failure:
            tell(f"Lost track of {job['id']}, which may still finish. `pnpe jobs` will tell.")
            raise
    if job["status"] == "cancelled":
        raise _cancelled(job, REFUSED)
    if job["status"] == "failed":
        raise Failure(job["error"], REFUSED)
    model = service.call("GET", f"/models/{job['model_id']}")
    warn(dict.fromkeys(dataset["warnings"] + model["warnings"]))
    return model


def _submit(service: Service, dataset: Json, request: Json) -> Json:
    try:
        return service.call("POST", "/train", json=request | {"dataset_id": dataset["id"]})
    except Failure:
        with suppress(Failure):  # the next try uploads the file again
            service.call("DELETE", f"/datasets/{dataset['id']}")
        raise


def _cancelled(job: Json, exit_code: int) -> Failure:
    return Failure({"code": "cancelled", "detail": f"{job['id']} was cancelled."}, exit_code)


def _standing(job: Json) -> tuple[str, float | None]:
    """What the job is doing, and the share of that which is done, if it can be told."""
    if (progress := job["progress"]) is None:
        return "Waiting for a worker" if job["status"] == "queued" else "Preparing the columns", None
    doing, gap = _PHASES[progress["phase"]], progress["gap"]
    done, planned = progress["problem"], progress["problems"]
    if progress["phase"] == "search" and done < planned:
        return f"{doing}: {done:,} of {planned:,}", done / planned
    if progress["stage"] == "calibration":
        return f"{doing}: calibrating", None
    return doing if gap is None else f"{doing}: gap {gap:.1e}", None


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, float | None], None]]:
    console = Console(stderr=True)
    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        progress.add_task("")
        [task] = progress.tasks

        def show(doing: str, share: float | None) -> None:
            task.total = None if share is None else 1  # `update` cannot go back to a bar without an end
            progress.update(task.id, description=doing, completed=min(share or 0, 0.99))

        yield show
