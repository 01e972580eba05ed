"""The arguments and options that several commands take."""

import sys
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        exists=True,
        dir_okay=False,
        allow_dash=True,
        help="CSV, Excel, Parquet, JSON, ARFF or LIBSVM text; - for standard input.",
    ),
]
ModelReference = Annotated[str, typer.Argument(metavar="MODEL", help="A name, name@3 or an id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for a script.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--read", metavar="FIELD=VALUE", help="How to read the file, such as encoding=cp1252."),
]


def source(file: Path) -> Path | BinaryIO:
    return sys.stdin.buffer if str(file) == "-" else file


def pairs(
    given: list[str] | None, option: str = "--read", example: str = "encoding=cp1252"
) -> dict[str, str]:
    if not all("=" in each for each in given or ()):
        raise typer.BadParameter(f"give a name and a value, such as {example}", param_hint=option)
    return dict(each.split("=", 1) for each in given or ())
