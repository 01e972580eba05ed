"""The arguments and options that several commands take."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, BinaryIO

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
CUT_HELP = (
    "A probability, or an aim: recall=0.8, precision=0.9, top=0.1, or costs=1,20 for an alarm and a miss."
)


def source(file: Path) -> Path | BinaryIO:
    return sys.stdin.buffer if str(file) == "-" else file


def pairs(
    given: list[str] | None, option: str = "--read", example: str = "encoding=cp1252"
) -> dict[str, str]:
    if not all("=" in each for each in given or ()):
        raise typer.BadParameter(f"give a name and a value, such as {example}", param_hint=option)
    return dict(each.split("=", 1) for each in given or ())


def json_value(text: str) -> Any:
    """JSON if it is that, so that numbers, true and objects keep their type."""
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text


def threshold_of(text: str) -> Any:
    """As `CUT_HELP` says. The service refuses what is neither."""
    aim, is_aim, goal = text.partition("=")
    if aim == "costs":
        alarm, _, miss = goal.partition(",")
        return {aim: {"false_positive": json_value(alarm), "false_negative": json_value(miss)}}
    return {aim: json_value(goal)} if is_aim else json_value(text)
