"""Products with a symmetric kernel matrix, of which only the lower half is computed."""

from itertools import pairwise

import numpy as np

from pnpe_core.arrays import Floats, Indices, Precision
from pnpe_core.jit import reassociated
from pnpe_core.kernels.engine import Meter
from pnpe_core.kernels.gram import Engine
from pnpe_core.threads import for_each

_TILE_LINES, _TILE_ACROSS = 512, 2048  # 4 MB in float32, which the system backs with huge pages
_LEAST_SIDE = 64
_TILES_IN_FLIGHT = 8  # for each thread's tile, the budget has so many


class HalfMatrix:
    """Tiles are kept while `most_bytes` lasts. The others are computed again for each product."""

    def __init__(
        self, engine: Engine, rows: Indices, precision: Precision, most_bytes: float, meter: Meter
    ) -> None:
        self.precision, self._engine, self._rows, self._meter = precision, engine, rows, meter
        values = most_bytes / np.dtype(precision).itemsize
        side = max(int((values / _TILES_IN_FLIGHT / meter.threads) ** 0.5) // _LEAST_SIDE, 1) * _LEAST_SIDE
        self._across = min(_TILE_ACROSS, side**2 // min(side, _TILE_LINES))
        self._strips = list(pairwise([*range(0, len(rows), min(side, _TILE_LINES)), len(rows)]))
        self._most_kept = (2 * values * (1 - 1 / _TILES_IN_FLIGHT)) ** 0.5 - min(side, _TILE_LINES) / 2
        self._kept: dict[tuple[int, int], Floats] = {}

    def times(self, vector: Floats, keeps: bool = True) -> Floats:
        """In float64. Sums are in a fixed order, however the threads share the work."""
        sums: dict[int, Floats] = {}

        def add_strip(strip: tuple[int, int]) -> None:
            begin, end = strip
            sums[begin] = total = np.zeros(end)
            for first, last in pairwise([*range(0, begin, self._across), begin, end]):
                if (tile := self._kept.get((begin, first))) is None:
                    alone = Meter(between_pieces=self._meter.between_pieces)
                    tile = self._engine.matrix(
                        self._rows[begin:end], self._rows[first:last], self.precision, alone
                    )
                    counts.append(alone.evaluations)
                    if keeps and end <= self._most_kept:
                        self._kept[begin, first] = tile
                mirrored = total[first:last] if first < begin else np.zeros(last - first)
                _multiply(tile, vector[first:last], vector[begin:end], total[begin:end], mirrored)
            self._meter.between_pieces()

        counts: list[int] = []
        product, threads = np.zeros(len(vector)), self._meter.threads
        for start in range(0, len(self._strips), step := _TILES_IN_FLIGHT * threads):
            for_each(add_strip, self._strips[start : start + step][::-1], threads)
            for begin, end in self._strips[start : start + step]:
                product[:end] += sums.pop(begin)
        self._meter.evaluations += sum(counts)
        return product


@reassociated
def _multiply(tile: Floats, across: Floats, down: Floats, total: Floats, mirrored: Floats) -> None:
    """Add tile @ across to `total`, and down @ tile to `mirrored`, in one pass."""
    last = len(tile) - 1
    for i in range(0, len(tile), 4):
        q, r, s = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a, b, c, d = tile[i], tile[q], tile[r], tile[s]
        wa, wb, wc, wd = down[i], down[q] * (q > i), down[r] * (r > q), down[s] * (s > r)
        ta = tb = tc = td = 0.0
        for j in range(len(across)):
            ka, kb, kc, kd, x = (
                np.float64(a[j]),
                np.float64(b[j]),
                np.float64(c[j]),
                np.float64(d[j]),
                across[j],
            )
            ta, tb, tc, td = ta + ka * x, tb + kb * x, tc + kc * x, td + kd * x
            mirrored[j] += wa * ka + wb * kb + wc * kc + wd * kd
        total[i] += ta
        total[q] += tb * (q > i)
        total[r] += tc * (r > q)
        total[s] += td * (s > r)
