"""Lays rows out as the tiles read them."""

from typing import Any, NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices, Precision
from pnpe_core.jit import compiled, inlined, subroutine
from pnpe_core.kernels.form import RATIO, KernelForm, coordinate, coordinates, summand, term
from pnpe_core.kernels.rows import Rows
from pnpe_core.simd import REGISTER, TILE, load_across, maximum, register_of, row_starts, store
from pnpe_core.team import share, team

_VALUES_A_PIECE = 1 << 14


class Columns(NamedTuple):
    """Chosen rows of `source`, scaled and cast, with others added to fill the last tile.

    Dense values are laid out by tile, then by feature, then by column.
    """

    values: Floats
    features: Any
    starts: Any  # both None if dense
    terms: Floats
    sizes: Floats  # half of |z|^2, or of sum(|z|)
    source: Rows
    chosen: Indices

    def part(self, chunk: slice) -> "Columns":
        """A view of some whole tiles."""
        shared = self.terms[chunk], self.sizes[chunk], self.source, self.chosen[chunk]
        if self.starts is None:
            return Columns(self.values[chunk.start * self.source.width :], None, None, *shared)
        return Columns(self.values, self.features, self.starts[chunk.start :], *shared)


@inlined
def transpose(
    rows: Rows,
    chosen: Indices,
    first: int,
    centre: Floats,
    form: KernelForm,
    target: Floats,
    stride: int,
    terms: Floats,
    sizes: Floats,
) -> None:
    """Write a register's worth of dense rows, from `chosen[first]` on, with `stride` between the features."""
    starts, total, size = row_starts(chosen, first, rows.width), register_of(0.0), register_of(0.0)
    for feature in range(rows.width):
        z = coordinates(load_across(rows.values, starts, feature) - centre[feature], form)
        store(target, feature * stride, z)
        part = z if form.is_manhattan else z * z
        total, size = total + part, size + maximum(part, 0.0 - part)
    store(terms, first, total * -0.5 if form.link <= RATIO else register_of(form.offset))
    store(sizes, first, size * 0.5)


@subroutine
def _prepare_piece(piece: int, _: int, step: int, centre: Floats, form: KernelForm, columns: Columns) -> None:
    source, terms, stride = columns.source, columns.terms, np.int64(TILE)
    for j in range(piece * step, min((piece + 1) * step, len(terms)), REGISTER):
        target = columns.values[(j - j % TILE) * source.width + j % TILE :]
        transpose(source, columns.chosen, j, centre, form, target, stride, terms, columns.sizes)  # type: ignore[arg-type]


@compiled
def _prepare_dense(board: Indices, step: int, centre: Floats, form: KernelForm, columns: Columns) -> None:
    share(board, -(-len(columns.terms) // step), _prepare_piece, (step, centre, form, columns))


@compiled
def _prepare_sparse(source: Rows, form: KernelForm, columns: Columns) -> None:
    for j in range(len(columns.chosen)):
        start, total = source.starts[columns.chosen[j]], 0.0
        for at in range(columns.starts[j], columns.starts[j + 1]):
            z = coordinate(source.values[start], form)
            columns.values[at], columns.features[at] = z, source.features[start]
            start, total = start + 1, total + summand(z, form, True)
        columns.terms[j], columns.sizes[j] = term(total, form), total / 2


def prepare(
    source: Rows, chosen: Indices, centre: Floats, form: KernelForm, precision: Precision, threads: int
) -> Columns:
    count = -(-len(chosen) // TILE) * TILE
    terms, sizes = np.zeros(count, precision), np.zeros(count, precision)
    if not source.is_sparse:
        columns = Columns(np.empty(count * source.width, precision), None, None, terms, sizes, source, chosen)
        step = TILE * (_VALUES_A_PIECE // (TILE * source.width + 1) + 1)
        _prepare_dense(team(threads if count > 2 * step else 1), step, centre, form, columns)
        sizes[len(chosen) :] = 0
        return columns
    starts = np.zeros(count + 1, np.int64)
    starts[1 : len(chosen) + 1] = source.starts[chosen + 1] - source.starts[chosen]
    stored = np.cumsum(starts, out=starts)[-1]
    columns = Columns(
        np.empty(stored, precision), np.empty(stored, np.uint32), starts, terms, sizes, source, chosen
    )
    _prepare_sparse(source, form, columns)
    return columns
