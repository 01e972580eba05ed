"""A kernel for tables: two exponentials, each with its own weight for every column.

A row is laid out as [codes | radii | positions | the rest]. Between two rows,

    a category is  r + r'  apart if their codes differ, and  |r - r'|  if not;
    a position is  |x - x'|  apart;
    k = sum over t of  amplitude[t] * exp(-weights[t] . those distances - gamma[t] * |rest - rest'|^2)

A category's distance is the L1 distance between one-hot vectors of length r. So each term is a Laplacian
kernel times an rbf kernel, and the sum is positive semi-definite.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

from pnpe_core.kernels.functions import Kernel


@dataclass(frozen=True)
class Composite(Kernel):
    """Give one as an estimator's `kernel`.

    >>> from pnpe_core import SVR
    >>> kernel = Composite(amplitudes=(1.0, 4.0), weights=((1.0,), (0.1,)), dense_width=1)
    >>> SVR(kernel=kernel, C=1000, epsilon=0, huber=1).fit([[0.0], [1.0]], [0, 1]).certificate_.objective
    'huber'
    """

    name = "composite"
    gamma_power = 0

    gamma: float = 0.0
    amplitudes: tuple[float, ...] = (0.5, 0.5)
    gammas: tuple[float, ...] = (0.0, 0.0)
    weights: tuple[tuple[float, ...], ...] = ((), ())  # of the categories, then of the positions
    categories: int = 0
    dense_width: int = 0  # later columns are held sparse

    def __post_init__(self) -> None:
        """The compiled loop checks no index."""
        first, second = self.weights
        numbers = *self.amplitudes, *self.gammas, *first, *second
        is_valid = (
            len(self.amplitudes) == len(self.gammas) == 2
            and 0 <= self.categories <= len(first) == len(second) <= self.dense_width - self.categories
            and all(0 <= number < math.inf for number in numbers)
            and min(self.amplitudes) > 0
        )
        if not is_valid:
            raise ValueError(
                "A composite kernel has two terms, whose weights fit its columns and are 0 or more"
            )

    @property
    def rest(self) -> int:
        """The first column after the positions."""
        return self.categories + len(self.weights[0])

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        return cls(
            amplitudes=tuple(map(float, fields["amplitudes"])),
            gammas=tuple(map(float, fields["gammas"])),
            weights=tuple(tuple(map(float, own)) for own in fields["weights"]),
            categories=int(fields["categories"]),
            dense_width=int(fields["dense_width"]),
        )
