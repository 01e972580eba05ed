"""Finds the column whose rows belong together, such as a patient's."""

from typing import NamedTuple

import numpy as np

from pnpe.errors import quoted
from pnpe.tables.cells.words import match_names
from pnpe.tables.identifiers import is_individual_name, is_sequence_name
from pnpe.tables.profile import MAX_LISTED_VALUES, ColumnProfile, Profile
from pnpe.tables.table import Table
from pnpe.training.data.examples import Targets, read_groups
from pnpe.training.specification import Specification

_FEWEST_GROUPS = 10
_MOST_CANDIDATES = 20
_SLIPS = 0.02  # of the changes of target that chance would give within groups
_FEWEST_BY_CHANCE = 5
_ROWS_TO_LEARN_FROM = 20  # a store with so many rows is likely to be seen again, unlike a patient with ten


class Grouping(NamedTuple):
    column: str
    is_feature: bool

    def warnings(self, holds_out: bool, is_dropped: bool) -> list[str]:
        steps = {
            "rows were held out by it, and the metrics are for values not seen before (if they will recur, "
            "give a test set)": holds_out,
            "it was left out of the features (to keep it, set its type in `types`)": is_dropped,
        }
        taken = ", and ".join(step for step, is_taken in steps.items() if is_taken)
        fact = f"Each value of {quoted(self.column)} has several rows and one target"
        return [f"{fact}, so {taken}."] if taken else []


def find_grouping(spec: Specification, table: Table, profile: Profile, targets: Targets) -> Grouping | None:
    """An identifier that repeats, with one target for each value. Of several, that of the largest groups."""
    if spec.task == "novelty":
        return None
    rows = np.flatnonzero(targets.strata >= 0)
    fewest = max(_FEWEST_GROUPS, 2 * len(targets.classes))  # with one for each class, none could be held out
    candidates = [
        column
        for column in profile.columns
        if column.name not in (spec.target, spec.weight)
        and fewest <= column.distinct < profile.rows - column.missing
        and _may_name_individuals(column)
    ]
    for column in sorted(candidates, key=lambda column: column.distinct)[:_MOST_CANDIDATES]:
        if _share_their_target(read_groups(column.name, table, profile)[rows], targets.numbers[rows]):
            is_feature = (
                not is_individual_name(column.name)
                or column.distinct * _ROWS_TO_LEARN_FROM <= len(rows)
                or column.name in match_names(table.read_as.types, table.columns).values()
            )
            return Grouping(column.name, is_feature)
    return None


def _may_name_individuals(column: ColumnProfile) -> bool:
    if column.sparse or is_sequence_name(column.name):
        return False
    if column.type == "numeric":
        return bool(column.integers) and is_individual_name(column.name)
    are_serials = column.distinct > MAX_LISTED_VALUES and all(
        any(map(str.isdigit, each.value)) for each in column.top
    )
    return column.type == "categorical" and (is_individual_name(column.name) or are_serials)


def _share_their_target(groups: np.ndarray, targets: np.ndarray) -> bool:
    """Beyond what chance would give, as it does in small groups when one class is rare."""
    order = np.random.default_rng(0).permutation(len(groups))
    order = order[np.argsort(groups[order], kind="stable")]
    paired = (np.diff(groups[order]) == 0) & (groups[order][1:] >= 0)
    changes = np.count_nonzero(paired & (np.diff(targets[order]) != 0))
    shares = np.unique(targets, return_counts=True)[1] / len(targets)
    by_chance = (1 - shares @ shares) * np.count_nonzero(paired)
    return bool(by_chance >= _FEWEST_BY_CHANCE and changes <= _SLIPS * by_chance)
