"""Definition + parameter values -> network. Whatever is wrong with the numbers is found here."""

import dataclasses
import functools
import math
from collections import Counter
from collections.abc import Callable, Mapping

from ..base.errors import SojournError
from ..runtime.native.plan import SAME_TIME
from ..runtime.operations import BY_SPELLING
from ..runtime.priors import Prior
from . import clocks, graph, noise
from .clocks import Clock
from .graph import STATEFUL, STEADY, Node, Value, above, apply
from .language import syntax
from .language.checker import Definition
from .language.diagnostics import ModelError, Span
from .language.syntax import Call, Expression, Name, Number
from .language.vocabulary import WAITS
from .network import Channel, Check, Counts, Event, Network, Noise

MAX_PHASES = 2_000
MAX_REACTANTS = 100


def instantiate(definition: Definition, values: Mapping[str, Value]) -> Network:
    """`values` holds the `vary` numbers, and any parameters to set apart from the file."""
    return _Instantiation(definition, values).network()


def _require_finite(value: Value, span: Span, what: str) -> None:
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


_CONDITIONAL: dict[str, Callable[..., Value]] = {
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
}


def _call(call: Call, arguments: list[Value]) -> Value:
    if call.function in _CONDITIONAL:
        return _CONDITIONAL[call.function](*arguments)
    op = BY_SPELLING[call.function].name
    first = arguments[0]
    exponent = call.arguments[-1]
    is_unknown = graph.known_values(first) is None
    if op == "power" and is_unknown and isinstance(exponent, Number) and exponent.value in range(1, 9):
        return graph.fold("mul", [first] * int(exponent.value))
    if op in ("power", "sqrt") and _is_monomial(first):
        return apply("species_power", first, arguments[1] if op == "power" else 0.5)
    return apply(op, first) if len(arguments) == 1 else graph.fold(op, arguments)


