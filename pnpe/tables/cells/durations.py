"""Lengths of time, as pandas, Python and ISO 8601 write them."""

import re

SECONDS = "s"  # the unit of a column of durations

_AMOUNT = r"(-?[0-9]{1,12}(?:\.[0-9]{1,9})?)"
_CLOCK = re.compile(rf"(?:(-?[0-9]{{1,9}}) days?(?:,? \+?|$))?(?:([0-9]{{1,9}}):([0-9]{{2}}):{_AMOUNT})?")
_ISO = re.compile(
    rf"(-?)P(?=.*[0-9])(?:{_AMOUNT}Y)?(?:{_AMOUNT}D)?(?:T(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?"
)
_UNITS = (365 * 86_400, 86_400, 3600, 60, 1)


def parse_duration(text: str) -> float | None:
    """In seconds."""
    if match := _ISO.fullmatch(text):
        sign, *amounts = match.groups()
    elif text and (match := _CLOCK.fullmatch(text)):
        sign, amounts = "", [None, *match.groups()]
    else:
        return None
    seconds = sum(float(amount or 0) * unit for amount, unit in zip(amounts, _UNITS, strict=True))
    return round(-seconds if sign else seconds, 9)


def is_duration(text: str) -> bool:
    """Not 10:30:00, P1D or 3 days, which may be a time of day, a code, or a number with a unit."""
    is_marked = ("day" in text and ":" in text) or (
        text.startswith(("P", "-P")) and "T" in text and len(text) > 4
    )
    return is_marked and parse_duration(text) is not None
