"""The raw columns that a model takes, and how they are found and read in a table."""

from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import BaseModel
from scipy.sparse import coo_matrix, csr_matrix, hstack, vstack

from pnpe.errors import Invalid, listed, quoted
from pnpe.features.inputs import Inputs, Remark, Values, as_warnings
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.numbers import parse_plain, plain_numbers
from pnpe.tables.cells.words import match_names
from pnpe.tables.inference import Reading, describe_cells
from pnpe.tables.notation import Notation
from pnpe.tables.options import Expected
from pnpe.tables.table import Coded, Table, numbered_names
from pnpe.tables.values import dates_of, numbers_of, words_of


class Field(Reading):
    name: str

    @classmethod
    def of(cls, name: str, reading: Reading) -> "Field":
        return cls(name=name, **{key: getattr(reading, key) for key in Reading.model_fields})

    @property
    def noun(self) -> str:
        return "a finite number" if self.type == "numeric" else "a date"

    @cached_property
    def sentinels(self) -> list[float]:
        return plain_numbers(self.missing_marks)

    def stray_remark(self, rows: np.ndarray, cell: object) -> Remark:
        return Remark(self.name, rows, f"not {self.noun}, so it was imputed", cell)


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


class Schema(BaseModel):
    columns: list[str]  # all the named columns of the training file
    named_features: list[str]
    fields: list[Field]  # the dense features that the model uses
    sparse: NamedSparse | IndexedSparse | None = None
    target: Field | None = None

    @property
    def features(self) -> list[str]:
        return self.sparse.names if isinstance(self.sparse, IndexedSparse) else self.named_features

    @cached_property
    def used(self) -> list[str]:
        return [field.name for field in self.fields] + (self.sparse.names if self.sparse else [])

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
        notation = Notation(table)
        remarks: list[Remark] = []
        values = {
            field.name: read_field(field, table, found[field.name], notation, remarks)
            for field in self.fields
        }
        if self.sparse is None:
            return Inputs(table.rows, values), remarks
        names = [found[name] for name in self.sparse.names]
        if table.sparse is not None and table.sparse.positions.keys() >= set(names):
            matrix = table.sparse.matrix[:, [table.sparse.positions[name] for name in names]]
        else:
            columns = (
                read_field(Field(name=name, type="numeric"), table, name, notation, remarks) for name in names
            )
            matrix = vstack([csr_matrix(column) for column in columns]).T.tocsr()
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
        values = read_field(target, table, name, Notation(table), remarks)
        assert isinstance(values, np.ndarray)
        warnings += as_warnings(
            each._replace(fact="not a number, so the row was skipped") for each in remarks
        )
        return values

    def _locate_target(self, table: Table, where: str) -> tuple[Field, str]:
        assert self.target is not None
        name = self.target.name
        return self.target, table.names[0] if table.indices else self.locate([name], table.names, where)[name]


def read_field(field: Field, table: Table, name: str, notation: Notation, remarks: list[Remark]) -> Values:
    """The type is the model's. The decimal mark and the order of dates are this file's own."""
    column = table.column(name)
    marks = [*field.missing_marks, *(table.read_as.missing or ())]
    if field.type == "numeric":
        values, strays, _ = numbers_of(column, notation.decimal(name), field.unit, marks)
    elif field.type == "datetime":
        values, strays, _ = dates_of(
            column, notation.date_order(name, field.date_order) or "day_first", marks
        )
    else:
        return words_of(column, marks)
    if len(strays):
        new = strays[Coded.of(column.cells.take(strays)).without(field.strays.__contains__).codes >= 0]
        if len(new) > np.count_nonzero(~np.isnan(values)):
            are_serials = field.type == "datetime" and parse_plain(column.cell(new[0])) is not None
            advice = " If these are a spreadsheet's day numbers, format them as dates." if are_serials else ""
            raise Invalid(
                "invalid_value",
                f"Column {quoted(name)} must hold {field.noun}, but {describe_cells(column, new)}.{advice}",
            )
        remarks.append(field.stray_remark(strays, column.cell(strays[0])))
    return values
