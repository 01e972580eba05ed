"""The commands that train a model."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from pnpe.cli.options import CUT_HELP, AsJson, File, Overrides, json_value, pairs, source, threshold_of

commands = typer.Typer()

EXAMPLE = Path(__file__).parents[1] / "iris.csv"
_FLOWERS = ["5.1,3.5,1.4,0.2", "5.9,2.8,4.3,1.3", "6.7,3.0,5.6,2.2"]


@commands.command()
def train(
    file: File,
    target: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="The column to predict. Repeat it for several.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The model's name. By default, the file's.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="COL", help="A column to leave out.")] = None,
    task: Annotated[str | None, typer.Option(help="auto, classification, regression or novelty.")] = None,
    recipe: Annotated[
        str | None, typer.Option(help="auto learns the kernel; plain takes it as given.")
    ] = None,
    threshold: Annotated[str | None, typer.Option(metavar="CUT", help=CUT_HELP)] = None,
    positive_class: Annotated[str | None, typer.Option(help="The class that the cut is for.")] = None,
    search: Annotated[bool, typer.Option("--search", help="Search a plain SVM's settings.")] = False,
    promote: Annotated[bool, typer.Option("--promote", help="Make the new version live.")] = False,
    if_better: Annotated[
        bool, typer.Option("--promote-if-better", help="Only if it beats the live one on rows new to both.")
    ] = False,
    config: Annotated[
        Path | None,
        typer.Option(metavar="JSON_FILE", exists=True, dir_okay=False, help="More fields of POST /train."),
    ] = None,
    param: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A parameter of the SVM, such as C=10.")
    ] = None,
    read: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Upload a file, train on it and wait for the model."""
    from pnpe.cli import describing, session, terminal

    options: dict[str, Any] = {"name": name, "ignore": ignore, "task": task}
    options["promote"] = "if_better" if if_better else promote or None
    options |= {"recipe": recipe, "positive_class": positive_class}
    options["threshold"] = None if threshold is None else threshold_of(threshold)
    options["target"] = target[0] if target and len(target) == 1 else target or None
    request: dict[str, Any] = _read_config(config) | {
        field: value for field, value in options.items() if value is not None
    }
    if search:
        request["search"] = request.get("search") or "auto"
    if params := {key: json_value(text) for key, text in pairs(param, "--param", "C=10").items()}:
        request["params"] = (request.get("params") or {}) | params
    with session.connect(as_json) as client:
        model = client.train(source(file), read=pairs(read), **request)
        terminal.warn(dict.fromkeys(client.dataset(model.request.dataset_id).warnings + model.warnings))
        if as_json:
            terminal.print_json(model)
        else:
            describing.print_model("Trained", model, client.connection.url)


@commands.command()
def demo(as_json: AsJson = False) -> None:
    """Train on the bundled iris measurements, and predict three flowers."""
    from pnpe.cli import describing, session, terminal

    with session.connect(as_json) as client:
        model = client.train(EXAMPLE, target="species", name="iris-demo", promote=True)
        answer = client.connection.call("GET", "/predict", params={"model": model.id, "x": _FLOWERS})
        if as_json:
            terminal.print_json({"model": model, "prediction": answer})
            return
        describing.print_model("Trained", model, client.connection.url)
        print()
        answers = zip(_FLOWERS, answer["predictions"], strict=True)
        rows = ([*flower.split(","), label] for flower, label in answers)
        terminal.print_table([*model["features"], "prediction"], rows)
        print("\nNow try your own file: pnpe train FILE --target COLUMN")


def _read_config(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    try:
        request = json.loads(path.read_bytes())
        json.dumps(request, allow_nan=False)  # Python reads NaN and Infinity, which JSON lacks
    except (ValueError, RecursionError) as error:
        raise typer.BadParameter(f"not valid JSON: {error}", param_hint="--config") from None
    if not isinstance(request, dict) or not isinstance(request.get("params") or {}, dict):
        raise typer.BadParameter('give an object, such as {"params": {"C": 10}}', param_hint="--config")
    for field in request.keys() & {"dataset_id", "data", "test", "read", "progress"}:
        raise typer.BadParameter(f"take out `{field}`: FILE and the options give it", param_hint="--config")
    return request
