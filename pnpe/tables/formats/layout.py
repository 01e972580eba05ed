"""Finds where a table starts in a grid of cells, and whether it has a header.

People put titles and export details above a table, and group names or units beside its header.
What tells them from data is that they have words in the columns that hold numbers or dates.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from pnpe.errors import Invalid
from pnpe.tables.cells.dates import is_date
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.numbers import parse_quantity, plain_numbers
from pnpe.tables.cells.words import fold_name
from pnpe.tables.formats.source import Source
from pnpe.tables.options import ambiguous, unreadable

_SAMPLE_RECORDS = 300
_SAMPLE_CELLS = 50_000
_FEWEST_RECORDS = 12


class Record(NamedTuple):
    """A row that holds something, trimmed, with the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def extent(self) -> int:
        """The number of cells up to the last that is filled."""
        return next(size for size in range(len(self.cells), 0, -1) if self.cells[size - 1])


@dataclass(frozen=True)
class Layout:
    first: Record
    header: list[str] | None
    data_line: int  # the first line that may hold data
    width: int
    used_width: int  # less than `width` if lines end in separators
    warnings: list[str]

    def fits(self, cells: list[str]) -> bool:
        return len(cells) >= self.used_width and not any(map(str.strip, cells[self.width :]))


def take_sample(records: Iterable[Record]) -> list[Record]:
    sample: list[Record] = []
    cells = 0
    for record in records:
        sample.append(record)
        cells += len(record.cells)
        if len(sample) == _SAMPLE_RECORDS or (cells > _SAMPLE_CELLS and len(sample) >= _FEWEST_RECORDS):
            break
    return sample


def usual_width(sample: list[Record]) -> tuple[int, int]:
    """The commonest number of cells in a row, other than one, and how many rows have it."""
    widths = Counter(len(record.cells) for record in sample if len(record.cells) > 1)
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


@lru_cache(1 << 14)
def is_value(cell: str) -> bool:
    return bool(parse_quantity(cell) or parse_quantity(cell, ",")) or is_date(cell)


def find_layout(sample: list[Record], source: Source) -> Layout:
    """Also records its decisions in the source's `read_as`."""
    if not sample:
        raise unreadable("The file has no rows of data.")
    read_as = source.read_as
    width, _ = usual_width(sample)
    source.limits.check_shape(0, width)
    if width == 1 and len(source.expected.features) != 1:
        raise unreadable(
            "The table has a single column. Give each value a cell of its own or, if the file is text and "
            "its separator is no comma, semicolon, tab or bar, set `delimiter`."
        )
    grid = _Grid(sample)
    named = _find_expected_header(sample, source)
    start = 0 if read_as.skip_rows is not None else grid.find_start() if named is None else named
    first, below = sample[start], sample[start + 1 :]
    warnings = []
    if start:
        warnings.append(f"The table was taken to start on line {first.line}; `skip_rows` changes that.")
    if read_as.header is None:
        unnamed = source.expected.columns[:1] == ("column_1",) or read_as.names is not None
        read_as.header = named == start or grid.is_header(first, below, default=not unnamed)
        if not read_as.header:
            warnings.append(f"Line {first.line} was taken as data, not as names; `header` changes that.")
            if above := [record for record in sample[:start] if record.filled > 1]:
                raise _misfit_header(above[-1], first)
    if read_as.units_row is None:
        read_as.units_row = read_as.header and bool(below) and grid.is_units(below[0], below[1:])
        if read_as.units_row:
            warnings.append(f"Line {below[0].line} was taken as units, not data; `units_row` changes that.")
    read_as.skip_rows = first.line - 1
    data = sample[start + read_as.header + read_as.units_row :]
    if not data:
        raise unreadable("The file has no rows of data. If its only row is data, set `header` to false.")
    layout = Layout(
        first=first,
        header=(first.cells + [""] * grid.width)[: grid.width] if read_as.header else None,
        data_line=data[0].line,
        width=grid.width,
        used_width=grid.used_width,
        warnings=warnings,
    )
    if not layout.fits(first.cells):
        raise _misfit_header(first, grid.usual[0])
    return layout


def misfit(record: Record, other: Record, advice: str = "") -> Invalid:
    return unreadable(
        f"Line {record.line} has {len(record.cells)} cells where line {other.line} has {len(other.cells)}. "
        "Correct it, or set `skip_rows` or `skip_footer` if one of them is not part of the table. A cell "
        f"that holds the separator needs quotes.{advice}"
    )


def _misfit_header(header: Record, row: Record) -> Invalid:
    """R writes no name above its row names, but a separator inside a cell looks just the same."""
    advice = " If the first column holds row names, start the header with a separator."
    return misfit(header, row, advice if len(header.cells) + 1 == len(row.cells) else "")


