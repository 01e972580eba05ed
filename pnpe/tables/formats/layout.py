"""Finds where a table starts in a grid of cells, and whether it has a header.

People put titles and export details above a table, and group names or units beside its header.
What tells them from data is that they have words in the columns that hold numbers or dates.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from statistics import median_high

from pnpe.errors import Invalid
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.numbers import is_bound, plain_numbers
from pnpe.tables.cells.words import fold_name
from pnpe.tables.formats.sample import FEWEST_RECORDS, SampledRow, is_value, usual_width
from pnpe.tables.formats.source import Source
from pnpe.tables.options import ReadAs, ambiguous, unreadable

_RULE = re.compile(r"(?:[-=:+ ]{3,})?")  # as Markdown and database shells draw below the names
_END_COLUMNS = 200  # of a wide table, so many at each end are looked at


@dataclass
class Layout:
    first: SampledRow
    header: list[str] | None
    data_line: int  # the first line that may hold data
    width: int
    used_width: int  # less than `width` if lines end in separators
    warnings: list[str]
    loose_rows: int = 0  # the last rows, from the first that does not fit; known once all are read

    def fits(self, cells: list[str]) -> bool:
        return len(cells) >= self.used_width and not any(map(str.strip, cells[self.width :]))


def find_layout(sample: list[SampledRow], source: Source) -> Layout:
    """Also records its decisions in the source's `read_as`."""
    if not sample:
        raise unreadable("The file has no rows of data.")
    read_as = source.read_as
    width, _ = usual_width(sample)
    source.limits.check_shape(0, width)
    if width == 1 and len(source.expected.features) != 1:
        raise unreadable(
            "The table has a single column. Give each value a cell of its own or, if the file is text and "
            "its separator is no comma, semicolon, tab, bar or space, set `delimiter`."
        )
    warnings: list[str] = []
    if read_as.header is not False:
        sample = _with_header_aligned(sample, read_as, warnings)
    grid = _Grid(sample)
    top = read_as.skip_rows or 0
    start = _find_start(grid, source, warnings)
    first = sample[start]
    if start:
        warnings.insert(0, f"The table was taken to start on line {first.line}; `skip_rows` changes that.")
    below = sample[start + 1 :]
    if read_as.units_row is None:
        read_as.units_row = bool(read_as.header and below) and _is_units(grid, below, source)
        if read_as.units_row:
            read_as.guessed.append("units_row")
            warnings.append(f"Line {below[0].line} was taken as units, not data; `units_row` changes that.")
    read_as.skip_rows = first.line - 1
    data_start = start + bool(read_as.header) + read_as.units_row
    if data_start >= len(sample):
        raise unreadable("The file has no rows of data. If its only row is data, set `header` to false.")
    data_line = sample[data_start].line
    if source.is_scored and (data_start > start or not start):  # empty rows keep their places
        above = sample[data_start - 1]
        data_line = above.line + above.height if data_start else top + 1
    layout = Layout(
        first=first,
        header=(first.cells + [""] * grid.width)[: grid.width] if read_as.header else None,
        data_line=data_line,
        width=grid.width,
        used_width=grid.used_width,
        warnings=warnings,
    )
    if not layout.fits(first.cells):
        raise _misfit_header(first, grid.usual[0])
    return layout


def _find_start(grid: "_Grid", source: Source, warnings: list[str]) -> int:
    """The position of the table's first record. Also decides whether that is a header."""
    read_as, sample = source.read_as, grid.sample
    named = find_named_header(sample, source)
    start = 0 if read_as.skip_rows is not None else grid.find_start() if named is None else named
    is_guessed = read_as.header is None
    if is_guessed:
        unnamed = source.expected.columns[:1] == ("column_1",) or read_as.names is not None
        read_as.header = named == start or grid.is_header(sample[start], sample[start + 1 :], not unnamed)
    if read_as.header:
        return start
    while source.is_scored and start and grid.fits(sample[start - 1]) and not _is_comment(sample[start - 1]):
        start -= 1
    if is_guessed:
        warnings.append(f"Line {sample[start].line} was taken as data, not as names; `header` changes that.")
        above = [record for record in sample[:start] if record.filled > 1]
        # Spaces split any comment into cells.
        if above and not (read_as.delimiter == " " and _is_comment(above[-1])):
            raise _misfit_header(above[-1], sample[start])
    return start


