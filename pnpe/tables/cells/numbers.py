"""Numbers as people write them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

PLAIN = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
LARGEST = 1e150  # its square still fits a float

_PLAIN = re.compile(PLAIN)
_BOUND = re.compile(r"(?:[<>\uff1c\uff1e]=?|[≤≥≦≧]) ?")
_LONGEST_TEXT = 400
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_TO_ASCII = _FULL_WIDTH | str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '")


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    return re.compile(
        rf"""
        (?P<bracket>\()? (?P<sign>[+-])? (?:(?P<currency>[A-Z]{{0,2}}\$|[€£¥₹])\ ? (?P<late_sign>-)?)?
        (?P<whole> [1-9][0-9]{{0,2}} (?:[{thousands}\ '][0-9]{{3}})+
                 | [1-9][0-9]? (?:[{thousands}][0-9]{{2}})+ [{thousands}][0-9]{{3}}  # lakhs and crores
                 | [0-9]+ | (?=[{decimal}][0-9]) )
        (?:[{decimal}](?P<fraction>[0-9]*))? (?P<exponent>[eE][+-]?[0-9]+)?
        (?:\ ?(?P<unit> [%°$€£¥₹℃] | °?[^\W\d_]{{1,10}} (?:/[^\W\d_]{{1,10}})? ))?
        (?P<trailing_sign>-)? (?(bracket)\))
        """,
        re.VERBOSE,
    )


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class Quantity(NamedTuple):
    value: float
    unit: str | None


def parse_quantity(text: str, decimal: str = ".") -> Quantity | None:
    """The finite number that `text` spells, with the unit or currency beside it."""
    if len(text) > _LONGEST_TEXT:
        return None
    match = _GRAMMARS[decimal].fullmatch(text if text.isascii() else text.translate(_TO_ASCII))
    if not match or (match["currency"] and match["unit"]):
        return None
    signs = [sign for sign in match.group("bracket", "sign", "late_sign", "trailing_sign") if sign]
    whole = re.sub("[^0-9]", "", match["whole"])
    value = float(f"{whole}.{match['fraction'] or 0}{match['exponent'] or ''}")
    if match["unit"] == "%":
        value /= 100  # what a spreadsheet holds when it shows a percentage
    if len(signs) > 1 or value > LARGEST:
        return None
    return Quantity(value if signs in ([], ["+"]) else -value, match["currency"] or match["unit"])


def without_bound(text: str) -> str:
    """The 5 of <5, as laboratories write what is beyond an instrument's range."""
    return text[sign.end() :] if (sign := _BOUND.match(text)) else text


def is_bound(text: str) -> bool:
    number = without_bound(text)
    return number != text and bool(parse_quantity(number) or parse_quantity(number, ","))


def parse_number(text: str, decimal: str = ".", unit: str | None = None) -> float | None:
    """The number, if it stands alone or beside `unit`."""
    quantity = parse_quantity(text, decimal)
    return quantity.value if quantity and quantity.unit in (None, unit) else None


def parse_plain(text: str) -> float | None:
    """A number as programs write it. Stricter than `float`, which takes `1_0` and `inf`."""
    return number if _PLAIN.fullmatch(text) and abs(number := float(text)) <= LARGEST else None


def are_plain(texts: Iterable[str]) -> bool:
    """The usual case, which spares a wide table a closer look at each column."""
    return all(map(_PLAIN.fullmatch, texts))


def plain_numbers(texts: Iterable[str]) -> list[float]:
    return [number for number in map(parse_plain, texts) if number is not None]


def is_ambiguous(text: str) -> bool:
    """Whether the value depends on the decimal mark, as that of 1,234 does."""
    point, comma = parse_quantity(text, "."), parse_quantity(text, ",")
    return point is not None and comma is not None and point != comma


def spell_number(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")
