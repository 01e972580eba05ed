"""The rows that a model learns from, with their targets and weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pnpe.errors import Invalid, listed, quoted
from pnpe.features.digests import row_digests
from pnpe.features.inputs import Inputs, Values
from pnpe.features.labels import Label
from pnpe.features.schema import Field, Schema, read_field
from pnpe.tables.cells.words import fold
from pnpe.tables.inference import describe_cells
from pnpe.tables.notation import Notation
from pnpe.tables.profile import Profile
from pnpe.tables.table import Coded, Table
from pnpe.tables.values import group_codes
from pnpe.training.data.copies import record_keys
from pnpe.training.specification import Specification


@dataclass(frozen=True)
class Targets:
    values: Values  # numbers, or labels whose levels are the spellings of `classes`
    strata: np.ndarray  # what a split keeps in proportion; -1 for a row without a target
    classes: list[Label]

    def __getitem__(self, rows: np.ndarray) -> "Targets":
        return Targets(self.values[rows], self.strata[rows], self.classes)

    @property
    def numbers(self) -> np.ndarray:
        return self.values.codes if isinstance(self.values, Coded) else self.values


@dataclass(frozen=True)
class Examples:
    schema: Schema
    rows: np.ndarray  # their positions in the table
    inputs: Inputs
    digests: np.ndarray
    records: np.ndarray  # equal for copies of one record, which a split keeps together
    targets: Targets
    weights: np.ndarray | None
    split_by: np.ndarray | None  # moments, or the numbers of groups

    @classmethod
    def read(
        cls,
        spec: Specification,
        schema: Schema,
        targets: Targets,
        table: Table,
        profile: Profile,
        warnings: list[str],
    ) -> Self:
        """The rows of the table that have a target."""
        rows = np.flatnonzero(targets.strata >= 0)
        if len(rows) < table.rows:
            marks = schema.target.missing_marks if schema.target else []
            shown = f" (empty or {listed(marks)})" if marks else ""
            warnings.append(
                f"Skipped {table.rows - len(rows):,} of {table.rows:,} rows for having no label{shown}."
            )
        inputs = schema.read(table)[0][rows]
        weights = None if spec.weight is None else _weights(spec.weight, table, profile, rows)
        split_by = None
        if spec.split is not None:
            read = _read_column if spec.split.group is None else read_groups
            split_by = np.asarray(read(spec.split.column, table, profile))[rows]
        digests = row_digests(inputs)
        counted = np.arange(len(rows)) if weights is None else np.flatnonzero(weights)
        records = len(rows) + np.arange(len(rows))
        records[counted] = record_keys(schema, inputs[counted], digests[counted])
        return cls(schema, rows, inputs, digests, records, targets[rows], weights, split_by)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        """`rows` are positions among these, in rising order."""
        if len(rows) == len(self):
            return self
        return Examples(
            self.schema,
            self.rows[rows],
            self.inputs[rows],
            self.digests[rows],
            self.records[rows],
            self.targets[rows],
            None if self.weights is None else self.weights[rows],
            None if self.split_by is None else self.split_by[rows],
        )

    @cached_property
    def weighted(self) -> np.ndarray:
        """The rows that count. Those of weight 0 only keep their class among the classes."""
        return np.arange(len(self)) if self.weights is None else np.flatnonzero(self.weights)

    @property
    def groups(self) -> np.ndarray:
        """Under a split by group, each row's. A row without one is its own."""
        assert self.split_by is not None
        return np.where(self.split_by < 0, -1 - np.arange(len(self)), self.split_by)

    @property
    def shares(self) -> np.ndarray:
        """The weights, scaled to a sum of 1."""
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return weights / weights.sum()


def read_groups(name: str, table: Table, profile: Profile) -> np.ndarray:
    """A number for each value of a column, and -1 for none."""
    values = _read_column(name, table, profile)
    if not isinstance(values, Coded):
        return group_codes(table.column(name), values)
    return np.append(pd.factorize(np.array(list(map(fold, values.levels)), object))[0], -1)[values.codes]


def _read_column(name: str, table: Table, profile: Profile) -> Values:
    return read_field(Field.of(name, profile.by_name()[name]), table, name, Notation(table), [])


def _weights(name: str, table: Table, profile: Profile, rows: np.ndarray) -> np.ndarray:
    weights = _read_column(name, table, profile)[rows]
    assert isinstance(weights, np.ndarray)
    if len(gaps := rows[np.isnan(weights)]):
        raise Invalid(
            "invalid_weight",
            f"`weight`: every row needs a number in {quoted(name)}, but "
            f"{describe_cells(table.column(name), gaps)}. Use 0 to leave a row out.",
        )
    if not weights.any():
        raise Invalid("invalid_weight", f"`weight`: {quoted(name)} is 0 in every row that has a label.")
    return weights
