"""A summary of a table: what the user sees of it, and enough to check a training request."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from pnpe.errors import Invalid, listed, quoted
from pnpe.tables.cells.words import describe_spellings, fold_name, match_names
from pnpe.tables.inference import Inferred, Reading, infer, word_marks
from pnpe.tables.notation import Notation, sample_cells
from pnpe.tables.options import ColumnType, ReadAs
from pnpe.tables.table import Column, SparseColumns, Table

MAX_LISTED_VALUES = 20
_PREVIEW_ROWS = 5
_PREVIEW_CHARACTERS = 200
_MOST_COMPARED_SPELLINGS = 5000
_MOST_WARNINGS = 100
_ROWS_FOR_THREADS = 20_000
_ID_NAME = re.compile(
    r"(.*[ .-])?(id|uuid|guid)|id[ .-].*|(row ?)?(index|no|nr|number|#)|row|unnamed: 0|index level 0"
)


class ValueCount(BaseModel):
    value: str
    count: int


class ColumnProfile(Reading):
    name: str
    missing: int = 0
    distinct: int = 0  # not counted for the indices of LIBSVM text
    preview: list[str] = Field(default_factory=list)
    min: float | str | None = None
    max: float | str | None = None
    mean: float | None = None
    integers: bool | None = None
    top: list[ValueCount] = Field(default_factory=list)
    identifier: bool = False
    sparse: bool = False
    warnings: list[str] = Field(default_factory=list)


class Profile(BaseModel):
    rows: int
    columns: list[ColumnProfile]
    first_index: int = 0
    index_count: int = 0
    default_target: str | None = None

    @property
    def indices(self) -> range:
        return range(self.first_index, self.first_index + self.index_count)

    def by_name(self) -> dict[str, ColumnProfile]:
        return {column.name: column for column in self.columns}

    def warnings(self) -> list[str]:
        return [warning for column in self.columns for warning in column.warnings][:_MOST_WARNINGS]

    def reported(self, read_as: ReadAs) -> ReadAs:
        """With the decisions that were taken column by column, where the columns agree."""
        orders = {column.date_order for column in self.columns} - {None}
        marks = {mark for column in self.columns for mark in column.missing_marks}
        found = {
            "decimal": "," if any(column.decimal == "," for column in self.columns) else ".",
            "date_order": orders.pop() if len(orders) == 1 else None,
            "missing": sorted(marks),
        }
        return read_as.model_copy(update={key: found[key] for key in found if getattr(read_as, key) is None})


def profile_table(table: Table) -> Profile:
    declared, notation = _declared_types(table), Notation(table)
    # Arrow and NumPy release the interpreter's lock, but on short columns threads only contend for it.
    with ThreadPoolExecutor(2 if table.rows >= _ROWS_FOR_THREADS else 1) as threads:
        begun = threads.map(lambda name: _begin(table, name, declared.get(name), notation), table.columns)
        profiles = {profile.name: profile for profile in begun}
    marks = {mark for profile in profiles.values() for mark in profile.missing_marks}
    for name, column in table.columns.items():
        profile = profiles[name]
        if profile.type in ("categorical", "text"):
            _summarise_words(profile, column, word_marks(table, sample_cells(column.cells), marks))
        profile.identifier &= name not in declared
    if table.sparse is not None and table.sparse.names:
        profiles |= {name: _sparse_profile(name, table.sparse) for name in table.sparse.names}
    return Profile(
        rows=table.rows,
        columns=[profiles[name] for name in table.names],
        first_index=table.indices.start,
        index_count=len(table.indices),
        default_target=table.names[-1] if table.read_as.format in ("arff", "libsvm") else None,
    )


def _begin(table: Table, name: str, declared: ColumnType | None, notation: Notation) -> ColumnProfile:
    """Whole for numbers and dates. Words wait for the marks that those turn out to use."""
    column, inferred = table.columns[name], infer(table, name, declared, notation)
    preview = [cell[:_PREVIEW_CHARACTERS] for cell in column.cells[:_PREVIEW_ROWS].to_pylist()]
    profile = ColumnProfile(name=name, preview=preview, warnings=inferred.warnings, **dict(inferred.reading))
    if inferred.values is not None:
        _summarise_values(profile, column, inferred)
    return profile


def _declared_types(table: Table) -> dict[str, ColumnType]:
    types = table.read_as.types
    matches = match_names(types, table.columns)
    if unknown := [name for name in types if name not in matches]:
        raise Invalid(
            "unknown_column",
            f"`types` names {listed(unknown)}, but the columns are {listed(list(table.columns))}.",
        )
    return {matches[name]: kind for name, kind in types.items()}


def _summarise_values(profile: ColumnProfile, column: Column, inferred: Inferred) -> None:
    assert inferred.values is not None
    values = inferred.values.values
    present = np.sort(values[~np.isnan(values)])
    profile.missing = len(values) - len(present)
    profile.missing_marks = sorted({*profile.missing_marks, *inferred.values.marks})
    profile.distinct = int(np.count_nonzero(np.diff(present))) + bool(len(present))
    if not len(present):
        return
    if profile.type == "datetime":
        profile.min, profile.max = spell_date(present[0]), spell_date(present[-1])
        return
    profile.min, profile.max, profile.mean = float(present[0]), float(present[-1]), float(present.mean())
    profile.integers = bool((present == np.rint(present)).all())
    profile.identifier = profile.integers and _numbers_rows(profile, values, present)
    if profile.distinct <= MAX_LISTED_VALUES:
        profile.top = _top(pc.value_counts(column.cells.filter(~np.isnan(values))))


def _numbers_rows(profile: ColumnProfile, values: np.ndarray, ordered: np.ndarray) -> bool:
    """Measurements are nearly unique too, so it takes a name like an id's, or counting the rows."""
    distinct = profile.distinct
    spaced = re.sub(r"(?<=[a-z])(?=I[dD]$)", " ", profile.name)
    if _ID_NAME.fullmatch(fold_name(spaced)):
        return distinct > MAX_LISTED_VALUES or distinct == len(values) > 2
    consecutive = distinct == len(values) and ordered[-1] - ordered[0] == distinct - 1
    return bool(consecutive and (distinct > 200 or (distinct > 10 and ordered[0] in (0, 1))))