def _is_units(grid: "_Grid", below: list[SampledRow], source: Source) -> bool:
    if all(map(_RULE.fullmatch, below[0].cells)):
        return True
    return not source.is_scored and grid.is_units(below[0], below[1:])


def _is_comment(record: SampledRow) -> bool:
    return record.cells[0].startswith("#")


def _with_header_aligned(sample: list[SampledRow], read_as: ReadAs, warnings: list[str]) -> list[SampledRow]:
    """R writes no name above its row names, and NumPy writes a # before its names."""
    grid = _Grid(sample)
    body = next((i for i, each in enumerate(sample) if grid.fits(each) and not _is_comment(each)), 0)
    if not body:
        return sample
    header, rows = sample[body - 1], [record for record in sample[body:] if grid.fits(record)]
    values, words = grid.values_and_words(rows[0])
    if (words and not values) or not all(header.cells):
        return sample
    if header.cells[0] == "#" and len(header.cells) == grid.width + 1 and values:
        header = header._replace(cells=header.cells[1:])
    elif len(header.cells) == grid.used_width - 1 and _start_with_names(rows, read_as.delimiter, grid):
        warnings.append(f"Line {header.line} is a cell short, so the first column was taken as row names.")
        header = header._replace(cells=["", *header.cells])
    return [*sample[: body - 1], header, *sample[body:]]


def _start_with_names(rows: list[SampledRow], delimiter: str | None, grid: "_Grid") -> bool:
    """A separator inside a cell also makes rows a cell longer than the header, so this asks for more."""
    names = [row.cells[0] for row in rows]
    are_quoted, are_counts = all(row.quoted for row in rows), all(map(str.isdecimal, names))
    if len(set(names)) < len(names):
        return False
    if delimiter == ",":
        return are_quoted and (are_counts or _have_decimal_points(rows))
    are_words = not any(map(is_value, names))
    return are_quoted or (grid.width > 2 and (are_counts or (are_words and 1 in grid.valued)))


def _have_decimal_points(rows: list[SampledRow]) -> bool:
    """Then no comma of theirs is a decimal mark."""
    return any("." in cell and is_value(cell) for row in rows for cell in row.cells)


def misfit(record: SampledRow, other: SampledRow, advice: str = "") -> Invalid:
    return unreadable(
        f"Line {record.line} has {len(record.cells)} cells where line {other.line} has {len(other.cells)}. "
        "Correct it, or set `skip_rows` or `skip_footer` if one of them is not part of the table. A cell "
        f"that holds the separator needs quotes.{advice}"
    )


def _misfit_header(header: SampledRow, row: SampledRow) -> Invalid:
    advice = " If the first column holds row names, start the header with a separator."
    return misfit(header, row, advice if len(header.cells) + 1 == len(row.cells) else "")


def find_named_header(sample: list[SampledRow], source: Source) -> int | None:
    """The position of the first record that names the model's features."""
    wanted = set(map(fold_name, source.expected.features))
    for position, record in enumerate(sample[:FEWEST_RECORDS] if wanted else ()):
        names = set(map(fold_name, record.cells))
        if wanted <= names or 2 * sum(not is_value(name) for name in wanted & names) > len(wanted):
            return position
    return None


