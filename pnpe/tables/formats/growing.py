"""Columns of text that grow in place. Arrow would join their batches by a second copy of the whole table."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pnpe.errors import TooLarge
from pnpe.tables.options import Limits
from pnpe.tables.table import Column

_OFFSET = np.dtype(np.int32)


class _Growing:
    def __init__(self) -> None:
        self._offsets, self._text = bytearray(_OFFSET.itemsize), bytearray()

    def add(self, cells: pa.StringArray) -> None:
        """`cells` is a whole array without nulls, not a slice."""
        # As signed bytes, every kind of space is 32 or less. Most columns hold none.
        if np.frombuffer(cells.buffers()[2], np.int8).min(initial=127) <= ord(" "):
            cells = pc.utf8_trim_whitespace(cells)
        _, offsets, text = cells.buffers()
        ends = np.frombuffer(offsets, _OFFSET, len(cells), _OFFSET.itemsize)
        if len(self._text) + text.size > np.iinfo(_OFFSET).max:
            raise TooLarge("too_large", "A column holds over 2 GB of text. Use less.")
        self._offsets += (ends + len(self._text)).data
        self._text += text[: ends[-1]]

    def column(self, rows: int) -> Column:
        return Column(pa.StringArray.from_buffers(rows, *map(pa.py_buffer, (self._offsets, self._text))))


def join_batches(batches: Iterable[Sequence[pa.StringArray]], width: int, limits: Limits) -> list[Column]:
    """Each batch holds some rows, as an array for each column. Cells are trimmed."""
    columns, rows = [_Growing() for _ in range(width)], 0
    for batch in filter(lambda batch: len(batch[0]), batches):
        rows += len(batch[0])
        limits.check_shape(rows, width)
        for column, cells in zip(columns, batch, strict=True):
            column.add(cells)
    return [column.column(rows) for column in columns]
