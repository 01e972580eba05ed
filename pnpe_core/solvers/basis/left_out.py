"""Each row's score had it not been trained on, by one Newton step (Rahnama Rad and Maleki, 2020).

With the leverage h = f' inv(H) f and the row's own curvature d, its coefficient moves its score by
h / (1 - d h) for each unit. The basis is taken as given.
"""

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.solvers.basis.newton import BasisNewton

_HINGE_WIDTH = 0.5  # rows so near the margin would take up the pull of one that left
_ROUGH_SHARE = 0.1  # of its own score, beyond which a row's leverage is computed exactly


def prepare(newton: BasisNewton) -> None:
    """Make the matrix one whose leverages tell what leaving a row out would do."""
    problem, loss, beta = newton.problem, newton.loss, newton.beta
    if not problem.huber:
        newton.loss = loss._replace(centres=(problem.lower + problem.upper) / 2, width=_HINGE_WIDTH)
        newton.beta = newton.loss.wanted(newton.errors)
    newton.update_matrix()
    newton.loss, newton.beta = loss, beta


def scores(newton: BasisNewton, leverages: Floats, most: float, refines: bool) -> Floats:
    """After `prepare`. `leverages` are the probes' estimates, and `most` bounds the kernel's diagonal."""
    problem, errors = newton.problem, newton.errors
    width = problem.huber or _HINGE_WIDTH
    is_free = newton.loss.distances(errors) < 0 if problem.huber else np.abs(errors) < width / 2
    slopes = problem.ranges / width
    if refines:
        shares = slopes * leverages * (newton.beta != 0)
        rough = (shares > _ROUGH_SHARE).nonzero()[0]
        rough = np.sort(rough[np.argsort(-shares[rough])[: newton.most_sampled]])
        leverages[rough] = newton.curvature.leverages(problem.rows[rough])
    spans = leverages / np.maximum(1 - slopes * is_free * leverages, 1e-6)
    return problem.targets - errors - np.minimum(spans, 2 * most) * newton.beta
