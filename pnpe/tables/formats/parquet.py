"""Reads Parquet."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from pnpe.errors import Error, quoted
from pnpe.tables.formats.source import Source
from pnpe.tables.options import unreadable
from pnpe.tables.table import Column, Table

_BATCH_ROWS = 2048  # few, because one long value of a dictionary can be repeated in every row


def read_parquet(source: Source) -> Table:
    try:
        file = parquet.ParquetFile(pa.BufferReader(source.data))
        schema, metadata = file.schema_arrow, file.metadata
        source.limits.check_shape(metadata.num_rows, metadata.num_columns)
        source.limits.check_bytes(
            sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
        )
        batches, size = [], 0
        for batch in file.iter_batches(_BATCH_ROWS):
            batches.append(batch)
            size += sum(cells.nbytes for cells in batch.columns if not pa.types.is_primitive(cells.type))
            source.limits.check_bytes(size)
        stored = pa.Table.from_batches(batches, schema).flatten()
    except Error:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise unreadable(f"The Parquet file is damaged ({str(error)[:200]}). Save it again.") from None
    columns = [
        _column(name, cells, source) for name, cells in zip(stored.column_names, stored.columns, strict=True)
    ]
    return source.table(stored.column_names, columns)


def _column(name: str, values: pa.ChunkedArray, source: Source) -> Column:
    try:
        if pa.types.is_dictionary(values.type):
            source.limits.check_bytes(sum(map(_size_once_decoded, values.chunks)))
            values = pc.cast(values, values.type.value_type)
        kind = values.type
        if pa.types.is_timestamp(kind):
            values = pc.cast(values, pa.timestamp("s"), safe=False)
        text = pc.cast(values, pa.string())
    except pa.ArrowException:
        raise unreadable(
            f"Column {quoted(name)} holds {values.type}, which is neither numbers, dates nor text. "
            "Save the file without it."
        ) from None
    column = Column.from_text(pc.fill_null(text, ""))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        # From the text, so that a float32 is the 5.1 that it was meant to be.
        return replace(column, stored_numbers=pc.cast(text, pa.float64()).to_numpy())
    if pa.types.is_boolean(kind):
        return replace(column, stored_as="boolean")
    return column if pa.types.is_temporal(kind) else replace(column, stored_as="text")


def _size_once_decoded(chunk: pa.DictionaryArray) -> int:
    sizes = pc.binary_length(pc.cast(chunk.dictionary, pa.string()))
    return pc.sum(sizes.take(chunk.indices), min_count=0).as_py()
