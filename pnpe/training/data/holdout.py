"""Applies a request's `validation` and `split` to the held-out rows and to a search's folds."""

import numpy as np

from pnpe.errors import Invalid, quoted
from pnpe.training.data import split
from pnpe.training.data.examples import Examples
from pnpe.training.specification import Specification


def hold_out(
    spec: Specification, examples: Examples, warnings: list[str]
) -> tuple[Examples, Examples | None]:
    """The rows to train on and those to score. Rows of weight 0 are never scored."""
    if spec.validation == 0:
        return examples, None
    counted = examples[examples.weighted]
    parts = _parts(spec, counted)
    warnings += parts.warnings
    if len(parts.held_out) == 0:
        warnings.append(
            "There are too few different rows or groups to hold any out, so the model has no metrics."
        )
        return examples, None
    training = np.ones(len(examples), dtype=bool)
    training[np.delete(examples.weighted, parts.training)] = False
    return examples[np.flatnonzero(training)], counted[parts.held_out]


def _parts(spec: Specification, examples: Examples) -> split.RowSplit:
    share, records, strata = spec.validation, examples.records, examples.targets.strata
    if spec.split is None or examples.split_by is None:
        return split.at_random(records, strata, share, spec.seed)
    if spec.split.time is None:
        # Every class has to stay in training, but not every range of a numeric target.
        codes = strata if examples.targets.classes else np.zeros_like(strata)
        parts = split.by_group(records, codes, examples.split_by, share, spec.seed)
    else:
        parts = split.by_time(records, examples.split_by, share)
    if _has_one_class(examples, parts.training):
        raise Invalid(
            "one_class",
            f"Split by {quoted(spec.split.column)}, training has only one class. Lower `validation`.",
        )
    return parts


def search_folds(
    spec: Specification, examples: Examples, count: int
) -> tuple[int | list[tuple[np.ndarray, np.ndarray]], np.ndarray | None]:
    """The folds or their number, and the groups that they must keep whole."""
    if spec.split is None or examples.split_by is None:
        return count, examples.records
    if spec.split.time is None:
        return count, split.linked_groups(examples.records, examples.split_by)
    folds = [
        (parts.training, parts.held_out)
        for parts in split.forward_in_time(examples.records, examples.split_by, count)
        if len(parts.held_out) and not _has_one_class(examples, parts.training)
    ]
    if not folds:
        raise Invalid(
            "training_failed",
            f"Column {quoted(spec.split.time)} has too few different moments to make the search's "
            "folds from. Leave out `search` or `split`.",
        )
    return folds, None


def _has_one_class(examples: Examples, rows: np.ndarray) -> bool:
    return bool(examples.targets.classes) and len(np.unique(examples.targets.strata[rows])) < 2
