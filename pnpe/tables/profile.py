"""A summary of a table: what the user sees of it, and enough to check a training request."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from pnpe.errors import Invalid, listed, quoted
from pnpe.tables.cells.lists import is_list
from pnpe.tables.cells.words import describe_spellings, match_names
from pnpe.tables.identifiers import ROWS_PER_CODE, are_titles, is_id_name, is_sequence_name
from pnpe.tables.inference import infer, word_marks
from pnpe.tables.notation import Notation
from pnpe.tables.options import ColumnType, ReadAs
from pnpe.tables.spelling import spell_array
from pnpe.tables.table import WEIGHT_COLUMN, Coded, Column, SparseColumns, Table
from pnpe.tables.typed import EXACT_INTEGERS, as_floats, is_single
from pnpe.tables.values import Reading, Values, gaps_of, group_codes, with_values
from pnpe.tables.wide import PREVIEW_ROWS, plain_columns

MAX_LISTED_VALUES = 20
_PREVIEW_CHARACTERS = 200
_MOST_COMPARED_SPELLINGS = 5000
_MOST_WARNINGS = 100
_MOST_CLASSES = 1000
_MOST_COLUMNS_WITH_TOP = 1000  # beyond, the commonest numbers of a short table would outweigh the table
_ROWS_FOR_THREADS = 20_000
_USUAL_INTEGER = re.compile(r"0|-?[1-9][0-9]*")
_SAMPLE_TITLES = 2000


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
    codes: bool = Field(default=False, description="Ids that repeat, which a model takes as categories.")
    lists: bool = Field(default=False, description="The cells are lists, so the column cannot be a target.")
    sparse: bool = False
    warnings: list[str] = Field(default_factory=list)

    @property
    def has_long_integers(self) -> bool:
        return (
            bool(self.integers)
            and max(abs(float(self.min or 0)), abs(float(self.max or 0))) >= EXACT_INTEGERS
        )

    @property
    def may_be_names(self) -> bool:
        """Whether the numbers could serve as classes or ids, which are known by their digits."""
        return self.type == "numeric" and (self.distinct <= _MOST_CLASSES or self.has_long_integers)


class Profile(BaseModel):
    rows: int
    columns: list[ColumnProfile]
    first_index: int = 0
    index_count: int = 0
    default_target: str | None = None
    default_weight: str | None = None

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
    return _profile(table, None)


def parse_table(table: Table) -> tuple[Table, Profile]:
    """Also the table with the values that the profile was made from, so that no cell is parsed again."""
    columns = dict(table.columns)
    profile = _profile(table, columns)
    return replace(table, columns=columns), profile


def _profile(table: Table, parsed: dict[str, Column] | None) -> Profile:
    declared, notation = _declared_types(table), Notation(table)
    is_wide = len(table.columns) > _MOST_COLUMNS_WITH_TOP
    cells = [table.rows * len(table.columns)]

    def begin(name: str) -> ColumnProfile:
        """Whole, but for words. They wait for the marks that numbers and dates turn out to use."""
        column, inferred = table.columns[name], infer(table, name, declared.get(name), notation)
        profile = ColumnProfile(
            name=name, preview=_preview(column), warnings=inferred.warnings, **vars(inferred.reading)
        )
        if inferred.values is None:
            return profile
        if profile.width:
            cells.append(table.rows * (profile.width - 1))
            table.limits.check_cells(sum(cells))
        _summarise_values(profile, column, inferred.values, not is_wide)
        if name not in declared and _are_long_codes(profile, inferred.values.values):
            warning = f"Column {quoted(name)} has too many digits for numbers, so it was read as categories."
            return ColumnProfile(name=name, type="categorical", preview=profile.preview, warnings=[warning])
        if parsed is not None:
            parsed[name] = with_values(
                column, profile, inferred.values, _spelling_matters(column, profile, inferred.values)
            )
        return profile

    profiles = {}
    for name, column, facts in plain_columns(table, declared) if is_wide else ():
        profiles[name] = profile = ColumnProfile(name=name, **facts)
        _mark_ids(profile, table.rows)
        if parsed is not None:
            parsed[name] = column
    rest = [name for name in table.columns if name not in profiles]
    # Arrow and NumPy release the interpreter's lock, but on short columns threads only contend for it.
    # Typed columns gain too little to be worth a second thread's copies.
    in_threads = table.rows >= _ROWS_FOR_THREADS and any(
        table.columns[name].text is not None for name in rest
    )
    with ThreadPoolExecutor(2) as threads:
        profiles.update(zip(rest, (threads.map if in_threads else map)(begin, rest), strict=True))
    marks = {mark for profile in profiles.values() for mark in profile.missing_marks}
    for name, column in table.columns.items():
        profile = profiles[name]
        if profile.type in ("categorical", "text"):
            words = pc.dictionary_encode(column.words)
            is_open = name not in declared and column.declared is None
            _summarise_words(profile, words, word_marks(table, column, marks), is_open)
            profile.lists &= is_open
            if parsed is not None and profile.type == "categorical":
                parsed[name] = replace(column, text=words)
        profile.identifier &= name not in declared
        profile.codes &= name not in declared
    if table.sparse is not None and table.sparse.names:
        profiles |= {name: _sparse_profile(name, table.sparse) for name in table.sparse.names}
    return Profile(
        rows=table.rows,
        columns=[profiles[name] for name in table.names],
        first_index=table.indices.start,
        index_count=len(table.indices),
        default_target=table.names[-1] if table.read_as.format in ("arff", "libsvm") else None,
        default_weight=WEIGHT_COLUMN
        if table.read_as.format == "arff" and WEIGHT_COLUMN in table.columns
        else None,
    )


def _preview(column: Column) -> list[str]:
    return [cell[:_PREVIEW_CHARACTERS] for cell in column.take(slice(PREVIEW_ROWS)).cells.to_pylist()]


def _are_long_codes(profile: ColumnProfile, values: np.ndarray) -> bool:
    """Whether floats would make many of the numbers one. Times in nanoseconds are as long, but far apart."""
    return (
        profile.has_long_integers and len(np.unique(values)) - bool(profile.missing) < 0.95 * profile.distinct
    )


def _spelling_matters(column: Column, profile: ColumnProfile, values: Values) -> bool:
    """Text is dropped only where it is plain numbers, which their values spell as well."""
    if (
        profile.type == "datetime"
        or profile.decimal == ","
        or profile.unit
        or len(values.strays) + len(values.bounds)
    ):
        return True
    if column.text is None or not profile.may_be_names:
        return False
    cells = filter(None, Coded.of(column.words).levels)
    return profile.has_long_integers or not all(map(_USUAL_INTEGER.fullmatch, cells))


def _declared_types(table: Table) -> dict[str, ColumnType]:
    types = table.read_as.types
    matches = match_names(types, table.columns)
    if unknown := [name for name in types if name not in matches]:
        raise Invalid(
            "unknown_column",
            f"`types` names {listed(unknown)}, but the columns are {listed(list(table.columns))}.",
        )
    return {matches[name]: kind for name, kind in types.items()}


def _summarise_values(profile: ColumnProfile, column: Column, found: Values, with_top: bool) -> None:
    values, gaps = found.values, gaps_of(found.values)
    present = values[~gaps]
    profile.missing = len(values) - len(present)
    profile.missing_marks = sorted({*profile.missing_marks, *found.marks})
    if not len(present):
        return
    if profile.type == "vector":
        profile.lists, profile.distinct = True, len({hash(vector.tobytes()) for vector in present})
        profile.min, profile.max = float(np.nanmin(present)), float(np.nanmax(present))
        profile.mean = float(present.mean(where=~np.isnan(present)))
        return
    present.sort()
    profile.distinct = 1 + int(np.count_nonzero(present[1:] != present[:-1]))
    if profile.type == "datetime":
        profile.min, profile.max = spell_date(present[0]), spell_date(present[-1])
        return
    ends = as_floats(pa.array(present[[0, -1]], pa.float32())) if is_single(column.typed) else present
    profile.min, profile.max, profile.mean = float(ends[0]), float(ends[-1]), float(present.mean())
    profile.integers = profile.min.is_integer() and bool((present == np.rint(present)).all())
    if profile.has_long_integers:
        profile.distinct = int(group_codes(column, values).max()) + 1
    profile.zero_one = profile.integers and profile.min >= 0 and profile.max <= 1
    _mark_ids(profile, len(values))
    if with_top and profile.distinct <= MAX_LISTED_VALUES:
        stored = column.typed if column.text is None and column.typed is not None else column.words
        spellings, counts = pc.value_counts(stored.filter(~gaps)).flatten()
        profile.top = _top(spell_array(spellings) if column.text is None else spellings, counts.to_numpy())


def _mark_ids(profile: ColumnProfile, rows: int) -> None:
    if profile.integers and _are_ids(profile, rows):
        profile.identifier = ROWS_PER_CODE * profile.distinct > rows - profile.missing
        profile.codes = not profile.identifier and not is_sequence_name(profile.name)


def _are_ids(profile: ColumnProfile, rows: int) -> bool:
    """Measurements are nearly unique too, so it takes a name like an id's, or counting the rows."""
    distinct, low, high = profile.distinct, float(profile.min or 0), float(profile.max or 0)
    if is_id_name(profile.name):
        return distinct > MAX_LISTED_VALUES or distinct == rows > 2
    consecutive = distinct == rows and high - low == distinct - 1
    counts_rows = consecutive and (distinct > 200 or (distinct > 10 and low in (0, 1)))
    return counts_rows and not is_sequence_name(profile.name)


