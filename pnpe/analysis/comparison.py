"""Whether a model that was just trained is better than the live one, on rows that neither was trained on."""

import math
import time
from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel, Field

from pnpe.analysis import paired
from pnpe.analysis.evaluation import Evaluation
from pnpe.errors import Error, listed, quoted
from pnpe.features.digests import row_digests
from pnpe.features.inputs import Inputs
from pnpe.scoring.predictor import Outputs, TablePredictor
from pnpe.summary import metric_name, metric_value
from pnpe.tables.cells.words import match_names
from pnpe.tables.table import Coded

_RISK = 0.05
# Shuffled labels get this far in about one job of 5,000. They can make any sound model look worse than one
# that has learned nothing, so to beat the live version is not enough.
_LEAST_AGAINST_CHANCE = 3.5
_FEWEST_ROWS, _FEWEST_OF_CLASS, _MOST_ROWS = 20, 3, 100_000
_FIRST_BATCH_ROWS = 64


class PairedScore(BaseModel):
    """Both versions' scores on the same rows. Higher is better."""

    target: str | None = Field(description="Null for the only one.")
    metric: str
    rows: int
    new: float
    live: float
    difference: float
    low: float = Field(description="With `high`, the 95% interval of `difference`, for all targets at once.")
    high: float
    beats_chance: bool = Field(
        description="The new version does far better than shuffled labels would let it."
    )

    def describe(self) -> str:
        new, live = metric_value(self.metric, self.new), metric_value(self.metric, self.live)
        return f"{metric_name(self.metric)} is {new} against {live} on {self.rows:,} rows new to both"


class Comparison(BaseModel):
    better: bool
    reason: str
    scores: list[PairedScore] = Field(
        default=[], description="One for each target, if they could be compared."
    )


class _NotComparable(Exception):
    pass


def compare(
    held_out: Mapping[str, Evaluation],
    live: Mapping[str, TablePredictor],
    group: str | None = None,
    seconds: float = math.inf,
) -> Comparison:
    """Both are by target, with "" for the only one. Rows are alike within the values of the column `group`.

    The held-out rows were scored before any refit, so it is that fit which is compared.
    """
    try:
        if not held_out:
            raise _NotComparable("No rows were held out. Set `validation` above 0, or give a test dataset.")
        if absent := [name for name in live if name not in held_out]:
            raise _NotComparable(f"It has no held-out rows for {listed(absent)}.")
        shares = len(live)
        scores = [
            _score(name, held_out[name], live[name], group, seconds / shares, _RISK / shares) for name in live
        ]
    except _NotComparable as reason:
        return Comparison(better=False, reason=str(reason))
    except Error as error:
        return Comparison(better=False, reason=f"The live version cannot score these rows. {error}")
    return _verdict(scores)


def _verdict(scores: list[PairedScore]) -> Comparison:
    """Better for some target, and neither worse nor mere chance for any."""

    def said(better: bool, score: PairedScore, finding: str, advice: str = "") -> Comparison:
        about = f" for {quoted(score.target)}" if len(scores) > 1 else ""
        return Comparison(
            better=better, reason=f"{finding}{about}: its {score.describe()}.{advice}", scores=scores
        )

    for score in scores:
        if score.high < 0:
            return said(False, score, "It is worse")
        if not score.beats_chance:
            return said(
                False, score, "It is not clearly better than chance", " Check the labels, or add rows."
            )
    best = max(scores, key=lambda score: score.low)
    return said(True, best, "It is better") if best.low > 0 else said(False, best, "It is not clearly better")