class _Grid:
    def __init__(self, sample: list[SampledRow]) -> None:
        self.sample = sample
        self.width, _ = usual_width(sample)
        self.usual = [record for record in sample if len(record.cells) == self.width]
        self.used_width = max(record.extent for record in self.usual)
        self.most_filled = max(record.filled for record in self.usual)
        self.lower_half = self.usual[len(self.usual) // 2 :][-40:]
        self.usual_filled = median_high(record.filled for record in self.lower_half)
        self.usual_extent = median_high(record.extent for record in self.lower_half)
        self.positions = [i for i in range(self.width) if min(i, self.width - 1 - i) < _END_COLUMNS]

    @cached_property
    def valued(self) -> set[int]:
        """The columns of numbers or dates."""
        return {i for i in self.positions if _mostly_values([record.cells[i] for record in self.lower_half])}

    def fits(self, record: SampledRow) -> bool:
        return len(record.cells) >= self.used_width and record.extent <= self.width

    def values_and_words(self, record: SampledRow) -> tuple[int, int]:
        """How many of each the record has in the columns of numbers or dates."""
        kinds = [_kind(record.cells[i]) for i in self.valued if i < len(record.cells)]
        return kinds.count(True), kinds.count(False)

    def find_start(self) -> int:
        records = islice(enumerate(self.sample), self._comments_above_header(), None)
        start = next((i for i, record in records if self._could_start(record)), 0)
        # Group names and export details fill fewer cells than the header below them.
        fullest = _distinct(self.sample[start])
        for distance, (position, record) in enumerate(list(enumerate(self.sample))[start + 1 :], 1):
            values, words = self.values_and_words(record)
            if _distinct(record) > fullest:
                fullest = _distinct(record)
                if words and not values:
                    start = position
                    continue
            # Below the first row of data, a fuller row only has a separator too many.
            is_data = values and not words and self._covers_rows(record)
            if is_data or (distance >= FEWEST_RECORDS and record.filled >= self.usual_filled):
                break
        return start

    def _covers_rows(self, record: SampledRow) -> bool:
        """Whether it fills every cell up to where most rows end."""
        return self.fits(record) and all(record.cells[: max(2, self.usual_extent)])

    def _comments_above_header(self) -> int:
        """A line that starts with # may also be the header, so names have to follow."""
        count = next((i for i, record in enumerate(self.sample) if not _is_comment(record)), 0)
        values, words = self.values_and_words(self.sample[count])
        return count if words and not values and self.sample[0].cells[0] != "#" else 0

    def _could_start(self, record: SampledRow) -> bool:
        if not self.fits(record):
            return False
        values, words = self.values_and_words(record)
        is_index_header = not record.cells[0] and record.filled == self.used_width - 1
        is_full = 2 * record.filled > self.most_filled or self._covers_rows(record)
        return is_full or is_index_header or bool(values and not words)

    def is_header(self, first: SampledRow, below: list[SampledRow], default: bool) -> bool:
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
                f"Line {first.line} could be column names or data. Set `header` to true or false."
            )
        return False

    def _repeated_and_new(self, first: SampledRow, below: list[SampledRow]) -> tuple[int, int]:
        """In how many columns of categories the first cell is one of them, and in how many it is not."""
        rows = [
            record.cells
            for record in below
            if len(record.cells) == self.width and record.cells != first.cells
        ]
        repeated = new = 0
        for position in self.positions if rows else ():
            if (
                position < len(first.cells)
                and position not in self.valued
                and not is_mark(first.cells[position])
            ):
                cell, cells = first.cells[position], {row[position] for row in rows}
                repeated += cell in cells
                new += cell not in cells and 3 * len(cells) <= len(rows)
        return repeated, new

    def is_units(self, record: SampledRow, below: list[SampledRow]) -> bool:
        if not "".join(record.cells).strip("-:"):  # dashes for no units
            return True
        values, words = self.values_and_words(record)
        repeated, _ = self._repeated_and_new(record, below)
        unmarked = sum(not is_mark(cell) for cell in record.cells)
        return not (values or repeated) and (words > 1 or 0 < words == unmarked)


def _kind(cell: str) -> bool | None:
    """True for a number or a date and False for a word. A bound such as <5 may be a value or a name."""
    return None if is_mark(cell) or is_bound(cell) else is_value(cell)


def _mostly_values(cells: list[str]) -> bool:
    kinds = list(map(_kind, cells))
    return True in kinds and kinds.count(True) >= 0.7 * (len(kinds) - kinds.count(None))


def _distinct(record: SampledRow) -> int:
    return len(set(record.cells) - {""})


def _are_names(record: SampledRow, beside_names: bool) -> bool:
    """Numbers can be names: years or wavelengths that rise, or the 0, 1, 2 that pandas gives."""
    numbers = plain_numbers(record.cells)
    rising = beside_names and all(before < after for before, after in pairwise(numbers))
    return len(numbers) > 2 and (rising or numbers == list(range(len(numbers))))
