"""A fitted SVM's numbers, as LIBSVM lays them out, and what both foreign formats need of them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from pnpe.errors import Invalid
from pnpe.features.arrays import dense
from pnpe.scoring.predictor import TablePredictor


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

    @classmethod
    def of(cls, model: TablePredictor) -> Self:
        svm, manifest = model.deciding, model.manifest
        factor = -1.0 if len(svm.n_support_) == 2 else manifest.target_scale
        intercepts = factor * svm.intercept_ + manifest.target_offset
        return cls(svm, sparse.csr_matrix(svm.support_vectors_), factor * dense(svm.dual_coef_), intercepts)

    @property
    def is_calibrated(self) -> bool:
        return hasattr(self.svm, "predict_proba")
