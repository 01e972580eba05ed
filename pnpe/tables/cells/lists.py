"""Lists in a cell, as JSON, Python and NumPy write them."""

import re

import numpy as np

from pnpe.tables.cells.numbers import LARGEST

_NUMPY_SCALAR = re.compile(r"np\.(?:float|u?int)[0-9]{1,3}\(([^()]*)\)")
_SIGNS = re.compile(r"[-+0-9.eE,\s]*")
_GAPS = re.compile(r"(?i)nan|null|none|inf(?:inity)?")
_OF_OTHERS = re.compile(r"""\[\s*(?:["'\[{]|true\b|false\b|\])|\{'[^':]*'[,}]|\('[^']*',""")


def _inside(text: str) -> str | None:
    """What a list or a tuple holds, if it may be numbers. (5) is a negative number, and (0, 5] a range."""
    ends = text[:1] + text[-1:]
    if ends != "[]" and not (ends == "()" and (", " in text or text.count(",") > 2)):
        return None
    inside = text[1:-1]
    if _SIGNS.fullmatch(inside):
        return inside
    inside = _GAPS.sub(lambda gap: "1e999" if gap[0][0] in "iI" else "?", _NUMPY_SCALAR.sub(r"\1", inside))
    return inside.replace("?", "nan") if _SIGNS.fullmatch(inside.replace("?", "")) else None


def parse_vector(text: str) -> np.ndarray | None:
    """The numbers, separated all by commas or all by white space. NaN is a gap among them."""
    if (inside := _inside(text)) is None:
        return None
    try:
        vector = np.array(inside.rstrip().removesuffix(",").split("," if "," in inside else None), float)
    except ValueError:
        return None
    return None if (np.abs(vector) > LARGEST).any() else vector


def is_elided(text: str) -> bool:
    """NumPy prints only the ends of an array of over a thousand numbers."""
    return (
        "..." in text
        and (vector := parse_vector(re.sub(r"\.\.\.,?", "", text))) is not None
        and len(vector) > 1
    )


def is_number_list(text: str) -> bool:
    vector = parse_vector(text)
    return is_elided(text) if vector is None else len(vector) > 0


def is_list(text: str) -> bool:
    return (text[-1:] in "]})" and _OF_OTHERS.match(text) is not None) or is_number_list(text)
