"""Expressions -> values, for one set of parameters, with the checks that those must pass."""

import functools
import math
from collections.abc import Callable, Mapping

from ..base.errors import SojournError
from ..runtime.operations import BY_SPELLING
from ..runtime.priors import PRIOR_ARGUMENTS, Prior, must_be_positive
from . import graph
from .graph import STATEFUL, STEADY, Node, Value, above, apply
from .language import syntax
from .language.definition import Definition
from .language.diagnostics import ModelError, Span
from .language.syntax import Call, Expression, Name, Number
from .network import Check, DependentPrior
from .noise import logit

SLACK = 1e-9  # in a sum of chances
CHECKED_TIMES = (0.37, 4.1, 53.0)  # for such a sum, if it reads the time


def require_finite(value: Value, span: Span, what: str) -> None:
    for number in graph.known_numbers(value):
        if not math.isfinite(number):
            raise ModelError(span, f"{what} is {number:g}.", "It must be a finite number.")


def _is_monomial(value: Value) -> bool:
    """Made of species by products, quotients and sums, so negative only through a solver's overshoot."""
    nodes = graph.ordered([value], lambda node: node.level < STATEFUL)
    return graph.level(value) == STATEFUL and all(
        node.op in ("state", "mul", "div") or (node.op == "add" and min(map(graph.level, node.arguments)) == STATEFUL)
        for node in nodes
    )


def _unequal(a: Value, b: Value) -> Value:
    return apply("add", above(a, b), above(b, a))


def _piecewise(*arguments: Value) -> Value:
    value = arguments[-1]
    for position in reversed(range(0, len(arguments) - 1, 2)):
        value = graph.choose(arguments[position + 1], arguments[position], value)
    return value


_COMPOSED: dict[str, Callable[..., Value]] = {
    ">": above,
    "<": lambda a, b: above(b, a),
    ">=": lambda a, b: 1.0 - above(b, a),
    "<=": lambda a, b: 1.0 - above(a, b),
    "!=": _unequal,
    "==": lambda a, b: 1.0 - _unequal(a, b),
    "and": functools.partial(apply, "min"),
    "or": functools.partial(apply, "max"),
    "not": lambda truth: 1.0 - truth,
    "piecewise": _piecewise,
    "logit": logit,
}


def _call(call: Call, arguments: list[Value]) -> Value:
    if call.function in _COMPOSED:
        return _COMPOSED[call.function](*arguments)
    op = BY_SPELLING[call.function].name
    first = arguments[0]
    exponent = call.arguments[-1]
    is_unknown = graph.known_values(first) is None
    if op == "power" and is_unknown and isinstance(exponent, Number) and exponent.value in range(1, 9):
        return graph.fold("mul", [first] * int(exponent.value))
    if op in ("power", "sqrt") and _is_monomial(first):
        return apply("species_power", first, arguments[1] if op == "power" else 0.5)
    return apply(op, first) if len(arguments) == 1 else graph.fold(op, arguments)


