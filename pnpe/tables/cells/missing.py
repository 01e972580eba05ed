"""The marks that stand for no value."""

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
_MARKS = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "nil", "missing", "\\n"}
    | {"?", "-", "--", ".", "\u2013", "\u2014", *_SPREADSHEET_ERRORS}
)

# Among words, `NA` may be a region and `None` a category. These are neither.
NEVER_WORDS = ("?", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "\\N")


def is_mark(text: str) -> bool:
    """Whether this means no value among numbers or dates."""
    return text.lower() in _MARKS
