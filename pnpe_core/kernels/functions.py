"""The kernel functions, all in one form.

With z = scale * (x - centre) and a term h(x) = offset - curvature * |z|^2 for each row, every kernel is

    k(x, x') = link(z . z' + h(x) + h(x'))

so one loop of multiply-adds serves them all. The link is 2**v for `rbf`, tanh for `sigmoid`, and a power for
`poly` and `linear`. Only `rbf` has a centre, because only it is unchanged by a shift.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from pnpe_core.jit import inlined
from pnpe_core.simd import exp2, if_greater

KERNEL_NAMES = ("rbf", "linear", "poly", "sigmoid")
EXPONENTIAL, POWER, TANH = range(3)
_TANH_RATE = 2 / math.log(2)


class KernelForm(NamedTuple):
    link: int
    degree: int
    scale: float
    offset: float
    curvature: float


@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float
    degree: int
    coef0: float

    @property
    def definite(self) -> bool:
        """Whether every matrix of this kernel is positive semi-definite, as a proof needs."""
        return self.name in ("rbf", "linear") or (self.name == "poly" and self.coef0 >= 0)

    @property
    def form(self) -> KernelForm:
        if self.name == "rbf":
            return KernelForm(EXPONENTIAL, 1, math.sqrt(2 * self.gamma / math.log(2)), 0.0, 0.5)
        if self.name == "linear":
            return KernelForm(POWER, 1, 1.0, 0.0, 0.0)
        link = POWER if self.name == "poly" else TANH
        return KernelForm(link, self.degree, math.sqrt(self.gamma), self.coef0 / 2, 0.0)


@inlined
def power(base: Any, degree: int) -> Any:
    result = if_greater(base, base, base, 1.0)  # a vector of ones
    while degree:
        if degree & 1:
            result = result * base
        degree >>= 1
        base = base * base
    return result


@inlined
def tanh(x: Any) -> Any:
    exponent = x * _TANH_RATE
    return 1.0 - 2.0 / (exp2(if_greater(exponent, 64.0, 64.0, exponent)) + 1.0)
