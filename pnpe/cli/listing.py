"""The commands that list what the service holds, and cancel a job."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

import typer

from pnpe.cli.options import AsJson
from pnpe.errors import Conflict

commands = typer.Typer()

Limit = Annotated[int, typer.Option(min=1, help="How many to list, newest first.")]


@commands.command()
def models(limit: Limit = 20, as_json: AsJson = False) -> None:
    """List models, with their held-out scores."""
    from pnpe import summary
    from pnpe.cli import describing

    columns = {
        "model": describing.reference,
        "live": lambda model: "yes" if model["live"] else "no",
        "score": summary.first_score,
        "converged": lambda model: "yes" if model["certificate"]["converged"] else "NO",
        "scope": lambda model: model["certificate"].get("scope", "exact"),
    }
    _list("models", columns, limit, as_json)


@commands.command()
def jobs(limit: Limit = 20, as_json: AsJson = False) -> None:
    """List training jobs."""
    columns = {
        "id": lambda job: job["id"],
        "status": lambda job: job["status"],
        "model": lambda job: job["request"]["name"],
    }
    _list("jobs", columns, limit, as_json)


@commands.command()
def datasets(limit: Limit = 20, as_json: AsJson = False) -> None:
    """List uploaded files."""
    columns = {
        "id": lambda dataset: dataset["id"],
        "name": lambda dataset: dataset["name"],
        "rows": lambda dataset: f"{dataset['rows']:,}",
    }
    _list("datasets", columns, limit, as_json)


@commands.command()
def cancel(
    job_id: Annotated[str, typer.Argument(metavar="JOB", help="An id from `pnpe jobs`.")],
    as_json: AsJson = False,
) -> None:
    """Stop a queued or running job."""
    from pnpe.cli import session, terminal

    with session.connect(as_json) as client:
        job = client.cancel(job_id)
        if job.status != "cancelled":
            raise Conflict("job_ended", f"{job.id} had already {job.status}, so it was not cancelled.")
        terminal.report(as_json, job, f"Cancelled {job.id}.")


def _list(kind: str, columns: dict[str, Callable[[Any], str]], limit: int, as_json: bool) -> None:
    from pnpe.cli import session, terminal

    with session.connect(as_json) as client:
        found = client.connection.newest(f"/{kind}", limit + 1)
    items = found[:limit]
    if as_json:
        terminal.print_json(items)
    elif items:
        rows = ([*(cell(item) for cell in columns.values()), _created(item)] for item in items)
        terminal.print_table([*columns, "created"], rows)
    else:
        terminal.tell(f"No {kind} yet. Try `pnpe demo`, or `pnpe train FILE --target COLUMN`.")
    if len(found) > limit:
        terminal.tell(f"There are more {kind}. Raise --limit to see them.")


def _created(item: dict[str, Any]) -> str:
    return f"{datetime.fromisoformat(item['created_at']).astimezone():%Y-%m-%d %H:%M}"
