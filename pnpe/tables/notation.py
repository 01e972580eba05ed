"""Decides a column's decimal mark and order of day and month, from its own cells or else its neighbours'."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pnpe.errors import Invalid, listed, quoted
from pnpe.tables.cells.dates import parse_date
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.numbers import are_plain, parse_quantity
from pnpe.tables.options import DateOrder, Decimal, ambiguous
from pnpe.tables.table import Column, Table

Choice = TypeVar("Choice")

_SAMPLE_CELLS = 200
_MOST_SEARCHED = 200_000
_MOST_CLUES = 2000
_MOST_SLIPS = 0.05  # the share of telling cells that may go against the others


def sample_cells(cells: pa.Array) -> list[str]:
    """Cells that hold something, from all over the column."""

    def spread(text: pa.Array) -> list[str]:
        rows = np.linspace(0, len(text) - 1, min(len(text), _SAMPLE_CELLS)).astype(np.intp)
        return [cell for cell in text.take(rows).to_pylist() if not is_mark(cell)]

    sample = spread(cells)
    if len(sample) < _SAMPLE_CELLS // 10 and len(cells) > _SAMPLE_CELLS:
        return spread(cells.filter(pc.match_substring_regex(cells, "[0-9]|...."))) or sample
    return sample


class _Evidence(NamedTuple, Generic[Choice]):
    choice: Choice | None
    doubt: str | None  # a cell that reads differently each way
    clash: list[str] | None = None  # a cell for each way, if both are in use


def _written(column: Column) -> pa.Array:
    """A cell that was stored as a number has no notation."""
    stored = column.stored_numbers
    return column.cells if stored is None else column.cells.filter(np.isnan(stored))


def _weigh_decimals(cells: pa.Array) -> _Evidence[Decimal]:
    sample = sample_cells(cells)
    if are_plain(sample) and any("." in text and parse_quantity(text, ",") is None for text in sample):
        return _Evidence(".", None)
    marks: tuple[Decimal, Decimal] = (".", ",")
    return _weigh(cells, parse_quantity, marks, ".,")


def _weigh(
    cells: pa.Array, parse: Callable[[str, Choice], object], choices: tuple[Choice, Choice], signs: str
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

    sample = sample_cells(cells)
    evidence, readable = vote(sample)
    if 5 * readable < len(sample):
        return _Evidence(None, None)
    if not (evidence.choice or evidence.clash) and len(cells) > len(sample) and _holds_any(cells, signs):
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


def _mixed(name: str, clash: list[str], doubt: str | None, override: str) -> Invalid:
    return ambiguous(
        f"Column {quoted(name)} is written in two ways ({listed(clash)}), so {quoted(doubt)} may be either. "
        f"Write it in one way, or set the field `{override}` to choose one."
    )


class Notation:
    def __init__(self, table: Table) -> None:
        self._table = table
        orders: tuple[DateOrder, DateOrder] = ("day_first", "month_first")
        self._decimals = cache(lambda name: _weigh_decimals(_written(table.column(name))))
        self._orders = cache(lambda name: _weigh(_written(table.column(name)), parse_date, orders, "/-"))
        # Not a method, whose reference to `self` would keep the table in memory until a collection.
        self._shared = cache(lambda evidence: _agreed(map(evidence, table.columns)))

    def decimal(self, name: str) -> Decimal:
        read_as = self._table.read_as
        if read_as.decimal:
            return read_as.decimal
        choice, doubt, clash = self._decimals(name)
        if clash:
            raise _mixed(name, clash, doubt, "decimal")
        if choice or not doubt:
            return choice or "."
        if choice := self._shared(self._decimals):
            return choice
        # Semicolons are the separator of the countries where 1.234 is over a thousand.
        if read_as.delimiter == "," or ("." in doubt and read_as.delimiter != ";"):
            return "."
        raise ambiguous(
            f"In column {quoted(name)}, the mark in {quoted(doubt)} may be for decimals or for thousands. "
            "Set the field `decimal` to '.' or ',', whichever marks decimals."
        )

    def date_order(self, name: str, usual: DateOrder | None = None) -> DateOrder | None:
        """None if it makes no difference. `usual` is the order that a model was trained on."""
        if self._table.read_as.date_order:
            return self._table.read_as.date_order
        choice, doubt, clash = self._orders(name)
        if clash:
            raise _mixed(name, clash, doubt, "date_order")
        if choice or not doubt:
            return choice
        if choice := self._shared(self._orders) or usual:
            return choice
        raise ambiguous(
            f"In column {quoted(name)}, {quoted(doubt)} may have the day or the month first. "
            "Set the field `date_order` to day_first or month_first."
        )
