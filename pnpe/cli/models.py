"""The commands that promote, cut, export, import and delete."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from pnpe.cli.options import CUT_HELP, AsJson, ModelReference, source, threshold_of

commands = typer.Typer()


@commands.command()
def promote(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A model's name, or name@3.")],
    version: Annotated[int | None, typer.Argument(metavar="[VERSION]", help="Its number.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Even if callers would notice a change.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a version live, or roll back to it."""
    from pnpe.cli import describing, session, terminal

    if version is None:
        name, _, number = name.partition("@")
        if not number.isdecimal():
            raise typer.BadParameter("give a name and a version, as in: churn 3", param_hint="VERSION")
        version = int(number)
    with session.connect(as_json) as client:
        model = client.promote(name, version, force)
        terminal.report(as_json, model, f"{describing.reference(model)} is live.")


@commands.command()
def cut(
    model: ModelReference,
    threshold: Annotated[str, typer.Argument(metavar="CUT", help=CUT_HELP)],
    target: Annotated[str | None, typer.Option(metavar="COL", help="Of several, the one to cut.")] = None,
    promote: Annotated[bool, typer.Option("--promote", help="Make the new version live.")] = False,
    as_json: AsJson = False,
) -> None:
    """Save a model with another cut as its next version, without training."""
    from pnpe.cli import describing, session, terminal

    with session.connect(as_json) as client:
        saved = client.cut(model, threshold_of(threshold), target=target, promote=promote)
        terminal.warn(saved.warnings)
        if as_json:
            terminal.print_json(saved)
        else:
            describing.print_model("Saved", saved, client.connection.url)


@commands.command()
def export(
    model: ModelReference,
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]", dir_okay=False, allow_dash=True, help="By default, standard output."
        ),
    ] = None,
    format: Annotated[
        str | None, typer.Option(help="pnpe, onnx or libsvm. By default, FILE's suffix.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="Of several targets, only this one's model.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a model to a file, for Python, another service, an ONNX runtime or LIBSVM."""
    from pnpe.cli import session, terminal
    from pnpe.client.connection import segment
    from pnpe.files import export_format, write_whole

    path = None if str(file) == "-" else file
    if path is None and (as_json or sys.stdout.isatty()):
        raise typer.BadParameter("name a file, or send the output to one", param_hint="FILE")
    if path is not None and not path.resolve().parent.is_dir():
        raise typer.BadParameter(f"there is no folder {str(path.parent)!r}", param_hint="FILE")
    with session.connect(as_json) as client:
        query = {"format": export_format(path, format)} | ({} if target is None else {"target": target})
        with client.connection.answer("GET", f"/models/{segment(model)}/export", params=query) as answer:
            terminal.warn(json.loads(answer.headers.get("Pnpe-Warnings", "[]")))
            if path is None:
                sys.stdout.buffer.writelines(answer.iter_bytes())
                return
            write_whole(path, answer.read())
        written = {"model_id": answer.headers["Pnpe-Model-Id"], "file": str(path), **query}
        terminal.report(as_json, written, f"Wrote {path}.")


@commands.command("import")
def import_model(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            exists=True,
            dir_okay=False,
            allow_dash=True,
            help="A pnpe model file; - for standard input.",
        ),
    ],
    name: Annotated[str | None, typer.Option(help="By default, the name that it was trained under.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add a model that Python saved, or a service exported, as the next version of its name."""
    from pnpe.cli import describing, session, terminal

    with session.connect(as_json) as client:
        model = client.push(source(file), name)
        terminal.warn(model.warnings)
        if as_json:
            terminal.print_json(model)
        else:
            describing.print_model("Imported", model, client.connection.url)


@commands.command()
def delete(
    reference: Annotated[
        str, typer.Argument(metavar="WHAT", help="A model, or the id of a dataset or a job.")
    ],
    as_json: AsJson = False,
) -> None:
    """Delete a version of a model, a dataset or a job that has ended."""
    from pnpe.cli import session, terminal

    with session.connect(as_json) as client:
        client.delete(reference)
        terminal.report(as_json, {"deleted": reference}, f"Deleted {reference}.")
