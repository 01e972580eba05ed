"""Reads Parquet, a few columns at a time, so that little more than the table itself is ever in memory."""

import base64
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from pnpe.errors import Error
from pnpe.tables.formats.arrow import INTERVAL, arrow_table
from pnpe.tables.formats.source import Source
from pnpe.tables.options import Limits, unreadable
from pnpe.tables.table import Table

_GROUP_CELLS = 500_000
_BUFFER_BYTES = 1 << 20
_CAUTIOUS_ROWS = 256


def read_parquet(source: Source, path: Path | None = None) -> Table:
    """From `path`, if there is one, which spares holding the file's bytes as well."""
    try:
        with pa.BufferReader(source.data) if path is None else pa.OSFile(str(path)) as stream:
            metadata = parquet.read_metadata(stream)
            coded, unbounded = _survey(metadata, source.limits)
            file = parquet.ParquetFile(
                stream, metadata=metadata, read_dictionary=coded, buffer_size=_BUFFER_BYTES, pre_buffer=False
            )
            schema = _declared_schema(metadata, parquet.ParquetFile(stream, metadata=metadata).schema_arrow)
            return arrow_table(source, schema, _arrays(file, schema, unbounded, source.limits))
    except Error:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError) as error:
        raise unreadable(f"The Parquet file is damaged ({str(error)[:200]}). Save it again.") from None


def _survey(metadata: parquet.FileMetaData, limits: Limits) -> tuple[list[int], set[int]]:
    """Checks the sizes that the file states, and finds the leaves whose text may be far longer than it looks.

    The first are those with a dictionary, which are read as one. In the others each text may extend the last.
    """
    limits.check_shape(metadata.num_rows, metadata.num_columns)
    leaves = [metadata.schema.column(leaf) for leaf in range(metadata.num_columns)]
    telling = [
        i for i, leaf in enumerate(leaves) if leaf.max_repetition_level or "BYTE" in leaf.physical_type
    ]
    coded, unbounded = set(), set()
    size, fixed_size, cells = 0, 0, metadata.num_rows * (len(leaves) - len(telling))
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        size += group.total_byte_size
        for leaf in telling:
            chunk = group.column(leaf)
            cells += chunk.num_values
            if chunk.physical_type == "FIXED_LEN_BYTE_ARRAY":
                fixed_size += chunk.num_values * leaves[leaf].length
            elif chunk.physical_type != "BYTE_ARRAY":
                continue
            elif any(encoding.startswith("DELTA") for encoding in chunk.encodings):
                unbounded.add(leaf)
            elif any("DICTIONARY" in encoding for encoding in chunk.encodings):
                coded.add(leaf)
    limits.check_bytes(max(size, fixed_size))
    limits.check_cells(cells)
    return sorted(coded - unbounded), unbounded


def _declared_schema(metadata: parquet.FileMetaData, schema: pa.Schema) -> pa.Schema:
    """With what Arrow's reader forgets: categories that are not text, and intervals."""
    fields = list(schema)
    saved = (metadata.metadata or {}).get(b"ARROW:schema")
    originals = list(pa.ipc.read_schema(pa.py_buffer(base64.b64decode(saved)))) if saved else []
    leaf = 0
    for position, field in enumerate(fields):
        if len(originals) == len(fields) and pa.types.is_dictionary(originals[position].type):
            fields[position] = field.with_type(originals[position].type)
        elif field.type == pa.binary(12) and metadata.schema.column(leaf).converted_type == "INTERVAL":
            fields[position] = field.with_metadata(INTERVAL)
        leaf += _count_leaves(field.type)
    return pa.schema(fields, schema.metadata)


def _count_leaves(kind: pa.DataType) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_count_leaves(kind.field(child).type) for child in range(kind.num_fields)) or 1


def _arrays(
    file: parquet.ParquetFile, schema: pa.Schema, unbounded: set[int], limits: Limits
) -> Iterator[pa.ChunkedArray]:
    rows, start, stop, size = file.metadata.num_rows, 0, 0, 0
    if not rows:
        raise unreadable("The file has no rows of data.")
    for position, field in enumerate(file.schema_arrow, 1):
        stop += _count_leaves(field.type)
        if (stop - start) * rows < _GROUP_CELLS and position < len(schema):
            continue
        leaves, start, batches = range(start, stop), stop, []
        is_bounded = unbounded.isdisjoint(leaves)
        for group in range(file.metadata.num_row_groups):
            for batch in file.reader.iter_batches(
                rows if is_bounded else _CAUTIOUS_ROWS, [group], leaves, False
            ):
                batches.append(batch)
                if not is_bounded:
                    limits.check_bytes(size := size + batch.nbytes)
        yield from pa.Table.from_batches(batches).columns
