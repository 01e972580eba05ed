"""Reads a date by a pattern of Java's SimpleDateFormat, in which ARFF declares it."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from itertools import product

_PIECE = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*|.", re.DOTALL)
_DIRECTIVES = dict(zip("yYMLdDHkhKmsSaEuzZX", "YYmmdjHHIIMSfpauzzz", strict=True))
_NAMES = {"M": "%b", "L": "%b", "E": "%a"}
# Java's century ends 20 years from today. A fixed one keeps a file's meaning from changing.
_LAST_SHORT_YEAR = 2049


def date_reader(pattern: str) -> Callable[[str], datetime | None]:
    forms = dict.fromkeys(_strptime_form(pattern, *choice) for choice in product((False, True), repeat=2))

    def read(text: str) -> datetime | None:
        for form in forms:
            with suppress(ValueError, re.error):  # the latter if a field comes twice
                moment = datetime.strptime(text, form)
                if "%y" in form and moment.year > _LAST_SHORT_YEAR:
                    return moment.replace(year=moment.year - 100)
                return moment if re.search("%[yY]", form) else moment.replace(year=1970)
        return None

    return read


def _strptime_form(pattern: str, other_names: bool, full_year: bool) -> str:
    """Java reads short and full names, and years of four digits, whatever the number of letters."""

    def directive(piece: re.Match[str]) -> str:
        text, literal, letter = piece.group(0, 1, 2)
        if letter not in _DIRECTIVES:
            return (text if literal is None else literal.replace("''", "'") or "'").replace("%", "%%")
        if letter in _NAMES and (len(text) > 2 or letter == "E"):
            return _NAMES[letter].upper() if (len(text) > 3) != other_names else _NAMES[letter]
        return "%y" if letter in "yY" and len(text) <= 2 and not full_year else f"%{_DIRECTIVES[letter]}"

    return _PIECE.sub(directive, pattern)
