"""A class for each kernel, and the registry that finds one by its name.

Code outside this folder asks a kernel for its properties, never for its name.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.kernels.form import EXPONENTIAL, POWER, RATIO, TANH, KernelForm

_FLOAT32_NORMS = 1e-30, 1e30  # squared lengths whose sums neither overflow nor turn subnormal


@dataclass(frozen=True)
class Kernel:
    """The parameters are scikit-learn's. Each kernel reads those that it needs."""

    name: ClassVar[str]
    gamma_power: ClassVar[int] = 2  # gamma is in units of 1 / length to this power; 0 if it has no effect
    other_parameters: ClassVar[tuple[str, ...]] = ()
    is_linear: ClassVar[bool] = False  # a model then has a weight vector
    is_stationary: ClassVar[bool] = False  # it depends only on x - z, is at most 1, and fades with distance
    is_pairwise: ClassVar[bool] = False  # the input is kernel values, with a column for each training row
    is_compiled: ClassVar[bool] = True  # its values come from `form`, not from the caller

    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @classmethod
    def parameters(cls) -> tuple[str, ...]:
        """Those that its values depend on."""
        return ("gamma",) * bool(cls.gamma_power) + cls.other_parameters

    @property
    def definite(self) -> bool:
        """Whether every matrix of this kernel is positive semi-definite, as a proof needs."""
        return True

    @property
    def form(self) -> KernelForm:
        raise NotImplementedError

    def magnitudes(self, norms: Callable[[], Floats]) -> Floats | float:
        """A number for each row such that |k(x, z)| is at most the product of the two.

        `norms` gives the rows' sizes in the coordinates of `form`.
        """
        return 1.0

    def suits_float32(self, norms: Callable[[], Floats]) -> bool:
        """Only bounded values have a useful bound on their float32 error."""
        return self.is_stationary


class Rbf(Kernel):
    """exp(-gamma * sum((x - z)**2))"""

    name = "rbf"
    is_stationary = True

    @property
    def form(self) -> KernelForm:
        return KernelForm(EXPONENTIAL, math.sqrt(2 * self.gamma / math.log(2)))


class Laplacian(Kernel):
    """exp(-gamma * sum(abs(x - z)))"""

    name = "laplacian"
    gamma_power = 1
    is_stationary = True

    @property
    def form(self) -> KernelForm:
        return KernelForm(EXPONENTIAL, 2 * self.gamma / math.log(2), is_manhattan=True)


class Linear(Kernel):
    """x.z"""

    name = "linear"
    gamma_power = 0
    is_linear = True

    @property
    def form(self) -> KernelForm:
        return KernelForm(POWER, 1.0)

    def magnitudes(self, norms: Callable[[], Floats]) -> Floats:
        return np.sqrt(norms())


class Polynomial(Kernel):
    """(gamma * x.z + coef0) ** degree"""

    name = "poly"
    other_parameters = "degree", "coef0"

    @property
    def definite(self) -> bool:
        return self.coef0 >= 0

    @property
    def form(self) -> KernelForm:
        return KernelForm(POWER, math.sqrt(self.gamma), self.coef0 / 2, self.degree)

    def magnitudes(self, norms: Callable[[], Floats]) -> Floats:
        return (norms() + abs(self.coef0)) ** (self.degree / 2)


class Sigmoid(Kernel):
    """tanh(gamma * x.z + coef0)"""

    name = "sigmoid"
    other_parameters = ("coef0",)

    @property
    def definite(self) -> bool:
        return False

    @property
    def form(self) -> KernelForm:
        return KernelForm(TANH, math.sqrt(self.gamma), self.coef0 / 2)


class Tanimoto(Kernel):
    """x.z / (x.x + z.z - x.z), and 1 between two rows of zeros."""

    name = "tanimoto"
    gamma_power = 0

    @property
    def form(self) -> KernelForm:
        return KernelForm(RATIO, 1.0)

    def magnitudes(self, norms: Callable[[], Floats]) -> Floats:
        return np.where(np.isfinite(4 * norms()), 1.0, np.inf)  # the denominator adds up four such terms

    def suits_float32(self, norms: Callable[[], Floats]) -> bool:
        sizes = norms()
        return bool(((sizes == 0) | ((sizes > _FLOAT32_NORMS[0]) & (sizes < _FLOAT32_NORMS[1]))).all())


class Precomputed(Kernel):
    """The caller's own values."""

    name = "precomputed"
    gamma_power = 0
    is_pairwise = True
    is_compiled = False

    def values(self, X: Any, vectors: Any, support: Any) -> Any:
        """Between X and the `vectors`, which were the training rows at `support`."""
        return X[:, support]


@dataclass(frozen=True)
class FunctionKernel(Precomputed):
    """The caller's own function of two matrices."""

    name = "callable"
    is_pairwise = False

    function: Any = None

    def values(self, X: Any, vectors: Any, support: Any) -> Any:
        return self.function(X, vectors)


KERNELS = {kind.name: kind for kind in (Rbf, Laplacian, Linear, Polynomial, Sigmoid, Tanimoto, Precomputed)}
KERNEL_NAMES = tuple(name for name, kind in KERNELS.items() if kind.is_compiled)


def kernel_class(kernel: Any) -> type[Kernel]:
    """The class for an estimator's `kernel`: a name, a function, or a kernel with all its parameters."""
    if isinstance(kernel, Kernel):
        return type(kernel)
    if callable(kernel):
        return FunctionKernel
    if not isinstance(kernel, str) or kernel not in KERNELS:
        names = ", ".join(map(repr, KERNELS))
        raise ValueError(f"The parameter kernel is {kernel!r}, but must be one of {names}, or a function.")
    return KERNELS[kernel]


def make_kernel(kernel: Any, gamma: float = 1.0, degree: int = 3, coef0: float = 0.0) -> Kernel:
    """
    >>> make_kernel("laplacian", gamma=0.5)
    Laplacian(gamma=0.5, degree=3, coef0=0.0)
    """
    if isinstance(kernel, Kernel):
        return kernel
    kind = kernel_class(kernel)
    if kind.is_compiled:
        return kind(float(gamma), int(degree), float(coef0))
    return FunctionKernel(0.0, 1, 0.0, kernel) if callable(kernel) else kind(0.0, 1, 0.0)
