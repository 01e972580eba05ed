"""Moves a model's boundary off the rows that lie on it, so that rounding decides no label."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pnpe.features.arrays import dense
from pnpe.scoring.predictor import TablePredictor
from pnpe.training.data.examples import Examples

# A score is a sum, whose rounding error is a few times 1e-16 of its terms' sizes.
_OF_TERMS, _OF_MARGIN = 1e-13, 1e-10
_MOST_KINDS = 1000


def settled(model: TablePredictor, examples: Examples, nu: float | None) -> TablePredictor:
    """A tie then goes to the earlier class, and a row on a novelty model's boundary is ordinary."""
    if model.manifest.task == "regression":
        return model
    svm, nu = model.svm, nu if model.manifest.task == "novelty" else None
    terms = np.abs(dense(svm.dual_coef_)).sum(axis=1).max()
    margin = 1.0 if nu is None else np.abs(svm.intercept_).max()
    nudge = max(_OF_TERMS * terms, _OF_MARGIN * margin)
    if nu is not None:
        nudge += _shortfall(model, examples, nu)
    return replace(
        model, manifest=model.manifest.model_copy(update={"nudge": model.manifest.nudge + float(nudge)})
    )


def _shortfall(model: TablePredictor, examples: Examples, nu: float) -> float:
    """How far below 0 the solver's tolerance left rows that repeat and belong on the boundary.

    At the optimum at most the share `nu` of the rows lies outside it.
    """
    kinds, _ = pd.factorize(examples.digests)
    counts, shares = np.bincount(kinds), np.bincount(kinds, examples.shares)
    repeated = np.flatnonzero(counts > 1)
    repeated = np.sort(repeated[np.argsort(-shares[repeated], kind="stable")[:_MOST_KINDS]])
    if shares[repeated].sum() <= nu:
        return 0.0
    first_rows = np.unique(kinds, return_index=True)[1]
    scores = model.predict(examples.inputs[first_rows[repeated]]).scores
    order = np.argsort(scores)
    return max(0.0, -scores[order[(np.cumsum(shares[repeated][order]) > nu).argmax()]])
