"""Statements -> a definition in which every name is declared once, and used where it makes sense."""

import graphlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...base.errors import suggestion
from ...runtime.priors import PRIOR_ARGUMENTS
from . import syntax
from .conditions import check_conditions
from .diagnostics import ModelError, Source, Span
from .syntax import Call, Expression, Name, Statement, expressions, names, walk
from .vocabulary import COMPARISONS, FUNCTIONS, LAWS, LOGIC, NOISES, OPERATORS, RESERVED, WAITS, check_call

S = TypeVar("S", bound=Statement)

# How much an expression may depend on. Each level allows those before it.
CONSTANT, ESTIMATED, TIME, SPECIES = range(4)
_LEVEL_NAMES = {ESTIMATED: "an estimated parameter", TIME: "the time", SPECIES: "a species"}


@dataclass(frozen=True, eq=False)
class Definition:
    """One model, or the members of a space that differ only in the numbers that their `vary` variables take."""

    source: Source
    species: dict[str, syntax.Species]
    covariances: tuple[syntax.Covariance, ...]
    placement: str
    start: Expression | None
    steady_start: syntax.Start | None
    allows_negative: bool
    fixed: dict[str, syntax.Assignment]  # includes the values that estimated parameters take in simulations
    priors: dict[str, syntax.PriorLine]
    named: dict[str, Expression]  # each after those that it uses
    reactions: tuple[syntax.Reaction, ...]
    races: frozenset[str]
    derivatives: dict[str, syntax.Derivative]
    events: tuple[syntax.EventLine, ...]
    held: tuple[str, ...]  # the parameters that events set
    observables: dict[str, Expression | None]  # None: defined by its noise alone
    noises: dict[str, Call]
    used: frozenset[str]  # the names that can affect a result
    only_observed: frozenset[str]  # those of them that only `observe` lines read
    numbers: frozenset[str]  # the `vary` variables that expressions use
    structural: frozenset[str]  # parameters that shape the equations, so cannot differ within a batch


def check(source: Source, statements: Sequence[Statement], variables: Sequence[syntax.Vary] = ()) -> Definition:
    return _Checker(source, statements, variables).definition()


def _unique(statements: Iterable[S], key: Callable[[S], str], what: str) -> dict[str, S]:
    found: dict[str, S] = {}
    for statement in statements:
        first = found.setdefault(key(statement), statement)
        if first is not statement:
            problem = f"{what.format(key(statement))} is already given on line {first.span.line}."
            raise ModelError(statement.span, problem, "Keep one of the two.")
    return found


