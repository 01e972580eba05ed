"""Dates and times as people write them, to seconds since 1970 in UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time

from pnpe.tables.options import DateOrder

_WEEKDAY = r"(?i:mon|tue|wed|thu|fri|sat|sun)[A-Za-z]{0,6}\.?,? "
_DAYS = (
    r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}",
    r"[0-9]{1,2}(?:st|nd|rd|th|\.)?[ /-]?[A-Za-z]{3,9}\.?,?[ /-]?[0-9]{2,4}",
    r"[A-Za-z]{3,9}\.?[ /-](?:[0-9]{1,2}(?:st|nd|rd|th)?,?[ /-])?[0-9]{4}",
    r"[0-9]{4}[ /-][A-Za-z]{3,9}[ /-][0-9]{1,2}",
    r"[0-9]{4}[年년] ?[0-9]{1,2}[月월] ?[0-9]{1,2}[日일]",
    r"(?:19|20)[0-9]{2}(?:[0-9]{4}|[-/][0-9]{2})",
)
# Both Python and Arrow read this pattern. Fractions of a second are dropped.
PATTERN = (
    rf"^(?:{_WEEKDAY})?(?P<day>{'|'.join(_DAYS)}|)"
    r"(?:(?:T|,? |^)(?P<clock>[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?)(?:[.,][0-9]+)?"
    r" ?(?P<suffix>(?:[AaPp][Mm] ?)?(?:Z|UTC|GMT|[+-][0-9]{2}(?::?[0-9]{2})?)?))?$"
)
DAY_SECONDS = 86_400

_PATTERN = re.compile(PATTERN)
_CLOCK = re.compile(r"([0-9:]+) (?:([ap])m ?)?(?:z|utc|gmt)?(.*)")


def parse_date(text: str, order: DateOrder) -> float | None:
    """A month stands for its first day, and a time alone for that time on 1 January 1970."""
    match = _PATTERN.fullmatch(text)
    if match is None or not (match["day"] or match["clock"]):
        return None
    day = parse_day(match["day"], order) if match["day"] else 0
    clock = parse_clock(f"{match['clock'] or ''} {match['suffix'] or ''}")
    return None if day is None or clock is None else day + clock


def is_date(text: str) -> bool:
    return parse_date(text, "day_first") is not None or parse_date(text, "month_first") is not None


def has_short_year(text: str) -> bool:
    match = _PATTERN.fullmatch(text)
    return bool(match and match["day"] and not re.search("[0-9]{4}", match["day"]))


def parse_day(text: str, order: DateOrder) -> float | None:
    parts = ["sep" if part == "sept" else part for part in re.findall(r"[0-9]+|[a-z]{3,}", text.lower())]
    for form in _forms(text, parts, order) if parts else ():
        with suppress(ValueError):
            return datetime.strptime(" ".join(parts), form).replace(tzinfo=UTC).timestamp()
    return None


def _forms(text: str, parts: list[str], order: DateOrder) -> list[str]:
    if len(parts) < 3:
        return ["%Y%m%d"] if len(parts) == 1 else ["%Y %m", "%b %Y", "%B %Y"]
    year = "%Y" if len(parts[2]) == 4 else "%y"
    if parts[0].isalpha():
        return ["%b %d %Y", "%B %d %Y"]
    if len(parts[0]) == 4:
        return ["%Y %m %d", "%Y %b %d", "%Y %B %d"]
    if parts[1].isalpha():
        return [f"%d %b {year}", f"%d %B {year}"]
    if "." in text:
        # Dots are always day first. 1.2.10 is a version, not a date.
        return [f"%d %m {year}"] if len(parts[2]) == 4 or len(text) == 8 else []
    return [f"%d %m {year}" if order == "day_first" else f"%m %d {year}"]


def parse_clock(text: str) -> float | None:
    """Seconds after midnight in UTC, from the pattern's `clock`, a space and its `suffix`."""
    match = _CLOCK.fullmatch(text.lower())
    if match is None:
        return 0
    digits, half, zone = match.groups()
    try:
        clock = time.fromisoformat(f"{'0' if digits[1] == ':' else ''}{digits}{zone}")
    except ValueError:
        return None
    hour = clock.hour % 12 + 12 * (half == "p") if half else clock.hour
    offset = clock.utcoffset()
    return 3600 * hour + 60 * clock.minute + clock.second - (offset.total_seconds() if offset else 0)
