"""The `pnpe` command. Heavy imports wait inside the commands, so that --help is instant."""

from typing import Annotated

import typer

import pnpe
from pnpe.cli import drift, listing, models, predicting, servers, training

cli = typer.Typer(
    help="Train certified kernel SVMs and serve their predictions.",
    epilog="From train on, the commands talk to the service at PNPE_URL, with PNPE_API_KEY if it is set.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for module in (servers, training, predicting, drift, models, listing):
    cli.add_typer(module.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"pnpe {pnpe.__version__}")
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", is_eager=True, callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """The options that come before a command."""


def main() -> None:
    cli()
