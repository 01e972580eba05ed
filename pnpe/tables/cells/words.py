"""When two spellings are the same word."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pnpe.errors import listed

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


class Lookup:
    """Finds a word's position among `spellings`, exactly or else by `fold`. It is -1 if there is none."""

    def __init__(self, spellings: Sequence[str]) -> None:
        self._exact = {spelling: position for position, spelling in enumerate(spellings)}
        self._folded = {fold(spelling): position for spelling, position in reversed(self._exact.items())}

    def __call__(self, text: str) -> int:
        return self._exact[text] if text in self._exact else self._folded.get(fold(text), -1)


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
