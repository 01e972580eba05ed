"""The kernel's parameters, the metric and kernel that they stand for, and the gradient back to them.

Each parameter is a logarithm, or a shift, that starts at 0. With the kernel's terms K_t and a loss whose
derivative by K is -W / 2, all gradients are sums over the *shares* W * K_t, taken entry by entry.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pnpe.features.arrays import Matrix, dense
from pnpe.features.metric import Metric, Parts
from pnpe.training.recipes.auto.columns import MOST_NARROW, Survey
from pnpe_core.kernels.composite import Composite
from pnpe_core.kernels.composite_tiles import category_sums, position_sums

Parameters = dict[str, np.ndarray]

# The first term starts local. The second starts broad, and so nearly additive in the columns.
_AMPLITUDES, _REACHES = np.array([1.0, 3.0]), np.array([1.0, 0.1])
_L1_DISTANCE, _NARROW_SQUARES, _WIDE_SQUARES = 0.25, 0.08, 0.5  # typical, between two rows at the start
_GAP_OF_NUMBERS, _GAP_OF_LEVELS = 1.13, 0.7  # mean distances, for a deviation of 1 and a radius of 1/2
_RADIUS, _PLACE = 0.5, 0.25
# How far a unit of a parameter moves what it stands for, which makes it the prior's deviation.
_RADIUS_STEP, _PLACE_STEP, _WIDE_STEP, _BEND_STEP = 0.7, 0.3, 0.3, 0.3
_BEND_KNOTS = 4  # over which a warp's own bends are correlated


class Shape(NamedTuple):
    metric: Metric
    kernel: Composite
    rises: np.ndarray  # of each warp, from each of its three sources
    mixture: np.ndarray  # the shares of those sources


class Geometry:
    def __init__(self, columns: Survey, parts: Parts) -> None:
        self.columns, base = columns, columns.metric
        categories, self.numbers = len(base.levels), len(base.low)
        self.widths = [block.shape[1] for block in parts.blocks]
        self.weighed = categories + len(base.placed) + len(base.warped)
        vectors = sum(block.shape[1] for block in parts.blocks if not sparse.issparse(block))
        self.dense_width = categories + self.weighed + self.numbers + vectors
        self.is_wide = self.numbers > MOST_NARROW
        self._step = _WIDE_STEP if self.is_wide else 1.0
        self._weight = _L1_DISTANCE / (_GAP_OF_NUMBERS * len(base.warped) + _GAP_OF_LEVELS * categories or 1)
        self._weight *= _WIDE_STEP if self.is_wide else 1.0
        knots = np.arange(columns.rises.shape[2])
        sizes, axes = np.linalg.eigh(np.exp(-np.abs(knots[:, None] - knots) / _BEND_KNOTS))
        self._bends = _BEND_STEP * (axes * np.sqrt(sizes)) @ axes.T

    def start(self) -> Parameters:
        base, rises = self.columns.metric, self.columns.rises
        shapes: dict[str, int | tuple[int, ...]] = {
            "noise": 1,
            "amplitudes": 2,
            "reaches": 2,
            "gammas": 2,
            "blocks": 1 + len(self.widths),
            "weights": (2, self.weighed),
            "factors": self.numbers,
            "sources": rises.shape[:2],
            "bends": rises.shape[::2],
            "radii": len(base.radii),
            "places": len(base.places),
        }
        return {name: np.zeros(shape) for name, shape in shapes.items()}

    def shape(self, parameters: Parameters) -> Shape:
        base, exp = self.columns.metric, {name: np.exp(own) for name, own in parameters.items()}
        mixture = exp["sources"] / exp["sources"].sum(axis=1, keepdims=True)
        rises = self.columns.rises * mixture[:, :, None]
        rises *= np.exp(parameters["bends"] @ self._bends)[:, None]
        heights = np.pad(np.cumsum(rises.sum(axis=1), axis=1), ((0, 0), (1, 0)))
        squares = np.full(len(exp["blocks"]), _WIDE_SQUARES / (len(self.widths) + self.is_wide or 1))
        squares[0] = squares[0] if self.is_wide else _NARROW_SQUARES
        sizes = np.sqrt(squares * exp["blocks"])
        learned = {
            "radii": _RADIUS * exp["radii"] ** _RADIUS_STEP,
            "places": _PLACE * (base.places + _PLACE_STEP * parameters["places"] * self.columns.is_placed),
            "heights": (heights - heights[:, heights.shape[1] // 2, None]).ravel(),
            "factors": base.factors * sizes[0] * exp["factors"] ** self._step,
            "block_factors": base.block_factors * sizes[1:],
        }
        weights = self._weight * (_REACHES * exp["reaches"])[:, None] * exp["weights"]
        kernel = Composite(
            amplitudes=tuple((_AMPLITUDES * exp["amplitudes"]).tolist()),
            gammas=tuple((_REACHES * exp["gammas"]).tolist()),
            weights=tuple(map(tuple, weights.tolist())),
            categories=len(base.levels),
            dense_width=self.dense_width,
        )
        return Shape(base.model_copy(update=learned), kernel, rises, mixture)

    def gradient(self, shape: Shape, parts: Parts, matrix: Matrix, shares: np.ndarray) -> Parameters:
        """For all parameters but the noise. `matrix` is the metric's of `parts`."""
        metric, kernel, count = shape.metric, shape.kernel, shape.kernel.categories
        head = dense(matrix[:, : self.dense_width])
        lines, weights = np.ascontiguousarray(head.T, np.float32), np.array(kernel.weights)
        sums = [
            np.vstack([category_sums(lines[:count], own), position_sums(lines[2 * count : kernel.rest], own)])
            for own in shares
        ]
        by_value = weights[:, :, None] * sums  # for each term, column and row
        by_weight, by_value = (by_value * lines[count : kernel.rest]).sum(axis=2), by_value.sum(axis=0).T
        by_factor = np.array(
            [_by_factor(lines[kernel.rest :], matrix, self.dense_width, own) for own in shares]
        )
        by_factor *= np.array(kernel.gammas)[:, None]
        by_radius, by_place, by_height = np.split(by_value, [count, count + len(metric.placed)], axis=1)
        levels, total = parts.codes + metric.first_levels, by_factor.sum(axis=0)
        by_rise = _by_rise(metric, parts, by_height, shape.rises.shape[2])[:, None] * shape.rises
        by_source = by_rise.sum(axis=2)
        return {
            "amplitudes": -shares.sum(axis=(1, 2), dtype=float) / 2,
            "reaches": by_weight.sum(axis=1),
            "gammas": by_factor.sum(axis=1) / 2,
            "blocks": np.array(
                [own.sum() / 2 for own in np.split(total, np.cumsum([self.numbers, *self.widths])[:-1])]
            ),
            "weights": by_weight,
            "factors": self._step * total[: self.numbers],
            "sources": by_source - shape.mixture * by_source.sum(axis=1, keepdims=True),
            "bends": by_rise.sum(axis=1) @ self._bends,
            "radii": _RADIUS_STEP * metric.radii * _gathered(levels, by_radius, len(metric.radii)),
            "places": _PLACE
            * _PLACE_STEP
            * self.columns.is_placed
            * _gathered(levels[:, metric.placed], by_place, len(metric.places)),
        }


