"""Decides a column's decimal mark and order of day and month, from its own cells or else its neighbours'."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pnpe.errors import Invalid, listed, quoted
from pnpe.tables.cells.dates import parse_date
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.numbers import are_plain, parse_quantity, without_bound
from pnpe.tables.options import ColumnType, DateOrder, Decimal, ambiguous
from pnpe.tables.table import Coded, Column, Table
from pnpe.tables.values import Reading

Choice = TypeVar("Choice")

_SAMPLE_CELLS = 200
_MOST_SEARCHED = 200_000
_MOST_CLUES = 2000
_MOST_SLIPS = 0.05  # the share of telling cells that may go against the others


def sample_cells(column: Column) -> list[str]:
    """Cells that hold something, from all over the column."""

    def spread(rows: Column) -> list[str]:
        if len(rows) > _SAMPLE_CELLS:
            rows = rows.take(np.linspace(0, len(rows) - 1, _SAMPLE_CELLS).astype(np.intp))
        if not isinstance(words := rows.words, pa.DictionaryArray):
            return [cell for cell in words.to_pylist() if not is_mark(cell)]
        coded = Coded.of(words).without(is_mark)  # rows share their text, which may be long
        return [coded.levels[code] for code in coded.codes.tolist() if code >= 0]

    sample = spread(column)
    if len(sample) < _SAMPLE_CELLS // 10 and len(column) > _SAMPLE_CELLS:
        telling = _matching(column.words, "[0-9]|....")
        return spread(column.take(np.flatnonzero(telling))) or sample
    return sample


def _matching(words: pa.Array, pattern: str) -> np.ndarray:
    if isinstance(words, pa.DictionaryArray):
        return _matching(words.dictionary, pattern)[words.indices.to_numpy()]
    return pc.match_substring_regex(words, pattern).to_numpy(zero_copy_only=False)


class _Evidence(NamedTuple, Generic[Choice]):
    choice: Choice | None
    doubt: str | None  # a cell that reads differently each way
    clash: list[str] | None = None  # a cell for each way, if both are in use


_NONE: _Evidence[Any] = _Evidence(None, None)


def _written(column: Column) -> Column | None:
    """The cells that have a notation, which a typed value does not."""
    if column.text is None or column.is_parsed:
        return None
    return column if column.typed is None else Column(column.text.filter(column.typed.is_null()))


def _weigh_decimals(column: Column | None) -> _Evidence[Decimal]:
    if not column:
        return _NONE
    sample = sample_cells(column)
    if are_plain(sample) and any("." in text and parse_quantity(text, ",") is None for text in sample):
        return _Evidence(".", None)
    marks: tuple[Decimal, Decimal] = (".", ",")
    return _weigh(column, sample, lambda text, mark: parse_quantity(without_bound(text), mark), marks, ".,")


def _weigh_orders(column: Column | None) -> _Evidence[DateOrder]:
    sample = sample_cells(column) if column else []
    if not column or (len(column) <= _SAMPLE_CELLS and all(text[:4].isdigit() for text in sample)):
        return _NONE  # the year comes first
    orders: tuple[DateOrder, DateOrder] = ("day_first", "month_first")
    return _weigh(column, sample, parse_date, orders, "/-")


def _weigh(
    column: Column,
    sample: list[str],
    parse: Callable[[str, Choice], object],
    choices: tuple[Choice, Choice],
    signs: str,
) -> _Evidence[Choice]:
    """Counts the cells that can be read one way only. Only cells that hold one of `signs` can tell."""

    def vote(texts: list[str]) -> tuple[_Evidence[Choice], int]:
        votes: Counter[Choice] = Counter()
        examples: dict[Choice, str] = {}
        doubt, readable = None, 0
        for text, count in Counter(texts).items():
            first, second = (parse(text, choice) for choice in choices)
            readable += count * (first is not None or second is not None)
            if (first is None) != (second is None):
                votes[choices[first is None]] += count
                examples.setdefault(choices[first is None], text)
            elif first != second:
                doubt = doubt or text
        if doubt and min(votes[choice] for choice in choices) > _MOST_SLIPS * votes.total():
            return _Evidence(None, doubt, list(examples.values())), readable
        return _Evidence(max(choices, key=votes.__getitem__) if votes else None, doubt), readable

    is_whole = len(column) <= _SAMPLE_CELLS
    if is_whole and not any(map("".join(sample).__contains__, signs)):
        return _NONE
    evidence, readable = vote(sample)
    if 5 * readable < len(sample):
        return _NONE
    cells = column.text.dictionary if isinstance(column.text, pa.DictionaryArray) else column.words
    if not (evidence.choice or evidence.clash or is_whole) and _holds_any(cells, signs):
        signed = cells.filter(pc.match_substring_regex(cells, f"[{signs}]"))
        clues = pc.unique(signed[:: len(signed) // _MOST_SEARCHED + 1])
        evidence, _ = vote(clues[:: len(clues) // _MOST_CLUES + 1].to_pylist())
    return evidence


def _holds_any(cells: pa.Array, signs: str) -> bool:
    """Searches the column's text as one string, which is much quicker than cell by cell."""
    text = bytes(cells.buffers()[2] or b"")
    return any(sign in text for sign in signs.encode())


