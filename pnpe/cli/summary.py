"""A model in a few lines."""

import shlex

from pnpe.cli.terminal import Json, print_table, say


def reference(model: Json) -> str:
    return f"{model['name']}@{model['version']}"


def score(task: str, metrics: Json | None) -> str:
    if metrics is None:
        return "not measured"
    if task == "classification":
        return f"accuracy {metrics['accuracy']:.1%}"
    if task == "novelty":
        return f"{metrics['novel_share']:.1%} unusual"
    r2 = "" if metrics["r2"] is None else f"R2 {metrics['r2']:z.3f}, "
    return f"{r2}mean error {metrics['mae']:,.6g}"


def print_model(model: Json, service_url: str) -> None:
    task, metrics = model["task"], model["metrics"]
    say(f"Trained {reference(model)} on {model['training_rows']:,} rows.")
    facts = {"Task": model["task_reason"] or task}
    if held_out := metrics["validation"]:
        facts["Score"] = f"{score(task, held_out)} on {held_out['rows']:,} held-out rows"
    if baseline := metrics["baseline"]:
        guess = "the mean" if task == "regression" else repr(baseline["prediction"])
        facts["Baseline"] = f"{score(task, baseline)} by always answering {guess}"
    if search := model["search"]:
        best = ", ".join(f"{name} {_short(value)}" for name, value in search["best"].items())
        facts["Search"] = f"{best}, the best of {len(search['candidates'])}"
    facts["Certificate"] = _certificate(model["certificate"])
    if not model["live"]:
        facts["Not live"] = f"the name {model['name']} still means an earlier version; see --promote"
    print_table(None, facts.items())
    say(f"See it at {service_url}/console/models/{model['id']}")
    name = model["name"] if model["live"] else reference(model)
    say(f"Use it with: pnpe predict {'-- ' * name.startswith('-')}{shlex.quote(name)} FILE")


def _certificate(certificate: Json) -> str:
    gap = f"gap {certificate['gap']:.1e}"
    if not certificate["converged"]:
        return f"{gap}, NOT converged"
    return (
        f"{gap}, converged"
        if certificate["proved"]
        else f"{gap}, converged, but these settings allow no proof"
    )


def _short(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.3g}"
