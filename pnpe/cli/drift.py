"""The command that reports drift."""

from pathlib import Path
from typing import Annotated

import typer

from pnpe.cli.options import AsJson, ModelReference, Overrides, pairs, source
from pnpe.records import Record

commands = typer.Typer()


@commands.command()
def drift(
    model: ModelReference,
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]",
            exists=True,
            dir_okay=False,
            allow_dash=True,
            help="By default, the rows that the model was lately asked to predict.",
        ),
    ] = None,
    hours: Annotated[
        int | None, typer.Option(help="How far back to look, without a file. By default, 24.")
    ] = None,
    read: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Show how far new rows, and their predictions, are from those of training."""
    from pnpe.cli import session, terminal

    with session.connect(as_json) as client:
        report = client.drift(model, file and source(file), hours=hours, **pairs(read))
        terminal.warn(report.warnings)
        if as_json:
            terminal.print_json(report)
            return
        drifted = sum(column.drifted for column in report.columns)
        since = f" since {report.since[:16].replace('T', ' ')} UTC" if file is None else ""
        terminal.say(f"{report.rows:,} rows{since}. Drifted columns: {drifted:,} of {len(report.columns):,}.")
        if report.rows:
            columns = sorted(report.columns, key=lambda each: (each.drifted, each.distance), reverse=True)
            by_target = report.targets or {"": report.predictions}
            shifts = [
                Record(each, name=f"({name or 'predictions'})") for name, each in by_target.items()
            ] + columns
            terminal.print_table(["column", "distance", "drifted", "largest change"], map(_cells, shifts))


def _cells(shift: Record) -> list[str]:
    change = shift.change
    return [
        shift.name,
        "" if shift.distance is None else f"{shift.distance:.2f}",
        "yes" if shift.drifted else "no",
        f"{change.bin}: {change.expected:.1%} then, {change.observed:.1%} now" if change else "",
    ]
