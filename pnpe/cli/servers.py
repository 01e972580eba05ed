"""The commands that run the service."""

import gc
import json
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

if TYPE_CHECKING:
    from app.db.engine import Database
    from app.jobs.queue import JobQueue
    from app.settings import Settings

logger = logging.getLogger(__name__)

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=0, help="Jobs trained at once; 0 serves the API only.")] = 1,
) -> None:
    """Run the API and its training slots. Other settings are PNPE_* variables."""
    from app.settings import is_loopback

    settings = _settings()
    if not (is_loopback(host) or settings.api_key or settings.allow_no_key):
        _refuse(
            f"Anyone who can reach {host} could use the service. Set PNPE_API_KEY, "
            "or PNPE_ALLOW_NO_KEY=true if something else guards it."
        )
    from app.worker.worker import Worker

    with (
        _started(settings) as (database, queue),
        Worker(settings, database, workers) if workers else nullcontext() as slots,
    ):
        gc.disable()  # importing makes no garbage, and looking for it takes a tenth of the time
        from app import serving
        from app.runtime import running

        gc.freeze()
        gc.enable()
        with running(settings, database, queue, slots) as runtime:
            serving.serve(runtime, host, port)


@commands.command()
def worker(workers: Annotated[int, typer.Option(min=1, help="Jobs trained at once.")] = 1) -> None:
    """Train the jobs that are queued in the database. Other settings are PNPE_* variables."""
    from app.worker.worker import Worker

    settings = _settings()
    with _started(settings) as (database, _), Worker(settings, database, workers) as slots:
        slots.await_warm()
        logger.info("Ready.")
        while True:
            signal.pause()


@commands.command()
def openapi() -> None:
    """Print the OpenAPI document, from which to generate a client."""
    from app.main import create_app

    typer.echo(json.dumps(create_app(_settings()).openapi(), indent=2))


def _settings() -> "Settings":
    from pydantic import ValidationError

    from app.settings import Settings

    try:
        return Settings()
    except ValidationError as error:
        faults = (f"PNPE_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        _refuse("\n".join(faults).replace("Value error, ", ""))


@contextmanager
def _started(settings: "Settings") -> Iterator[tuple["Database", "JobQueue"]]:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # unwinding hands the jobs back
    from app import logs, scratch
    from app.jobs.queue import opened
    from pnpe.errors import Unavailable

    logs.configure(settings)
    scratch.sweep()
    try:
        with opened(settings) as storage:
            yield storage
    except Unavailable as error:
        _refuse(error.detail)


def _refuse(reason: str) -> NoReturn:
    typer.echo(reason, err=True)
    raise typer.Exit(2)
