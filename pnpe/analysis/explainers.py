"""The ways to a model's Shapley values, and the choice among them."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy import sparse

from pnpe.analysis.shapley import EXACT_COLUMNS, MIXTURES, random_orders, sampled_shapley
from pnpe.features.arrays import Matrix, dense
from pnpe.features.owners import owners
from pnpe.scoring.background import ROWS, Background
from pnpe.scoring.predictor import Outputs, TablePredictor
from pnpe_core.kernels.shapley import ProductGame, is_product
from pnpe_core.pair_layout import pair_numbers, pair_sums
from pnpe_core.votes import own_scores

_FIRST_NODES, _MOST_NODES = 4, 32  # exact up to 8 and 64 columns
_TOLERANCE = 1e-4  # how far the values may be from adding up, as a share of their sizes
# For one background row. A vote jumps at one step of an order, so it takes more to average out.
_SMOOTH_STEPS, _VOTE_STEPS = 256, 384
_MOST_GAINS = 1 << 22  # in memory at once
_MOST_MIXTURES = 16_384  # for one row; with hundreds of columns, part of the background has to do


def explainer_for(model: TablePredictor) -> "Explainer":
    manifest, svm = model.manifest, model.svm
    if svm.certificate_.scope == "cells" or not (
        svm.model_.kernel.is_linear or is_product(svm.model_.kernel)
    ):
        return _Mixing(model)
    if len(manifest.classes) > 2 or manifest.target_is_log or manifest.target_floor is not None:
        return _Mixing(model) if len(model.schema.used) <= EXACT_COLUMNS else _Walking(model)
    return _Linear(model) if svm.model_.kernel.is_linear else _Integrating(model)


class Explainer(ABC):
    """A row's worth is its score or, of many, that of its predicted class."""

    def __init__(self, model: TablePredictor) -> None:
        self.model, self.background = model, model.part(Background).matrix
        self.columns, self.vectors = len(model.schema.used), model.svm.support_vectors_

    def explain(self, rows: Matrix, outputs: Outputs) -> tuple[np.ndarray, np.ndarray]:
        """Each encoded row's base, and its value for each column."""
        labels = outputs.predicted if outputs.scores.ndim > 1 else np.zeros(rows.shape[0], int)
        worths = outputs.scores.reshape(len(labels), -1)[np.arange(len(labels)), labels]
        rows = sparse.csr_matrix(rows) if sparse.issparse(self.background) else dense(rows)
        base, values = self._values(rows, labels, worths)
        # What quadrature or rounding leaves over goes to the columns in proportion.
        sizes, gaps = np.abs(values), worths - base - values.sum(axis=1)
        return base, values + sizes / np.maximum(sizes.sum(axis=1), 1e-300)[:, None] * gaps[:, None]

    @abstractmethod
    def _values(
        self, rows: Matrix, labels: np.ndarray, worths: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]: ...

    @abstractmethod
    def seconds(self) -> float:
        """Reckoned, for one row on one core: within a factor of about three, or too high for sparse rows."""

    @cached_property
    def groups(self) -> np.ndarray:
        return owners(self.model.manifest.pipeline, self.model.schema)

    @cached_property
    def scores(self) -> np.ndarray:
        """Of the background, with a column for each class or only one."""
        return self.model.scores(self.background).reshape(self.background.shape[0], -1)

    def _missing(self, values: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """The rows whose values do not nearly add up to their `totals`."""
        allowed = _TOLERANCE * np.abs(values).sum(axis=1) + 1e-12 * np.abs(self.scores).max()
        return np.flatnonzero(np.abs(totals - values.sum(axis=1)) > allowed)

    def _product_seconds(self, passes: float) -> float:
        """With that many passes over the columns for each vector and background row."""
        width = min(self.background.shape[1], self.background.size + 1)
        return ROWS * self.vectors.shape[0] * (3e-10 * width + 5e-10 * passes * min(self.columns, width))


class _Linear(Explainer):
    def _values(self, rows: Matrix, labels: np.ndarray, worths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        terms = (dense(rows) - np.ravel(self.background.mean(axis=0))) * self._weights
        return self.scores.mean(axis=0)[labels], np.array([np.bincount(self.groups, line) for line in terms])

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.model.manifest.target_scale * dense(self.model.svm.coef_)[0]

    def seconds(self) -> float:
        return 0.0


class _Integrating(Explainer):
    """For a score that is a plain sum of a product kernel's values."""

    def _values(self, rows: Matrix, labels: np.ndarray, worths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        base = self.scores.mean(axis=0)[labels]
        return base, self._integrated(rows, worths - base, _FIRST_NODES)

    def _integrated(self, rows: Matrix, totals: np.ndarray, nodes: int) -> np.ndarray:
        """With twice the nodes for the rows whose values miss their `totals`."""
        svm, exact = self.model.svm, self.groups.max() // 2 + 1
        game = ProductGame(svm.model_.kernel, self.vectors, rows, self.background, self.groups)
        values = game.values(self.model.manifest.target_scale * dense(svm.dual_coef_)[0], min(nodes, exact))
        if nodes < min(exact, _MOST_NODES) and len(off := self._missing(values, totals)):
            values[off] = self._integrated(rows[off], totals[off], 2 * nodes)
        return values

    def seconds(self) -> float:
        return self._product_seconds(2 * _FIRST_NODES)


class _Walking(Explainer):
    """For votes, a logarithm or a floor, on sums whose change at each step of an order is cheap to find."""

    def _values(self, rows: Matrix, labels: np.ndarray, worths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        walked = [self._walked(rows[[row]], label) for row, label in enumerate(labels)]
        base, values = self.scores.mean(axis=0)[labels], np.array(walked)
        if len(off := self._missing(values, worths - base)):  # so narrow a kernel that it underflows
            base[off], values[off] = _Mixing(self.model)._values(rows[off], labels[off], worths[off])
        return base, values

    def _walked(self, row: Matrix, label: int) -> np.ndarray:
        values, count = np.zeros(self.groups.max() + 1), self.background.shape[0]
        players = np.unique(self.groups[(self.background != row[np.zeros(count, int)]).nonzero()[1]])
        if not len(players):
            return values
        pairs = pair_numbers(max(self.scores.shape[1], 2))[label]
        signs = np.where(np.arange(len(pairs)) < label, -1.0, 1.0)
        weights, starts = dense(self._weights[pairs]).T * signs, self._starts[:, pairs] * signs
        orders = players[random_orders(len(players), self._steps, 0, count)]
        for some in np.array_split(np.arange(count), min(orders.size * len(pairs) // _MOST_GAINS + 1, count)):
            gains = self._gains(row, self.background[some], weights, orders[some])
            sums = starts[some, None, None] + np.pad(gains, ((0, 0), (0, 0), (1, 0), (0, 0))).cumsum(axis=2)
            worths = self._link(sums.reshape(-1, len(pairs))).reshape(sums.shape[:3])
            values += np.bincount(orders[some].ravel(), np.diff(worths).ravel(), len(values))
        return values / (count * orders.shape[1])

    def _gains(self, row: Matrix, background: Matrix, weights: np.ndarray, orders: np.ndarray) -> np.ndarray:
        if is_product(kernel := self.model.svm.model_.kernel):
            return ProductGame(kernel, self.vectors, row, background, self.groups).gains(weights, orders)
        slopes, places = self.vectors.T @ weights, (self.groups, np.arange(len(self.groups)))
        by_group = (
            sparse.csr_matrix((dense(row - background[[other]])[0], places)) for other in range(len(orders))
        )
        return np.array(
            [changes[order.ravel()] @ slopes for changes, order in zip(by_group, orders, strict=True)]
        ).reshape(*orders.shape, -1)

    def _link(self, sums: np.ndarray) -> np.ndarray:
        return own_scores(sums) if self.model.manifest.classes else self.model.manifest.in_target_units(sums)

    @property
    def _steps(self) -> int:
        return _VOTE_STEPS if self.model.manifest.classes else _SMOOTH_STEPS

    @cached_property
    def _weights(self) -> Matrix:
        """A line for each pair, and a column for each vector."""
        svm = self.model.svm.model_
        return pair_sums(sparse.identity(self.vectors.shape[0], format="csr"), svm.coefficients, svm.counts)

    @cached_property
    def _starts(self) -> np.ndarray:
        return self.model.deciding.model_.pair_scores(self.background)

    def seconds(self) -> float:
        steps = max(self._steps, 2 * min(self.columns, self.background.size))
        links = 2e-8 * ROWS * steps * max(len(self.model.manifest.classes), 2)
        if not is_product(self.model.svm.model_.kernel):
            return links + 0.01 + 1e-6 * self.background.shape[1]
        return links + self._product_seconds(max(self._steps / self.columns, 2) + 3)


class _Mixing(Explainer):
    """For any model, which it only asks for the scores of mixed rows."""

    def _values(self, rows: Matrix, labels: np.ndarray, worths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        base, values = zip(
            *(self._mixed(rows[[row]], label) for row, label in enumerate(labels)), strict=True
        )
        return np.array(base), np.array(values)

    def _mixed(self, row: Matrix, label: int) -> tuple[float, np.ndarray]:
        count = self.background.shape[0]
        columns = min(self.columns, row.size + self.background.size // count + 1)
        step = min(2 * columns * ROWS // _MOST_MIXTURES + 1, count)
        some = slice(step // 2, None, step)

        def worth(mixtures: Matrix) -> np.ndarray:
            return self.model.scores(mixtures).reshape(mixtures.shape[0], -1)[:, label]

        return self.scores[some, label].mean(), sampled_shapley(
            worth, row, self.background[some], self.groups
        )

    def seconds(self) -> float:
        orders = max(min(ROWS * max(MIXTURES, 2 * self.columns), _MOST_MIXTURES), 2 * self.columns)
        mixtures = ROWS << self.columns if self.columns <= EXACT_COLUMNS else orders
        values = (
            3e-9 * self.vectors.shape[0]
            + (1e-9 if sparse.issparse(self.vectors) else 6e-11) * self.vectors.size
        )
        return 2e-3 + mixtures * (
            1e-6 + 3e-9 * self.columns + values / (self.model.svm.certificate_.cells or 1)
        )
