"""When two spellings are the same word."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import cycle

from pnpe.errors import listed

TRUTH_WORDS = ("true", "false", "yes", "no", "1", "0", "t", "f", "y", "n")

_TRUTHS = dict(zip(TRUTH_WORDS, cycle((True, False))))
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]{1,3})?")
_MIDNIGHT = re.compile(r"(?<=-[0-9]{2})[ t]00:00:00$")
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)[.,]00?")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))


def fold(text: str) -> str:
    """Drops letter case, Unicode form, extra spaces and a final full stop. 1.0 is 1, but 01 is not."""
    text = " ".join(unicodedata.normalize("NFKC", text.translate(_INVISIBLE)).casefold().split())
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return whole[1]
    return text.removesuffix(".") or text


def _groups(counts: Mapping[str, int]) -> list[list[str]]:
    """Spellings that fold alike, the commonest first."""
    groups = defaultdict(list)
    for spelling in sorted(counts, key=lambda text: (-counts[text], text)):
        groups[fold(spelling)].append(spelling)
    return list(groups.values())


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Maps each spelling to the commonest of its kind."""
    return {
        spelling: spelling if _is_own_code(spelling, group[0], counts) else group[0]
        for group in _groups(counts)
        for spelling in group
    }


def _is_own_code(spelling: str, usual: str, counts: Mapping[str, int]) -> bool:
    """In short codes that are both common, such as `a` and `A` or `Aa` and `AA`, case carries meaning."""
    is_code = len(spelling) <= 2 and spelling.isalpha() and spelling.lower() not in ("no", "ok", "ja", "si")
    return is_code and counts[spelling] > 1 and 10 * counts[spelling] >= counts[usual]


def describe_spellings(counts: Mapping[str, int]) -> list[str]:
    usual = usual_spellings(counts)
    return [
        f"{listed(group)} were taken as one value"
        if len({usual[spelling] for spelling in group}) == 1
        else f"{listed(group)} were kept apart; if they are one value, spell them alike"
        for group in _groups(counts)
        if len(group) > 1
    ][:5]


def truth_of(text: str) -> bool | None:
    return _TRUTHS.get(fold(text))


def _value_of(text: str) -> Decimal | str:
    """A number is exact, since ids may differ only in their nineteenth digit. A day is its midnight."""
    return Decimal(text) if _NUMBER.fullmatch(text) else _MIDNIGHT.sub("", text)


class Lookup:
    """Finds a word's position among `spellings`, or -1 if it has none.

    It is found as it is, or by `fold`, or as another spelling of one value: 1.5 for 1.50, or 1 for True.
    """

    def __init__(self, spellings: Sequence[str]) -> None:
        self._exact = {spelling: position for position, spelling in enumerate(spellings)}
        self._folded = {fold(spelling): position for spelling, position in reversed(self._exact.items())}

    def __call__(self, text: str) -> int:
        if text in self._exact:
            return self._exact[text]
        if (folded := fold(text)) in self._folded:
            return self._folded[folded]
        meaning, positions = self._by_value
        return positions.get(meaning(folded), -1)

    @cached_property
    def _by_value(self) -> tuple[Callable[[str], object], dict[object, int]]:
        """Without the values that have several spellings here, such as 01 and 1, which are two words."""
        meaning = _TRUTHS.get if self._folded.keys() <= _TRUTHS.keys() else _value_of
        values = {position: meaning(text) for text, position in self._folded.items()}
        counts = Counter(values.values())
        return meaning, {
            value: at for at, value in values.items() if value is not None and counts[value] == 1
        }


def fold_name(name: str) -> str:
    return fold(name.replace("_", " "))


def match_names(wanted: Iterable[str], given: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """The given name for each wanted one that has a single match. Names in `taken` match only themselves."""
    wanted, given = list(wanted), set(given)
    matches = {name: name for name in wanted if name in given}
    if len(matches) < len(wanted):
        spare = defaultdict(list)
        for name in given.difference(wanted, taken):
            spare[fold_name(name)].append(name)
        for name in wanted:
            if name not in matches and len(found := spare.pop(fold_name(name), [])) == 1:
                matches[name] = found[0]
    return matches
