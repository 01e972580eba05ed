"""The reasons for single predictions: Shapley values of the user's columns, against a stored background."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from pnpe.analysis.shapley import MIXTURES, sampled_shapley
from pnpe.features.arrays import Matrix, dense
from pnpe.features.inputs import Inputs
from pnpe.features.owners import owners
from pnpe.scoring.answer import Addition
from pnpe.scoring.background import ROWS, Background
from pnpe.scoring.output import as_text
from pnpe.scoring.predictor import Outputs, TablePredictor
from pnpe_core.kernels.shapley import is_product, product_shapley
from pnpe_core.resources import thread_count
from pnpe_core.threads import for_each, serial_blas

_BATCH_ROWS = 8  # they share the background's factors, and their own stay in the cache
_FIRST_NODES, _MOST_NODES = 4, 32  # exact up to 8 and 64 columns
_TOLERANCE = 1e-4  # of quadrature: how far the values may be from adding up, as a share of their sizes
_MOST_MIXTURES = 16_384  # for one row; with hundreds of columns, part of the background has to do


@dataclass(frozen=True)
class Reasons(Addition):
    """Each array has a line for each row, with its largest contributions first."""

    names: np.ndarray
    base: np.ndarray
    places: np.ndarray  # in `names`
    contributions: np.ndarray
    rest: np.ndarray
    lists_zeros: bool  # sparse rows have too many

    def by_row(self) -> Iterator[dict[str, Any]]:
        for base, places, values, rest in zip(
            self.base, self.places, self.contributions, self.rest, strict=True
        ):
            shown = slice(None if self.lists_zeros else np.count_nonzero(values))
            contributions = dict(zip(self.names[places[shown]], values[shown].tolist(), strict=True))
            yield {"base": float(base), "contributions": contributions, "rest": float(rest)}

    def columns(self) -> dict[str, np.ndarray]:
        names, columns = np.array(list(map(as_text, self.names)), object), {"reasons_base": self.base}
        for rank, (places, values) in enumerate(zip(self.places.T, self.contributions.T, strict=True), 1):
            columns |= {f"reason_{rank}": names[places], f"contribution_{rank}": values}
        return columns | {"reasons_rest": self.rest}


def explain(model: TablePredictor, inputs: Inputs, outputs: Outputs, top: int) -> Reasons:
    """The `top` largest contributions to each row's score or, of many, to that of its predicted class."""
    explainer, names = _Explainer(model), np.array(model.schema.used, object)
    shape = inputs.rows, min(top, len(names))
    base, rest, places, kept = (
        np.empty(shape[0]),
        np.empty(shape[0]),
        np.empty(shape, np.int32),
        np.empty(shape),
    )

    def explain_batch(start: int) -> None:
        rows = np.arange(start, min(start + _BATCH_ROWS, inputs.rows))
        base[rows], values = explainer.values(
            model.manifest.pipeline.encode(inputs[rows]), outputs.take(rows)
        )
        places[rows] = np.argsort(-np.abs(values[:, : len(names)]), kind="stable")[:, : shape[1]]
        kept[rows] = np.take_along_axis(values, places[rows], axis=1)
        np.put_along_axis(values, places[rows], 0, axis=1)
        rest[rows] = values.sum(axis=1)

    with serial_blas():
        threads = thread_count(model.svm.n_jobs) if _method(model) == "product" else 1  # scoring has its own
        for_each(explain_batch, range(0, inputs.rows, _BATCH_ROWS), threads)
    return Reasons(names, base, places, kept, rest, lists_zeros=model.schema.sparse is None)


def seconds_to_explain(model: TablePredictor, top: int) -> float:
    """One row on one core, within a factor of about three. It is reckoned, so the same on every machine."""
    columns, vectors, method = len(model.schema.used), model.svm.support_vectors_, _method(model)
    width, count = model.part(Background).shape[1], vectors.shape[0]
    seconds = 1e-4 + 5e-8 * width + 1e-5 * min(top, columns)
    if method == "product":
        return seconds + ROWS * (
            4e-9 * count * min(columns, vectors.size / max(count, 1)) + 3e-10 * vectors.size
        )
    mixtures = max(min(ROWS * max(MIXTURES, 2 * columns), _MOST_MIXTURES), 2 * columns)
    each = 5e-7 + 3e-9 * columns + 2e-9 * count + (1e-9 if sparse.issparse(vectors) else 6e-11) * vectors.size
    return seconds + mixtures * each * (method == "sampled")


