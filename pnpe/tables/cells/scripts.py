"""The words of a text, in any script."""

import regex

# Line-break class SA is Thai, Lao, Khmer, Burmese and their kin.
_UNSPACED = r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Yi}\p{Javanese}\p{lb=SA}]&&\w]"
_RUN = regex.compile(rf"(?V1)({_UNSPACED}+)|([\w--{_UNSPACED}]+|(?=\p{{Extended_Pictographic}})\X)")
_LETTER = regex.compile(r"\X")  # with its vowel signs and tone marks
# Hebrew and Arabic are written with or without their vowel points, and a tatweel only stretches a word.
_OPTIONAL = regex.compile(r"(?V1)[[\p{Hebrew}&&\p{Mn}]\u064b-\u0652\u0640\ufe0f]")


def split_runs(text: str) -> list[list[str]]:
    """A word or an emoji is a run of one. A stretch of a script without spaces is a run of its letters."""
    return [
        _LETTER.findall(unspaced) if unspaced else [word]
        for unspaced, word in _RUN.findall(_OPTIONAL.sub("", text))
    ]


def count_words(text: str) -> int:
    """What spaces separate, except that each letter of a script without spaces counts as one."""
    if text.isascii():
        return len(text.split())
    return len(text.split()) + sum(len(run) - 1 for run in split_runs(text))
