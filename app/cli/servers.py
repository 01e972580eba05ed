"""The commands that run the service."""

import logging
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=0, help="Jobs trained at once; 0 serves the API only.")] = 1,
) -> None:
    """Run the API and its training slots. Other settings are PNPE_* variables."""
    import uvicorn
    from pydantic import ValidationError

    from app.main import create_app
    from app.settings import Settings
    from app.web.access import is_loopback

    try:
        settings = Settings()
    except ValidationError as error:
        for fault in error.errors():
            typer.echo(f"PNPE_{str(fault['loc'][0]).upper()}: {fault['msg']}", err=True)
        raise typer.Exit(2) from None
    if not (is_loopback(host) or settings.api_key or settings.allow_no_key):
        typer.echo(
            f"Anyone who can reach {host} could use the service. Set PNPE_API_KEY, "
            "or PNPE_ALLOW_NO_KEY=true if something else guards it.",
            err=True,
        )
        raise typer.Exit(2)
    logging.basicConfig(format="%(levelname)s:     %(message)s")  # lines up with uvicorn's
    logging.getLogger("app").setLevel(logging.INFO)
    # Requests that wait for a job would otherwise hold up a shutdown.
    uvicorn.run(create_app(settings, workers), host=host, port=port, timeout_graceful_shutdown=3)
