"""The `pnpe` command. Heavy imports wait inside the commands, so that --help is instant."""

import typer

from pnpe.cli import listing, predicting, servers, training

cli = typer.Typer(
    help="Train certified kernel SVMs and serve their predictions.",
    epilog="From train on, the commands talk to the service at PNPE_URL, with PNPE_API_KEY if it is set.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for module in (servers, training, predicting, listing):
    cli.add_typer(module.commands)


def main() -> None:
    cli()
