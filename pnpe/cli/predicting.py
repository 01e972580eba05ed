"""The command that scores a file."""

import csv
import io
import json
import sys
from typing import Annotated

import typer

from pnpe.cli.options import AsJson, File, Overrides, form_fields

commands = typer.Typer()

_LONGEST_CELL = 2**31 - 1


@commands.command()
def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A name, name@3 or an id.")],
    file: File,
    read: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Print the file's rows as CSV, with a prediction for each."""
    from pnpe.cli import client, terminal

    path = f"/models/{client.segment(model)}/predictions"
    with client.connect(as_json) as service, service.sending(path, file, form_fields(read)) as answer:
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
