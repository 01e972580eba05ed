"""Reads one sheet of an Excel workbook."""

import io
import re
import zipfile
from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from pnpe.errors import listed, quoted
from pnpe.tables.cells.dates import DAY_SECONDS
from pnpe.tables.cells.day_numbers import USUAL_DAY_ZERO, DayZero
from pnpe.tables.formats.grid import grid_table
from pnpe.tables.formats.layout import find_layout
from pnpe.tables.formats.packing import open_zip, read_within
from pnpe.tables.formats.sample import SampledRow, take_sample
from pnpe.tables.formats.source import Source
from pnpe.tables.options import ambiguous, unreadable
from pnpe.tables.spelling import spell
from pnpe.tables.table import Column, Table

# A cell that has only a style ends at once, and the parser passes over it.
_CELL_PLACE = re.compile(
    rb"""[:<]c [^<>]{0,200}?\br=["']([A-Z]{1,3})([0-9]{1,10})(?![^<>]{0,200}(?:/>|></(?:\w{1,20}:)?c>))"""
)
_FROM_1904 = re.compile(rb"""date1904=["'](?:1|true)""")
_FORMULA_WITHOUT_RESULT = re.compile(rb'<c (?:[rs]="\w+" ?)+><f>[^<]*</f>(?:<v ?/>|<v></v>|</c>)')
_FREE_AREA = 1 << 20
_MOST_AREA_A_CELL = 100
_UNCALCULATED = (
    "The workbook has formulas that were never calculated, and these count as empty. "
    "Open it in a spreadsheet program and save it again."
)


class _Parts(NamedTuple):
    """What the XML says and the parser does not."""

    uncalculated: bool = False
    negative: bool = False
    day_zero: DayZero = USUAL_DAY_ZERO


def read_workbook(source: Source) -> Table:
    parts = _check_parts(source) if source.read_as.format == "xlsx" else _Parts()
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(source.data)) as workbook:
            sheet, warnings = _choose_sheet(workbook, source.read_as.sheet)
        rows: list[list[Any]] = sheet.to_python()
        if parts.negative and source.read_as.reader_version > 1:
            _restore_early_dates(rows, sheet.name, source, datetime.fromisoformat(parts.day_zero))
        _fill_merged(rows, sheet)
    except CalamineError as error:
        raise unreadable(
            f"The workbook is damaged, has a password or is another kind of Office file ({error}). "
            "Save it again as xlsx."
        ) from None
    source.read_as.sheet = sheet.name
    first_line = (sheet.start or (0, 0))[0] + 1
    records = (
        SampledRow(line, list(map(spell, row)))
        for line, row in enumerate(rows, first_line)
        if line > (source.read_as.skip_rows or 0)
    )
    layout = find_layout(take_sample(records), source)
    above = [[""] * sheet.width] * min(first_line - layout.data_line, _FREE_AREA // sheet.width)
    rows = above + rows[max(0, layout.data_line - first_line) :]
    table = grid_table(source, layout, [Column.from_values(cells) for cells in zip(*rows, strict=True)])
    table.warnings[:0] = [_UNCALCULATED] * parts.uncalculated + warnings
    return replace(table, day_zero=parts.day_zero)


def _restore_early_dates(rows: list[list[Any]], sheet: str, source: Source, day_zero: datetime) -> None:
    """For a negative day number the parser gives only a time. Without styles it gives the number."""
    if not any(time in map(type, row) for row in rows):
        return
    plain = io.BytesIO()
    with open_zip(source.data, source.limits) as archive, zipfile.ZipFile(plain, "w") as copy:
        for name in set(archive.namelist()) - {"xl/styles.xml"}:
            copy.writestr(name, archive.read(name))
    plain.seek(0)
    with CalamineWorkbook.from_filelike(plain) as workbook:
        numbers = workbook.get_sheet_by_name(sheet).to_python()
    earliest = (datetime.min - day_zero).days
    for row, raw in zip(rows, numbers, strict=True):
        for position, (cell, days) in enumerate(zip(row, raw, strict=True)):
            if type(cell) is time and isinstance(days, int | float) and earliest <= days <= -1:
                row[position] = day_zero + timedelta(seconds=round(days * DAY_SECONDS))


def _fill_merged(rows: list[list[Any]], sheet: CalamineSheet) -> None:
    """A cell that is merged over several rows is the value of each."""
    top, left = sheet.start or (0, 0)
    filled = 0
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
                filled += 1
        if filled > _area(sheet):
            raise unreadable("The workbook is damaged: its merged cells overlap. Save it again.")


def _check_parts(source: Source) -> _Parts:
    """Looks at the XML for what the parser would not survive or would not tell."""
    parts = _Parts()
    with open_zip(source.data, source.limits) as archive:
        for member in archive.infolist():
            with archive.open(member) as stream:
                part = read_within(stream, source.limits)
            _check_area(part)
            if b"</f>" in part and _FORMULA_WITHOUT_RESULT.search(part):
                parts = parts._replace(uncalculated=True)
            if b"v>-" in part:
                parts = parts._replace(negative=True)
            if member.filename.endswith("workbook.xml") and _FROM_1904.search(part):
                parts = parts._replace(day_zero="1904-01-01")
    return parts


def _check_area(part: bytes) -> None:
    """The parser fills the whole rectangle around a sheet's cells, so one far cell could take all memory."""
    letters, height, count = set(), 0, 0
    for place in _CELL_PLACE.finditer(part):
        letters.add(place[1])
        height, count = max(height, int(place[2])), count + 1
    last = max(letters, key=lambda name: (len(name), name), default=b"")
    width = sum(26**power * (letter - 64) for power, letter in enumerate(reversed(last)))
    if width * height > max(_FREE_AREA, _MOST_AREA_A_CELL * count):
        raise unreadable(
            f"A sheet reaches to {last.decode()}{height} but is nearly empty. Delete the stray cells."
        )


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | None) -> tuple[CalamineSheet, list[str]]:
    names = workbook.sheet_names
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        if wanted not in names and wanted not in numbered:
            raise unreadable(f"`sheet`: there is no sheet {quoted(wanted)}. The sheets are {listed(names)}.")
        return workbook.get_sheet_by_name(wanted if wanted in names else numbered[wanted]), []
    sheets = [
        workbook.get_sheet_by_name(each.name)
        for each in workbook.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    sheets = sorted((sheet for sheet in sheets if sheet.start is not None), key=_area, reverse=True)
    if not sheets:
        raise unreadable("The workbook has no visible sheet with anything on it.")
    # Notes are narrow or short beside the data.
    rivals = [
        each.name
        for each in sheets
        if min(each.width, each.height) > 1 and 10 * _area(each) > _area(sheets[0])
    ]
    if len(rivals) > 1:
        raise ambiguous(f"The sheets {listed(rivals)} each hold a table. Set `sheet` to one of them.")
    chosen = next((sheet for sheet in sheets if sheet.name in rivals), sheets[0])
    warning = f"Of {len(sheets)} sheets, {quoted(chosen.name)} was read; `sheet` changes that."
    return chosen, [warning] if len(sheets) > 1 else []


def _area(sheet: CalamineSheet) -> int:
    return sheet.width * sheet.height
