"""SIMD registers as Numba types, with their operators and functions. Plain numbers are broadcast."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

from ..layout import LANES
from .dual import Dual
from .vector import BITS, MASK, REAL, Vector


class Lanes(types.Type):
    def __init__(self, name: str, register: ir.Type, scalar: types.Type) -> None:
        super().__init__(name=f"{name}x{LANES}")
        self.register, self.scalar = register, scalar

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if isinstance(other, types.Number) else None

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return self if isinstance(other, types.Number) else None


real = Lanes("real", REAL, types.float64)
dual = Lanes("dual", ir.ArrayType(REAL, 2), types.float64)
bits = Lanes("bits", BITS, types.int64)
mask = Lanes("mask", MASK, types.boolean)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.register)


def _emitter(context: Any, builder: ir.IRBuilder, value: ir.Value, given: types.Type, wanted: Lanes) -> Any:
    if given == dual:
        return Dual(*(Vector(builder, builder.extract_value(value, part)) for part in (0, 1)))
    if isinstance(given, Lanes):
        return Vector(builder, value)
    scalar = context.cast(builder, value, given, wanted.scalar)
    first = builder.insert_element(ir.VectorType(scalar.type, LANES)(None), scalar, ir.IntType(32)(0))
    spread = Vector(builder, builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None)))
    return Dual(spread, spread.like(0)) if wanted == dual else spread


def _register(builder: ir.IRBuilder, result: Vector | Dual) -> ir.Value:
    if isinstance(result, Vector):
        return result.value
    return builder.insert_value(builder.insert_value(dual.register(None), result.value.value, 0), result.slope.value, 1)


@lower_cast(types.Number, Lanes)
def _broadcast(context: Any, builder: ir.IRBuilder, given: types.Type, wanted: Lanes, value: ir.Value) -> ir.Value:
    return _register(builder, _emitter(context, builder, value, given, wanted))


def _kind(arguments: Sequence[types.Type]) -> Lanes:
    """The type that plain numbers take among these arguments."""
    return next((kind for kind in (dual, real, bits) if kind in arguments), real)


def _lowering(emit: Callable[..., Any]) -> Callable[..., ir.Value]:
    def lower(context: Any, builder: ir.IRBuilder, call: Any, values: Sequence[ir.Value]) -> ir.Value:
        kind = _kind(call.args)
        emitters = [_emitter(context, builder, *pair, kind) for pair in zip(values, call.args, strict=True)]
        return _register(builder, emit(*emitters))

    return lower


def _teach(function: Any, emit: Callable[..., Any], arity: int, result: Lanes | None = None) -> None:
    class Typing(AbstractTemplate):
        def generic(self, arguments: Sequence[types.Type], keywords: Any) -> Any:
            if any(isinstance(argument, Lanes) for argument in arguments):
                kind = mask if mask in arguments else result or _kind(arguments)
                return signature(kind, *map(types.unliteral, arguments))
            return None

    infer_global(function)(Typing)
    for pattern in [(Lanes,)] if arity == 1 else [(Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)]:
        lower_builtin(function, *pattern)(_lowering(emit))


for _name in ("add", "sub", "mul", "truediv", "and", "or", "xor", "lshift", "rshift"):
    _operator = getattr(operator, f"__{_name}__")
    _teach(_operator, _operator, 2)
    _teach(getattr(operator, f"i{_name}"), _operator, 2)
for _operator in (operator.lt, operator.le, operator.gt, operator.ge):
    _teach(_operator, _operator, 2, mask)
for _operator in (operator.neg, operator.invert, abs):
    _teach(_operator, _operator, 1)
_teach(operator.eq, Vector.equals, 2, mask)


def _unary(name: str, result: Lanes | None = None) -> Any:
    """The method of `Vector` or `Dual` of that name, as a function for compiled code."""
    lower = _lowering(operator.methodcaller(name))
    return intrinsic(lambda context, x: ((result or _kind([x]))(x), lower))


def _binary(name: str) -> Any:
    lower = _lowering(lambda x, y: getattr(x, name)(y))
    return intrinsic(lambda context, x, y: (_kind([x, y])(x, y), lower))


exp, log, plain_log, sqrt, sin, cos = map(_unary, ("exp", "log", "plain_log", "sqrt", "sin", "cos"))
positive, nonnegative, rounded = map(_unary, ("positive", "nonnegative", "rounded"))
as_bits, as_real = _unary("as_bits", bits), _unary("as_real", real)
power, species_power, slope_power = map(_binary, ("power", "species_power", "slope_power"))
minimum, maximum, smaller, larger = map(_binary, ("minimum", "maximum", "smaller", "larger"))


@intrinsic
def splat(context: Any, number: types.Type) -> Any:
    return real(number), _lowering(lambda spread: spread)


@intrinsic
def where(context: Any, condition: Lanes, chosen: types.Type, otherwise: types.Type) -> Any:
    return _kind((chosen, otherwise))(condition, chosen, otherwise), _lowering(lambda m, a, b: a.where(m, b))


def _packed(builder: ir.IRBuilder, condition: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(condition, ir.IntType(LANES)), ir.IntType(64))


@intrinsic
def any_lane(context: Any, condition: Lanes) -> Any:
    return types.boolean(condition), lambda _, builder, call, values: cgutils.is_true(
        builder, _packed(builder, *values)
    )


@intrinsic
def lane_bits(context: Any, condition: Lanes) -> Any:
    """An integer with a bit for each lane."""
    return types.int64(condition), lambda _, builder, call, values: _packed(builder, *values)


@intrinsic
def first_lane(context: Any, packed: types.Integer) -> Any:
    return types.int64(types.int64), lambda _, builder, call, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def weighted(context: Any, weights: types.UniTuple, rows: types.CPointer, stride: types.Integer) -> Any:
    """The sum of weights[j] * rows[j * stride], unrolled."""

    def lower(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
        terms = []
        for index in range(len(weights)):
            weight = _emitter(context, builder, builder.extract_value(values[0], index), weights.dtype, real)
            row = builder.gep(values[1], [builder.mul(values[2], values[2].type(index))])
            terms.append(weight * Vector(builder, builder.load(row)))
        return sum(terms[1:], terms[0]).value

    return real(weights, rows, types.int64), lower
