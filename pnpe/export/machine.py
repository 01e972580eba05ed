"""A fitted SVM's numbers, as LIBSVM lays them out, and what both foreign formats need of them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from pnpe.errors import Invalid
from pnpe.features.arrays import dense
from pnpe.scoring.predictor import TablePredictor
from pnpe_core.pair_layout import is_shared, unshared

_MOST_UNSHARED = 1 << 23  # coefficients: their text then takes some hundreds of megabytes


def inexpressible(format_name: str, what: str, instead: str = "pnpe") -> Invalid:
    return Invalid(
        "not_exportable", f"The {format_name} format cannot express {what}. Export as {instead} instead."
    )


@dataclass(frozen=True)
class Machine:
    """A pair's score is positive for its first class. A regression's is in the user's units."""

    svm: Any
    vectors: sparse.csr_matrix
    coefficients: np.ndarray
    intercepts: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, model: TablePredictor, format_name: str) -> Self:
        if model.svm.certificate_.cells:
            raise inexpressible(format_name, "a model with cells (`cell_rows`)")
        svm, manifest = model.deciding, model.manifest
        factor = -1.0 if len(svm.n_support_) == 2 else manifest.target_scale
        intercepts = factor * svm.intercept_ + manifest.target_offset
        vectors = sparse.csr_matrix(svm.support_vectors_)
        return cls(svm, vectors, factor * dense(svm.dual_coef_), intercepts, svm.n_support_)

    def unshared(self) -> Self:
        """With each vector in only the pairs of its own class."""
        if not is_shared(self.coefficients, self.counts):
            return self
        if self.coefficients.size > _MOST_UNSHARED:
            raise inexpressible("libsvm", "a basis that so many classes share", "onnx or pnpe")
        copies, coefficients, counts = unshared(self.coefficients, self.counts)
        return replace(self, vectors=self.vectors[copies], coefficients=coefficients, counts=counts)

    @property
    def is_calibrated(self) -> bool:
        return hasattr(self.svm, "predict_proba")