class Values:
    def __init__(self, definition: Definition, values: Mapping[str, Value]) -> None:
        self.definition = definition
        self.index = {name: s for s, name in enumerate(definition.species)}
        self.checks: dict[Value, Check] = {}
        self.quantities: dict[str, Value] = {
            name: Node("missing", (), STEADY, functools.partial(_no_value, prior))
            for name, prior in definition.priors.items()
        }
        self.quantities |= {name: self.value(s.value) for name, s in definition.fixed.items() if name not in values}
        self.quantities |= {name: v if isinstance(v, Node) else float(v) for name, v in values.items()}
        self.held = {name: graph.held(name, i, self.quantities[name]) for i, name in enumerate(definition.held)}
        self.quantities |= self.held
        for name, expression in (*definition.named.items(), *definition.reports.items()):
            self.quantities[name] = self.value(expression)

    def value(self, expression: Expression) -> Value:
        stack: list[Value] = []
        for node in syntax.walk(expression):
            if isinstance(node, Number):
                stack.append(node.value)
            elif isinstance(node, Name):
                stack.append(self.lookup(node.text))
            else:
                stack[-len(node.arguments) :] = [_call(node, stack[-len(node.arguments) :])]
        return stack[0]

    def initial_value(self, expression: Expression) -> Value:
        return graph.initially([self.value(expression)])[0]

    def lookup(self, name: str) -> Value:
        if name == "t":
            return graph.TIME
        if name in self.index:
            return graph.state(self.index[name])
        return self.quantities[
            name if name in self.quantities else syntax.without_group(name)
        ]  # one value for all groups

    def constant(self, expression: Expression, what: str, *, finite: bool = True) -> float:
        value = self.value(expression)
        if isinstance(value, Node):
            raise ModelError(expression.span, f"{what} must be one number for the whole batch.", "Give it one value.")
        if finite:
            require_finite(value, expression.span, what)
        return value

    def require(self, value: Value, span: Span, problem: str, remedy: str = "") -> Value:
        """The value, checked as soon as it is known: now, before each solve, or in the kernel."""
        if graph.level(value) > STEADY:
            return apply("nonnegative", value)
        check = Check(value, span, problem, remedy)
        for number in graph.known_numbers(value):
            check.enforce(number)
        if graph.known_values(value) is None:
            self.checks.setdefault(value, check)
        return value

    def chances(self, options: tuple[syntax.Option, ...]) -> list[Value]:
        written = [option.chance for option in options if option.chance]
        if not written:
            return [1.0]
        remedy = "It must lie between 0 and 1."
        chances = [self.require(self.value(p), p.span, "This chance is {:g}", remedy) for p in written]
        span = Span(written[0].span.source, written[0].span.start, written[-1].span.end)
        gap = apply("abs", graph.total(chances) - 1.0)
        for at_a_time in dict.fromkeys(graph.initially([gap], time)[0] for time in CHECKED_TIMES):
            self.require(
                SLACK - at_a_time, span, "These chances do not add up to 1", "Write the last as 1 less the others."
            )
        # Where they change with time, they may add up only at those times. The wait must be the same even so.
        return chances if graph.level(gap) == STEADY else [chance / graph.total(chances) for chance in chances]

    def prior(self, prior: syntax.PriorLine) -> Prior | DependentPrior:
        bounds = [self.constant(bound, "A prior's bound", finite=False) for bound in prior.bounds]
        lower, upper = bounds or (-math.inf, math.inf)
        values = tuple(map(self.value, prior.law.arguments))
        parents = self.definition.parents[prior.name.text]
        if any(isinstance(value, Node) for value in values) and (
            prior.column or parents & self.definition.priors.keys()
        ):
            self._check_signs(prior.law)
            return DependentPrior(prior.law.function, values, (lower, upper), " ".join(prior.law.span.text.split()))
        arguments = tuple(self.constant(argument, "A prior's argument") for argument in prior.law.arguments)
        try:
            return Prior(prior.law.function, arguments, (lower, upper))
        except SojournError as error:
            raise ModelError(prior.span, str(error)) from None

    def _check_signs(self, law: Call) -> None:
        for meaning, argument in zip(PRIOR_ARGUMENTS[law.function], law.arguments, strict=True):
            line = self.definition.priors.get(argument.text) if isinstance(argument, Name) else None
            if line and must_be_positive(law.function, meaning) and self.prior(line).support[0] < 0:
                problem = f"The prior's {meaning} must be positive, and '{line.name.text}' may be negative."
                raise ModelError(argument.span, problem, "End its prior with 'in [0, inf]'.")


def _no_value(prior: syntax.PriorLine) -> ModelError:
    name = prior.name.text
    remedy = f"Give it one with --set {name}=..., with params=, or with a line '{name} = ...'."
    return ModelError(prior.name.span, f"'{name}' is estimated, so it has no value to simulate with.", remedy)
