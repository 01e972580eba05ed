"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", exists=True, dir_okay=False, help="CSV, Excel, Parquet, JSON, ARFF or LIBSVM text."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for a script.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--read", metavar="FIELD=VALUE", help="How to read the file, such as encoding=cp1252."),
]


def form_fields(overrides: list[str] | None) -> dict[str, str]:
    if not all("=" in override for override in overrides or ()):
        raise typer.BadParameter("give FIELD=VALUE, such as encoding=cp1252", param_hint="--read")
    return dict(override.split("=", 1) for override in overrides or ())
