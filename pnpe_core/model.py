"""The fitted model: all that prediction, the model file and the exporters need."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from pnpe_core.arrays import Floats, Indices, Matrix
from pnpe_core.certificate import Certificate
from pnpe_core.kernels.functions import Kernel
from pnpe_core.pair_scores import PairScorer, class_scores, pair_sums
from pnpe_core.probabilities import probabilities


@dataclass(frozen=True, eq=False, repr=False)
class KernelModel:
    """One score for each pair of classes, in LIBSVM's layout, **positive for the pair's first class**.

    That is the only sign convention beneath the estimators. The pairs come in the order (0, 1), (0, 2) and so
    on. A model with no classes is like a single pair. An estimator's is its `model_`.

    >>> from pnpe_core import SVC
    >>> model = SVC(kernel="linear", C=10).fit([[0.0], [2.0]], ["low", "high"]).model_
    >>> model.kernel.name, model.pair_scores(np.array([[3.0]])).round(2)  # the first class is "high"
    ('linear', array([[2.]]))
    """

    kernel: Kernel
    vectors: Matrix  # grouped by class; empty if the kernel is precomputed
    support: Indices  # their training rows
    counts: Indices  # of each class's vectors; without classes, one count
    coefficients: Floats  # a column for each vector, and a line for each class but the vector's own
    intercepts: Floats
    certificate: Certificate
    sigmoids: Floats = field(default_factory=lambda: np.zeros((0, 2)))  # A and B of each pair, if calibrated

    def __getstate__(self) -> dict[str, Any]:
        """What is derived suits one processor only."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def is_trained_class(self) -> np.ndarray:
        """False for a class whose rows had no weight."""
        has_vectors = self.counts > 0
        return has_vectors | (np.count_nonzero(has_vectors) < 2)  # a fit stopped at once may have none

    def weight_vectors(self) -> Matrix:
        """A row for each pair. They are the model only if the kernel is linear."""
        return pair_sums(self.vectors, self.coefficients, self.counts)

    def pair_scores(self, X: Matrix, threads: int = 1) -> Floats:
        """A column for each pair. X is a C-ordered float64 array or a canonical CSR matrix."""
        scores = np.empty((X.shape[0], len(self.intercepts)))
        for rows, part in self._batches(X, threads):
            scores[rows] = part
        return scores

    def class_outputs(
        self, X: Matrix, threads: int = 1, calibrated: bool = False
    ) -> tuple[Floats, Floats | None]:
        """The scores and, if asked, the probabilities, with no array of all rows by all pairs.

        Two classes have their pair's one score. More have a score each: their votes, and a tie-break.
        """
        if calibrated and not len(self.sigmoids):
            raise ValueError("This model was fitted without probabilities. Fit it again.")
        height, classes = X.shape[0], len(self.counts)
        scores = np.empty((height, classes) if classes > 2 else height)
        chances = np.empty((height, classes)) if calibrated else None
        for rows, part in self._batches(X, threads):
            scores[rows] = class_scores(part, classes) if classes > 2 else part[:, 0]
            if chances is not None:
                chances[rows] = probabilities(part, self.sigmoids, self.is_trained_class)
        return scores, chances

    def _batches(self, X: Matrix, threads: int) -> Iterator[tuple[slice, Floats]]:
        for rows, scores in self._scorer.batches(X, threads):
            if not np.isfinite(scores).all():
                row = rows.start + np.isfinite(scores).all(axis=1).argmin()
                raise ValueError(
                    f"Row {row + 1} overflows the kernel. Scale it as the training rows were scaled."
                )
            yield rows, scores

    @cached_property
    def _scorer(self) -> PairScorer:
        return PairScorer(
            self.kernel, self.vectors, self.support, self.coefficients, self.counts, self.intercepts
        )
