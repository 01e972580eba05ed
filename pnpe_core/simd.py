"""Explicit vectors for Numba code.

LLVM's own vectoriser uses half of an AVX-512 register, and neither keeps a tile of sums in registers nor
vectorises an arg-max. A `Lanes` value is a few hardware registers wide, and LLVM splits it to suit the host.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_jitable, register_model, type_callable

from pnpe_core.arrays import Floats, Precision

# Four values must fit in half of the register file: 4 x 4 of AVX-512's 32, or 4 x 2 of AVX2's 16.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
VECTOR_BYTES = 256 if "+avx512f" in _FEATURES else 64
REGISTER = 8 if "+avx512f" in _FEATURES else 4  # float64 values in one
TILE = 16  # columns that pass a panel together: their values fill 4 KB of the first-level cache at most
_CACHE_LINE = 64
_INDEX = ir.IntType(32)


def _fitted_exp2(low: float) -> Any:
    return (
        np.polynomial.Chebyshev.interpolate(np.exp2, 5, (low, low + 1))
        .convert(kind=np.polynomial.Polynomial)
        .coef[::-1]
    )


# Polynomials for 2**r on [0, 1] and on [-1/2, 1/2], highest power first, within three roundings of the truth.
_EXP2_OF_FRACTION = _fitted_exp2(0.0)
_EXP2: dict[int, Any] = {
    32: _fitted_exp2(-0.5),
    64: [math.log(2) ** power / math.factorial(power) for power in range(12, -1, -1)],
}
# A float's bits are nearly its logarithm, so taking them from twice those of 1, less a little, inverts it.
_INVERSE = {32: (254 << 23) - int(0.101 * 2**23), 64: (2046 << 52) - int(0.101 * 2**52)}
LEAST_EXPONENT = -64.0  # exp2 goes no lower, which keeps later products clear of slow subnormals


class Lanes(types.Type):
    def __init__(self, element: Any, count: int | None = None) -> None:
        self.element = element
        self.count = count or VECTOR_BYTES * 8 // element.bitwidth
        super().__init__(f"Lanes({element}, {self.count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.element).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def padded(count: int, precision: Precision) -> int:
    """Round a length up to whole vectors."""
    lanes = VECTOR_BYTES // np.dtype(precision).itemsize
    return -(-count // lanes) * lanes


@register_jitable
def aligned(buffer: Floats) -> Floats:
    """Drop up to a cache line from the front of a buffer, so that no vector straddles two."""
    return buffer[(-np.int64(buffer.ctypes.data)) % _CACHE_LINE // buffer.itemsize :]


def _constant(vector_type: Any, value: float) -> Any:
    return ir.Constant(vector_type, [value] * vector_type.count)


def _broadcast(context: Any, builder: Any, lanes: Lanes, value: Any, value_type: Any) -> Any:
    if isinstance(value_type, Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, value_type, lanes.element), _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INDEX, lanes.count), None))


def _lanewise(emit: Callable[..., Any], *operands: Any) -> Any:
    """Type and generate an operation whose operands are vectors, or scalars that fill every lane."""
    lanes = next(operand for operand in operands if isinstance(operand, Lanes))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        typed = zip(values, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, lanes, *pair) for pair in typed))

    return lanes(*operands), generate


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: Any = None) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    vector_type = context.get_value_type(lanes or Lanes(signature.args[0].dtype))
    return builder.bitcast(builder.gep(array.data, [offset]), vector_type.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Read a vector at a flat offset of a contiguous array, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return Lanes(array.dtype)(array, offset), generate


@intrinsic
def load_tile(_: Any, array: Any, offset: Any) -> Any:
    """`load`, for a vector of `TILE` values."""
    lanes = Lanes(array.dtype, TILE)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, lanes), align=4)

    return lanes(array, offset), generate


@intrinsic
def load_register(_: Any, array: Any, offset: Any) -> Any:
    """`load`, for one register of float64, from an array of either precision."""
    lanes = Lanes(types.float64, REGISTER)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(
            _address(context, builder, signature, values, Lanes(array.dtype, REGISTER)), align=4
        )
        return (
            vector if array.dtype == types.float64 else builder.fpext(vector, context.get_value_type(lanes))
        )

    return lanes(array, offset), generate


@intrinsic
def row_starts(_: Any, chosen: Any, first: Any, width: Any) -> Any:
    """For `load_across`: the offsets of the rows from `chosen[first]` on. The last row fills spare lanes."""
    lanes = Lanes(types.int64, REGISTER)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, starts = (
            context.make_array(chosen)(context, builder, values[0]),
            context.get_value_type(lanes)(None),
        )
        last = builder.sub(array.nitems, array.nitems.type(1))
        for lane in range(REGISTER):
            place = builder.add(values[1], last.type(lane))
            row = builder.load(
                builder.gep(array.data, [builder.select(builder.icmp_signed("<", place, last), place, last)])
            )
            starts = builder.insert_element(starts, builder.mul(row, values[2]), _INDEX(lane))
        return starts

    return lanes(chosen, types.int64, types.int64), generate


@intrinsic
def load_across(_: Any, array: Any, starts: Any, shift: Any) -> Any:
    """One value from each of some rows. Plain loads, since the gather instruction is slow on many cores."""
    lanes = Lanes(array.dtype, REGISTER)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, vector = (
            context.make_array(array)(context, builder, values[0]).data,
            context.get_value_type(lanes)(None),
        )
        for lane in map(_INDEX, range(REGISTER)):
            row = builder.gep(data, [builder.extract_element(values[1], lane)])
            vector = builder.insert_element(vector, builder.load(builder.gep(row, [values[2]])), lane)
        return vector

    return lanes(array, starts, types.int64), generate


@intrinsic
def register_of(_: Any, value: Any) -> Any:
    lanes = Lanes(types.float64, REGISTER)
    return lanes(value), lambda context, builder, _, values: _broadcast(
        context, builder, lanes, values[0], value
    )


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector at a flat offset, unchecked, rounding it to the array's precision."""
    lanes = Lanes(array.dtype, vector.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[2] if lanes == vector else builder.fptrunc(values[2], context.get_value_type(lanes))
        builder.store(value, _address(context, builder, signature, values, lanes), align=4)

    return types.void(array, offset, vector), generate


@intrinsic
def stream(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """`store`, past the cache, which spares reading what is overwritten. The address begins a cache line."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        stored = builder.store(values[2], _address(context, builder, signature, values), align=_CACHE_LINE)
        stored.set_metadata("nontemporal", builder.module.add_metadata([_INDEX(1)]))

    return types.void(array, offset, vector), generate


@intrinsic
def misalignment(_: Any, array: Any) -> Any:
    """The bytes from an array's start to the next cache line's."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.ptrtoint(
            context.make_array(array)(context, builder, values[0]).data, ir.IntType(64)
        )
        return builder.and_(builder.neg(address), address.type(_CACHE_LINE - 1))

    return types.int64(array), generate


def _prefetching(size: int, is_write: bool, ahead: int = 0) -> Callable[..., None]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for line in range(ahead, ahead + size, _CACHE_LINE):  # data, into the second-level cache
            builder.call(
                function, [builder.gep(start, [_INDEX(line)]), _INDEX(int(is_write)), _INDEX(2), _INDEX(1)]
            )

    return generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start fetching the vector at a flat offset, to be written soon. Any offset is safe."""
    return types.void(array, offset), _prefetching(VECTOR_BYTES, True)


@intrinsic
def prefetch_line(_: Any, array: Any, offset: Any) -> Any:
    """`prefetch`, for one cache line that is to be read."""
    return types.void(array, offset), _prefetching(_CACHE_LINE, False)


@intrinsic
def prefetch_ahead(_: Any, array: Any, offset: Any) -> Any:
    """`prefetch`, for a loop that reads on from there. The processor's own foresight ends with each page."""
    return types.void(array, offset), _prefetching(VECTOR_BYTES, False, 2048)


@intrinsic
def filled(_: Any, like: Any, value: Any) -> Any:
    """A vector of one value, in the precision of the array `like`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _broadcast(context, builder, signature.return_type, values[1], signature.args[1])

    return Lanes(like.dtype)(like, value), generate


@intrinsic
def lane_numbers(_: Any, like: Any) -> Any:
    """The vector 0, 1, 2 and so on."""
    lanes = Lanes(like.dtype)

    def generate(context: Any, *_: Any) -> Any:
        return ir.Constant(context.get_value_type(lanes), [float(lane) for lane in range(lanes.count)])

    return lanes(like), generate


@intrinsic
def lane_count(_: Any, like: Any) -> Any:
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, Lanes(like.dtype).count)


def _bits(vector: Any) -> int:
    return 32 if isinstance(vector.type.element, ir.FloatType) else 64


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    name = (
        f"llvm.fmuladd.v{a.type.count}f{_bits(a)}"
        if isinstance(a.type, ir.VectorType)
        else "llvm.fmuladd.f64"
    )
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(a.type, [a.type] * 3), name)
    return builder.call(function, [a, b, c])


def _if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return _if_greater(builder, a, b, a, b)


def _polynomial(builder: Any, coefficients: Any, x: Any) -> Any:
    value, *rest = (_constant(x.type, float(coefficient)) for coefficient in coefficients)
    for coefficient in rest:
        value = _fma(builder, value, x, coefficient)
    return value


def _scaled_exp2(builder: Any, x: Any) -> Any:
    """AVX-512 has instructions for the fraction and for the scaling, which spare a third of the work."""

    def pick(left: Any, right: Any, lanes: range) -> Any:
        return builder.shuffle_vector(
            left, right, ir.Constant(ir.VectorType(_INDEX, len(lanes)), list(lanes))
        )

    def instruction(name: str, first: Any, second: Any) -> Any:
        given = [first, second, first, ir.IntType(16)(-1), _INDEX(4)]  # all lanes, in the usual rounding
        kind = ir.FunctionType(first.type, [each.type for each in given])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.avx512.mask.{name}.ps.512"), given
        )

    parts = [pick(x, x, range(start, start + 16)) for start in range(0, x.type.count, 16)]
    fractions = (instruction("reduce", part, _INDEX(9)) for part in parts)  # 9 rounds down, quietly
    parts = [
        instruction("scalef", _polynomial(builder, _EXP2_OF_FRACTION, fraction), part)
        for fraction, part in zip(fractions, parts, strict=True)
    ]
    while len(parts) > 1:
        parts = [pick(a, b, range(2 * a.type.count)) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _exp2(builder: Any, x: Any) -> Any:
    bits = _bits(x)
    mantissa = 23 if bits == 32 else 52
    x = _maximum(builder, x, _constant(x.type, LEAST_EXPONENT))
    if bits == 32 and "+avx512dq" in _FEATURES:
        return _scaled_exp2(builder, x)
    # Adding this constant rounds x to an integer and leaves it in the lowest bits.
    rounder = _constant(x.type, 1.5 * 2.0**mantissa)
    shifted = builder.fadd(x, rounder)
    fraction = builder.fsub(x, builder.fsub(shifted, rounder))
    power = _polynomial(builder, _EXP2[bits], fraction)
    integers = ir.VectorType(ir.IntType(bits), x.type.count)
    exponent = builder.shl(builder.bitcast(shifted, integers), _constant(integers, mantissa))
    return builder.bitcast(builder.add(builder.bitcast(power, integers), exponent), x.type)


def _rough_inverse(builder: Any, x: Any) -> Any:
    integers = ir.VectorType(ir.IntType(_bits(x)), x.type.count)
    return builder.bitcast(
        builder.sub(_constant(integers, _INVERSE[_bits(x)]), builder.bitcast(x, integers)), x.type
    )


@intrinsic
def rough_inverse(_: Any, x: Any) -> Any:
    """1 / x to about 5%, for x of 0 or more, in a tenth of a division's time."""
    return _lanewise(_rough_inverse, x)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    return _lanewise(_fma, a, b, c)


@intrinsic
def scalar_fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`fma` for one float64, rounded just as a lane is."""
    return types.float64(a, b, c), lambda _, builder, __, values: _fma(builder, *values)


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _lanewise(_if_greater, a, b, then, otherwise)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(_maximum, a, b)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(lambda builder, x, y: _if_greater(builder, y, x, x, y), a, b)


@intrinsic
def exp2(_: Any, x: Any) -> Any:
    """Two to the power x. The caller keeps x below the overflow threshold."""
    return _lanewise(_exp2, x)


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rest = values[0]
        while (half := rest.type.count // 2) > 0:
            picks = (list(range(start, start + half)) for start in (0, half))
            masks = (ir.Constant(ir.VectorType(_INDEX, half), pick) for pick in picks)
            rest = _maximum(builder, *[builder.shuffle_vector(rest, rest, mask) for mask in masks])
        return builder.extract_element(rest, _INDEX(0))

    return vector.element(vector), generate


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    """Typed and lowered directly: an overload would be compiled as a function for each pair of types."""

    def result(a: Any, b: Any) -> Any:
        return a if isinstance(a, Lanes) else b if isinstance(b, Lanes) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        typed = zip(values, signature.args, strict=True)
        return getattr(builder, instruction)(
            *(_broadcast(context, builder, signature.return_type, *pair) for pair in typed)
        )

    type_callable(symbol)(lambda _: result)
    for operands in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(symbol, *operands)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
