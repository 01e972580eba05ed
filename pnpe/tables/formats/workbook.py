"""Reads one sheet of an Excel workbook."""

import io
import re
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from pnpe.errors import listed, quoted
from pnpe.tables.formats.grid import grid_table
from pnpe.tables.formats.layout import Record, find_layout, take_sample
from pnpe.tables.formats.packing import open_zip, read_within
from pnpe.tables.formats.source import Source
from pnpe.tables.options import ambiguous, unreadable
from pnpe.tables.table import Column, Table, spell

_CELL_PLACE = re.compile(rb"""[:<]c [^<>]{0,200}?\br=["']([A-Z]{1,3})([0-9]{1,10})""")
_FORMULA_WITHOUT_RESULT = re.compile(rb'<c (?:[rs]="\w+" ?)+><f>[^<]*</f>(?:<v ?/>|<v></v>|</c>)')
_FREE_AREA = 1 << 20
_MOST_AREA_A_CELL = 100


def read_workbook(source: Source) -> Table:
    cautions = _check_parts(source) if source.read_as.format == "xlsx" else []
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(source.data)) as workbook:
            sheet, warnings = _choose_sheet(workbook, source.read_as.sheet)
            rows = _rows(sheet)
    except CalamineError as error:
        raise unreadable(f"The workbook is damaged or has a password ({error}). Save it again.") from None
    source.read_as.sheet = sheet.name
    first_line = (sheet.start or (0, 0))[0] + 1
    records = (
        Record(line, cells)
        for line, row in enumerate(rows, first_line)
        if line > (source.read_as.skip_rows or 0) and any(cells := list(map(spell, row)))
    )
    layout = find_layout(take_sample(records), source)
    columns = [
        Column.from_values(cells) for cells in zip(*rows[layout.data_line - first_line :], strict=True)
    ]
    table = grid_table(source, layout, columns)
    table.warnings[:0] = cautions + warnings
    return table


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell that is merged over several rows is the value of each."""
    rows = sheet.to_python()
    top, left = sheet.start or (0, 0)
    filled = 0
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
                filled += 1
        if filled > _area(sheet):
            raise unreadable("The workbook is damaged: its merged cells overlap. Save it again.")
    return rows


def _check_parts(source: Source) -> list[str]:
    """Looks at the XML for what the parser would not survive or would not tell. Returns warnings."""
    uncalculated = False
    with open_zip(source.data, source.limits) as archive:
        for member in archive.infolist():
            with archive.open(member) as stream:
                part = read_within(stream, source.limits)
            _check_area(part)
            uncalculated |= b"</f>" in part and _FORMULA_WITHOUT_RESULT.search(part) is not None
    warning = (
        "The workbook has formulas that were never calculated, and these count as empty. "
        "Open it in a spreadsheet program and save it again."
    )
    return [warning] if uncalculated else []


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
        raise ambiguous(
            f"The sheets {listed(rivals)} each hold a table. Set the field `sheet` to one of them."
        )
    chosen = next((sheet for sheet in sheets if sheet.name in rivals), sheets[0])
    warning = f"Of {len(sheets)} sheets, {quoted(chosen.name)} was read; `sheet` changes that."
    return chosen, [warning] if len(sheets) > 1 else []


def _area(sheet: CalamineSheet) -> int:
    return sheet.width * sheet.height