def _find_expected_header(sample: list[Record], source: Source) -> int | None:
    wanted = set(map(fold_name, source.expected.features))
    for position, record in enumerate(sample[:_FEWEST_RECORDS] if wanted else ()):
        names = set(map(fold_name, record.cells))
        if wanted <= names or 2 * sum(not is_value(name) for name in wanted & names) > len(wanted):
            return position
    return None


class _Grid:
    def __init__(self, sample: list[Record]) -> None:
        self.sample = sample
        self.width, _ = usual_width(sample)
        self.usual = [record for record in sample if len(record.cells) == self.width]
        self.used_width = max(record.extent for record in self.usual)
        self.most_filled = max(record.filled for record in self.usual)
        lower_half = zip(*(record.cells for record in self.usual[len(self.usual) // 2 :][-40:]), strict=True)
        self.valued = {position for position, cells in enumerate(lower_half) if _mostly_values(cells)}

    def values_and_words(self, record: Record) -> tuple[int, int]:
        """How many of each the record has in the columns of numbers or dates."""
        kinds = [
            is_value(cell)
            for position, cell in enumerate(record.cells)
            if position in self.valued and not is_mark(cell)
        ]
        return kinds.count(True), kinds.count(False)

    def find_start(self) -> int:
        records = islice(enumerate(self.sample), self._comments_above_header(), None)
        start = next((i for i, record in records if self._could_start(record)), 0)
        # Group names and export details fill fewer cells than the header below them.
        fullest = _distinct(self.sample[start])
        for position, record in list(enumerate(self.sample))[start + 1 : start + _FEWEST_RECORDS]:
            if _distinct(record) > fullest:
                fullest = _distinct(record)
                values, words = self.values_and_words(record)
                if words and not values:
                    start = position
        return start

    def _comments_above_header(self) -> int:
        """A line that starts with # may also be the header, so names have to follow."""
        count = next((i for i, record in enumerate(self.sample) if record.cells[0][:1] != "#"), 0)
        values, words = self.values_and_words(self.sample[count])
        return count if words and not values and self.sample[0].cells[0] != "#" else 0

    def _could_start(self, record: Record) -> bool:
        if len(record.cells) < self.used_width or record.extent > self.width:
            return False
        values, words = self.values_and_words(record)
        is_index_header = not record.cells[0] and record.filled == self.used_width - 1
        return 2 * record.filled > self.most_filled or is_index_header or bool(values and not words)

    def is_header(self, first: Record, below: list[Record], default: bool) -> bool:
        values, words = self.values_and_words(first)
        if words and not values:
            return True
        repeated, new = self._repeated_and_new(first, below)
        if not values:
            return default if repeated == new else new > repeated
        if words >= values or _are_names(first, beside_names=bool(words or new > repeated)):
            return True
        if words or new > repeated:
            raise ambiguous(
                f"Line {first.line} could be column names or data. Set the field `header` to true or false."
            )
        return False

    def _repeated_and_new(self, first: Record, below: list[Record]) -> tuple[int, int]:
        """In how many columns of categories the first cell is one of them, and in how many it is not."""
        rows = [
            record.cells
            for record in below
            if len(record.cells) == self.width and record.cells != first.cells
        ]
        repeated = new = 0
        for position, (cell, cells) in enumerate(zip(first.cells, zip(*rows, strict=True), strict=False)):
            if position not in self.valued and not is_mark(cell):
                repeated += cell in cells
                new += cell not in cells and 3 * len(set(cells)) <= len(cells)
        return repeated, new

    def is_units(self, record: Record, below: list[Record]) -> bool:
        if not "".join(record.cells).strip("-:"):  # no units, or a rule below the names
            return True
        values, words = self.values_and_words(record)
        repeated, _ = self._repeated_and_new(record, below)
        unmarked = sum(not is_mark(cell) for cell in record.cells)
        return not (values or repeated) and (words > 1 or 0 < words == unmarked)


def _mostly_values(cells: tuple[str, ...]) -> bool:
    kinds = [is_value(cell) for cell in cells if not is_mark(cell)]
    return bool(kinds) and kinds.count(True) >= 0.7 * len(kinds)


def _distinct(record: Record) -> int:
    return len(set(record.cells) - {""})


def _are_names(record: Record, beside_names: bool) -> bool:
    """Numbers can be names: years or wavelengths that rise, or the 0, 1, 2 that pandas gives."""
    numbers = plain_numbers(record.cells)
    rising = beside_names and all(before < after for before, after in pairwise(numbers))
    return len(numbers) > 2 and (rising or numbers == list(range(len(numbers))))
