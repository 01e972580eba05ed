"""The raw columns that a model takes, and how they are found and read in a table."""

from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import BaseModel
from scipy.sparse import coo_matrix, csr_matrix, hstack, vstack

from pnpe.errors import Invalid, listed, quoted
from pnpe.features.inputs import Inputs, Remark, Values, as_warnings
from pnpe.tables.cells.day_numbers import USUAL_DAY_ZERO, is_date_name
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.numbers import is_ambiguous, parse_plain, plain_numbers
from pnpe.tables.cells.words import match_names
from pnpe.tables.inference import describe_cells, refuse_elided
from pnpe.tables.notation import Notation
from pnpe.tables.options import Expected
from pnpe.tables.table import Coded, Column, Table, numbered_names
from pnpe.tables.values import Reading, clock_times_of, gaps_of, numbers_of, vectors_of, words_of
from pnpe.tables.zones import MIXED_ZONES, to_utc


class Field(Reading):
    name: str

    @classmethod
    def of(cls, name: str, reading: Reading) -> "Field":
        return cls.model_validate(vars(reading) | {"name": name})

    @property
    def noun(self) -> str:
        if self.type == "vector":
            return f"a list of {self.width:,} numbers"
        return "a finite number" if self.type == "numeric" else "a date"

    @cached_property
    def sentinels(self) -> list[float]:
        return plain_numbers(self.missing_marks)


class NamedSparse(BaseModel):
    """The numeric attributes of sparse ARFF."""

    kind: Literal["named"] = "named"
    names: list[str]


class IndexedSparse(BaseModel):
    """The numbered features of LIBSVM text, plus one spare column.

    LIBSVM lets an index that training never saw add to a row's distance from every support vector.
    The spare column, zero in training, holds the length of all such values, which has the same effect.
    """

    kind: Literal["indexed"] = "indexed"
    start: int
    stop: int

    @cached_property
    def names(self) -> list[str]:
        return [str(index) for index in range(self.start, self.stop)]

    def matrix(self, entries: coo_matrix) -> csr_matrix:
        """From a matrix whose column i holds index i."""
        known = (entries.col >= self.start) & (entries.col < self.stop)
        spare = np.zeros(entries.shape[0])
        np.hypot.at(spare, entries.row[~known], entries.data[~known])
        places = (entries.row[known], entries.col[known] - self.start)
        seen = csr_matrix((entries.data[known], places), (len(spare), self.stop - self.start))
        return with_spare(seen, spare)


def with_spare(matrix: csr_matrix, spare: np.ndarray) -> csr_matrix:
    joined = hstack([matrix, csr_matrix(spare[:, None])], format="csr")
    joined.eliminate_zeros()
    return joined


class NoveltyLabels(BaseModel):
    """What a novelty model is judged by. It never learns from them."""

    column: str
    ordinary: str  # any other label is novel


class Schema(BaseModel):
    columns: list[str]  # all the named columns of the training file
    named_features: list[str]
    fields: list[Field]  # the dense features that the model uses
    sparse: NamedSparse | IndexedSparse | None = None
    target: Field | None = None
    labels: NoveltyLabels | None = None

    @property
    def features(self) -> list[str]:
        return self.sparse.names if isinstance(self.sparse, IndexedSparse) else self.named_features

    @cached_property
    def used(self) -> list[str]:
        return [field.name for field in self.fields] + (self.sparse.names if self.sparse else [])

    @cached_property
    def used_fields(self) -> list[Field]:
        """With one for each sparse name."""
        return self.fields + [Field(name=name, type="numeric") for name in self.used[len(self.fields) :]]

    @cached_property
    def widths(self) -> dict[str, int]:
        """Of the vectors."""
        return {field.name: field.width for field in self.fields if field.width}

    @property
    def expected(self) -> Expected:
        return Expected(tuple(self.features), tuple(self.columns))

    def locate(
        self, wanted: list[str], names: list[str], where: str, by_position: bool = True
    ) -> dict[str, str]:
        """The name that each wanted column has among `names`."""
        if by_position and names == numbered_names(len(names)):
            ours = self.expected.names_for(len(names))
            if ours is None:
                raise Invalid(
                    "missing_column",
                    f"{where} has no header and {len(names)} columns, but the model takes "
                    f"{len(self.features)}: "
                    f"{listed(self.features)}. "
                    "Add a header, or set `names`.",
                )
            found = dict(zip(ours, names, strict=True))
        else:
            found = match_names(wanted, names, taken=self.columns)
        if absent := [name for name in wanted if name not in found]:
            raise Invalid(
                "missing_column",
                f"{where} lacks {listed(absent)}. Add it; an empty cell stands for no value.",
            )
        return found

    def read(self, table: Table, where: str = "The file") -> tuple[Inputs, list[Remark]]:
        if isinstance(self.sparse, IndexedSparse) and table.sparse is not None and table.indices:
            return Inputs(table.rows, {}, self.sparse.matrix(table.sparse.matrix.tocoo())), []
        found = self.locate(self.used, table.names, where)
        table.limits.check_cells(
            table.rows * (len(self.fields) + sum(self.widths.values()) - len(self.widths))
        )
        notation = Notation(table, {found[field.name]: field for field in self.fields})
        remarks: list[Remark] = []

        def read(field: Field) -> Values:
            return read_field(field, table, found[field.name], notation, remarks)

        values = {field.name: read(field) for field in self.fields}
        if self.sparse is None:
            return Inputs(table.rows, values), remarks
        names = [found[name] for name in self.sparse.names]
        if table.sparse is not None and table.sparse.positions.keys() >= set(names):
            matrix = table.sparse.matrix[:, [table.sparse.positions[name] for name in names]]
        else:
            matrix = vstack([csr_matrix(read(field)) for field in self.used_fields[len(values) :]]).T.tocsr()
        return Inputs(table.rows, values, self.finish_sparse(matrix)), remarks

    def finish_sparse(self, matrix: csr_matrix) -> csr_matrix:
        """From a column for each of the sparse names. No value counts as zero, the usual one."""
        matrix.data[np.isnan(matrix.data)] = 0
        matrix.eliminate_zeros()
        matrix.sort_indices()
        return (
            with_spare(matrix, np.zeros(matrix.shape[0]))
            if isinstance(self.sparse, IndexedSparse)
            else matrix
        )

    def read_labels(self, table: Table, where: str = "The file") -> Coded:
        target, name = self._locate_target(table, where)
        labels = words_of(table.column(name), [*target.missing_marks, *(table.read_as.missing or ())])
        return labels.without(is_mark) if target.type in ("numeric", "datetime") else labels

    def read_numbers(self, table: Table, where: str, warnings: list[str]) -> np.ndarray:
        """A numeric target, with NaN for none."""
        target, name = self._locate_target(table, where)
        remarks: list[Remark] = []
        values = read_field(target, table, name, Notation(table, {name: target}), remarks)
        assert isinstance(values, np.ndarray)
        warnings += as_warnings(
            each._replace(fact="not a number, so the row was skipped") if "imputed" in each.fact else each
            for each in remarks
        )
        return values

    def _locate_target(self, table: Table, where: str) -> tuple[Field, str]:
        assert self.target is not None
        name = self.target.name
        return self.target, table.names[0] if table.indices else self.locate([name], table.names, where)[name]


