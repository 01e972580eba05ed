"""Turns Arrow's types, which are also those of Parquet and of data frames, into columns."""

import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pnpe.errors import Invalid, listed, quoted
from pnpe.tables.cells.durations import SECONDS
from pnpe.tables.formats.records import MAX_DEPTH
from pnpe.tables.formats.source import Source
from pnpe.tables.options import unreadable
from pnpe.tables.spelling import spell_array
from pnpe.tables.table import Column, Table
from pnpe.tables.typed import TICKS, as_seconds, is_moment, is_number
from pnpe.tables.zones import check_zone

# In a field's metadata. The first says that its text stands for values of several types.
MIXED = {b"pnpe": b"mixed"}
INTERVAL = {b"pnpe": b"interval"}

_TRUTHS = pa.array(["false", "true", ""])
_MONTH_SECONDS = 2_629_746  # on average
_LONGEST_KEY = 64
_BYTES = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_binary_view)
_STRINGS = (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view)
_LISTS = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)


def arrow_table(source: Source, schema: pa.Schema, arrays: Iterable[pa.ChunkedArray]) -> Table:
    """`schema` has the types as they were declared, and `arrays` a column for each field."""
    index = _index_names(schema, source.expected.features) if source.read_as.reader_version > 1 else []
    converter, names, columns, unread = _Converter(source), [], [], []
    for field, values in zip(schema, arrays, strict=True):
        if field.name in index:
            continue
        try:
            for name, column in converter.columns(field.name, field, values, 0):
                if column is None:
                    unread.append(name)
                else:
                    names.append(name)
                    columns.append(column)
        except pa.ArrowException as error:
            raise unreadable(
                f"Column {quoted(field.name)} holds {field.type}, which cannot be read ({str(error)[:200]}). "
                "Leave it out, or change its type."
            ) from None
    warnings = []
    if named := [name for name in index if not name.startswith("__index_level_")]:
        warnings.append(f"The index, {listed(named)}, is not a column. To make it one, use reset_index().")
    if unread:
        warnings.append(f"Left out for holding bytes that are not text: {listed(unread)}.")
    return source.table(names, columns, warnings)


def _index_names(schema: pa.Schema, features: Collection[str]) -> list[str]:
    """Of the columns in which pandas saved its index, unless a model takes them."""
    try:
        saved = json.loads((schema.metadata or {})[b"pandas"])["index_columns"]
        return [name for name in saved if isinstance(name, str) and name not in features]
    except (LookupError, TypeError, ValueError):
        return []


class _Converter:
    """Keeps count of what the columns take once unfolded, which a small file can make very much."""

    def __init__(self, source: Source) -> None:
        self._limits = source.limits
        self._bytes = self._cells = self._columns = 0

    def columns(
        self, name: str, field: pa.Field, values: pa.Array | pa.ChunkedArray, depth: int
    ) -> Iterator[tuple[str, Column | None]]:
        """A struct or a map gives a column for each key, as a JSON object does."""
        if depth > MAX_DEPTH:
            raise Invalid("too_deep", f"Objects are nested over the limit of {MAX_DEPTH} levels.")
        values = _unwrapped(field, _whole(values))
        if pa.types.is_struct(values.type):
            declared = field.type if pa.types.is_struct(field.type) else values.type
            for child, cells in zip(declared, values.flatten(), strict=True):
                yield from self.columns(f"{name}.{child.name}", child, cells, depth + 1)
        elif pa.types.is_map(values.type):
            for key, cells in self._by_key(values):
                yield from self.columns(f"{name}.{key}", pa.field(key, cells.type), cells, depth + 1)
        else:
            self._columns += 1
            self._cells += len(values)
            self._limits.check_shape(0, self._columns)
            column = self._column(values, field)
            self._limits.check_cells(self._cells)
            if column is not None and pa.types.is_dictionary(field.type):
                column = replace(column, declared="categorical")
            yield name, column

    def _by_key(self, maps: pa.MapArray) -> Iterator[tuple[str, pa.Array]]:
        lists = maps.cast(pa.list_(pa.struct([maps.type.key_field, maps.type.item_field])))
        keys, items = lists.flatten().flatten()
        coded = pc.dictionary_encode(keys)
        self._limits.check_shape(len(maps), self._columns + len(coded.dictionary))
        rows, codes = pc.list_parent_indices(lists).to_numpy(), coded.indices.to_numpy()
        ends = np.cumsum(np.bincount(codes, minlength=len(coded.dictionary)))
        by_key = np.split(np.argsort(codes, kind="stable"), ends[:-1])
        for key, entries in zip(spell_array(coded.dictionary).to_pylist(), by_key, strict=False):
            places = np.full(len(maps), -1)
            places[rows[entries]] = entries
            if len(entries):
                yield key, items.take(pa.array(places, mask=places < 0))

    def _column(self, values: pa.Array, field: pa.Field) -> Column | None:
        kind = values.type
        if is_number(kind):
            return Column(typed=values.cast(pa.float32()) if pa.types.is_float16(kind) else values)
        if pa.types.is_dictionary(kind):
            if not _is_any(kind.value_type, (*_STRINGS, *_BYTES)):
                self._count_bytes(values)
                return self._column(_unwrapped(field, values.dictionary_decode()), field)
            return self._text(values, field)
        if _is_any(kind, (*_STRINGS, *_BYTES)):
            return self._text(values, field)
        if is_moment(kind):
            check_zone(getattr(kind, "tz", None))
            return Column(typed=values)
        if pa.types.is_duration(kind):
            return Column(
                typed=pa.array(as_seconds(values), from_pandas=True), unit=SECONDS, ticks=TICKS[kind.unit]
            )
        if pa.types.is_boolean(kind):
            return Column(
                pa.DictionaryArray.from_arrays(values.cast(pa.int8()).fill_null(2), _TRUTHS), "boolean"
            )
        if pa.types.is_decimal(kind):
            # A decimal is its digits. They keep a long id exact, and give the float nearest to it.
            digits = values.cast(pa.string())
            return Column(digits.fill_null(""), typed=digits.cast(pa.float64()))
        if pa.types.is_fixed_size_binary(kind):
            return (
                _intervals(values)
                if field.metadata == INTERVAL
                else self._text(values.cast(pa.binary()), field)
            )
        if _is_any(kind, _LISTS):
            return self._lists(values)
        if pa.types.is_null(kind):
            return Column(pa.repeat("", len(values)))
        raise pa.ArrowNotImplementedError("neither numbers, dates, text nor lists")

    def _text(self, values: pa.Array, field: pa.Field) -> Column | None:
        self._count_bytes(values)
        is_coded = pa.types.is_dictionary(values.type)
        stored = values.dictionary if is_coded else values
        if _is_any(stored.type, _BYTES):
            if (text := _decoded(stored.cast(pa.binary()), field)) is None:
                return None
        else:
            text = stored.cast(pa.string())
            text.validate(full=True)
        text = pc.utf8_trim_whitespace(text).fill_null("")
        if is_coded:
            levels = pc.dictionary_encode(
                pa.concat_arrays([text, pa.array([""])])
            )  # trimming makes some equal
            codes = levels.indices.take(values.indices.cast(pa.int32()).fill_null(len(text)))
            text = pa.DictionaryArray.from_arrays(codes, levels.dictionary)
        return Column(text, None if field.metadata == MIXED else "text")

    def _lists(self, values: pa.Array) -> Column:
        """Lists of other things than numbers are words, spelled as in JSON."""
        element = values.type.value_type
        if is_number(element) or pa.types.is_decimal(element):
            self._cells += max(len(values.flatten()) - len(values), 0)
            wider = pa.float32() if pa.types.is_float16(element) else element
            return Column(typed=values.cast(pa.list_(wider if is_number(wider) else pa.float64())))
        self._count_bytes(values)
        return Column(spell_array(values), "text")

    def _count_bytes(self, values: pa.Array) -> None:
        self._bytes += _unfolded_bytes(values)
        self._limits.check_bytes(self._bytes)


