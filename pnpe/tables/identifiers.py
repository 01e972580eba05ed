"""Tells columns that name their rows, or name things, from those that measure them."""

import re
from collections import Counter

from pnpe.tables.cells.words import fold_name

ROWS_PER_CODE = 5  # with fewer, an id says too little about a row to be learned from

_ID = re.compile(
    r"(.*[ .-])?(id|uuid|guid)|id[ .-].*|(row ?)?(index|no|nr|number|#)|row|unnamed: 0|index level 0"
)
_KIND = re.compile(r"(.*[ .-])?(code|class|label|category|cluster)([ .-](index|idx|no|number))?")
_SEQUENCE = re.compile(
    r"(.*[ .-])?(t|time|date|year|quarter|month|week|day|hour|minute|second|period|step|epoch|cycle|round"
    r"|trial|age|rank|depth|distance|dose|size|length)s?([ .-].*)?"
)
_INDIVIDUAL = (
    r"(patient|subject|participant|person|customer|client|user|member|employee|student|speaker|author|account"
    r"|household|session|device|passenger)"
)
_PERSONAL = re.compile(
    rf"((full|first|last|contact|owner|{_INDIVIDUAL}) ?)?name|{_INDIVIDUAL}|(.* )?(address|street)"
)
_FEWEST_USES = 3


def _words(name: str) -> str:
    return fold_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def is_id_name(name: str) -> bool:
    return bool(_ID.fullmatch(_words(name)))


def is_kind_name(name: str) -> bool:
    """Such as `label` or `error_code`."""
    return bool(_KIND.fullmatch(_words(name)))


def is_sequence_name(name: str) -> bool:
    """Of what may well go up by one with each row, such as `week`, and still be a measurement."""
    return bool(_SEQUENCE.fullmatch(_words(name)))


def is_individual_name(name: str) -> bool:
    """Such as `patient`, `customer_no` or any id."""
    pattern = rf"{_INDIVIDUAL}[ .-]?(id|no|nr|num|number|code|key|name|#)?|e-?mail"
    return is_id_name(name) or bool(re.fullmatch(pattern, _words(name)))


def are_titles(name: str, values: list[str]) -> bool:
    """Whether these different values are short phrases, with words in common to learn from."""
    if _PERSONAL.fullmatch(_words(name)):
        return False
    phrases = [
        {word for word in text[:200].casefold().split() if any(map(str.isalpha, word))} for text in values
    ]
    uses = Counter(word for phrase in phrases for word in phrase)
    telling = {word for word, count in uses.items() if _FEWEST_USES <= count < 0.9 * len(phrases)}
    return 2 * sum(len(phrase) > 1 and bool(phrase & telling) for phrase in phrases) > len(phrases)
