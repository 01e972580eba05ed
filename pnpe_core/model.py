"""The fitted model: all that prediction, the model file and the exporters need."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from pnpe_core.arrays import Floats, Indices, Matrix
from pnpe_core.certificate import Certificate
from pnpe_core.composite_scores import CompositeScorer
from pnpe_core.kernels.composite import Composite
from pnpe_core.kernels.functions import Kernel
from pnpe_core.pair_layout import pair_sums
from pnpe_core.pair_scores import PairScorer
from pnpe_core.probabilities import Coupling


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
    # A column for each vector, and a line for each class but the vector's own or, of a basis, for each pair.
    coefficients: Floats
    intercepts: Floats
    certificate: Certificate
    sigmoids: Floats = field(default_factory=lambda: np.zeros((0, 2)))  # A and B of each pair, if calibrated
    # Each training row's score had it been left out, if there is one problem and its solver can tell.
    left_out: Floats | None = None  # a model file does not keep it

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
        return _finite(self._pair_scores(X, threads))

    def class_outputs(
        self, X: Matrix, threads: int = 1, calibrated: bool = False
    ) -> tuple[Floats, Floats | None]:
        """The scores and, if asked, the probabilities, with no array of all rows by all pairs.

        Two classes have their pair's one score. More have a score each: their votes, and a tie-break.
        """
        if calibrated and not len(self.sigmoids):
            raise ValueError("This model was fitted without probabilities. Fit it again.")
        scores, chances = self._class_outputs(X, threads, calibrated)
        return _finite(scores), chances

    def _pair_scores(self, X: Matrix, threads: int) -> Floats:
        scores = np.empty((X.shape[0], len(self.intercepts)))

        def receive(rows: slice, by_pair: Floats, _: Floats) -> None:
            scores[rows] = by_pair[:, : rows.stop - rows.start].T

        self._scorer.score(X, threads, receive, np.float64)
        return scores

    def _class_outputs(self, X: Matrix, threads: int, calibrated: bool) -> tuple[Floats, Floats | None]:
        height, classes = X.shape[0], len(self.counts)
        scores = np.empty((height, classes) if classes > 2 else height)
        chances = np.empty((height, classes)) if calibrated else None
        coupling = self._coupling if calibrated else None

        def receive(rows: slice, by_pair: Floats, by_class: Floats) -> None:
            scores[rows] = by_class if classes > 2 else by_pair[0, : rows.stop - rows.start]
            if coupling and chances is not None:
                coupling.fill(by_pair, chances[rows])

        needed = np.float64 if classes == 2 else coupling.precision if coupling else None
        self._scorer.score(X, threads, receive, needed)
        return scores, chances

    @cached_property
    def _coupling(self) -> Coupling:
        return Coupling(self.sigmoids, self.is_trained_class)

    @cached_property
    def _scorer(self) -> PairScorer:
        return (CompositeScorer if isinstance(self.kernel, Composite) else PairScorer)(
            self.kernel, self.vectors, self.support, self.coefficients, self.counts, self.intercepts
        )


def _finite(scores: Floats) -> Floats:
    if not (is_finite := np.isfinite(scores)).all():
        row = is_finite.reshape(len(scores), -1).all(axis=1).argmin()
        raise ValueError(f"Row {row + 1} overflows the kernel. Scale it as the training rows were scaled.")
    return scores
