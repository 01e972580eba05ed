"""Outputs for rows from a model that was not trained on them: held out, left out in turn, or by folds."""

import time
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

from pnpe.analysis.evaluation import Evaluation
from pnpe.analysis.unseen import Unseen
from pnpe.features.digests import row_digests
from pnpe.scoring.predictor import Outputs, TablePredictor
from pnpe.training.data import split
from pnpe.training.data.examples import Examples
from pnpe.training.recipes.base import LeftOut
from pnpe.training.specification import Specification

_FOLDS = 5
_LATEST_FOLDS = 3  # of a split by time; earlier ones are trained on under half of the rows
_ENOUGH_ROWS = 2000  # of the rarer class, which measure a recall to within a point


def held_out(evaluation: Evaluation, examples: Examples | None) -> Unseen:
    """`examples` are the job's own, or None for a test set, which may repeat some of them."""
    scored, rows = evaluation.scored, evaluation.labelled
    weights = np.ones(len(rows))
    if examples is not None and examples.weights is not None:
        weights = examples.weights[np.searchsorted(examples.rows, scored.rows[rows])]
    unseen = Unseen(evaluation.truth, scored.outputs.take(rows), weights, scored.inputs[rows])
    if examples is not None:
        return unseen
    return unseen.take(np.flatnonzero(~np.isin(row_digests(unseen.inputs), scored.model.trained_on)))


def left_out(model: TablePredictor, scored: LeftOut) -> Unseen:
    examples, scores = scored.examples[scored.examples.weighted], scored.scores[scored.examples.weighted]
    if model.manifest.classes:
        second = second_chances(model, -scores)
        outputs = Outputs((second >= 0.5).astype(np.intp), -scores, np.column_stack([1 - second, second]))
        return paired(examples, outputs, np.unique(scored.examples.targets.numbers))
    predicted = model.manifest.in_target_units(scores)
    return paired(examples, Outputs(predicted, predicted, None))


def by_folds(
    examples: Examples,
    spec: Specification,
    fit: Callable[[Examples, float], TablePredictor],
    seconds: float,
) -> Iterator[Unseen]:
    """For two classes, and only as many folds as it takes."""
    examples = examples[examples.weighted]
    present, codes = np.unique(examples.targets.numbers, return_inverse=True)
    counts, deadline, longest = np.zeros(2, int), time.monotonic() + seconds, 0.0
    for training, rows, _ in _folds(examples, spec):
        if counts.min() >= _ENOUGH_ROWS or (counts.all() and time.monotonic() + longest > deadline):
            return
        if len(rows) and np.bincount(codes[training], minlength=2).all():
            began = time.monotonic()
            allowed = max(deadline - began, seconds / _FOLDS)
            outputs = fit(examples[training], allowed).predict(examples.inputs[rows])
            yield paired(examples[rows], outputs, present)
            counts += np.bincount(codes[rows], minlength=2)
            longest = max(longest, time.monotonic() - began)


def paired(examples: Examples, outputs: Outputs, present: np.ndarray | None = None) -> Unseen:
    """`present` are the codes of the model's classes."""
    truth = examples.targets.numbers
    weights = np.ones(len(examples)) if examples.weights is None else examples.weights
    return Unseen(
        truth if present is None else np.searchsorted(present, truth), outputs, weights, examples.inputs
    )


def second_chances(model: TablePredictor, scores: np.ndarray) -> np.ndarray:
    """The probabilities of `classes[1]` that the model gives for these scores."""
    slope, offset = model.svm.model_.sigmoids[0]
    return expit(offset - slope * scores)


def _folds(examples: Examples, spec: Specification) -> Iterator[split.RowSplit]:
    records, by = examples.records, None if spec.split is None else examples.split_by
    if by is not None and spec.split and spec.split.time is not None:
        yield from split.forward_in_time(records, by, _FOLDS)[: -_LATEST_FOLDS - 1 : -1]
        return
    groups = pd.factorize(records if by is None else split.linked_groups(records, by))[0]
    # Whole groups are dealt out, a class at a time, so that each fold has its share of a rare one.
    order = np.random.default_rng(spec.seed).permutation(groups.max() + 1)
    makeup = np.bincount(groups, examples.targets.numbers) / np.bincount(groups)
    folds = np.argsort(order[np.argsort(makeup[order], kind="stable")])[groups] % _FOLDS
    for fold in range(_FOLDS):
        yield split.RowSplit(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold), [])
