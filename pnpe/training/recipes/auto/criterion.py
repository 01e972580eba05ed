"""How well a kernel suits a batch of rows, as the derivative of a loss by the kernel's matrix.

With a wide Huber loss an SVM is close to a Gaussian process whose noise is `huber / C`. So with A the inverse
of K plus that noise, and alpha = A y, two measures have closed forms (Rasmussen and Williams, 2006, ch. 5):

    the evidence                  y' alpha / 2 - log det(A) / 2
    the leave-one-out errors      e = alpha / diag(A),  in the loss  rows * log(sum(e^2)) / 2

The second is what the model is judged on, and holds where the noise is not Gaussian. The first is steadier.
"""

import numpy as np
from scipy.linalg import blas, lapack

EVIDENCE_SHARE = 0.3
LEAST_ERROR = 1e-4  # squared, for a target of variance 1: there is no more to gain below it


def sensitivity(matrix: np.ndarray, targets: np.ndarray, are_classes: bool) -> np.ndarray | None:
    """-2 times the derivative, or None if rounding made the matrix indefinite. All is in float32.

    `matrix` includes the noise, and is overwritten. A class's row has no error beyond the margin.
    """
    factor, failure = lapack.spotrf(matrix.T, lower=True, overwrite_a=True)
    if failure:
        return None
    half = lapack.spotri(factor, lower=True, overwrite_c=True)[0]
    inverse, diagonal = half + half.T, half.diagonal()[:, None]
    np.fill_diagonal(inverse, diagonal)
    alpha = inverse @ targets
    errors = alpha / diagonal
    if are_classes:
        errors[errors * targets < 0] = 0
    scale = (1 - EVIDENCE_SHARE) * len(matrix) / ((errors**2).sum() + LEAST_ERROR * errors.size)
    pull = inverse @ (scale * errors / diagonal) + EVIDENCE_SHARE / 2 / targets.shape[1] * alpha
    spread = inverse * np.sqrt(2 * scale * (errors**2 / diagonal).sum(axis=1))
    result = -(spread @ spread.T) - EVIDENCE_SHARE * inverse
    left, right = np.hstack([pull, alpha]), np.hstack([alpha, pull])
    return blas.sgemm(1.0, left, right, 1.0, result.T, trans_b=True, overwrite_c=True).T
