"""Writes scored rows as CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Sequence
from typing import TextIO

import numpy as np

from pnpe.features.inputs import by_row
from pnpe.scoring.scored import Scored
from pnpe.tables.cells.numbers import parse_number

_FORMULA_STARTS = frozenset("=+-@\t\r\uff1d\uff0b\uff0d\uff20")
_BATCH_CELLS = 200_000


def as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running the cell. A signed number needs none."""
    if (
        cell[:1] not in _FORMULA_STARTS
        or parse_number(cell) is not None
        or parse_number(cell, ",") is not None
    ):
        return cell
    return f"'{cell}"


def write_predictions(output: TextIO, scored: Scored, extra: dict[str, np.ndarray] | None = None) -> None:
    warnings = np.full(len(scored.rows), "", dtype=object)
    for row, facts in by_row(scored.remarks).items():
        warnings[row] = as_text(". ".join(facts))
    added = {**_output_columns(scored), **(extra or {}), "warnings": warnings}
    columns = scored.table.columns
    writer = csv.writer(output)
    writer.writerow(map(as_text, [*_apart_from(list(columns), list(added)), *added]))
    step = _BATCH_CELLS // (len(columns) + len(added)) + 1
    for start in range(0, len(scored.rows), step):
        batch = slice(start, start + step)
        given = [
            map(as_text, column.cells.take(scored.rows[batch]).to_pylist()) for column in columns.values()
        ]
        writer.writerows(zip(*given, *(values[batch].tolist() for values in added.values()), strict=True))


def _output_columns(scored: Scored) -> dict[str, np.ndarray]:
    predicted, scores, probabilities = scored.outputs
    spellings = scored.model.manifest.spellings

    def by_class(prefix: str, values: np.ndarray) -> dict[str, np.ndarray]:
        return {f"{prefix}_{spelling}": column for spelling, column in zip(spellings, values.T, strict=True)}

    labels = np.array(list(map(as_text, spellings)), dtype=object)
    return {
        "prediction": labels[predicted] if spellings else predicted,
        **({"score": scores} if scores.ndim == 1 else by_class("score", scores)),
        **({} if probabilities is None else by_class("probability", probabilities)),
    }


def _apart_from(names: Sequence[str], ours: Sequence[str]) -> list[str]:
    """Programs read our columns by name, so it is the input's that give way."""
    reserved, taken = set(ours), {*names, *ours}
    renamed = []
    for name in names:
        if name in reserved:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        renamed.append(name)
    return renamed
