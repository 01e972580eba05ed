"""Typed values as the cells of a CSV file would hold them, for where they are shown or serve as words."""

import json
from datetime import datetime, time, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from pnpe.tables.cells.numbers import spell_number
from pnpe.tables.zones import fixed_offset, spell_offset

_FEW_FLOATS = 32
_LONGEST_WHOLE = 1e16  # as Python writes floats


def spell(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float):
        return "" if value != value else spell_number(float(value))
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime) and value.timetz() == time():
        return str(value.date())
    if isinstance(value, timedelta):
        return spell_number(value.total_seconds())
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def spell_array(values: pa.Array) -> pa.Array:
    """Empty for no value."""
    kind = values.type
    if pa.types.is_nested(kind):
        return pa.array([spell(each.as_py()) for each in values], pa.string())
    if pa.types.is_floating(kind):
        return _spell_floats(values)
    if pa.types.is_timestamp(kind) and kind.tz and (offset := fixed_offset(kind.tz)) is not None:
        local = pc.add(values.view(pa.timestamp(kind.unit)), pa.scalar(offset, pa.duration("s")))
        text = pc.binary_join_element_wise(
            local.cast(pa.string()), spell_offset(offset) if offset else "Z", ""
        )
    else:
        text = values.cast(pa.string())
    if pa.types.is_temporal(kind):
        text = pc.replace_substring_regex(text, r"\.0+($|[Z+-])| 00:00:00(?:\.0+)?$", r"\1")
    return text.fill_null("") if text.null_count else text


def _spell_floats(values: pa.Array) -> pa.Array:
    """Arrow would write a whole number of eleven digits with an exponent."""
    text = values.cast(pa.string())
    if len(values) <= _FEW_FLOATS:
        cells = [cell or "nan" for cell in text.to_pylist()]
        if not any("e+" in cell or cell in ("nan", "-0") for cell in cells):
            return text
    is_whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), _LONGEST_WHOLE))
    whole = pc.if_else(is_whole, values, None).cast(pa.int64(), safe=False).cast(pa.string())
    return pc.coalesce(whole, pc.if_else(pc.is_nan(values), None, text), "")
