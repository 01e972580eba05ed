"""Lays the scored rows of several targets side by side."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

import numpy as np

from pnpe.multi_target import output_name
from pnpe.scoring.output import Columns
from pnpe.scoring.scored import Scored


def side_by_side(by_target: Mapping[str, tuple[Scored, Columns]]) -> tuple[Scored, Columns]:
    """The rows that any target scored, with all their remarks, and each target's columns for them.

    A target's cells are empty in a row that it did not score. The `Scored` is only good for writing.
    """
    parts = [scored for scored, _ in by_target.values()]
    rows = reduce(np.union1d, [scored.rows for scored in parts])
    columns, remarks = {}, {}
    for target, (scored, own) in by_target.items():
        places = np.searchsorted(rows, scored.rows)
        for name, values in own.items():
            columns[output_name(name, target)] = _placed(values, places, len(rows))
        for remark in scored.remarks:
            found = places[remark.rows]
            remarks[remark.column, remark.fact, found.tobytes()] = remark._replace(rows=found)
    return replace(parts[0], rows=rows, remarks=list(remarks.values())), columns


def _placed(values: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    if len(places) == count:
        return values
    cells = np.full(count, "", dtype=object)
    cells[places] = values
    return cells