def spell_date(seconds: float) -> str | None:
    try:
        return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)).isoformat()
    except OverflowError:
        return None


def _summarise_words(profile: ColumnProfile, column: Column, marks: list[str]) -> None:
    counts = pc.value_counts(column.cells)
    is_missing = pc.is_in(counts.field("values"), pa.array(["", *marks]))
    gone, counts = counts.filter(is_missing), counts.filter(pc.invert(is_missing))
    profile.missing_marks = sorted(set(gone.field("values").to_pylist()) - {""})
    profile.missing = sum(gone.field("counts").to_pylist())
    profile.distinct = len(counts)
    if profile.type == "categorical":
        present = len(column.cells) - profile.missing
        profile.top = _top(counts)
        profile.identifier = present > 10 and len(counts) > 0.7 * present
        if len(counts) <= _MOST_COMPARED_SPELLINGS and not profile.identifier:
            spellings = dict(zip(*(part.to_pylist() for part in counts.flatten()), strict=True))
            profile.warnings += [
                f"In column {quoted(profile.name)}, {fact}." for fact in describe_spellings(spellings)
            ]


def _top(counts: pa.StructArray) -> list[ValueCount]:
    commonest = counts.take(np.argsort(-counts.field("counts").to_numpy(), kind="stable")[:MAX_LISTED_VALUES])
    return [
        ValueCount(value=each["values"][:_PREVIEW_CHARACTERS], count=each["counts"])
        for each in commonest.to_pylist()
    ]


def _sparse_profile(name: str, columns: SparseColumns) -> ColumnProfile:
    matrix, position = columns.by_column, columns.positions[name]
    stored = matrix.data[matrix.indptr[position] : matrix.indptr[position + 1]]
    present = stored[~np.isnan(stored)]
    levels = np.unique(np.append(present, 0) if len(stored) < matrix.shape[0] else present)
    return ColumnProfile(
        name=name,
        type="numeric",
        sparse=True,
        missing=len(stored) - len(present),
        distinct=len(levels),
        min=levels[0] if len(levels) else None,
        max=levels[-1] if len(levels) else None,
        integers=bool((levels == np.rint(levels)).all()),
    )