class _Instantiation:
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
        for name, expression in definition.named.items():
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
        return graph.state(self.index[name]) if name in self.index else self.quantities[name]

    def constant(self, expression: Expression, what: str, *, finite: bool = True) -> float:
        value = self.value(expression)
        if isinstance(value, Node):
            raise ModelError(expression.span, f"{what} must be one number for the whole batch.", "Give it one value.")
        if finite:
            _require_finite(value, expression.span, what)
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

    def network(self) -> Network:
        definition = self.definition
        start = self.constant(definition.start, "The start time") if definition.start else 0.0
        channels = tuple(self.channel(reaction) for reaction in definition.reactions)
        counted = {s for channel in channels for s in (*channel.reactants, *channel.products)}
        noises = {name: self.noise(call) for name, call in definition.noises.items()}
        return Network(
            definition=definition,
            species=tuple(definition.species),
            means=tuple(self.mean(species, s in counted) for s, species in enumerate(definition.species.values())),
            covariances=self.covariances(),
            start=start,
            starts_steady=self.starts_steady(),
            channels=_named_apart(channels),
            derivatives={self.index[name]: self.value(s.value) for name, s in definition.derivatives.items()},
            events=tuple(self.event(event, start) for event in definition.events),
            held=tuple(self.held.values()),
            observables={
                name: self.value(value) if value else noise.centre(noises[name])
                for name, value in definition.observables.items()
            },
            noises=noises,
            priors={name: self.prior(prior) for name, prior in definition.priors.items()},
            quantities=self.quantities,
            checks=tuple(self.checks.values()),
        )

    def starts_steady(self) -> bool:
        line = self.definition.steady_start
        if line and line.steady_when:
            return bool(self.constant(line.steady_when, "The condition of a steady start"))
        return line is not None

    def mean(self, species: syntax.Species, counted: bool) -> Value:
        value = self.initial_value(species.mean)
        what = f"The initial amount of '{species.name.text}'"
        if counted and not self.definition.allows_negative:
            return self.require(value, species.mean.span, what + " is {:g}", "It must be finite and not negative.")
        _require_finite(value, species.mean.span, what)
        return value

    def covariances(self) -> dict[tuple[int, int], Value]:
        given: dict[tuple[int, int], Value] = {}
        spans: dict[int, Span] = {}
        for line in self.definition.covariances:
            a, b = (self.index[name.text] for name in line.pair)
            given[a, b] = given[b, a] = self.initial_value(line.value)
            if a == b:
                problem = f"The initial variance of '{line.pair[0].text}' is {{:g}}"
                self.require(given[a, a], line.value.span, problem, "It must be finite and not negative.")
            else:
                spans[a] = spans[b] = line.span
        # Eliminating a positive semi-definite matrix meets no negative pivot. The slack admits a singular one.
        rest = {(a, b): given.get((a, b), 0.0) for a in spans for b in spans}
        order = sorted(spans)
        for position, p in enumerate(order):
            pivot = rest[p, p] + 1e-9 * given.get((p, p), 0.0)
            remedy = "A covariance can be at most sqrt(var(X) var(Y)) in size, and the whole matrix must be consistent."
            self.require(pivot, spans[p], "The initial covariance matrix is not positive semi-definite", remedy)
            for a in order[position + 1 :]:
                for b in order[position + 1 :]:
                    rest[a, b] = rest[a, b] - graph.share(rest[a, p] * rest[p, b], pivot)
        return given

    def prior(self, prior: syntax.PriorLine) -> Prior:
        arguments = tuple(self.constant(argument, "A prior's argument") for argument in prior.law.arguments)
        bounds = [self.constant(bound, "A prior's bound", finite=False) for bound in prior.bounds]
        lower, upper = bounds or (-math.inf, math.inf)
        try:
            return Prior(prior.law.function, arguments, (lower, upper))
        except SojournError as error:
            raise ModelError(prior.span, str(error)) from None

    def noise(self, call: Call) -> Noise:
        arguments = tuple(map(self.value, call.arguments))
        for position in noise.POSITIVE_ARGUMENTS[call.function]:
            span = call.arguments[position].span
            problem = f"This argument of '{call.function}' is {{:g}}"
            if 0 in graph.known_numbers(arguments[position]):
                raise ModelError(span, problem.format(0) + ".", "It must be positive and finite.")
            self.require(arguments[position], span, problem, "It must be positive and finite.")
        return Noise(call.span, call.function, arguments)

    def event(self, event: syntax.EventLine, start: float) -> Event:
        values = {name.text: self.value(value) for name, value in event.changes}
        return Event(
            span=event.span,
            time=self.event_time(event.time, start) if event.time else None,
            condition=self.value(event.trigger) if event.trigger else None,
            changes={self.index[name]: value for name, value in values.items() if name in self.index},
            new_parameters={self.held[n].detail.position: value for n, value in values.items() if n in self.held},
        )

    def event_time(self, expression: Expression, start: float) -> Value:
        time = self.value(expression)
        _require_finite(time, expression.span, "An event's time")
        for number in graph.known_numbers(time):
            if number < start - SAME_TIME * abs(start):
                raise ModelError(expression.span, f"This event, at {number:g}, comes before the start, at {start:g}.")
        if graph.level(time) == STEADY and graph.known_values(time) is None:
            problem = f"This event comes before the start, at {start:g}: its time from the start is {{:g}}"
            self.require(time - (start - SAME_TIME * abs(start)), expression.span, problem)
        return time

    def counts(self, side: syntax.Side) -> Counts:
        counts: Counts = Counter()
        for count, name in side:
            counts[self.index[name.text]] += count
        return dict(sorted(counts.items()))

    def channel(self, reaction: syntax.Reaction) -> Channel:
        sides = (self.counts(reaction.reactants), self.counts(reaction.products))
        law = reaction.law
        names = list(self.index)
        written = (syntax.written_side({names[s]: n for s, n in side.items()}) for side in sides)
        make = functools.partial(Channel, reaction.label or " -> ".join(written), reaction.span, *sides)
        if isinstance(law, Call) and law.function == "propensity":
            return make(propensity=self.value(law.arguments[0]))
        order = sum(sides[0].values())
        if order > MAX_REACTANTS:
            raise ModelError(reaction.span, f"A mass-action reaction may have at most {MAX_REACTANTS} reactants.")
        return make(rate=self.rate(law)) if order > 1 else make(clock=self.clock(law))

    def rate(self, rate: Expression) -> Value:
        problem = f"The rate '{' '.join(rate.span.text.split())[:60]}' is {{:g}}"
        return self.require(self.value(rate), rate.span, problem, "A rate must be finite and not negative.")

    def clock(self, law: Expression) -> Clock:
        if not isinstance(law, Call) or law.function not in WAITS:
            return clocks.erlang(self.rate(law), 1)
        if law.function == "erlang":
            steps = self.constant(law.arguments[1], "The step count")
            if not 1 <= round(steps) <= MAX_PHASES or abs(steps - round(steps)) > 1e-9:
                remedy = f"It must be a whole number from 1 to {MAX_PHASES:,}."
                raise ModelError(law.arguments[1].span, f"The step count is {steps:g}.", remedy)
            return clocks.erlang(self.rate(law.arguments[0]) * float(round(steps)), round(steps))
        if law.function == "phasetype":
            alpha, matrix = law.arguments
            assert isinstance(alpha, Call) and isinstance(matrix, Call)
            return self.phase_type(alpha, matrix)
        parts = [self.clock(part) for part in law.arguments]
        last = law.function == "last"
        size = clocks.combined_size(parts, last=last)
        if size > MAX_PHASES:
            raise ModelError(
                law.span, f"This wait needs {size:,} phases; the limit is {MAX_PHASES:,}.", "Use fewer steps."
            )
        return clocks.combine(parts, last=last)

    def phase_type(self, alpha: Call, matrix: Call) -> Clock:
        entry = [self.require(self.value(p), p.span, "This starting probability is {:g}") for p in alpha.arguments]
        self.require(
            1e-9 - apply("abs", graph.total(entry) - 1.0), alpha.span, "The probabilities in alpha must sum to 1"
        )
        moves = []
        exits = {}
        for i, row in enumerate(matrix.arguments):
            assert isinstance(row, Call)
            rates = {j: self.rate(rate) for j, rate in enumerate(row.arguments) if j != i}
            moves.append({j: rate for j, rate in rates.items() if rate != 0})
            leaving = -self.value(row.arguments[i])
            rest = leaving - graph.total(moves[i].values())
            remedy = "The diagonal holds minus the total rate of leaving the phase."
            checked = self.require(rest + 1e-9 * leaving, row.span, "This row of S sums to more than zero", remedy)
            rate = apply("max", apply("min", rest, checked), 0.0)
            if rate != 0:
                exits[i] = rate
        return Clock(len(entry), {i: p for i, p in enumerate(entry) if p != 0}, tuple(moves), exits)


def _no_value(prior: syntax.PriorLine) -> ModelError:
    name = prior.name.text
    remedy = f"Give it one with --set {name}=..., with params=, or with a line '{name} = ...'."
    return ModelError(prior.name.span, f"'{name}' is estimated, so it has no value to simulate with.", remedy)


def _named_apart(channels: tuple[Channel, ...]) -> tuple[Channel, ...]:
    """Parallel channels without labels are numbered."""
    uses = Counter(channel.name for channel in channels)
    seen = Counter[str]()
    named = []
    for channel in channels:
        seen[channel.name] += 1
        twin = uses[channel.name] > 1
        named.append(dataclasses.replace(channel, name=f"{channel.name} ({seen[channel.name]})") if twin else channel)
    return tuple(named)
