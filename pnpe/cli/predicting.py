"""The commands that score a file."""

import csv
import io
import json
import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from pnpe.cli.options import AsJson, File, ModelReference, Overrides, pairs, source

commands = typer.Typer()

_LONGEST_CELL = 2**31 - 1


@commands.command()
def predict(
    model: ModelReference,
    file: File,
    threshold: Annotated[
        float | None, typer.Option(help="Of two classes, predict the second from this probability on.")
    ] = None,
    interval: Annotated[
        float | None,
        typer.Option(help="Add ranges, or sets of labels, that are right for this share of rows."),
    ] = None,
    explain: Annotated[int | None, typer.Option(help="Add this many reasons for each prediction.")] = None,
    read: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Print the file's rows as CSV, with a prediction for each."""
    from pnpe.cli import session, terminal
    from pnpe.client.connection import segment

    asked = {"threshold": threshold, "interval": interval, "explain": explain}
    fields = pairs(read) | asked | ({"standard_csv": "true"} if as_json else {})
    with (
        session.connect(as_json) as client,
        client.connection.sending(f"/models/{segment(model)}/predictions", source(file), fields) as answer,
    ):
        warnings = json.loads(answer.headers.get("Pnpe-Warnings", "[]"))
        if as_json:
            csv.field_size_limit(_LONGEST_CELL)
            rows = list(csv.DictReader(io.StringIO(answer.read().decode(), newline="")))
            model_id = answer.headers["Pnpe-Model-Id"]
            terminal.print_json({"model_id": model_id, "rows": rows, "warnings": warnings})
        elif sys.stdout.isatty():
            for line in answer.iter_lines():
                print(terminal.harmless(line))
        else:
            sys.stdout.buffer.writelines(answer.iter_bytes())
        terminal.warn(warnings)


@commands.command()
def evaluate(
    model: ModelReference,
    file: File,
    target: Annotated[
        str | None,
        typer.Option(help="For novelty, a column of labels to judge it by. Or one of several targets."),
    ] = None,
    read: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on a file that has the target."""
    from pnpe.cli import session, terminal

    with session.connect(as_json) as client:
        described = client.model(model)
        metrics = client.evaluate(described.id, source(file), target, **pairs(read))
        terminal.warn(metrics.warnings)
        if as_json or not described.targets:
            terminal.report(as_json, metrics, "" if as_json else _in_a_line(described.task, metrics))
        else:
            lines = {
                name: _in_a_line(described.targets[name].task, each) for name, each in metrics.targets.items()
            }
            terminal.print_table(None, lines.items())


def _in_a_line(task: str, metrics: Mapping[str, Any]) -> str:
    from pnpe import summary

    lines = summary.measurement(task, metrics)
    return lines.pop("Score") + "".join(f"; {name}: {ranges}" for name, ranges in lines.items())
