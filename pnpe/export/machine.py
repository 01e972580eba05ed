"""A fitted SVM's numbers, as LIBSVM lays them out, and what both foreign formats need of them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from pnpe.errors import Invalid
from pnpe.scoring.predictor import TablePredictor
from pnpe_core import KernelModel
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
    def of(cls, model: TablePredictor, part: KernelModel | None = None) -> Self:
        """Of the whole SVM, or of one cell's `part` of it."""
        own, scale = part or model.deciding.model_, model.manifest.target_scale
        intercepts = scale * own.intercepts + model.manifest.target_offset
        return cls(
            model.deciding, sparse.csr_matrix(own.vectors), scale * own.coefficients, intercepts, own.counts
        )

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
