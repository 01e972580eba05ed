"""Class labels, kept in the user's own spelling and type."""

import json
import re
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from pnpe.errors import Invalid, listed, quoted
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.numbers import parse_plain
from pnpe.tables.cells.words import Lookup, describe_spellings, fold, fold_name, usual_spellings
from pnpe.tables.spelling import spell
from pnpe.tables.table import Coded, Column

Label: TypeAlias = bool | int | float | str

_YES = {"1", "+1", "+", "y", "yes", "t", "true", "pos", "positive", "on", "present", "ja", "oui", "si", "sí"}
_NO = {"0", "-1", "-", "n", "no", "f", "false", "neg", "negative", "off", "absent", "nein", "non"}
_NEGATION = re.compile(r"(not|non|no)[ -]?(.+)")
_ORDINARY = {
    "normal",
    "ordinary",
    "ok",
    "inlier",
    "benign",
    "regular",
    "genuine",
    "legitimate",
    "good",
    "healthy",
}


def as_classes(labels: Coded) -> tuple[Coded, list[str]]:
    """The labels with their classes as the levels, in order, and warnings about their spelling."""
    counts = labels.counts()
    usual = usual_spellings(counts)
    classes = sorted(set(usual.values()), key=_order)
    position = {spelling: code for code, spelling in enumerate(classes)}
    warnings = [f"Among the labels, {fact}." for fact in describe_spellings(counts)] + [
        f"The label {quoted(text)} is a class. If it means no label, name it in the reading option `missing`."
        for text in classes
        if is_mark(text)
    ]
    return Coded(classes, labels.map(lambda text: position[usual[text]], -1, np.intp)), warnings


def _order(text: str) -> tuple[bool, float, str]:
    """Numbers in numeric order, then words in alphabetical order."""
    number = parse_plain(text)
    return number is None, number or 0, text


def affirmative(labels: list[str]) -> str | None:
    """Of two labels such as yes and no, 1 and 0, or spam and not spam, the first. None for any others."""
    if len(labels) == 2:
        for label, other in (labels, labels[::-1]):
            yes, no = fold_name(label), fold_name(other)
            if (yes in _YES and no in _NO) or ((negated := _NEGATION.fullmatch(no)) and negated[2] == yes):
                return label
    return None


def is_called_ordinary(label: str) -> bool:
    return fold(label) in _ORDINARY


def ordinary_label(counts: Mapping[str, int], mostly_ordinary: bool) -> str:
    """The label of the rows that are not novel. -1 beside 1 is novel, as in the predictions."""
    by_count = sorted(counts, key=lambda label: (-counts[label], _order(label)))
    if named := [label for label in by_count if is_called_ordinary(label)]:
        return named[0]
    if mostly_ordinary or (yes := affirmative(by_count)) is None:
        return by_count[0]
    [no] = set(by_count) - {yes}
    return yes if fold(no) == "-1" else no


def with_positive_class(labels: Coded, positive: Label) -> Coded:
    """Two classes, with that one second."""
    position = Lookup(labels.levels)(spell(positive))
    if position < 0:
        raise Invalid(
            "unknown_class",
            f"`positive_class` is {quoted(positive)}, but the classes are {listed(labels.levels)}.",
        )
    return (
        labels if position else Coded(labels.levels[::-1], np.where(labels.codes < 0, -1, 1 - labels.codes))
    )


def class_weights(by_label: dict[str, float], spellings: list[str]) -> np.ndarray:
    find = Lookup(spellings)
    if unknown := [label for label in by_label if find(label) < 0]:
        raise Invalid(
            "unknown_class",
            f"`params.class_weight` names {listed(unknown)}, but the classes are {listed(spellings)}.",
        )
    weights = np.ones(len(spellings))
    weights[[find(label) for label in by_label]] = list(by_label.values())
    return weights


def typed_labels(spellings: list[str], column: Column) -> list[Label]:
    """In the type that the file gave them. Untyped text becomes numbers if JSON would write every one
    just as the user did, so `01` and `+1` stay text."""
    if column.stored_as == "boolean":
        return [text == "true" for text in spellings]
    numbers: list[Label] = [number for number in map(_json_number, spellings) if number is not None]
    return numbers if column.stored_as is None and len(set(numbers)) == len(spellings) else list(spellings)


def _json_number(text: str) -> int | float | None:
    try:
        number = json.loads(text) if parse_plain(text) is not None else None
    except ValueError:
        return None
    return number if str(number) == text else None