def _agreed(evidence: Iterable[_Evidence[Choice]]) -> Choice | None:
    choices = {each.choice for each in evidence} - {None}
    return choices.pop() if len(choices) == 1 else None


class Notation:
    """Decides for the columns of one table.

    `usual` has the readings of a model's columns, by their names here, and settles what the cells leave open.
    The rows of a request are read like a file that is separated by commas, but take no overrides.
    """

    def __init__(
        self, table: Table, usual: Mapping[str, Reading] | None = None, is_request: bool = False
    ) -> None:
        self._table, self._usual, self.is_request = table, usual or {}, is_request
        self._decimals: dict[str, _Evidence[Decimal]] = {}
        self._orders: dict[str, _Evidence[DateOrder]] = {}

    def decimal(self, name: str) -> Decimal:
        read_as = self._table.read_as
        if read_as.decimal:
            return read_as.decimal
        choice, doubt, clash = self._decimal_evidence(name)
        if clash:
            raise self._mixed(name, clash, doubt, "decimal")
        if choice or not doubt:
            return choice or "."
        if self._shared_decimal:
            return self._shared_decimal
        usual = self._usual[name].decimal if name in self._usual else None
        if usual == "," and not (read_as.delimiter == "," and "." in doubt):
            return ","
        # Semicolons are the separator of the countries where 1.234 is over a thousand.
        if read_as.delimiter == "," or (read_as.delimiter != ";" and (usual or "." in doubt)):
            return "."
        raise ambiguous(
            f"In column {quoted(name)}, the mark in {quoted(doubt)} may be for decimals or for thousands. "
            "Set the field `decimal` to '.' or ',', whichever marks decimals."
        )

    def is_guessed(self, name: str) -> bool:
        """Whether the decimal mark matters, and neither the user nor the column's cells tell it."""
        choice, doubt, _ = self._decimal_evidence(name)
        return bool(doubt) and not (choice or self._table.read_as.decimal)

    def date_order(self, name: str) -> DateOrder | None:
        """None if it makes no difference."""
        if self._table.read_as.date_order:
            return self._table.read_as.date_order
        choice, doubt, clash = self._order_evidence(name)
        if clash:
            raise self._mixed(name, clash, doubt, "date_order")
        if choice or not doubt:
            return choice
        usual = self._usual[name].date_order if name in self._usual else None
        # Where training had a column in each order, one says nothing about another.
        are_apart = len({each.date_order for each in self._usual.values()} - {None}) > 1
        if choice := (usual if are_apart else None) or self._shared_order or usual:
            return choice
        raise self._refusal(
            f"In column {quoted(name)}, {quoted(doubt)} may have the day or the month first.",
            "Set the field `date_order` to day_first or month_first.",
            "Write it as YYYY-MM-DD.",
        )

    def _decimal_evidence(self, name: str) -> _Evidence[Decimal]:
        if name not in self._decimals:
            self._decimals[name] = _weigh_decimals(_written(self._table.column(name)))
        return self._decimals[name]

    def _order_evidence(self, name: str) -> _Evidence[DateOrder]:
        if name not in self._orders:
            self._orders[name] = _weigh_orders(_written(self._table.column(name)))
        return self._orders[name]

    @cached_property
    def _shared_decimal(self) -> Decimal | None:
        return _agreed(map(self._decimal_evidence, self._neighbours("numeric")))

    @cached_property
    def _shared_order(self) -> DateOrder | None:
        return _agreed(map(self._order_evidence, self._neighbours("datetime")))

    def _neighbours(self, kind: ColumnType) -> list[str]:
        return [
            name for name in self._table.columns if name not in self._usual or self._usual[name].type == kind
        ]

    def _mixed(self, name: str, clash: list[str], doubt: str | None, override: str) -> Invalid:
        return self._refusal(
            f"Column {quoted(name)} is written in two ways ({listed(clash)}), "
            f"so {quoted(doubt)} may be either.",
            f"Write it in one way, or set the field `{override}` to choose one.",
            "Write it in one way.",
        )

    def _refusal(self, fact: str, for_file: str, for_request: str) -> Invalid:
        return (
            Invalid("invalid_value", f"{fact} {for_request}")
            if self.is_request
            else ambiguous(f"{fact} {for_file}")
        )