def _score(
    target: str,
    evaluation: Evaluation,
    live: TablePredictor,
    group: str | None,
    seconds: float,
    risk: float,
) -> PairedScore:
    deadline, scored = time.monotonic() + seconds, evaluation.scored
    model, classes = scored.model, scored.model.manifest.classes
    if model.manifest.task != live.manifest.task or set(classes) != set(live.manifest.classes):
        raise _NotComparable("Its task or its classes differ from the live version's.")
    if (
        (own := model.schema.target)
        and (other := live.schema.target)
        and not match_names([own.name], [other.name])
    ):
        raise _NotComparable(f"It predicts {quoted(own.name)}, and the live version {quoted(other.name)}.")
    if not len(evaluation.labelled):
        raise _NotComparable("There are no labels to judge by. Name a column of them as `target`.")
    rows = scored.rows[evaluation.labelled]
    inputs = live.schema.read(scored.table, "The dataset")[0][rows]
    is_seen = np.isin(row_digests(inputs), live.trained_on)
    is_seen |= np.isin(row_digests(scored.inputs[evaluation.labelled]), model.trained_on)
    is_known = evaluation.truth < len(classes) if classes else True  # a test dataset may have other labels
    if len(unseen := np.flatnonzero(is_known & ~is_seen)) < _FEWEST_ROWS:
        raise _NotComparable(
            f"A comparison needs {_FEWEST_ROWS} rows that neither version was trained on, and of the "
            f"{len(rows):,} held out there are {len(unseen) or 'none'}. Add new rows, or give a test dataset."
        )
    chosen, theirs = _predict_until(deadline, live, inputs, unseen)
    truth, ours = evaluation.truth[chosen], scored.outputs.take(evaluation.labelled[chosen])
    new, old = _row_scores(truth, ours, theirs, [classes.index(label) for label in live.manifest.classes])
    groups = None
    if group is not None and group in scored.table.columns:
        groups = Coded.of(scored.table.column(group).take(rows[chosen]).words).codes
    difference, margin = new.value - old.value, paired.margin(new, old, groups, risk)
    return PairedScore(
        target=target or None,
        metric=new.metric,
        rows=len(chosen),
        new=new.value,
        live=old.value,
        difference=difference,
        low=difference - margin,
        high=difference + margin,
        beats_chance=new.against_chance >= _LEAST_AGAINST_CHANCE,
    )


def _predict_until(
    deadline: float, model: TablePredictor, inputs: Inputs, rows: np.ndarray
) -> tuple[np.ndarray, Outputs]:
    """As many of the rows as there is time for, taken at random, and their outputs."""
    left, chosen = np.random.default_rng(0).permutation(rows)[:_MOST_ROWS], []
    parts: list[Outputs] = []
    size, took = _FIRST_BATCH_ROWS, 0.0
    while len(left) and (not parts or time.monotonic() + 2 * took < deadline):
        began = time.monotonic()
        chosen.append(np.sort(left[:size]))
        parts.append(model.predict(inputs[chosen[-1]]))
        left, size, took = left[size:], 2 * size, time.monotonic() - began
    predicted, scores = [each.predicted for each in parts], [each.scores for each in parts]
    return np.concatenate(chosen), Outputs(np.concatenate(predicted), np.concatenate(scores), None)


def _row_scores(
    truth: np.ndarray, ours: Outputs, theirs: Outputs, places: list[int]
) -> tuple[paired.RowScore, paired.RowScore]:
    """`places` are those of their classes among ours."""
    if not places:
        if not np.ptp(truth):
            raise _NotComparable("The rows that are new to both versions all have one target. Add new rows.")
        return paired.r2(truth, ours.predicted), paired.r2(truth, theirs.predicted)
    if len(places) > 2:
        return paired.accuracy(truth, ours.predicted), paired.accuracy(
            truth, np.array(places)[theirs.predicted]
        )
    if np.bincount(truth, minlength=2).min() < _FEWEST_OF_CLASS:
        raise _NotComparable(
            f"A comparison needs {_FEWEST_OF_CLASS} rows of each class that neither version was trained on. "
            "Add new rows, or give a test dataset."
        )
    sign = 1 if places[1] else -1
    return paired.roc_auc(truth, ours.scores), paired.roc_auc(truth, sign * theirs.scores)
