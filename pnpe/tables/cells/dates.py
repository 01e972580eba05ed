"""Dates and times as people write them, to seconds since 1970 in UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import lru_cache

from pnpe.tables.options import DateOrder

_WEEKDAY = r"(?i:mon|tue|wed|thu|fri|sat|sun)[A-Za-z]{0,6}\.?,? "
_DAYS = (
    r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}",
    r"[0-9]{1,2}(?:st|nd|rd|th|\.)?[ /-]?[A-Za-z]{3,9}\.?,?[ /-]?[0-9]{2,4}",
    r"[A-Za-z]{3,9}\.?[ /-](?:[0-9]{1,2}(?:st|nd|rd|th)?,?[ /-])?[0-9]{4}",
    r"[0-9]{4}[ /-][A-Za-z]{3,9}[ /-][0-9]{1,2}",
    r"[0-9]{4}[年년] ?[0-9]{1,2}[月월] ?[0-9]{1,2}[日일]",
    r"(?:19|20)[0-9]{2}(?:[0-9]{4}|[-/][0-9]{2}|-?W[0-9]{2}(?:-?[1-7])?)",
)
# Hours from UTC: the names of RFC 5322, and others that have one common meaning.
_ZONES = {
    **{"UTC": 0, "UT": 0, "GMT": 0, "Z": 0, "z": 0},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
_OFFSET = r"[+-][0-9]{2}(?::?[0-9]{2})?"
_ZONE = rf"(?:{'|'.join(_ZONES)}|{_OFFSET})"
_TIME = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?"
# Both Python and Arrow read this pattern. Fractions of a second are dropped.
PATTERN = (
    rf"^(?:{_WEEKDAY})?(?P<day>{'|'.join(_DAYS)}|)"
    rf"(?:(?:[Tt]|,? (?:at )?|^)(?P<clock>{_TIME})(?:[.,][0-9]+)?"
    rf" ?(?P<suffix>(?:[AaPp][Mm] ?)?{_ZONE}?))?$"
)
_YEAR = "(?:19|20)[0-9]{2}"
_MONTH_DAY = rf"^(?:{_WEEKDAY})?([A-Z][a-z]{{2}} [0-9]{{1,2}}) "
# The timestamps of logs and mail, rewritten in turn to a form that the pattern has. Arrow reads these too.
REWRITES = (
    (r"^\[([^\]]+)\]$", r"\1"),
    (r"  +", " "),
    # A zone's name after its offset, from mail, JavaScript, Java and Go.
    (rf"(:[0-9.]+ ?)(?:GMT|UTC)?({_OFFSET}|Z)(?: ?\([^()]+\)|\[[A-Za-z0-9_/+-]+\]| [A-Z]{{3,5}})$", r"\1\2"),
    (rf"(:[0-9.]+ ?)(?:GMT|UTC)({_OFFSET})$", r"\1\2"),
    (r"^([0-9]{2}/[A-Za-z]{3}/[0-9]{4}):", r"\1 "),  # web servers
    (r"^([0-9]{4}):([0-9]{2}):([0-9]{2}) ", r"\1-\2-\3 "),  # Exif
    # ISO 8601's basic format, and the like in names of files.
    (
        rf"^({_YEAR}[0-9]{{4}})[T_ -]?([0-9]{{2}})([0-9]{{2}})([0-9]{{2}})((?:\.[0-9]+)?{_ZONE}?)$",
        r"\1T\2:\3:\4\5",
    ),
    (rf"^({_YEAR}[0-9]{{4}})T([0-9]{{2}})([0-9]{{2}})({_ZONE}?)$", r"\1T\2:\3\4"),
    (rf"^({_YEAR}-?[0-9]{{2}}-?[0-9]{{2}})T([0-9]{{2}})({_ZONE}?)$", r"\1T\2:00\3"),
    (r"^([0-9]+-[0-9A-Za-z]+-[0-9]+)[T_ -]([0-9]{2})[-.]([0-9]{2})[-.]([0-9]{2})", r"\1 \2:\3:\4"),
    # C's ctime, `date` and git put the year after the time. Syslog has none, so it gets a leap year.
    (rf"{_MONTH_DAY}({_TIME}(?: {_ZONE})?) ([0-9]{{4}})( {_OFFSET}|)$", r"\1 \3 \2\4"),
    (rf"{_MONTH_DAY}([0-9]{{2}}:[0-9]{{2}}:[0-9.]+)$", r"\1 1972 \2"),
)
DAY_SECONDS = 86_400

_LONGEST_TEXT = 100
_PATTERN = re.compile(PATTERN)
_REWRITES = [(re.compile(pattern), replacement) for pattern, replacement in REWRITES]
_MAY_HOLD_TIME = re.compile(r"[0-9](?::[0-9]|[T_ -][0-9]{2}|[0-9]{13})")
_CLOCK = re.compile(r"([0-9:]+) (?:([AaPp])[Mm] ?)?(.*)")


def match_date(text: str) -> re.Match[str] | None:
    """The pattern's `day`, `clock` and `suffix`."""
    if (match := _PATTERN.fullmatch(text)) or len(text) > _LONGEST_TEXT or not _MAY_HOLD_TIME.search(text):
        return match
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return _PATTERN.fullmatch(text)


def parse_date(text: str, order: DateOrder) -> float | None:
    """A month or a week stands for its first day, and a time alone for that time on 1 January 1970."""
    match = match_date(text)
    if match is None or not (match["day"] or match["clock"]):
        return None
    day = parse_day(match["day"], order) if match["day"] else 0
    clock = parse_clock(f"{match['clock'] or ''} {match['suffix'] or ''}")
    return None if day is None or clock is None else day + clock


def is_date(text: str) -> bool:
    return parse_date(text, "day_first") is not None or parse_date(text, "month_first") is not None


def has_short_year(text: str) -> bool:
    match = match_date(text)
    return bool(match and match["day"] and not re.search("[0-9]{4}", match["day"]))


@lru_cache(1 << 12)
def parse_day(text: str, order: DateOrder) -> float | None:
    with suppress(ValueError):
        if re.match(r"[0-9]{4}-?W[0-9]", text):
            return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()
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
    match = _CLOCK.fullmatch(text)
    if match is None:
        return 0
    digits, half, zone = match.groups()
    digits = re.sub(r"(?<=:59):60$", ":59", digits)  # a leap second
    try:
        clock = time.fromisoformat(
            f"{'0' if digits[1] == ':' else ''}{digits}{'' if zone in _ZONES else zone}"
        )
    except ValueError:
        return None
    hour = clock.hour % 12 + 12 * (half in "Pp") if half else clock.hour
    offset = clock.utcoffset()
    ahead = offset.total_seconds() if offset else 3600 * _ZONES.get(zone, 0)
    return 3600 * hour + 60 * clock.minute + clock.second - ahead
