"""What a file looked like beyond its cells, so that its scored copy can look the same."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any


@dataclass(frozen=True)
class Form:
    """The defaults are RFC 4180's CSV, in UTF-8."""

    delimiter: str = ","
    encoding: str = "utf-8"
    bom: bool = False  # unless the codec writes its own
    newline: str = "\r\n"
    gaps: Sequence[int] = ()  # the places, among the file's rows, of those with nothing to score

    def spread(self, values: Iterable[Any], gap: Any = None) -> Iterator[Any]:
        """From a value for each row of the table, one for each row of the file."""
        values, place = iter(values), 0
        for empty in self.gaps:
            yield from islice(values, empty - place)
            yield gap
            place = empty + 1
        yield from values
