"""Prints results on standard output, and everything else on standard error."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

# What a terminal would obey: control characters, and those that reverse the direction of text.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNLIMITED_WIDTH = 10_000


def harmless(text: str) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def plain(value: object) -> Text:
    """Anything that a user wrote, as one line that is neither Rich's markup nor a terminal's."""
    return Text(harmless(str(value)).replace("\n", "\\n"))


def say(message: str) -> None:
    Console(soft_wrap=True).print(plain(message))


def tell(message: str, prefix: str = "", style: str = "") -> None:
    Console(stderr=True, soft_wrap=True).print(Text.assemble((prefix, style), plain(message)))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        tell(warning, "Warning: ", "yellow")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def report(as_json: bool, value: object, message: str) -> None:
    if as_json:
        print_json(value)
    else:
        say(message)


def print_table(headings: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False, show_header=headings is not None)
    for heading in headings or ():
        # An id is only of use whole.
        table.add_column(plain(heading), overflow="fold", no_wrap=heading == "id")
    for row in rows:
        table.add_row(*map(plain, row))
    # In a pipe, a row is one line however long it is.
    Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH).print(table)