def _gathered(places: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(places.ravel(), values.ravel(), count)


def _by_rise(metric: Metric, parts: Parts, by_height: np.ndarray, segments: int) -> np.ndarray:
    """A rise lifts the rows beyond it, and those on it in part."""
    before, shares = metric.locate(parts.numbers)
    whole, partly = (
        _gathered(before, own, len(metric.knots)).reshape(len(metric.warped), segments + 1)
        for own in (by_height, by_height * shares)
    )
    return (np.cumsum(whole[:, ::-1], axis=1)[:, ::-1] - whole + partly)[:, :-1]


def _by_factor(lines: np.ndarray, matrix: Matrix, dense_width: int, shares: np.ndarray) -> np.ndarray:
    """For each column of the squared distance, the sum of the shares times its squared differences."""
    totals = shares.sum(axis=1)
    sums = np.einsum("ki,ki->k", lines, lines * totals - lines @ shares)
    if matrix.shape[1] == dense_width:
        return 2 * sums
    columns = sparse.csr_matrix(matrix[:, dense_width:].T, dtype=np.float32)
    used = np.flatnonzero(np.diff(columns.indptr))
    tail, columns = np.zeros(columns.shape[0]), columns[used]
    tail[used] = columns.power(2) @ totals - np.ravel(columns.multiply(columns @ shares).sum(axis=1))
    return 2 * np.append(sums, tail)
