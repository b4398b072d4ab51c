"""SIMD registers as Numba types, with their operators and functions. Plain numbers are broadcast."""

import functools
import math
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
from ..operations import OPCODES, OPERATIONS, Operation
from .dual import Dual, on_duals
from .vector import BITS, MASK, REAL, Vector


class Lanes(types.Type):
    def __init__(self, name: str, register: ir.Type, scalar: types.Type) -> None:
        super().__init__(name=f"{name}x{LANES}")
        self.register = register
        self.scalar = scalar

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


def _function(emit: Callable[..., Any], arity: int, result: Lanes | None = None) -> Any:
    """A function of `Vector`s or `Dual`s, as one that compiled code can call."""
    lower = _lowering(emit)
    if arity == 1:
        return intrinsic(lambda context, x: ((result or _kind([x]))(x), lower))
    return intrinsic(lambda context, x, y: (_kind([x, y])(x, y), lower))


def _emit(operation: Operation, *arguments: Any) -> Vector | Dual:
    return on_duals(operation, *arguments) if isinstance(arguments[0], Dual) else operation.on_lanes(*arguments)


LANE_FUNCTIONS = {name: _function(functools.partial(_emit, op), op.arity) for name, op in OPERATIONS.items()}
sqrt = LANE_FUNCTIONS["sqrt"]
plain_log = _function(Vector.plain_log, 1)
as_bits = _function(Vector.as_bits, 1, bits)
as_real = _function(Vector.as_real, 1, real)
smaller = _function(Vector.smaller, 2)
larger = _function(Vector.larger, 2)


@intrinsic
def operate(context: Any, opcode: types.Integer, a: Lanes, b: Lanes) -> Any:
    """The operation that has this opcode, or NaN if none has. An operation of one argument ignores b."""

    def lower(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
        operands = [_emitter(context, builder, value, a, a) for value in values[1:]]
        undefined = _broadcast(context, builder, types.float64, a, ir.DoubleType()(math.nan))
        result = cgutils.alloca_once(builder, a.register)
        builder.store(undefined, result)
        done = builder.append_basic_block("done")
        switch = builder.switch(values[0], done)
        for name, operation in OPERATIONS.items():
            block = builder.append_basic_block(name)
            switch.add_case(OPCODES[name], block)
            builder.position_at_end(block)
            builder.store(_register(builder, _emit(operation, *operands[: operation.arity])), result)
            builder.branch(done)
        builder.position_at_end(done)
        return builder.load(result)

    return a(opcode, a, b), lower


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
