"""The first rows of a CSV file or a sheet, from which its layout is told."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from pnpe.tables.cells.dates import is_date
from pnpe.tables.cells.numbers import parse_plain, parse_quantity

FEWEST_RECORDS = 12
_MOST_RECORDS = 300
_MOST_CELLS = 50_000


class SampledRow(NamedTuple):
    """A row's cells, trimmed, with the line on which it starts."""

    line: int
    cells: list[str]
    height: int = 1  # in lines
    quoted: bool = False  # its first cell

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def extent(self) -> int:
        """The number of cells up to the last that is filled."""
        return next(size for size in range(len(self.cells), 0, -1) if self.cells[size - 1])


def take_sample(records: Iterable[SampledRow]) -> list[SampledRow]:
    """The first rows that hold something."""
    sample: list[SampledRow] = []
    cells = 0
    for record in filter(lambda record: any(record.cells), records):
        sample.append(record)
        cells += len(record.cells)
        if len(sample) == _MOST_RECORDS or (cells > _MOST_CELLS and len(sample) >= FEWEST_RECORDS):
            break
    return sample


def usual_width(sample: list[SampledRow]) -> tuple[int, int]:
    """The commonest number of cells in a row, other than one, and how many rows have it."""
    widths = Counter(len(record.cells) for record in sample if len(record.cells) > 1)
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


@lru_cache(1 << 14)
def is_value(cell: str) -> bool:
    if parse_plain(cell) is not None:
        return True
    return bool(parse_quantity(cell) or parse_quantity(cell, ",")) or is_date(cell)
