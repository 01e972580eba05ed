"""The Arrow types that a column's values may have, and their conversion to floats."""

import numpy as np
import pyarrow as pa

EXACT_INTEGERS = 2**53  # from here on, floats skip some

TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_BLOCK = 1 << 15  # stays in the cache
_POWERS = np.array([float(10**power) for power in range(60)])


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def is_moment(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_time(kind)


def is_vector(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) and is_number(kind.value_type)


def is_single(numbers: pa.Array | None) -> bool:
    return numbers is not None and pa.types.is_float32(numbers.type)


def as_floats(numbers: pa.Array) -> np.ndarray:
    """A new array, with NaN for none."""
    values = numbers.to_numpy(zero_copy_only=False)
    if values.dtype != np.float32:
        return values.astype(float, copy=not values.flags.writeable)
    floats = np.empty(len(values))
    for start in range(0, len(values), _BLOCK):
        floats[start : start + _BLOCK] = _shortest_decimals(values[start : start + _BLOCK])
    return floats


def _shortest_decimals(singles: np.ndarray) -> np.ndarray:
    """A float32 of 5.1 is the 5.1 that it was meant to be, and that a CSV file of the same rows holds."""
    with np.errstate(all="ignore"):
        exact = shortest = singles.astype(float)
        places = 5 - np.nan_to_num(np.floor(np.log10(np.abs(exact))), copy=False, posinf=0, neginf=0).astype(
            np.intp
        )
        up, down = _POWERS[np.maximum(places, 0)], _POWERS[np.maximum(-places, 0)]
        for more in (1000, 100, 10, 1):  # nine digits always do, and six find any shorter form
            scale = up * more
            rounded = np.rint(exact * scale / down)
            rounded *= down
            rounded /= scale
            shortest = np.where(rounded.astype(np.float32) == singles, rounded, shortest)
    return shortest


def as_seconds(values: pa.Array) -> np.ndarray:
    """Of durations, or since 1970 of moments, whose fractions are dropped as they are from text."""
    kind = values.type
    if pa.types.is_date(kind):
        return as_seconds(values.cast(pa.timestamp("s"), safe=False))
    ticks = values.view(pa.int32() if kind.bit_width == 32 else pa.int64()).fill_null(0).to_numpy()
    seconds = (
        ticks / TICKS[kind.unit] if pa.types.is_duration(kind) else (ticks // TICKS[kind.unit]).astype(float)
    )
    if values.null_count:
        seconds[values.is_null().to_numpy(zero_copy_only=False)] = np.nan
    return seconds
