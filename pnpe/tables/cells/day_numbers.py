"""The numbers that a spreadsheet keeps for dates, and shows when a cell has lost its format."""

import re
from datetime import UTC, datetime
from typing import Literal

from pnpe.tables.cells.dates import DAY_SECONDS
from pnpe.tables.cells.numbers import parse_plain
from pnpe.tables.cells.words import fold_name

DayZero = Literal["1899-12-30", "1904-01-01"]
USUAL_DAY_ZERO: DayZero = "1899-12-30"

_FIRST, _LAST = 10_000, 80_000  # 1927 to 2119; a smaller number is more likely a year or a count
_DATE = "(?:date|datetime|timestamp|dob|birthdate|birthday|datum|fecha|дата)"
# Not "sales to date" or "date id".
_DATE_NAME = re.compile(
    rf"(?!.*\b(?:to|per|by|at|on|as|since|until) .*{_DATE})(?:.*[ .-])?{_DATE}"
    rf"|{_DATE} (?!id|key|count|diff).*|(?:created|updated|modified) (?:at|on)|.*(?:datum|日期|日付)"
)


def is_date_name(name: str) -> bool:
    return _DATE_NAME.fullmatch(fold_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))) is not None


def day_number(text: str) -> float | None:
    number = parse_plain(text.replace(",", "."))
    return number if number is not None and _FIRST <= number <= _LAST else None


def parse_day_number(text: str, zero: DayZero) -> float | None:
    """To seconds since 1970."""
    if (days := day_number(text)) is None:
        return None
    return datetime.fromisoformat(zero).replace(tzinfo=UTC).timestamp() + round(days * DAY_SECONDS)
