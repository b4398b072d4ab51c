"""A model's names, and what each expression may depend on."""

import graphlib
from collections.abc import Callable, Iterable, Mapping, Sequence

from ...base.errors import suggestion
from . import syntax
from .conditions import check_conditions
from .diagnostics import ModelError
from .syntax import Call, Expression, Name, Statement, names, walk
from .vocabulary import COMPARISONS, FUNCTIONS, LAWS, LOGIC, OPERATORS, RESERVED, check_call

# How much an expression may depend on. Each level allows those before it.
CONSTANT, ESTIMATED, TIME, SPECIES = range(4)
_LEVEL_NAMES = {ESTIMATED: "an estimated parameter", TIME: "the time", SPECIES: "a species"}
REPORTED = "A reported quantity"


def unique[S: Statement](statements: Iterable[S], key: Callable[[S], str], what: str) -> dict[str, S]:
    found: dict[str, S] = {}
    for statement in statements:
        first = found.setdefault(key(statement), statement)
        if first is not statement:
            problem = f"{what.format(key(statement))} is already given on line {first.span.line}."
            raise ModelError(statement.span, problem, "Keep one of the two.")
    return found


def in_order_of_use(uses: Mapping[str, Iterable[str]], lines: Mapping[str, Expression | Statement]) -> list[str]:
    try:
        return list(graphlib.TopologicalSorter(uses).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        problem = f"'{cycle[0]}' is defined in terms of itself: {' -> '.join(cycle[:8])}."
        raise ModelError(lines[cycle[0]].span, problem, "Break the circle.") from None


class Scope:
    def __init__(self, statements: Sequence[Statement], variables: Sequence[syntax.Vary]) -> None:
        self.statements = statements
        self.variables = {variable.name.text: variable for variable in variables}
        self.species = unique(self.all(syntax.Species), lambda s: s.name.text, "The species '{}'")
        self.priors = unique(self.all(syntax.PriorLine), lambda s: s.name.text, "A prior for '{}'")
        assignments = unique(self.all(syntax.Assignment), lambda s: s.name.text, "A value for '{}'")
        self.fixed = {name: s for name, s in assignments.items() if not names(s.value) and not s.is_final}
        formulas = {name: statement for name, statement in assignments.items() if name not in self.fixed}
        declared = [*variables, *self.species.values(), *(self.fixed | self.priors).values(), *formulas.values()]
        taken = unique(sorted(declared, key=lambda s: s.span.start), lambda s: s.name.text, "The name '{}'")
        self.observes = self.all(syntax.Observe)
        for statement in [*declared, *self.observes]:
            name = statement.name
            if name.text in RESERVED:
                raise ModelError(
                    name.span, f"'{name.text}' is reserved for {RESERVED[name.text]}.", "Choose another name."
                )
        self.named = {name: statement.value for name, statement in formulas.items()}
        self.named |= {o.name.text: o.value for o in self.observes if o.value and o.name.text not in taken}
        self.reports = unique(self.all(syntax.Report), lambda s: s.name.text, "A report of '{}'")
        self.levels = {"t": TIME} | dict.fromkeys([*self.variables, *self.fixed], CONSTANT)
        self.levels |= dict.fromkeys(self.priors, ESTIMATED) | dict.fromkeys(self.species, SPECIES)
        self.structural: set[str] = set()
        changed = [name.text for event in self.all(syntax.EventLine) for name, _ in event.changes]
        self.held = tuple(name for name in dict.fromkeys(changed) if name in self.fixed or name in self.priors)
        self._order_named()

    def all[S: Statement](self, kind: type[S]) -> list[S]:
        return [statement for statement in self.statements if isinstance(statement, kind)]

    def reachable(self, roots: Iterable[Expression | None]) -> set[str]:
        return syntax.reachable(roots, self.named)

    def _order_named(self) -> None:
        uses = {name: [n.text for n in names(value) if n.text in self.named] for name, value in self.named.items()}
        self.named = {name: self.named[name] for name in in_order_of_use(uses, self.named)}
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
                    shown = "A list" if node.function == "[]" else repr(node.function.split()[0])
                    problem = f"{shown} cannot be used in arithmetic."
                    raise ModelError(node.span, problem, "A waiting time or a propensity stands alone after '@'.")
                check_call(node, FUNCTIONS, "function")
        if limit == CONSTANT:
            self.structural |= self.reachable([root])
            self.is_never_set(root, what)

    def is_never_set(self, root: Expression, what: str) -> None:
        for name in sorted(self.reachable([root]).intersection(self.held)):
            raise ModelError(root.span, f"{what} cannot depend on '{name}', which an event sets.", "Use another name.")

    def name(self, name: Name, limit: int, what: str, remedy: str) -> None:
        if "[" in name.text:
            if what != REPORTED:
                problem = f"Only a 'report' line can read '{name.text}', the value in one group."
                raise ModelError(name.span, problem, "Without the brackets, each group has its own value.")
            return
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
