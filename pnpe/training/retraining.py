"""What a job takes from `from_model`, and what it has to say about that."""

from typing import Any

import numpy as np

from pnpe.analysis.aims import Aim
from pnpe.errors import Invalid
from pnpe.features.digests import row_digests
from pnpe.features.schema import Schema
from pnpe.scoring.predictor import TablePredictor
from pnpe.tables.table import Table
from pnpe.training.data.examples import Examples
from pnpe.training.warm_start import can_start, support_rows

KEPT_THRESHOLD = "The `threshold` of"  # how that warning begins


def better_start(
    validated: TablePredictor, parent: TablePredictor | None, examples: Examples
) -> TablePredictor:
    """For the refit: the parent, if it solved the same problem on more of these rows."""
    if parent is None or _problem(parent) != _problem(validated):
        return validated
    return max(validated, parent, key=lambda model: np.isin(examples.digests, model.trained_on).sum())


def inherited_vectors(model: TablePredictor, parent: TablePredictor | None, training: Examples) -> int:
    if parent is None or not can_start(model.manifest, parent):
        return 0
    rows = support_rows(parent, training)
    return 0 if rows is None else int(np.count_nonzero(rows >= 0))


def differences(
    model: TablePredictor,
    parent: TablePredictor | None,
    threshold: float | Aim | None,
    examples: Examples,
    table: Table,
) -> list[str]:
    """Warnings of what a user may not expect from retraining. `threshold` is the request's."""
    if parent is None:
        return []
    warnings = []
    if not can_start(model.manifest, parent):
        warnings.append("`from_model` has another task or other classes, so training started afresh.")
    if lost := _rows_left_out(parent, examples, table):
        warnings.append(
            f"{lost:,} of the {len(parent.trained_on):,} different rows that `from_model` was trained on are "
            "not in this data, so this model has not learned from them. To keep them, train on the old and "
            "the new data together, as a list."
        )
    is_alike = _problem(parent) == _problem(model) and np.array_equal(parent.trained_on, model.trained_on)
    if isinstance(threshold, float) and threshold == getattr(parent.svm, "threshold", None) and not is_alike:
        warnings.append(
            f"{KEPT_THRESHOLD} {threshold:g} was kept from `from_model`, but other rows or parameters give "
            "other probabilities. Check that its precision and recall still suit."
        )
    return warnings


def _rows_left_out(parent: TablePredictor, examples: Examples, table: Table) -> int:
    """0 also if the table lacks the columns to tell by."""
    digests = examples.digests
    if _columns(parent.schema) != _columns(examples.schema):
        try:
            digests = row_digests(parent.schema.read(table)[0])
        except Invalid:
            return 0
    return int(np.count_nonzero(~np.isin(parent.trained_on, digests)))


def _columns(schema: Schema) -> list[object]:
    return [
        [(field.name, field.type) for field in schema.fields],
        schema.sparse and schema.sparse.model_dump(),
    ]


def _problem(model: TablePredictor) -> list[Any]:
    """A gamma that follows the data moves a little with every row."""
    params = model.svm.get_params()
    shaping = [
        params.get(name) for name in ("C", "kernel", "degree", "coef0", "epsilon", "nu", "class_weight")
    ]
    return [model.manifest.classes, f"{model.svm.gamma_:.1e}", *shaping]
