"""Every arithmetic operation, defined once.

The language's functions, constant folding, the tape interpreter, generated kernels, dual numbers, sympy's derivatives
and interval bounds all read this table, so a new operation is one more entry.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import intervals
from .intervals import Apply, IntervalRule

ROUNDING = 1e-12  # a value that is negative by no more than this counts as not negative


@dataclass(frozen=True)
class Operation:
    name: str
    arity: int
    on_arrays: Callable[..., Any]  # in NumPy
    on_lanes: Callable[..., Any]  # on the `Vector`s of native/vector.py
    bounds: IntervalRule
    # partials(apply, value, *arguments) gives the derivative by each argument. Python's own operators have none,
    # because dual numbers and sympy are built on them.
    partials: Callable[..., tuple[Any, ...]] | None = None
    spelling: str | None = None  # in a model file; None if only the compiler writes it
    sympy_name: str | None = None  # the function that shows it in a listing of equations, if sympy has one

    @property
    def is_operator(self) -> bool:
        return self.partials is None


def _chosen(apply: Apply, lead: Any) -> tuple[Any, Any]:
    """The derivatives of a choice that takes its first argument where `lead` is positive."""
    first = apply("positive", lead)
    return first, 1 - first


def _power_partials(apply: Apply, value: Any, base: Any, exponent: Any) -> tuple[Any, Any]:
    finite_log = apply("log", apply("max", apply("abs", base), 1e-300))  # so that 0 log 0 is 0
    return exponent * apply("slope_power", base, exponent - 1), value * finite_log


def _species_power(base: Any, exponent: Any) -> Any:
    return np.where((base < 0) & (exponent % 1 != 0), 0.0, np.power(base, exponent))


_TABLE = (
    Operation("add", 2, np.add, operator.add, intervals.rising("add"), spelling="+"),
    Operation("sub", 2, np.subtract, operator.sub, intervals.opposed("sub"), spelling="-"),
    Operation("mul", 2, np.multiply, operator.mul, intervals.product, spelling="*"),
    Operation("div", 2, np.divide, operator.truediv, intervals.ratio, spelling="/"),
    Operation("neg", 1, np.negative, operator.neg, intervals.negation, spelling="neg"),
    Operation(
        "exp",
        arity=1,
        on_arrays=np.exp,
        on_lanes=lambda x: x.exp(),
        bounds=intervals.rising("exp"),
        partials=lambda apply, value, x: (value,),
        spelling="exp",
        sympy_name="exp",
    ),
    Operation(
        "log",
        arity=1,
        on_arrays=np.log,
        on_lanes=lambda x: x.log(),
        bounds=intervals.rising("log", domain_start=0.0),
        partials=lambda apply, value, x: (1 / x,),
        spelling="log",
        sympy_name="log",
    ),
    Operation(
        "log10",
        arity=1,
        on_arrays=np.log10,
        on_lanes=lambda x: x.log() / math.log(10),
        bounds=intervals.rising("log10", domain_start=0.0),
        partials=lambda apply, value, x: (1 / (x * math.log(10)),),
        spelling="log10",
    ),
    Operation(
        "sqrt",
        arity=1,
        on_arrays=np.sqrt,
        on_lanes=lambda x: x.sqrt(),
        bounds=intervals.rising("sqrt", domain_start=0.0),
        partials=lambda apply, value, x: (0.5 / value,),
        spelling="sqrt",
        sympy_name="sqrt",
    ),
    Operation(
        "abs",
        arity=1,
        on_arrays=np.abs,
        on_lanes=abs,
        bounds=intervals.magnitude,
        partials=lambda apply, value, x: (2 * apply("positive", x) - 1,),
        spelling="abs",
        sympy_name="Abs",
    ),
    Operation(
        "sin",
        arity=1,
        on_arrays=np.sin,
        on_lanes=lambda x: x.sin(),
        bounds=intervals.wave("sin", "cos"),
        partials=lambda apply, value, x: (apply("cos", x),),
        spelling="sin",
        sympy_name="sin",
    ),
    Operation(
        "cos",
        arity=1,
        on_arrays=np.cos,
        on_lanes=lambda x: x.cos(),
        bounds=intervals.wave("cos", "sin"),
        partials=lambda apply, value, x: (-apply("sin", x),),
        spelling="cos",
        sympy_name="cos",
    ),
    Operation(
        "min",
        arity=2,
        on_arrays=np.minimum,
        on_lanes=lambda a, b: a.smaller(b).where(a.equals(a), a),
        bounds=intervals.rising("min"),
        partials=lambda apply, value, a, b: _chosen(apply, b - a),
        spelling="min",
    ),
    Operation(
        "max",
        arity=2,
        on_arrays=np.maximum,
        on_lanes=lambda a, b: a.larger(b).where(a.equals(a), a),
        bounds=intervals.rising("max"),
        partials=lambda apply, value, a, b: _chosen(apply, a - b),
        spelling="max",
    ),
    Operation(
        "floor",
        arity=1,
        on_arrays=np.floor,
        on_lanes=lambda x: x.floor(),
        bounds=intervals.rising("floor"),
        partials=lambda apply, value, x: (0,),
        spelling="floor",
        sympy_name="floor",
    ),
    # A truth is one or zero. Every comparison is made of this one: whether a is greater than b.
    Operation(
        "above",
        arity=2,
        on_arrays=lambda a, b: np.greater(a, b) * 1.0,
        on_lanes=lambda a, b: a.like(1).where(a > b, 0),
        bounds=intervals.opposed("above"),
        partials=lambda apply, value, a, b: (0, 0),
    ),
    # The value where the truth is positive, and else zero, even if the value is no number there.
    Operation(
        "only_if",
        arity=2,
        on_arrays=lambda truth, value: np.where(np.greater(truth, 0), value, 0.0),
        on_lanes=lambda truth, value: value.where(truth > 0, 0),
        bounds=intervals.masked,
        partials=lambda apply, value, truth, x: (0, apply("above", truth, 0.0)),
    ),
    Operation(
        "power",
        arity=2,
        on_arrays=np.power,
        on_lanes=lambda base, exponent: base.power(exponent, undefined=math.nan),
        bounds=intervals.power,
        partials=_power_partials,
        spelling="^",
        sympy_name="Pow",
    ),
    # A solver may take a species just below zero. A fractional power of it is then zero.
    Operation(
        "species_power",
        arity=2,
        on_arrays=_species_power,
        on_lanes=lambda base, exponent: base.power(exponent, undefined=0.0),
        bounds=intervals.power,
        partials=_power_partials,
        sympy_name="Pow",
    ),
    # The same inside a derivative, where a pole at zero always meets a factor of zero.
    Operation(
        "slope_power",
        arity=2,
        on_arrays=lambda base, exponent: np.where((base == 0) & (exponent < 0), 0.0, _species_power(base, exponent)),
        on_lanes=lambda base, exponent: base.power(exponent, undefined=0.0).unless(base.equals(0) & (exponent < 0), 0),
        bounds=intervals.power,
        partials=_power_partials,
        sympy_name="Pow",
    ),
    # One above zero, else zero.
    Operation(
        "positive",
        arity=1,
        on_arrays=lambda x: np.heaviside(x, 0.0),
        on_lanes=lambda x: x.like(1).where(x > 0, x.like(0).where(x <= 0, x)),
        bounds=intervals.rising("positive"),
        partials=lambda apply, value, x: (0,),
    ),
    # The value itself, or NaN if it is negative.
    Operation(
        "nonnegative",
        arity=1,
        on_arrays=lambda x: np.where(x >= -ROUNDING, x, np.nan),
        on_lanes=lambda x: x.where(x >= -ROUNDING, math.nan),
        bounds=intervals.rising("nonnegative", domain_start=0.0),
        partials=lambda apply, value, x: (1,),
        sympy_name="Id",
    ),
)

OPERATIONS = {operation.name: operation for operation in _TABLE}
BY_SPELLING = {operation.spelling: operation for operation in _TABLE if operation.spelling}
OPCODES = {name: code for code, name in enumerate(OPERATIONS)}  # on a tape
