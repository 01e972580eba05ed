"""A command's client, and the exit code of each way in which it can fail."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from pnpe.cli import terminal
from pnpe.client import Client
from pnpe.errors import Error, Unavailable

REFUSED, USAGE, NO_SERVICE, INTERRUPTED = 1, 2, 3, 130


@contextmanager
def connect(as_json: bool) -> Iterator[Client]:
    """The service at PNPE_URL. A failure inside the block is reported, and ends the command."""
    try:
        with Client() as client:
            yield client
    except Error as error:
        exit_code = (
            NO_SERVICE if isinstance(error, Unavailable) else USAGE if error.code == "usage" else REFUSED
        )
        _fail(error, exit_code, as_json)
    except KeyboardInterrupt as interrupt:
        _fail(Error("cancelled", str(interrupt) or "Interrupted."), INTERRUPTED, as_json)


def _fail(error: Error, exit_code: int, as_json: bool) -> NoReturn:
    terminal.tell(error.detail, "Error: ", "bold red")
    if as_json:
        terminal.print_json({"error": {"code": error.code, "detail": error.detail}})
    raise typer.Exit(exit_code)
