"""The auto recipe's `validation` and `refit` for a long table.

A fifth of its rows is far more than the metrics need. With few held out, a refit would double the time for
hardly any gain.
"""

import math
from typing import Any

from pnpe.tables.profile import ColumnProfile
from pnpe.training.report import Report
from pnpe.training.specification import Specification

_HELD_OUT_ROWS = 25_000  # an accuracy's standard error is then 0.3% at most
_MOST_SHARE = 0.1  # with more held out, a refit gains enough
_FEWEST_OF_A_CLASS = 100  # of two, among them


def defaults(spec: Specification, rows: int, target: ColumnProfile | None) -> dict[str, Any]:
    """None under a `split`: the latest rows are the last to go without, and groups may be few."""
    share = _HELD_OUT_ROWS / max(rows - (target.missing if target else 0), 1)
    if spec.recipe != "auto" or spec.split or "validation" in spec.model_fields_set or share > _MOST_SHARE:
        return {}
    if (
        target
        and target.distinct == 2
        and any(share * each.count < _FEWEST_OF_A_CLASS for each in target.top)
    ):
        return {}
    return {"validation": float(f"{share:.2g}"), "refit": spec.refit and "refit" in spec.model_fields_set}


def had_defaults(parent: Report) -> bool:
    """Whether its `validation` and `refit` were the defaults for its size, which are not inherited."""
    request, usual = parent.request, Specification()
    if (request.validation, request.refit) == (usual.validation, usual.refit):
        return True
    if request.validation > _MOST_SHARE:
        return False
    held_out = parent.training_rows * request.validation / (1 - request.validation)
    return (
        request.recipe == "auto"
        and not request.refit
        and math.isclose(held_out, _HELD_OUT_ROWS, rel_tol=0.06)
    )
