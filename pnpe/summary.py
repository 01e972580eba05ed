"""A model in a few lines, from its report as JSON."""

from collections.abc import Mapping
from typing import Any, TypeAlias

Json: TypeAlias = Mapping[str, Any]


def score(task: str, metrics: Json | None) -> str:
    if metrics is None:
        return "not measured"
    if task == "classification":
        return f"accuracy {metrics['accuracy']:.1%}"
    if task == "novelty":
        return f"{metrics['novel_share']:.1%} unusual"
    r2 = "" if metrics["r2"] is None else f"R2 {metrics['r2']:z.3f}, "
    return f"{r2}mean error {metrics['mae']:,.6g}"


def facts(report: Json) -> dict[str, str]:
    task, metrics = report["task"], report["metrics"]
    found = {"Task": report["task_reason"] or task}
    if held_out := metrics["validation"]:
        found["Score"] = f"{score(task, held_out)} on {held_out['rows']:,} held-out rows"
    if baseline := metrics["baseline"]:
        guess = "the mean" if task == "regression" else repr(baseline["prediction"])
        found["Baseline"] = f"{score(task, baseline)} by always answering {guess}"
    if search := report["search"]:
        best = ", ".join(f"{name} {_short(value)}" for name, value in search["best"].items())
        found["Search"] = f"{best}, the best of {len(search['candidates'])}"
    return found | {"Certificate": _certificate(report["certificate"])}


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
