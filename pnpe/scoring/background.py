"""The few training rows against which a prediction is explained."""

from typing import Self

import numpy as np
from scipy import sparse

from pnpe.features.arrays import Floats, Matrix, dense
from pnpe.features.inputs import Inputs
from pnpe.scoring.predictor import ModelPart, TablePredictor

ROWS = 32  # the work grows with them
_HALVINGS = 4  # so 512 rows are drawn, whose mean is off by about 4% of a standard deviation
_MOST_BALANCED = 256  # columns; beyond that, 32 rows cannot be balanced in all anyway


class Background(ModelPart):
    """They are encoded, as support vectors are: with no text, no rare level and no unused column.

    They are in the order of their scores, so every other one is a fair sample too.
    """

    member = "background.json"
    purpose = "explain a prediction"

    shape: tuple[int, int]
    values: Floats
    places: list[int] | None = None  # of sparse rows' values, counted through all the rows

    @classmethod
    def of(cls, model: TablePredictor, inputs: Inputs, shares: np.ndarray, seed: int, most: float) -> Self:
        """Rows are drawn by their `shares`, and the `most` that are scored are thinned by halves."""
        halvings = int(np.clip(np.log2(max(min(most, 2 * inputs.rows), 1) / ROWS), 0, _HALVINGS))
        count, ends = ROWS << halvings, np.cumsum(shares)
        points = (np.arange(count) + np.random.default_rng(seed).random(count)) / count
        drawn, again = np.unique(np.searchsorted(ends, points * ends[-1], "right"), return_inverse=True)
        matrix = model.manifest.pipeline.encode(inputs[drawn])[again]
        scores = model.scores(matrix).reshape(count, -1)
        rows = np.lexsort([scores.max(axis=1), scores.argmax(axis=1)])
        measures = _standardised(np.hstack([scores, dense(matrix[:, :_MOST_BALANCED])]))
        measures[:, : scores.shape[1]] *= np.sqrt(measures.shape[1] / scores.shape[1])  # half of the weight
        for _ in range(halvings):
            rows = _halved(rows, measures)
        if isinstance(matrix, np.ndarray):
            return cls(shape=(ROWS, matrix.shape[1]), values=matrix[rows].ravel())
        flat = matrix[rows].reshape(1, -1)
        return cls(shape=(ROWS, matrix.shape[1]), values=flat.data, places=flat.col.tolist())

    @property
    def matrix(self) -> Matrix:
        if self.places is None:
            return self.values.reshape(self.shape).copy()
        return sparse.csr_matrix(
            (self.values, np.divmod(np.array(self.places, int), self.shape[1])), self.shape
        )

    def fits(self, model: TablePredictor) -> bool:
        if not (0 < self.shape[0] <= ROWS and self.shape[1] == model.svm.n_features_in_):
            return False
        return bool(np.isfinite(self.values).all() and np.isfinite(model.scores(self.matrix)).all())


def _standardised(values: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.nan_to_num(values / values.std(axis=0), posinf=0, neginf=0)


def _halved(rows: np.ndarray, measures: np.ndarray) -> np.ndarray:
    """One of each two neighbours: that which keeps the sums of the kept nearer to those of the dropped."""
    differences, excess = measures[rows[::2]] - measures[rows[1::2]], np.zeros(measures.shape[1])
    takes_second = np.zeros(len(differences), bool)
    for pair in np.argsort(-np.square(differences).sum(axis=1)):  # small ones last, to even out the rest
        takes_second[pair] = excess @ differences[pair] > 0
        excess += -differences[pair] if takes_second[pair] else differences[pair]
    return np.where(takes_second, rows[1::2], rows[::2])
