"""A SIMD vector type for numba, so that the kernel's speed owes nothing to the auto-vectoriser.

A `Lanes` value is BYTES of floats, which LLVM spreads over several registers. The independent
registers hide the latency of long polynomials. Arithmetic broadcasts scalars and may fuse a
multiply with an add, but is never reordered and keeps NaN and infinity.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.polynomial import Chebyshev, Polynomial
from numpy.polynomial.chebyshev import chebpts1

BYTES = 64

Vector: TypeAlias = Any  # a value of type `Lanes`, in compiled code
Typed: TypeAlias = tuple[Any, Callable[..., Any]]  # an intrinsic's signature and code generator


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = 8 * BYTES // dtype.bitwidth
        self.limits = np.finfo(str(dtype))
        self.llvm = ir.VectorType(
            ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType(), self.count
        )
        super().__init__(name=f"Lanes({dtype})")

    def integers(self, value: int, bits: int = 32) -> Any:
        return ir.VectorType(ir.IntType(bits), self.count)([value] * self.count)

    def call(self, builder: Any, name: str, *vectors: Any) -> Any:
        """Emit a call to the elementwise LLVM intrinsic `name`."""
        signature = ir.FunctionType(self.llvm, [self.llvm] * len(vectors))
        symbol = f"llvm.{name}.v{self.count}f{self.dtype.bitwidth}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, symbol), vectors
        )

    def broadcast(self, context: Any, builder: Any, value: Any, kind: Any) -> Any:
        if isinstance(kind, Lanes):
            return value
        scalar = context.cast(builder, value, kind, self.dtype)
        first = builder.insert_element(self.llvm(ir.Undefined), scalar, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, self.integers(0))


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)


def _elementwise(emit: Callable[..., Any], *kinds: Any) -> Typed:
    """Type an operation on vectors and scalars, whose code is `emit(builder, lanes, *vectors)`."""
    lanes = next(kind for kind in kinds if isinstance(kind, Lanes))

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, lanes, *(lanes.broadcast(context, builder, *pair) for pair in pairs))

    return lanes(*kinds), generate


def _define_operator(instruction: str, *operators: Callable[..., Any]) -> None:
    def emit(builder: Any, _: Lanes, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=["contract"])

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Typed:
        return _elementwise(emit, a, b)

    def implement(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        # numba compares this signature with the lambda's, annotations included.
        if isinstance(a, Lanes) or isinstance(b, Lanes):
            return lambda a, b: apply(a, b)
        return None

    for function in operators:
        overload(function)(implement)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub)
_define_operator("fmul", operator.mul)
_define_operator("fdiv", operator.truediv)


def _address(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    """The address of array[row, column], as a pointer to a vector."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    indices = [context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, indices)
    return builder.bitcast(pointer, Lanes(kind.dtype).llvm.as_pointer())


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Typed:
    """The vector that starts at array[row, column]. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return Lanes(array.dtype)(array, row, column), generate


@intrinsic
def spread(_: Any, array: Any, row: Any, column: Any) -> Typed:
    """array[row, column] in every lane. Bounds are not checked."""
    lanes = Lanes(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        address = _address(context, builder, signature, values)
        scalar = builder.load(builder.bitcast(address, lanes.llvm.element.as_pointer()))
        return lanes.broadcast(context, builder, scalar, array.dtype)

    return lanes(array, row, column), generate


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Typed:
    """Write a vector from array[row, column] on. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=4)

    return types.void(array, row, column, vector), generate


@intrinsic
def zero(_: Any, array: Any) -> Typed:
    """A vector of zeros with the array's dtype."""
    lanes = Lanes(array.dtype)
    return lanes(array), lambda *_: lanes.llvm(None)


@intrinsic
def lane_count(_: Any, array: Any) -> Typed:
    """How many of the array's elements make a vector, as a constant."""
    return types.intp(array), lambda context, *_: context.get_constant(
        types.intp, Lanes(array.dtype).count
    )


@intrinsic
def total(_: Any, vector: Any) -> Typed:
    """The sum of the lanes, by halving."""

    def generate(_: Any, builder: Any, __: Any, values: Sequence[Any]) -> Any:
        sums, count = values[0], vector.count
        while count := count // 2:
            mask = ir.VectorType(ir.IntType(32), count)
            low, high = (
                builder.shuffle_vector(sums, sums, mask(list(range(first, first + count))))
                for first in (0, count)
            )
            sums = builder.fadd(low, high)
        return builder.extract_element(sums, ir.IntType(32)(0))

    return vector.dtype(vector), generate


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Typed:
    """`then if a > b else otherwise`, lane by lane."""

    def emit(builder: Any, _: Lanes, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)

    return _elementwise(emit, a, b, then, otherwise)


@intrinsic
def with_sign(_: Any, size: Any, sign: Any) -> Typed:
    """The magnitude of `size` with the sign of `sign`."""
    return _elementwise(lambda builder, lanes, *v: lanes.call(builder, "copysign", *v), size, sign)


@intrinsic
def split_power(_: Any, vector: Any) -> Typed:
    """For t < 127, the pair (2^k, t - k), with k the nearest integer; 2^k is never subnormal."""
    limits = vector.limits
    lowest = vector.llvm([1.0 - limits.maxexp] * vector.count)  # whose bits make 2^k zero
    # Adding this rounds t to a whole number and leaves its biased exponent in the low bits.
    rounder = vector.llvm([2.0**limits.nmant + limits.maxexp - 1] * vector.count)
    shift = vector.integers(limits.nmant, limits.bits)

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        t = builder.select(builder.fcmp_ordered(">", values[0], lowest), values[0], lowest)
        rounded = builder.fadd(t, rounder)
        power = builder.shl(builder.bitcast(rounded, shift.type), shift)
        parts = builder.bitcast(power, vector.llvm), builder.fsub(t, builder.fsub(rounded, rounder))
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(vector, 2)(vector), generate


def polynomial(
    function: Callable[..., Any],
    radius: float,
    degrees: dict[int, int],
    weight: Callable[..., Any] = np.ones_like,
) -> Any:
    """An intrinsic for the weighted least-squares polynomial of `function` on [-radius, radius].

    `degrees` gives the degree for each number of bits in a float.
    """

    def emit(builder: Any, lanes: Lanes, v: Any) -> Any:
        nodes = radius * chebpts1(256)
        fit = partial(Chebyshev.fit, nodes, deg=degrees[lanes.limits.bits], w=weight(nodes))
        series = fit(function(nodes))
        series += fit(function(nodes) - series(nodes))  # wins back the digits that the fit lost
        result, *rest = (
            lanes.llvm([float(c)] * lanes.count) for c in series.convert(kind=Polynomial).coef[::-1]
        )
        for coefficient in rest:
            result = lanes.call(builder, "fmuladd", result, v, coefficient)
        return result

    @intrinsic
    def evaluate(_: Any, vector: Any) -> Typed:
        return _elementwise(emit, vector)

    return evaluate
