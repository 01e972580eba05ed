"""JSON that is too large to hold as Python objects: written a piece at a time, and counted unparsed."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, BinaryIO

import numpy as np
from pydantic_core import to_json

_PIECE_VALUES, _PIECE_ITEMS = 50_000, 256

_ALL_BUT_SIGNS = bytes(set(range(256)) - set(b'"[]{},'))
_DEPTH_STEPS = np.zeros(256, np.int8)
_DEPTH_STEPS[list(b"[{")], _DEPTH_STEPS[list(b"]}")] = 1, -1


def listed_lazily(array: np.ndarray) -> Iterable[Any]:
    """`array.tolist()`, which for a large one would take four times its memory."""
    if array.size <= _PIECE_VALUES:
        return array.tolist()
    return chain.from_iterable(map(np.ndarray.tolist, np.array_split(array, array.size // _PIECE_VALUES)))


def write_json(output: BinaryIO, value: object) -> None:
    """What `to_json` gives. Iterators, in dicts and in lists of dicts, are never whole in memory."""
    if isinstance(value, dict):
        output.write(b"{")
        for number, (name, member) in enumerate(value.items()):
            output.write(b"," * (number > 0) + to_json(name) + b":")
            write_json(output, member)
        output.write(b"}")
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for number, member in enumerate(value):
            output.write(b"," if number else b"[")
            write_json(output, member)
        output.write(b"]")
    elif isinstance(value, Iterator):
        output.write(b"[")
        for number, piece in enumerate(iter(lambda: list(islice(value, _PIECE_ITEMS)), [])):
            output.write(b"," * (number > 0) + to_json(piece)[1:-1])
        output.write(b"]")
    else:
        output.write(to_json(value))


class ItemCounter:
    """Counts the items of the one list in a JSON object, by the commas at its depth."""

    def __init__(self) -> None:
        self._items, self._depth, self._in_string = 1, 0, False
        self._escape = b""  # a backslash that ended the last chunk
        self._first_sign = b""

    def feed(self, chunk: bytes) -> int:
        """The items begun so far; none if the text is no object."""
        if b"\\" in (chunk := self._escape + chunk):
            chunk = chunk.replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" * chunk.endswith(b"\\")
        if text := chunk.translate(None, _ALL_BUT_SIGNS):
            self._first_sign = self._first_sign or text[:1]
            signs = np.frombuffer(text, np.uint8)
            is_plain = np.logical_xor.accumulate(signs == ord('"')) == self._in_string
            depths = self._depth + np.cumsum(_DEPTH_STEPS[signs] * is_plain, dtype=np.int32)
            self._items += int(np.count_nonzero(is_plain & (signs == ord(",")) & (depths == 2)))
            self._depth, self._in_string = int(depths[-1]), not is_plain[-1]
        return self._items if self._first_sign == b"{" else 0
