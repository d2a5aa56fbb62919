"""Short vectors of doubles for compiled code. LLVM maps them onto whatever vector instructions the processor has.

Left to itself the compiler vectorises neither exp nor the short loops that the sums consist of. Loads and stores take
a flat offset into a contiguous array and are not checked, so every table ends in LANES spare columns.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
POWERS = 8
"""How many powers `add_powers` adds at once."""

_DOUBLE, _INDEX = ir.DoubleType(), ir.IntType(32)
_DOUBLES, _INTEGERS = ir.VectorType(_DOUBLE, LANES), ir.VectorType(ir.IntType(64), LANES)
_FUSE = ("contract",)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="vsderive.vector")


vector = _Vector()


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(picks)), picks))


def _spread(builder: Any, value: Any, lanes: int = LANES) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    single = builder.insert_element(ir.VectorType(_DOUBLE, lanes)(ir.Undefined), value, _INDEX(0))
    return _shuffle(builder, single, single, [0] * lanes)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, lanes: int = LANES) -> Any:
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    return builder.bitcast(start, ir.VectorType(_DOUBLE, lanes).as_pointer())


def _operand(kind: Any) -> Any:
    return vector if kind == vector else types.float64


def _define_operator(operations: tuple[Any, Any], instruction: str) -> None:
    def typer(_: Any) -> Callable[..., Any]:
        return lambda a, b: vector if vector in (a, b) and {a, b} <= {vector, types.float64} else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*(_spread(builder, value) for value in arguments), flags=_FUSE)

    for operation in operations:
        type_callable(operation)(typer)
        for kinds in ((vector, vector), (vector, types.float64), (types.float64, vector)):
            lower_builtin(operation, *kinds)(lower)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv, operator.itruediv), "fdiv")


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A number in every lane."""
    return vector(types.float64), lambda context, builder, signature, arguments: _spread(builder, arguments[0])


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, 2, ..."""
    return vector(), lambda *_: _DOUBLES([float(lane) for lane in range(LANES)])


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=8)

    return vector(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=8)

    return types.void(array, types.intp, vector), build


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, and `otherwise` in the rest."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right, yes, no = (_spread(builder, value) for value in arguments)
        return builder.select(builder.fcmp_ordered("<", left, right), yes, no)

    return vector(*map(_operand, (a, b, then, otherwise))), build


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, lanes = arguments[0], LANES
        while lanes := lanes // 2:
            halves = (_shuffle(builder, value, value, list(range(start, start + lanes))) for start in (0, lanes))
            value = combine(builder, *halves)
        return builder.extract_element(value, _INDEX(0))

    return types.float64(vector), build


@intrinsic
def lane_sum(_: Any, value: Any) -> Any:
    return _reduction(lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def lane_min(_: Any, value: Any) -> Any:
    return _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@intrinsic
def exp(_: Any, value: Any) -> Any:
    """exp(x) for x <= 0, to rounding error; 0 below -300, which keeps slow subnormal numbers out of later products."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def constant(number: float) -> Any:
            return _DOUBLES([number] * LANES)

        def multiply_add(a: Any, b: Any, c: Any) -> Any:
            return builder.fadd(builder.fmul(a, b, flags=_FUSE), c, flags=_FUSE)

        # Adding 1.5 * 2**52 rounds x / log(2) to an integer k, and leaves the exponent field of 2**k in the low bits.
        x, rounder = arguments[0], constant(1.5 * 2**52 + 1023)
        bits = multiply_add(x, constant(1 / math.log(2)), rounder)
        rest = multiply_add(builder.fsub(bits, rounder), constant(-math.log(2)), x)
        series = constant(1 / math.factorial(12))
        for order in range(11, -1, -1):
            series = multiply_add(series, rest, constant(1 / math.factorial(order)))
        power = builder.bitcast(builder.shl(builder.bitcast(bits, _INTEGERS), _INTEGERS([52] * LANES)), _DOUBLES)
        in_range = builder.fcmp_ordered(">", x, constant(-300.0))
        return builder.select(in_range, builder.fmul(series, power), constant(0.0))

    return vector(vector), build


@intrinsic
def add_powers(_: Any, array: Any, offset: Any, t: Any, weight: Any) -> Any:
    """array.flat[offset + k] += weight * t**k for k < POWERS."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        ones = ir.VectorType(_DOUBLE, POWERS)([1.0] * POWERS)
        powers, square = ones, _spread(builder, arguments[2], POWERS)
        for bit in range(POWERS.bit_length() - 1):
            picks = [lane + POWERS * (lane >> bit & 1) for lane in range(POWERS)]
            powers = builder.fmul(powers, _shuffle(builder, ones, square, picks))
            square = builder.fmul(square, square)
        address = _address(context, builder, array, arguments[0], arguments[1], POWERS)
        added = builder.fmul(powers, _spread(builder, arguments[3], POWERS), flags=_FUSE)
        builder.store(builder.fadd(builder.load(address, align=8), added, flags=_FUSE), address, align=8)

    return types.void(array, types.intp, types.float64, types.float64), build