def _is_any(kind: pa.DataType, tests: Iterable) -> bool:
    return any(test(kind) for test in tests)


def _decoded(values: pa.Array, field: pa.Field) -> pa.Array | None:
    """Text, or else UUIDs or other short keys. Polars and Spark keep UUIDs as plain bytes."""
    if (
        getattr(field.type, "extension_name", None) != "arrow.uuid"
        and not pc.match_substring(values, "\0").true_count
    ):
        with suppress(pa.ArrowInvalid):
            return values.cast(pa.string())
    if (pc.max(pc.binary_length(values)).as_py() or 0) > _LONGEST_KEY:
        return None
    keys = values.to_pylist()
    return pa.array(
        [key and (str(UUID(bytes=key)) if len(key) == 16 else key.hex()) for key in keys], pa.string()
    )


def _intervals(values: pa.Array) -> Column:
    """Parquet's are months, days and milliseconds."""
    parts = np.frombuffer(b"".join(cell or bytes(12) for cell in values.to_pylist()), "<u4").reshape(-1, 3)
    seconds = parts @ np.array([_MONTH_SECONDS, 86_400, 0]) + parts[:, 2] / 1000
    return Column(typed=pa.array(seconds, mask=values.is_null().to_numpy(zero_copy_only=False)), unit=SECONDS)


def _whole(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    if values.num_chunks == 1:
        return values.chunk(0)
    if pa.types.is_dictionary(values.type):  # the chunks' levels together may outgrow narrow codes
        values = values.cast(pa.dictionary(pa.int32(), values.type.value_type))
    return values.combine_chunks()


def _unwrapped(field: pa.Field, values: pa.Array) -> pa.Array:
    """An extension type is read as what stores it, but pandas's periods as their starts."""
    notes = field.metadata or {}
    name, details = notes.get(b"ARROW:extension:name", b"").decode(), notes.get(b"ARROW:extension:metadata")
    if isinstance(values, pa.ExtensionArray):
        kind, values = values.type, values.storage
        if (name := kind.extension_name) == "pandas.period":
            details = kind.__arrow_ext_serialize__()
    if name != "pandas.period" or details is None:
        return values
    ordinals = values.fill_null(np.iinfo(np.int64).min).to_numpy()  # NaT
    return pa.array(pd.PeriodIndex.from_ordinals(ordinals, freq=json.loads(details)["freq"]).to_timestamp())


def _unfolded_bytes(values: pa.Array) -> int:
    kind = values.type
    if isinstance(values, pa.ExtensionArray):
        return _unfolded_bytes(values.storage)
    if pa.types.is_dictionary(kind):
        if not _is_any(kind.value_type, (*_STRINGS, *_BYTES)):
            return len(values) * (values.dictionary.nbytes // max(len(values.dictionary), 1))
        sizes = pc.binary_length(values.dictionary.cast(pa.large_binary()))
        return pc.sum(sizes.take(values.indices), min_count=0).as_py()
    if pa.types.is_struct(kind):
        return sum(map(_unfolded_bytes, values.flatten()))
    return _unfolded_bytes(values.values) if _is_any(kind, (*_LISTS, pa.types.is_map)) else values.nbytes
