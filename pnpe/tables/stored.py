"""A parsed table as an Arrow IPC file, from which it is read again without a cell being parsed.

Databases hold these files, so every later release must read them. The file is one batch with a field for each
column's `text` and `typed`, named by that word and the column's position. `sparse_indices` and
`sparse_values` hold each row's sparse entries. All else is JSON in the schema's metadata.
"""

import json
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from scipy import sparse

from pnpe.tables.options import ReadAs
from pnpe.tables.table import Column, SparseColumns, Table

_ARRAYS = ("text", "typed")
_FACTS = ("stored_as", "declared", "unit", "is_parsed", "ticks")


def write_stored(table: Table, file: BinaryIO) -> None:
    arrays = {
        f"{part}_{position}": array
        for position, column in enumerate(table.columns.values())
        for part in _ARRAYS
        if (array := getattr(column, part)) is not None
    }
    notes: dict[str, object] = {
        "names": table.names,
        "day_zero": table.day_zero,
        "columns": {
            name: {fact: value for fact in _FACTS if (value := getattr(column, fact))}
            for name, column in table.columns.items()
        },
    }
    if table.sparse is not None:
        matrix = table.sparse.matrix
        starts = pa.array(matrix.indptr, pa.int64())
        arrays["sparse_indices"] = pa.LargeListArray.from_arrays(starts, matrix.indices)
        arrays["sparse_values"] = pa.LargeListArray.from_arrays(starts, matrix.data)
        notes["sparse"] = {"width": matrix.shape[1], "names": table.sparse.names}
    batch = pa.record_batch(list(arrays.values()), list(arrays), metadata={"pnpe": json.dumps(notes)})
    with pa.ipc.new_file(file, batch.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_batch(batch)


def read_stored(data: bytes, read_as: ReadAs) -> Table:
    reader = pa.ipc.open_file(pa.py_buffer(data))
    batch, notes = reader.get_batch(0), json.loads(reader.schema.metadata[b"pnpe"])
    arrays = dict(zip(batch.schema.names, batch.columns, strict=True))
    columns = {
        name: Column(text=arrays.get(f"text_{position}"), typed=arrays.get(f"typed_{position}"), **facts)
        for position, (name, facts) in enumerate(notes["columns"].items())
    }
    block = None
    if "sparse" in notes:
        indices, values = arrays["sparse_indices"], arrays["sparse_values"]
        parts = tuple(
            np.array(part) for part in (values.values, indices.values, indices.offsets)
        )  # SciPy writes to them
        matrix = sparse.csr_matrix(parts, (batch.num_rows, notes["sparse"]["width"]))
        block = SparseColumns(matrix, notes["sparse"]["names"])
    return Table(batch.num_rows, notes["names"], columns, read_as, block, day_zero=notes["day_zero"])
