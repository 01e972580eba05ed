"""A model in a few lines, from its report as JSON."""

from collections.abc import Mapping
from typing import Any, TypeAlias

Json: TypeAlias = Mapping[str, Any]

_METRICS = {  # each one's name and format
    "accuracy": ("accuracy", ".1%"),
    "balanced_accuracy": ("balanced accuracy", ".1%"),
    "roc_auc": ("ROC AUC", ".3f"),
    "average_precision": ("average precision", ".3f"),
    "recall": ("recall", ".1%"),
    "novel_share": ("unusual", ".1%"),
    "r2": ("R2", "z.3f"),
    "mae": ("mean error", ",.6g"),
}
_USUAL = {"classification": ["accuracy"], "regression": ["r2", "mae"], "novelty": ["novel_share"]}


def metric_name(metric: str) -> str:
    return _METRICS[metric][0]


def metric_value(metric: str, value: float) -> str:
    return format(value, _METRICS[metric][1])


def score(task: str, metrics: Json | None, most: int | None = None) -> str:
    """The first `most` of the scores to judge by."""
    return "not measured" if metrics is None else _spell(dict(list(_leading(task, metrics).items())[:most]))


def first_score(report: Json) -> str:
    """For a list. Of several targets, how many there are."""
    if report.get("targets"):
        return f"{len(report['request']['target'])} targets"
    return score(report["task"], report["metrics"]["validation"], most=1)


def measurement(task: str, metrics: Json, rows: str = "rows") -> dict[str, str]:
    rare = metrics.get("rare_class")
    about = "" if rare is None else f", for the rare class {rare!r}"
    found = {"Score": f"{score(task, metrics)} on {metrics['rows']:,} {rows}{about}"}
    ranges = [
        f"{metric_name(name)} {metric_value(name, each['low'])} to {metric_value(name, each['high'])}"
        for each in metrics.get("headline", ())
        if (name := each["metric"]) in _METRICS and None not in (each["low"], each["high"])
    ]
    return found | ({"95% range": ", ".join(ranges)} if ranges else {})


def facts(report: Json) -> dict[str, str]:
    if targets := report.get("targets"):
        lines = {repr(name): _in_a_line(each) for name, each in targets.items()}
        return lines | {"Certificate": f"at worst, {_certificate(report['certificate'])}"}
    task, metrics = report["task"], report["metrics"]
    found = {"Caution": "It does not beat its baseline."} if metrics.get("beats_baseline") is False else {}
    found["Task"] = report["task_reason"] or task
    if held_out := metrics["validation"]:
        found |= measurement(task, held_out, "held-out rows")
    if held_out and (baseline := metrics["baseline"]):
        guess = "the mean" if task == "regression" else repr(baseline["prediction"])
        found["Baseline"] = f"{_spell(_of_baseline(task, held_out, baseline))} by always answering {guess}"
    if cut := report.get("cut"):
        found["Cut"] = _cut(cut, report["classes"])
    if search := report["search"]:
        best = ", ".join(f"{name} {_short(value)}" for name, value in search["best"].items())
        found["Search"] = f"{best}, the best of {len(search['candidates'])}"
    if choices := report.get("choices"):
        found["Recipe"] = " ".join(choices)
    return found | {"Certificate": _certificate(report["certificate"])}


def _in_a_line(report: Json) -> str:
    found = facts(report)
    return ". ".join([found.get("Score", "not measured"), *filter(None, [found.get("Caution")])])


def _leading(task: str, metrics: Json) -> dict[str, float]:
    """An earlier release's metrics have no headline."""
    stated = {each["metric"]: each["value"] for each in metrics.get("headline", ())}
    values = stated or {name: metrics[name] for name in _USUAL[task]}
    return {name: value for name, value in values.items() if name in _METRICS and value is not None}


def _of_baseline(task: str, held_out: Json, baseline: Json) -> dict[str, float]:
    """The same metrics as the model's. One answer for all ranks no row before another."""
    values = {"roc_auc": 0.5, **baseline}
    if (rare := held_out.get("rare_class")) is not None:
        rows = sum(each["support"] for each in held_out["per_class"] if each["label"] == rare)
        values |= {"average_precision": rows / held_out["rows"], "recall": baseline["prediction"] == rare}
    return {name: values[name] for name in _leading(task, held_out) if values.get(name) is not None}


def _spell(values: Mapping[str, float]) -> str:
    return ", ".join(
        f"{metric_value(name, value)} unusual"
        if name == "novel_share"
        else f"{metric_name(name)} {metric_value(name, value)}"
        for name, value in values.items()
    )


def _cut(cut: Json, classes: list[Any]) -> str:
    own = cut["threshold"] if cut["label"] == classes[-1] else 1 - cut["threshold"]
    shares = [
        f"{name} {cut[name]:.1%}" for name in ("flagged", "precision", "recall") if cut.get(name) is not None
    ]
    return ", ".join([f"{cut['label']!r} from a probability of {own:.3g}", *shares])


def _certificate(certificate: Json) -> str:
    gap = f"gap {certificate['gap']:.1e}"
    gap += " in the Huber loss" if certificate.get("objective") == "huber" else ""
    gap += f" {_cover(certificate)}"
    if not certificate["converged"]:
        return f"{gap}, NOT converged"
    return f"{gap}, converged" + ("" if certificate["proved"] else ", but these settings allow no proof")


def _cover(certificate: Json) -> str:
    """What the gap is measured against. An earlier release's certificate has no scope."""
    if (scope := certificate.get("scope")) != "cells":
        return "over its basis" if scope == "basis" else "on the exact problem"
    cells, bases = certificate["cells"], certificate["cells_with_bases"]
    which = "each over its basis" if bases == cells else f"{bases:,} over a basis"
    return f"in the worst of {cells:,} cells" + (f" ({which})" if bases else "")


def _short(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.3g}"
