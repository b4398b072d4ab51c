"""Checks that each statement reads only what it may."""

from ...runtime.priors import PRIOR_ARGUMENTS
from . import syntax
from .diagnostics import ModelError
from .scope import CONSTANT, ESTIMATED, REPORTED, TIME, Scope
from .syntax import Call, Expression
from .vocabulary import BY_KEYWORD, FUNCTIONS, INITIAL_LAWS, LAWS, NOISES, OPERATORS, WAITS, check_call

_PHASETYPE_FORM = "For instance: phasetype([1, 0], [[-a, a], [0, -b]])."
_PARAMETER = "Use a number or a parameter."


def check_statement(scope: Scope, statement: syntax.Statement) -> None:
    match statement:
        case syntax.Species():
            _species(scope, statement)
        case syntax.Covariance():
            scope.is_species(*statement.pair)
            scope.arithmetic(statement.value, ESTIMATED, "An initial variance", _PARAMETER)
        case syntax.Start():
            _start(scope, statement)
        case syntax.Assignment():
            scope.arithmetic(statement.value)
        case syntax.PriorLine():
            _prior(scope, statement)
        case syntax.Reaction():
            _reaction(scope, statement)
        case syntax.Race():
            scope.is_species(statement.name)
        case syntax.Derivative():
            scope.is_species(statement.name)
            scope.arithmetic(statement.value)
        case syntax.EventLine():
            _event(scope, statement)
        case syntax.Observe():
            if statement.noise:
                check_call(statement.noise, NOISES, "noise family")
            for part in statement.noise.arguments if statement.noise else [statement.value or statement.name]:
                scope.arithmetic(part)


def check_report(scope: Scope, report: syntax.Report) -> None:
    """Later reports may read it."""
    name = report.name
    is_new = not (isinstance(report.value, syntax.Name) and report.value.text == name.text)
    if name.text in scope.priors or (is_new and name.text in scope.levels):
        raise ModelError(name.span, f"The name '{name.text}' is taken.", "Choose another for this report.")
    scope.arithmetic(report.value, ESTIMATED, REPORTED, "For a curve, use 'observe'.")
    scope.levels.setdefault(name.text, ESTIMATED)


def _species(scope: Scope, species: syntax.Species) -> None:
    parts: tuple[Expression, ...] = (species.amount,)
    if species.is_random:
        assert isinstance(species.amount, Call)
        check_call(species.amount, INITIAL_LAWS, "law of a count")
        parts = species.amount.arguments
    for part in parts:
        scope.arithmetic(part, ESTIMATED, "An initial amount", _PARAMETER)


def _start(scope: Scope, start: syntax.Start) -> None:
    if start.time:
        scope.arithmetic(start.time, CONSTANT, "The start time")
    if start.steady_when:
        scope.arithmetic(start.steady_when, CONSTANT, "A steady start", is_condition=True)
    for option in start.founders:
        scope.is_species(*(name for _, name in option.side))
        if option.chance:
            scope.arithmetic(option.chance, ESTIMATED, "A founder's chance", _PARAMETER)


def _prior(scope: Scope, prior: syntax.PriorLine) -> None:
    check_call(prior.law, PRIOR_ARGUMENTS, "prior")
    for argument in prior.law.arguments:
        scope.arithmetic(argument, ESTIMATED, "A prior's argument", _PARAMETER)
        scope.is_never_set(argument, "A prior's argument")
    read = scope.reachable([prior.law])
    if not prior.column:
        for name in sorted(name for name in read & scope.priors.keys() if scope.priors[name].column):
            problem = (
                f"'{name}' has a value for each {scope.priors[name].column}, and '{prior.name.text}' has only one."
            )
            raise ModelError(prior.law.span, problem, f"Add 'by {scope.priors[name].column}' to this line.")
    scope.structural |= read - scope.priors.keys()
    for bound in prior.bounds:
        scope.arithmetic(bound, CONSTANT, "A prior's bound")


def _event(scope: Scope, event: syntax.EventLine) -> None:
    if event.time:
        scope.arithmetic(event.time, ESTIMATED, "An event's time", "For a condition, write 'when X > 10: ...'.")
    if event.trigger:
        scope.arithmetic(event.trigger, is_condition=True)
    changed = set()
    for name, value in event.changes:
        if name.text in scope.named and name.text not in scope.species:
            problem = f"'{name.text}' is a named expression, so an event cannot set it."
            raise ModelError(name.span, problem, "Set a species, or a parameter such as 'k = 1'.")
        if name.text not in scope.held:
            scope.is_species(name)
        scope.arithmetic(value)
        if name.text in changed:
            raise ModelError(name.span, f"This event sets '{name.text}' twice.", "Keep one of the two.")
        changed.add(name.text)


def _reaction(scope: Scope, reaction: syntax.Reaction) -> None:
    scope.is_species(*reaction.species)
    for chance in filter(None, (option.chance for option in reaction.products)):
        scope.arithmetic(chance, TIME, "The chance of a product", _PARAMETER)
    law = reaction.law
    if isinstance(law, Call) and law.function == "propensity":
        check_call(law, LAWS, "law")
        scope.arithmetic(law.arguments[0])
        return
    if isinstance(law, Call) and law.function in WAITS and sum(count for count, _ in reaction.reactants) > 1:
        problem = f"'{law.function.split()[0]}' is the wait of one individual, and this reaction has several reactants."
        raise ModelError(law.span, problem, "Use a plain rate, or let the reactants form a species that waits.")
    _wait(scope, law)


def _wait(scope: Scope, law: Expression) -> None:
    if not isinstance(law, Call) or law.function in FUNCTIONS or law.function in OPERATORS:
        _rate(scope, law)
        return
    check_call(law, WAITS if law.function == "propensity" else LAWS, "law")
    if law.function == "erlang":
        _rate(scope, law.arguments[0])
        scope.arithmetic(law.arguments[1], CONSTANT, "A step count", "To compare step counts, use 'vary n in 1..5'.")
    elif law.function in BY_KEYWORD.values():
        mean, cv = law.arguments
        scope.arithmetic(mean, TIME, "The mean of a wait", _PARAMETER)
        scope.arithmetic(cv, ESTIMATED, "The CV of a wait", _PARAMETER)
        scope.is_never_set(cv, "The CV of a wait")
        scope.structural |= scope.reachable([cv])  # given one value, it needs only the stages for that
    elif law.function == "phasetype":
        start = _items(law.arguments[0])
        rows = _items(law.arguments[1])
        for probability in start:
            scope.arithmetic(probability, ESTIMATED, "A starting probability", _PARAMETER)
            scope.is_never_set(probability, "A starting probability")
        for row in [law.arguments[1], *rows]:
            if len(_items(row)) != len(start):
                problem = f"Alpha has {len(start)} phases, so S must be {len(start)} by {len(start)}."
                raise ModelError(row.span, problem, _PHASETYPE_FORM)
        for entry in (entry for row in rows for entry in _items(row)):
            _rate(scope, entry)
    else:
        for part in law.arguments:
            _wait(scope, part)


def _rate(scope: Scope, rate: Expression) -> None:
    remedy = "Mass action already multiplies the rate by the reactants. For a whole rate law, write propensity(...)."
    scope.arithmetic(rate, TIME, "A rate", remedy)


def _items(given: Expression) -> tuple[Expression, ...]:
    if not (isinstance(given, Call) and given.function == "[]" and given.arguments):
        raise ModelError(given.span, "Expected a list in square brackets.", _PHASETYPE_FORM)
    return given.arguments
