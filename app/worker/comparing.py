"""Compares a job's model with the live version of its name, for `promote: if_better`."""

import math

import pnpe
from app.db.engine import Database
from app.models import service as models
from app.specification import LiveComparison, TrainRequest
from pnpe.analysis.comparison import compare
from pnpe.analysis.evaluation import Evaluation
from pnpe.analysis.multi_target import TargetEvaluations
from pnpe.errors import NotFound

_SHARE = 0.1  # of `max_seconds`
_MOST_ROUNDS = 3


def seconds_to_compare(request: TrainRequest) -> float:
    """What training must leave of `max_seconds`."""
    return _SHARE * (request.params.max_seconds or 0) if request.promote == "if_better" else 0


def compare_with_live(database: Database, request: TrainRequest, model: pnpe.Model) -> LiveComparison | None:
    """It starts over if another version goes live meanwhile. None if none is live."""
    if request.promote != "if_better":
        return None
    rows, comparison = model.held_out, None
    held_out = (
        {"": rows}
        if isinstance(rows, Evaluation)
        else rows.by_target
        if isinstance(rows, TargetEvaluations)
        else {}
    )
    splits = [each.report.split for each, _ in model.members().values()]
    group = next((split.group for split in splits if split), None)
    for _ in range(_MOST_ROUNDS):
        try:
            live = models.get(database, str(request.name))
            if comparison is not None and comparison.live_version == live.version:
                break
            predictors = models.load(database, live.id).predictors
        except NotFound:  # there is no version yet, or it was deleted just now
            continue
        found = compare(held_out, predictors, group, seconds_to_compare(request) or math.inf)
        comparison = LiveComparison(live_version=live.version, **dict(found))
    return comparison
