"""Checks a model that was fitted again on all the rows against the one that the metrics come from."""

import numpy as np

from pnpe.analysis import mixing
from pnpe.analysis.evaluation import Evaluation
from pnpe.analysis.importance import Measure, sample
from pnpe.errors import Invalid
from pnpe.features.inputs import Inputs
from pnpe.scoring.predictor import TablePredictor
from pnpe.summary import metric_name, metric_value

_FEWEST_ROWS, _MOST_ROWS, _MOST_PROBES = 20, 1000, 300
_RESAMPLES, _STANDARD_ERRORS, _LEAST_FALL = 30, 2, 0.01
# Two fits to pure noise correlate by about the root of the share of rows that they have in common.
_LEAST_AGREEMENT = 0.6


def objection(
    refitted: TablePredictor,
    evaluation: Evaluation,
    measure: Measure | None,
    training: Inputs | None,
    seed: int,
    most_rows: float,
) -> str | None:
    """Why the validated model is the safer one to serve, if it is.

    `training` are the validated model's rows, or None if it learned nothing that the refit has to keep.
    """
    validated = evaluation.scored.model
    if validated.svm.certificate_.converged and not refitted.svm.certificate_.converged:
        return "missed its tolerance"
    if measure is None or validated.manifest.classes != refitted.manifest.classes:
        return None
    random, size = np.random.default_rng(seed), int(np.clip(most_rows, _FEWEST_ROWS, _MOST_ROWS))
    try:
        if fall := _fall(refitted, evaluation, measure, size, random):
            return fall
        if training is not None and _disagree(validated, refitted, training, min(size, _MOST_PROBES), random):
            return "gave scores unlike those that were checked, as one wild value among the rows can cause"
    except Invalid:  # a mix of two rows overflows the kernel
        pass
    return None


def _fall(
    refitted: TablePredictor, evaluation: Evaluation, measure: Measure, size: int, random: np.random.Generator
) -> str | None:
    """The refit was trained on the held-out rows, so it should do at least as well on them."""
    chosen = np.sort(sample(evaluation.truth, size, measure.balanced, random))
    truth, rows = evaluation.truth[chosen], evaluation.labelled[chosen]
    outputs = evaluation.scored.outputs.take(rows), refitted.predict(evaluation.scored.inputs[rows])
    before, after = (measure.score(truth, each) for each in outputs)
    if before - after <= _LEAST_FALL:
        return None
    strata = (
        [np.flatnonzero(truth == code) for code in (0, 1)] if measure.balanced else [np.arange(len(rows))]
    )
    resamples = (
        np.concatenate([random.choice(each, len(each)) for each in strata]) for _ in range(_RESAMPLES)
    )
    scores = [[measure.score(truth[part], each.take(part)) for each in outputs] for part in resamples]
    if before - after <= _STANDARD_ERRORS * np.diff(scores).std():
        return None
    name = measure.name
    values = f"{metric_value(name, after)} against {metric_value(name, before)}"
    return f"did worse on the held-out rows ({metric_name(name)} {values})"


def _disagree(
    validated: TablePredictor,
    refitted: TablePredictor,
    training: Inputs,
    size: int,
    random: np.random.Generator,
) -> bool:
    """A broken refit may still know its own rows by heart. Neither has seen rows made from halves of two."""
    if training.rows < _FEWEST_ROWS * 2:
        return False
    rows, donors = random.integers(training.rows, size=(2, size))
    probes = mixing.mix(training, rows, donors, random.random((1, mixing.width(training))) < 0.5)
    first, second = (model.predict(probes).scores for model in (validated, refitted))
    if not (unit := np.ptp(first, axis=0).max()):
        return False
    second = second.clip(first.min(axis=0), first.max(axis=0))  # one far score is not the whole story
    first, second = (((each - each.mean(axis=0)) / unit).ravel() for each in (first, second))
    shared = len(validated.trained_on) / len(refitted.trained_on)
    return bool(first @ second <= _LEAST_AGREEMENT * np.sqrt(shared * (first @ first) * (second @ second)))
