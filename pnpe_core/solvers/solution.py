"""What a solve gives, and what a later one can start from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.certificate import Certificate
from pnpe_core.solvers.problem import DualProblem


class Products(NamedTuple):
    """K beta for some rows, with what `Residuals` knows of each value's error."""

    rows: Indices
    values: Floats
    exact: np.ndarray
    error_bound: Floats
    update_mass: Floats

    def part(self, chosen: np.ndarray | slice) -> "Products":
        return Products(*(array[chosen] for array in self))

    def scaled(self, factor: float) -> "Products":
        return Products(
            self.rows, factor * self.values, self.exact, factor * self.error_bound, factor * self.update_mass
        )


@dataclass(frozen=True)
class Start:
    """The solution of a like problem. Its rows may repeat, and may be missing from the new one."""

    rows: Indices
    beta: Floats
    bias: float
    stretch: float = 1.0  # how much larger the new bounds are
    products: Products | None = None  # only for the very same rows and kernel: the certificate rests on them


@dataclass(frozen=True)
class Solution:
    """By the rows of the kernel engine's matrix, and in the problem's own units."""

    rows: Indices  # of the support vectors, in order within each class
    beta: Floats
    bias: float
    certificate: Certificate
    products: Products | None = None
    stretch: float = 1.0  # by which `beta` and `bias` exceed those of the problem as it was posed
    left_out: Floats | None = None  # for each row of the problem, its score had it not been trained on

    @classmethod
    def of(
        cls,
        problem: DualProblem,
        beta: Floats,
        bias: float,
        certificate: Certificate,
        products: Products | None = None,
    ) -> "Solution":
        """From a point of `problem.in_margin_units()`. The two copies of a row become one."""
        rows, beta = (problem.rows[::2], beta[::2] + beta[1::2]) if problem.tube else (problem.rows, beta)
        return cls(
            rows[beta != 0],
            problem.unit * beta[beta != 0],
            problem.unit * bias + problem.centre,
            certificate,
            products,
        )

    def as_start(self) -> Start:
        return Start(self.rows, self.beta, self.bias, products=self.products)
