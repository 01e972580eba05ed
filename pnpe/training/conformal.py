"""Chooses the rows that a model's intervals are set on."""

import numpy as np

from pnpe.analysis.intervals import ConformalCalibration
from pnpe.analysis.spread import Spread
from pnpe.analysis.unseen import Unseen
from pnpe.training import out_of_fold
from pnpe.training.cutting import respects_split
from pnpe.training.data.examples import Examples
from pnpe.training.recipes.base import Fitted
from pnpe.training.specification import Specification

# More rows would change a level by under half a point, and a width by less.
_MOST_CALIBRATING, _MOST_FOR_SPREAD = 20_000, 5000


def calibrate(
    fitted: Fitted, training: Examples, held_out: Unseen | None, spec: Specification, most_scored: float
) -> ConformalCalibration | None:
    """For a job's first fit. A refit errs a little less, so the same calibration is safe for it.

    `most_scored` is how many rows there is time to score.
    """
    model, random = fitted.predictor, np.random.default_rng(spec.seed)
    if model.manifest.task == "novelty":
        return None

    def some(count: int, most: float) -> np.ndarray:
        return np.sort(random.choice(count, int(min(count, most)), replace=False))

    is_number = not model.manifest.classes
    has_held_out = held_out is not None and len(held_out.truth) > 0
    taught = None
    if fitted.left_out is not None and (is_number or not has_held_out):
        taught = out_of_fold.left_out(model, fitted.left_out)
    if held_out is not None and has_held_out:
        rows = held_out
    elif taught is None or not respects_split(fitted, spec):
        return ConformalCalibration()
    elif is_number:  # the spread has to be learned from other rows than those that judge it
        is_taught = random.permutation(len(taught.truth)) % 2 == 1
        rows, taught = taught.take(np.flatnonzero(~is_taught)), taught.take(np.flatnonzero(is_taught))
    else:
        rows = taught
    if not is_number:
        return ConformalCalibration.for_labels(rows, model.manifest.classes)
    rows = rows.take(some(len(rows.truth), _MOST_CALIBRATING))
    if taught is None:  # errors on training rows are too small, but larger and smaller in the same places
        counted = training.weighted
        sample = training[counted[some(len(counted), np.clip(most_scored, 1, _MOST_FOR_SPREAD))]]
        taught = out_of_fold.paired(sample, model.predict(sample.inputs))
    taught = taught.take(some(len(taught.truth), _MOST_FOR_SPREAD))
    predicted = taught.outputs.predicted
    spread = Spread.fit(model.schema, taught.inputs, predicted, taught.truth - predicted)
    return ConformalCalibration.for_numbers(
        rows, spread, min(training.targets.numbers.min(), rows.truth.min()) >= 0
    )