def _method(model: TablePredictor) -> str:
    """Votes, a logarithm and a floor each keep a score from being a plain sum of kernel values."""
    manifest, kernel = model.manifest, model.svm.model_.kernel
    if len(manifest.classes) > 2 or manifest.target_is_log or manifest.target_floor is not None:
        return "sampled"
    return "linear" if kernel.is_linear else "product" if is_product(kernel) else "sampled"


class _Explainer:
    def __init__(self, model: TablePredictor) -> None:
        self.model, self.method, background = model, _method(model), model.part(Background).matrix
        self.groups = owners(model.manifest.pipeline, model.schema)
        self.background, self.scores = background, model.scores(background)
        if self.method != "sampled":
            weights = model.svm.coef_ if self.method == "linear" else model.svm.dual_coef_
            self.weights = model.manifest.target_scale * dense(weights)[0]

    def values(self, rows: Matrix, outputs: Outputs) -> tuple[np.ndarray, np.ndarray]:
        """Each row's base, and its value for each group."""
        background = sparse.csr_matrix(self.background) if sparse.issparse(rows) else dense(self.background)
        count, scores = rows.shape[0], outputs.scores
        if self.method == "sampled":
            picks = [(label,) if scores.ndim > 1 else () for label in outputs.predicted]
            found = [self._sampled(rows[[row]], background, pick) for row, pick in enumerate(picks)]
            base, values = map(np.array, zip(*found, strict=True))
            scores = np.array([scores[row, *pick] for row, pick in enumerate(picks)])
        elif self.method == "linear":
            base = np.full(count, self.scores.mean())
            terms = (dense(rows) - np.ravel(background.mean(axis=0))) * self.weights
            values = np.array([np.bincount(self.groups, line) for line in terms])
        else:
            base = np.full(count, self.scores.mean())
            values = self._integrated(rows, background, scores - base, _FIRST_NODES)
        # What quadrature or rounding leaves over goes to the columns in proportion.
        sizes, gaps = np.abs(values), scores - base - values.sum(axis=1)
        return base, values + sizes / np.maximum(sizes.sum(axis=1), 1e-300)[:, None] * gaps[:, None]

    def _sampled(self, row: Matrix, background: Matrix, pick: tuple[int, ...]) -> tuple[float, np.ndarray]:
        columns = len(self.model.schema.used)
        if sparse.issparse(row):
            columns = min(columns, row.size + background.size // background.shape[0] + 1)
        step = min(2 * columns * ROWS // _MOST_MIXTURES + 1, background.shape[0])
        some = slice(step // 2, None, step)

        def worth(mixtures: Matrix) -> np.ndarray:
            return self.model.scores(mixtures)[:, *pick]

        return self.scores[some, *pick].mean(), sampled_shapley(worth, row, background[some], self.groups)

    def _integrated(self, rows: Matrix, background: Matrix, totals: np.ndarray, nodes: int) -> np.ndarray:
        """With twice the nodes for the rows whose values miss their `totals`."""
        svm, exact = self.model.svm.model_, len(self.model.schema.used) // 2 + 1
        given = svm.kernel, svm.vectors, self.weights, rows, background, self.groups
        values = product_shapley(*given, min(nodes, exact))
        allowed = _TOLERANCE * np.abs(values).sum(axis=1) + 1e-12 * np.abs(self.scores).max()
        if nodes < min(exact, _MOST_NODES) and len(
            off := np.flatnonzero(abs(totals - values.sum(axis=1)) > allowed)
        ):
            values[off] = self._integrated(rows[off], background, totals[off], 2 * nodes)
        return values
