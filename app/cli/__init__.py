"""The `pnpe` command. Heavy imports wait inside the commands, so that --help is instant."""

import typer

from app.cli import servers

cli = typer.Typer(
    help="Train certified kernel SVMs and serve their predictions.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
cli.add_typer(servers.commands)


def main() -> None:
    cli()
