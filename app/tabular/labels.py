"""Class labels, kept in the user's own spelling and type."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from app.errors import listed, quoted
from app.tabular.numbers import MISSING_MARKS, parse_number
from app.tabular.table import Column

Label: TypeAlias = int | float | str


def ordered_classes(spellings: Iterable[str]) -> list[str]:
    """Numbers in numeric order, then words in alphabetical order."""
    return sorted(spellings, key=lambda text: ((number := parse_number(text)) is None, number or 0, text))


def typed_labels(spellings: list[str]) -> list[Label]:
    """Numbers if JSON would write every one just as the user did, so that `01` and `+1` stay text."""
    numbers = [_json_number(text) for text in spellings]
    typed: list[Label] = [number for number in numbers if number is not None]
    return typed if len(set(typed)) == len(spellings) else list(spellings)


def _json_number(text: str) -> int | float | None:
    try:
        number = json.loads(text) if parse_number(text) is not None else None
    except ValueError:
        return None
    return number if str(number) == text else None


def class_codes(column: Column, classes: list[str]) -> np.ndarray:
    """Each row's position in `classes`, or -1 where it has no label."""
    return column.as_text().set_categories(classes).codes.astype(np.intp)


def label_warnings(classes: list[str]) -> list[str]:
    """Labels that are separate classes, though they may not be meant so."""
    alike: dict[object, list[str]] = defaultdict(list)
    for text in classes:
        number = parse_number(text)
        alike[text.casefold() if number is None else number].append(text)
    return [
        f"The labels {listed(group)} are separate classes. If they are one, spell them alike."
        for group in alike.values()
        if len(group) > 1
    ] + [
        f"The label {quoted(text)} is a class. If it marks a missing label, leave those cells empty."
        for text in classes
        if text.lower() in MISSING_MARKS
    ]