class _Checker:
    def __init__(self, source: Source, statements: Sequence[Statement], variables: Sequence[syntax.Vary]) -> None:
        self.source = source
        self.statements = statements
        self.variables = {variable.name.text: variable for variable in variables}
        self.species = _unique(self.all(syntax.Species), lambda s: s.name.text, "The species '{}'")
        self.priors = _unique(self.all(syntax.PriorLine), lambda s: s.name.text, "A prior for '{}'")
        assignments = _unique(self.all(syntax.Assignment), lambda s: s.name.text, "A value for '{}'")
        self.fixed = {name: statement for name, statement in assignments.items() if not names(statement.value)}
        formulas = {name: statement for name, statement in assignments.items() if name not in self.fixed}
        declared = [*variables, *self.species.values(), *(self.fixed | self.priors).values(), *formulas.values()]
        taken = _unique(sorted(declared, key=lambda s: s.span.start), lambda s: s.name.text, "The name '{}'")
        self.observes = self.all(syntax.Observe)
        for statement in [*declared, *self.observes]:
            name = statement.name
            if name.text in RESERVED:
                raise ModelError(
                    name.span, f"'{name.text}' is reserved for {RESERVED[name.text]}.", "Choose another name."
                )
        self.named = {name: statement.value for name, statement in formulas.items()}
        self.named |= {o.name.text: o.value for o in self.observes if o.value and o.name.text not in taken}
        self.levels = {"t": TIME} | dict.fromkeys([*self.variables, *self.fixed], CONSTANT)
        self.levels |= dict.fromkeys(self.priors, ESTIMATED) | dict.fromkeys(self.species, SPECIES)
        self.structural: set[str] = set()
        changed = [name.text for event in self.all(syntax.EventLine) for name, _ in event.changes]
        self.held = tuple(name for name in dict.fromkeys(changed) if name in self.fixed or name in self.priors)

    def all(self, kind: type[S]) -> list[S]:
        return [statement for statement in self.statements if isinstance(statement, kind)]

    def definition(self) -> Definition:
        if not self.species and not self.observes:
            raise ModelError(Span(self.source, 0, 0), "The model has no species.", "Declare them: species X = 1, Y = 0")
        self.order_named()
        for statement in self.statements:
            self.statement(statement)
        starts = self.all(syntax.Start)
        placed = _unique([s for s in starts if s.placement], lambda s: "", "The starting placement")
        timed = _unique([s for s in starts if s.time], lambda s: "", "The start time")
        steady = [start for start in starts if start.is_steady]
        _unique([start for start in steady if start.steady_when], lambda s: "", "The condition of a steady start")
        covariances = _unique(
            self.all(syntax.Covariance), lambda s: ", ".join(sorted(n.text for n in s.pair)), "cov({})"
        )
        _unique([r for r in self.all(syntax.Reaction) if r.label], lambda r: str(r.label), "The label '{}'")
        noisy = _unique([o for o in self.observes if o.noise], lambda o: o.name.text, "Noise for '{}'")
        plain = _unique([o for o in self.observes if not o.noise], lambda o: o.name.text, "The observable '{}'")
        observables: dict[str, Expression | None] = {o.name.text: None for o in self.observes}
        observables |= {name: o.value or o.name for name, o in plain.items() if name not in noisy}
        dynamics = [s for s in self.statements if not self.is_declaration(s) and not isinstance(s, syntax.Observe)]
        moving = self.reachable(e for s in dynamics for e in expressions(s)).union(self.held)
        used = moving | self.reachable(e for s in self.observes for e in expressions(s))
        priors = {name: prior for name, prior in self.priors.items() if name in used or not self.variables}
        used |= self.reachable(e for prior in priors.values() for e in expressions(prior))
        return Definition(
            source=self.source,
            species=self.species,
            covariances=tuple(covariances.values()),
            placement=str(placed[""].placement) if placed else "synchronous",
            start=timed[""].time if timed else None,
            steady_start=min(steady, key=lambda start: start.steady_when is not None, default=None),
            allows_negative=bool(self.all(syntax.AllowNegative)),
            fixed=self.fixed,
            priors=priors,
            named={name: value for name, value in self.named.items() if name in used or not self.variables},
            reactions=tuple(self.all(syntax.Reaction)),
            races=frozenset(race.name.text for race in self.all(syntax.Race)),
            derivatives=self.derivatives(),
            events=tuple(self.all(syntax.EventLine)),
            held=self.held,
            observables=observables or {name: species.name for name, species in self.species.items()},
            noises={name: o.noise for name, o in noisy.items() if o.noise},
            used=frozenset(used),
            only_observed=frozenset(used - moving - self.structural),
            numbers=frozenset(used & self.variables.keys()),
            structural=frozenset(self.structural & self.fixed.keys()),
        )

    @staticmethod
    def is_declaration(statement: Statement) -> bool:
        return isinstance(statement, syntax.Assignment | syntax.PriorLine)

    def reachable(self, roots: Iterable[Expression | None]) -> set[str]:
        found = set()
        queue = names(*roots)
        while queue:
            name = queue.pop().text
            if name not in found:
                found.add(name)
                queue += names(self.named.get(name))
        return found

    def order_named(self) -> None:
        uses = {name: [n.text for n in names(value) if n.text in self.named] for name, value in self.named.items()}
        try:
            self.named = {name: self.named[name] for name in graphlib.TopologicalSorter(uses).static_order()}
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            problem = f"'{cycle[0]}' is defined in terms of itself: {' -> '.join(cycle[:8])}."
            raise ModelError(self.named[cycle[0]].span, problem, "Break the circle.") from None
        for name, value in self.named.items():
            self.arithmetic(value)
            self.levels[name] = max((self.levels[n.text] for n in names(value)), default=CONSTANT)

    def arithmetic(
        self, root: Expression, limit: int = SPECIES, what: str = "", remedy: str = "", *, is_condition: bool = False
    ) -> None:
        check_conditions(root, is_condition=is_condition)
        for node in walk(root):
            if isinstance(node, Name):
                self.name(node, limit, what, remedy)
            elif isinstance(node, Call) and node.function not in (*OPERATORS, *COMPARISONS, *LOGIC):
                if node.function in LAWS or node.function == "[]":
                    problem = (
                        f"{'A list' if node.function == '[]' else repr(node.function)} cannot be used in arithmetic."
                    )
                    raise ModelError(node.span, problem, "A waiting time or a propensity stands alone after '@'.")
                check_call(node, FUNCTIONS, "function")
        if limit == CONSTANT:
            self.structural |= self.reachable([root])
            self.is_never_set(root, what)

    def is_never_set(self, root: Expression, what: str) -> None:
        for name in sorted(self.reachable([root]).intersection(self.held)):
            raise ModelError(root.span, f"{what} cannot depend on '{name}', which an event sets.", "Use another name.")

    def name(self, name: Name, limit: int, what: str, remedy: str) -> None:
        if name.text not in self.levels:
            declare = f"Declare it, as in '{name.text} = 1' or '{name.text} ~ uniform(0, 1)'."
            advice = f"{suggestion(name.text, {*self.levels, *self.named} - {'t'})} {declare}".strip()
            raise ModelError(name.span, f"Unknown name '{name.text}'.", advice)
        variable = self.variables.get(name.text)
        if variable and isinstance(variable.values, tuple) and any(isinstance(v, str) for v in variable.values):
            raise ModelError(name.span, f"'{name.text}' stands for a word, not a number.", "Use it after 'if'.")
        level = self.levels[name.text]
        if level > limit:
            problem = f"{what} cannot depend on {_LEVEL_NAMES[level]}, here through '{name.text}'."
            raise ModelError(name.span, problem, remedy or "Use a number or a fixed parameter.")

    def is_species(self, *given: Name) -> None:
        for name in given:
            if name.text not in self.species:
                remedy = f"{suggestion(name.text, self.species)} Declare species as in 'species {name.text} = 0'."
                raise ModelError(name.span, f"'{name.text}' is not a declared species.", remedy.strip())

    def statement(self, statement: Statement) -> None:
        match statement:
            case syntax.Species():
                self.arithmetic(statement.mean, ESTIMATED, "An initial amount", "Use a number or a parameter.")
            case syntax.Covariance():
                self.is_species(*statement.pair)
                self.arithmetic(statement.value, ESTIMATED, "An initial variance", "Use a number or a parameter.")
            case syntax.Start():
                if statement.time:
                    self.arithmetic(statement.time, CONSTANT, "The start time")
                if statement.steady_when:
                    self.arithmetic(statement.steady_when, CONSTANT, "A steady start", is_condition=True)
            case syntax.Assignment():
                self.arithmetic(statement.value)
            case syntax.PriorLine():
                check_call(statement.law, PRIOR_ARGUMENTS, "prior")
                for argument in (*statement.law.arguments, *statement.bounds):
                    self.arithmetic(argument, CONSTANT, "A prior's argument")
            case syntax.Reaction():
                self.reaction(statement)
            case syntax.Race():
                self.is_species(statement.name)
            case syntax.Derivative():
                self.is_species(statement.name)
                self.arithmetic(statement.value)
            case syntax.EventLine():
                self.event(statement)
            case syntax.Observe():
                if statement.noise:
                    check_call(statement.noise, NOISES, "noise family")
                for part in statement.noise.arguments if statement.noise else [statement.value or statement.name]:
                    self.arithmetic(part)

    def event(self, event: syntax.EventLine) -> None:
        if event.time:
            self.arithmetic(event.time, ESTIMATED, "An event's time", "For a condition, write 'when X > 10: ...'.")
        if event.trigger:
            self.arithmetic(event.trigger, is_condition=True)
        changed = set()
        for name, value in event.changes:
            if name.text in self.named and name.text not in self.species:
                problem = f"'{name.text}' is a named expression, so an event cannot set it."
                raise ModelError(name.span, problem, "Set a species, or a parameter such as 'k = 1'.")
            if name.text not in self.held:
                self.is_species(name)
            self.arithmetic(value)
            if name.text in changed:
                raise ModelError(name.span, f"This event sets '{name.text}' twice.", "Keep one of the two.")
            changed.add(name.text)

    def reaction(self, reaction: syntax.Reaction) -> None:
        self.is_species(*(name for _, name in reaction.reactants + reaction.products))
        law = reaction.law
        if isinstance(law, Call) and law.function == "propensity":
            check_call(law, LAWS, "law")
            self.arithmetic(law.arguments[0])
            return
        if isinstance(law, Call) and law.function in WAITS and sum(count for count, _ in reaction.reactants) > 1:
            problem = f"'{law.function}' is the wait of one individual, and this reaction has several reactants."
            raise ModelError(law.span, problem, "Use a plain rate, or let the reactants form a species that waits.")
        self.wait(law)

    def wait(self, law: Expression) -> None:
        if not isinstance(law, Call) or law.function in FUNCTIONS or law.function in OPERATORS:
            self.rate(law)
            return
        check_call(law, WAITS if law.function == "propensity" else LAWS, "law")
        if law.function == "erlang":
            self.rate(law.arguments[0])
            self.arithmetic(law.arguments[1], CONSTANT, "A step count", "To compare step counts, use 'vary n in 1..5'.")
        elif law.function == "phasetype":
            start = _items(law.arguments[0])
            rows = _items(law.arguments[1])
            for probability in start:
                self.arithmetic(probability, ESTIMATED, "A starting probability", "Use a number or a parameter.")
                self.is_never_set(probability, "A starting probability")
            for row in [law.arguments[1], *rows]:
                if len(_items(row)) != len(start):
                    problem = f"Alpha has {len(start)} phases, so S must be {len(start)} by {len(start)}."
                    raise ModelError(row.span, problem, _PHASETYPE_FORM)
            for entry in (entry for row in rows for entry in _items(row)):
                self.rate(entry)
        else:
            for part in law.arguments:
                self.wait(part)

    def rate(self, rate: Expression) -> None:
        remedy = (
            "Mass action already multiplies the rate by the reactants. For a whole rate law, write propensity(...)."
        )
        self.arithmetic(rate, TIME, "A rate", remedy)

    def derivatives(self) -> dict[str, syntax.Derivative]:
        derivatives = _unique(self.all(syntax.Derivative), lambda s: s.name.text, "An equation for '{}'")
        for reaction in self.all(syntax.Reaction):
            for _, name in reaction.reactants + reaction.products:
                if name.text in derivatives:
                    line = derivatives[name.text].span.line
                    problem = (
                        f"'{name.text}' has a differential equation on line {line}, so it cannot be in a reaction."
                    )
                    raise ModelError(
                        name.span, problem, "Add this term to its equation, or read it in propensity(...)."
                    )
        return derivatives


_PHASETYPE_FORM = "For instance: phasetype([1, 0], [[-a, a], [0, -b]])."


def _items(given: Expression) -> tuple[Expression, ...]:
    if not (isinstance(given, Call) and given.function == "[]" and given.arguments):
        raise ModelError(given.span, "Expected a list in square brackets.", _PHASETYPE_FORM)
    return given.arguments
