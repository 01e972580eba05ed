"""From the time on a clock to a moment."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pnpe.tables.typed import as_seconds

MIXED_ZONES = "mixed"

_OFFSET = re.compile(r"([+-])([0-9]{2}):?([0-9]{2})")


def spell_offset(seconds: float) -> str:
    hours, minutes = divmod(abs(int(seconds)) // 60, 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}" if seconds else "UTC"


def fixed_offset(zone: str | None) -> int | None:
    """Seconds ahead of UTC, or None for the name of a place."""
    if zone in (None, "UTC", MIXED_ZONES):
        return 0
    match = _OFFSET.fullmatch(str(zone))
    return match and int(f"{match[1]}1") * (3600 * int(match[2]) + 60 * int(match[3]))


def check_zone(zone: str | None) -> None:
    """Raises Arrow's error for a place that is not known."""
    to_utc(np.zeros(1), np.full(1, np.nan), zone)


def to_utc(times: np.ndarray, offsets: np.ndarray, zone: str | None) -> None:
    """In place. A time whose offset is NaN is in `zone`."""
    unzoned = np.isnan(offsets)
    if (offset := fixed_offset(zone)) is None and (rows := unzoned & ~np.isnan(times)).any():
        # Of an hour that a change of clocks repeats, the first; for one that it skips, the moment after.
        local = pa.array(times[rows].astype(np.int64), pa.timestamp("s"))
        times[rows] = as_seconds(pc.assume_timezone(local, zone, ambiguous="earliest", nonexistent="latest"))
    times -= np.where(unzoned, offset or 0, offsets)
