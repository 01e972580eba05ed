"""The one form in which the compiled loops see every kernel.

With the coordinates z = scale * (x - centre) and a term h for each row,

    k(x, x') = link(h + h' + sum(pairing(z, z')))

| kernel    | pairing    | h           | link                                |
|-----------|------------|-------------|-------------------------------------|
| rbf       | z z'       | -|z|^2 / 2  | 2**v                                |
| laplacian | min(z, z') | -sum(z) / 2 | 2**v                                |
| tanimoto  | z z'       | -|z|^2 / 2  | (s + v) / (s - v), s = -(h + h')    |
| poly      | z z'       | coef0 / 2   | v**degree; `linear` is its degree 1 |
| sigmoid   | z z'       | coef0 / 2   | tanh(v)                             |

The second line is |z - z'| = z + z' - 2 min(z, z'), which takes two instructions where the difference takes
three. For sparse rows the pairing must be 0 where either is, so it is the overlap of the intervals from 0 to
z and to z', and h is -sum(|z|) / 2. Only stationary kernels have a centre.
"""

import math
from typing import Any, NamedTuple

from pnpe_core.jit import inlined
from pnpe_core.simd import exp2, if_greater, maximum, minimum

EXPONENTIAL, RATIO, POWER, TANH = range(4)
_TANH_RATE = 2 / math.log(2)
_SATURATED = 64.0  # an exponent at which tanh is 1 in float64
_LARGEST_COORDINATE = 1e15  # its square fits a float32; rows that reach it are far, so no result changes


class KernelForm(NamedTuple):
    link: int
    scale: float
    offset: float = 0.0
    degree: int = 1
    is_manhattan: bool = False


@inlined
def coordinate(value: float, form: KernelForm) -> float:
    z = value * form.scale
    return min(max(z, -_LARGEST_COORDINATE), _LARGEST_COORDINATE) if form.link == EXPONENTIAL else z


@inlined
def coordinates(values: Any, form: KernelForm) -> Any:
    """`coordinate`, for a vector."""
    limit = _LARGEST_COORDINATE if form.link == EXPONENTIAL else math.inf
    return minimum(maximum(values * form.scale, -limit), limit)


@inlined
def summand(z: float, form: KernelForm, is_sparse: bool) -> float:
    """What a coordinate adds to the sum that `term` takes."""
    return z * z if not form.is_manhattan else abs(z) if is_sparse else z


@inlined
def term(total: float, form: KernelForm) -> float:
    return -total / 2 if form.link <= RATIO else form.offset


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
    return 1.0 - 2.0 / (exp2(if_greater(exponent, _SATURATED, _SATURATED, exponent)) + 1.0)


@inlined
def ratio(argument: Any, terms: Any) -> Any:
    """`terms` is h + h', which is 0 only for two rows of zeros."""
    return if_greater(0.0, terms, (terms - argument) / (terms + argument), 1.0)