def spell_date(seconds: float) -> str | None:
    try:
        return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)).isoformat()
    except OverflowError:
        return None


def _summarise_words(
    profile: ColumnProfile, words: pa.DictionaryArray, marks: list[str], is_open: bool
) -> None:
    """`is_open` if nobody has declared the column's type."""
    counts = np.bincount(words.indices.to_numpy(), minlength=len(words.dictionary))
    is_missing = pc.is_in(words.dictionary, pa.array(["", *marks])).to_numpy(zero_copy_only=False)
    profile.missing_marks = sorted(set(words.dictionary.filter(is_missing & (counts > 0)).to_pylist()) - {""})
    profile.missing = int(counts[is_missing].sum())
    kept = ~is_missing & (counts > 0)
    levels, counts = words.dictionary if kept.all() else words.dictionary.filter(kept), counts[kept]
    profile.distinct = len(levels)
    first = levels[:MAX_LISTED_VALUES].to_pylist()
    profile.lists = 2 * sum(map(is_list, first)) >= len(first) > 0
    present = len(words) - profile.missing
    seldom_repeat = is_open and profile.type == "categorical" and len(counts) > max(10, present / 2)
    if seldom_repeat and are_titles(profile.name, levels[:_SAMPLE_TITLES].to_pylist()):
        profile.type = "text"
    if profile.type == "categorical":
        profile.top = _top(levels, counts)
        profile.identifier = present > 10 and len(counts) > 0.7 * present
        if len(counts) <= _MOST_COMPARED_SPELLINGS and not profile.identifier:
            spellings = dict(zip(levels.to_pylist(), counts.tolist(), strict=True))
            profile.warnings += [
                f"In column {quoted(profile.name)}, {fact}." for fact in describe_spellings(spellings)
            ]


def _top(levels: pa.Array, counts: np.ndarray) -> list[ValueCount]:
    commonest = np.argsort(-counts, kind="stable")[:MAX_LISTED_VALUES]
    return [
        ValueCount(value=text[:_PREVIEW_CHARACTERS], count=count)
        for text, count in zip(levels.take(commonest).to_pylist(), counts[commonest].tolist(), strict=True)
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
