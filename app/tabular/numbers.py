"""What counts as a number in a cell."""

import math
import re

MISSING_MARKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"})

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def parse_number(text: str, decimal: str = ".") -> float | None:
    """The finite number that `text` spells, or None. Stricter than `float`, which takes `1_0` and `inf`."""
    if decimal != ".":
        if "." in text:
            return None
        text = text.replace(decimal, ".")
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text)
    return number if math.isfinite(number) else None


def spell_number(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")