def read_field(field: Field, table: Table, name: str, notation: Notation, remarks: list[Remark]) -> Values:
    """Reads a column of a file, a frame or a request.

    The type is the model's. The notation is the rows' own, and the model's where they leave it open.
    """
    column = table.column(name)
    marks = [*field.missing_marks, *(table.read_as.missing or ())]
    if field.type == "numeric":
        decimal = notation.decimal(name)
        values, strays, _, bounds = numbers_of(column, decimal, field.unit, marks, field.zero_one)
        if column.ticks and field.unit is None:  # a model that knows no unit learned the format's own counts
            values = np.rint(values * column.ticks)
        if len(bounds):
            # A model that was trained with a bound as a stray word goes on imputing it.
            imputed = Coded.of(column.take(bounds).words).without(field.strays.__contains__).codes < 0
            values[bounds[imputed]], strays = np.nan, np.union1d(strays, bounds[imputed])
            if len(rows := bounds[~imputed]):
                remarks.append(Remark(field.name, rows, "a bound, read as its number", column.cell(rows[0])))
        if field.decimal == "," and decimal == "." and notation.is_guessed(name):
            rows = np.flatnonzero(words_of(column, marks).map(is_ambiguous, False, bool))
            fact = "the point was read as a decimal point, though the training file had decimal commas"
            remarks.append(Remark(field.name, rows, fact, column.cell(rows[0])))
    elif field.type == "datetime":
        day_zero = table.day_zero or field.day_zero or (USUAL_DAY_ZERO if is_date_name(name) else None)
        (values, strays, *_), offsets = clock_times_of(column, marks, notation.date_order(name), day_zero)
        if field.zone == MIXED_ZONES and len(rows := np.flatnonzero(np.isnan(offsets) & ~np.isnan(values))):
            raise Invalid(
                "invalid_value",
                f"Column {quoted(name)} was trained on times in several zones, so each needs its own, but "
                f"{describe_cells(column, rows)}. Add one, such as Z or -08:00.",
            )
        to_utc(values, offsets, field.zone)
    elif field.type == "vector":
        values, strays, *_ = vectors_of(column, field.width or 1, marks)
    else:
        return words_of(column, marks)
    if len(strays):
        _refuse_strays(field, column, name, values, strays, notation.is_request)
        remarks.append(
            Remark(field.name, strays, f"not {field.noun}, so it was imputed", column.cell(strays[0]))
        )
    return values


def _refuse_strays(
    field: Field, column: Column, name: str, values: np.ndarray, strays: np.ndarray, is_request: bool
) -> None:
    """A file may have a few slips. A request may have only the words that training had."""
    words = Coded.of(column.take(strays).words)
    if field.type == "vector":
        refuse_elided(name, words.levels)
    new = strays[words.without(field.strays.__contains__).codes >= 0]
    if is_request and len(new):
        raise not_a(field.noun, column.cell(new[0]), new[0], name)
    if len(new) > np.count_nonzero(~gaps_of(values)):
        are_serials = field.type == "datetime" and parse_plain(column.cell(new[0])) is not None
        advice = " If these are a spreadsheet's day numbers, format them as dates." if are_serials else ""
        raise Invalid(
            "invalid_value",
            f"Column {quoted(name)} must hold {field.noun}, but {describe_cells(column, new)}.{advice}",
        )


def not_a(noun: str, cell: object, row: int, column: object) -> Invalid:
    shown = "NaN" if cell != cell else quoted(cell)
    return Invalid("invalid_value", f"Row {row + 1}, column {quoted(column)}: {shown} is not {noun}.")
