"""Scores rows with the composite kernel, whose vectors are laid out once, as panels."""

from functools import cached_property

import numpy as np

from pnpe_core import votes
from pnpe_core.arrays import Floats, Matrix, Precision
from pnpe_core.kernels.composite import Composite
from pnpe_core.kernels.composite_engine import CompositeEngine, Panels
from pnpe_core.pair_scores import PairScorer, Receiver
from pnpe_core.simd import REGISTER
from pnpe_core.threads import for_each

_PIECE_VALUES, _LEAST_PIECE_ROWS = 1 << 18, 32  # enough rows to pay for reading the panels
_FEW_CLASSES = 8  # up to here, a product for each class beats transposing the values


class CompositeScorer(PairScorer):
    def score(self, matrix: Matrix, threads: int, receive: Receiver, precision: Precision | None) -> None:
        (engine, panels), height, count = self._prepared, matrix.shape[0], len(self._support)
        lines, step = engine.adopt(matrix), max(_PIECE_VALUES // (count + 1), _LEAST_PIECE_ROWS)

        def score_piece(start: int) -> None:
            rows = np.arange(start, min(start + step, height))
            values = engine.evaluate(lines, rows, panels)[:, :count]
            if len(self._counts) > _FEW_CLASSES and not self._is_shared:
                by_vector = np.zeros((count, -(-len(rows) // REGISTER) * REGISTER))
                by_vector[:, : len(rows)] = values.T
                return self._score_values(by_vector, start, len(rows), receive, precision)
            by_pair = self._pair_sums(values)
            by_class = votes.class_scores(by_pair, len(self._counts)) if len(by_pair) > 1 else by_pair[:0]
            receive(slice(start, start + len(rows)), by_pair, by_class)

        for_each(score_piece, range(0, height, step), threads)

    def _pair_sums(self, values: Floats) -> Floats:
        sums = np.repeat(self._intercepts[:, None], len(values), axis=1)
        for pairs, own in self._groups:
            sums[pairs] += np.einsum("pv,rv->pr", self._coefficients[:, own], values[:, own])
        return sums

    @cached_property
    def _prepared(self) -> tuple[CompositeEngine, Panels]:
        assert isinstance(self._kernel, Composite)
        engine = CompositeEngine(self._kernel, self._vectors)
        return engine, engine.prepare(np.arange(len(self._support)), np.float64)
