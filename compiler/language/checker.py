"""Statements -> a definition in which every name is declared once, and used where it makes sense."""

from collections.abc import Sequence

from . import syntax
from .definition import Definition
from .diagnostics import ModelError, Source, Span
from .scope import Scope, in_order_of_use, unique
from .statements import check_report, check_statement
from .syntax import Expression, Statement, expressions, names, without_group

_NOT_DYNAMICS = syntax.Assignment | syntax.PriorLine | syntax.Observe | syntax.Report


def check(
    source: Source, statements: Sequence[Statement], variables: Sequence[syntax.Vary], columns: tuple[str, ...]
) -> Definition:
    scope = Scope(statements, variables)
    if not scope.species and not scope.observes:
        raise ModelError(Span(source, 0, 0), "The model has no species.", "Declare them: species X = 1, Y = 0")
    for statement in statements:
        check_statement(scope, statement)
    for report in scope.reports.values():
        check_report(scope, report)
    starts = scope.all(syntax.Start)
    placed = unique([s for s in starts if s.placement], lambda s: "", "The starting placement")
    timed = unique([s for s in starts if s.time], lambda s: "", "The start time")
    steady = [start for start in starts if start.is_steady]
    unique([start for start in steady if start.steady_when], lambda s: "", "The condition of a steady start")
    covariances = unique(scope.all(syntax.Covariance), lambda s: ", ".join(sorted(n.text for n in s.pair)), "cov({})")
    unique([r for r in scope.all(syntax.Reaction) if r.label], lambda r: str(r.name), "The label '{}'")
    noisy = unique([o for o in scope.observes if o.noise], lambda o: o.name.text, "Noise for '{}'")
    plain = unique([o for o in scope.observes if not o.noise], lambda o: o.name.text, "The observable '{}'")
    observables: dict[str, Expression | None] = {o.name.text: None for o in scope.observes}
    observables |= {name: o.value or o.name for name, o in plain.items() if name not in noisy}
    dynamics = [statement for statement in statements if not isinstance(statement, _NOT_DYNAMICS)]
    moving = scope.reachable(e for s in dynamics for e in expressions(s)).union(scope.held)
    used = moving | scope.reachable(e for s in scope.observes for e in expressions(s))
    parents = _parents(scope, used)
    priors = {name: prior for name, prior in scope.priors.items() if name in parents}
    only_in_priors = scope.reachable(e for prior in priors.values() for e in expressions(prior)) - used
    used |= only_in_priors
    equations = (s for s in dynamics if isinstance(s, syntax.Reaction | syntax.Derivative | syntax.EventLine))
    reports = _reports(scope, used)
    needed = used | scope.reachable(reports.values())
    shaping = scope.structural & (scope.fixed.keys() | priors.keys())
    return Definition(
        source=source,
        species=scope.species,
        covariances=tuple(covariances.values()),
        placement=str(placed[""].placement) if placed else "synchronous",
        start=timed[""].time if timed else None,
        steady_start=min(steady, key=lambda start: start.steady_when is not None, default=None),
        founders=_founders(scope),
        allows_negative=bool(scope.all(syntax.AllowNegative)),
        fixed=scope.fixed,
        priors=priors,
        parents=parents,
        named={name: value for name, value in scope.named.items() if name in needed or not variables},
        reactions=tuple(scope.all(syntax.Reaction)),
        races=frozenset(race.name.text for race in scope.all(syntax.Race)),
        derivatives=_derivatives(scope),
        events=tuple(scope.all(syntax.EventLine)),
        held=scope.held,
        observables=observables or {name: species.name for name, species in scope.species.items()},
        noises={name: o.noise for name, o in noisy.items() if o.noise},
        reports=reports,
        columns=columns,
        used=frozenset(used),
        only_observed=frozenset(used - moving - scope.structural),
        only_in_priors=frozenset(only_in_priors),
        in_equations=frozenset(scope.reachable(e for s in equations for e in expressions(s)).union(scope.held)),
        numbers=frozenset(used & scope.variables.keys()),
        structural=frozenset(shaping),
    )


def _parents(scope: Scope, used: set[str]) -> dict[str, frozenset[str]]:
    """A member of a space keeps only the priors that it uses, and those that they read."""
    parameters = scope.priors.keys() | scope.fixed.keys()
    read = {name: frozenset(scope.reachable([prior.law]) & parameters) for name, prior in scope.priors.items()}
    order = in_order_of_use({name: sorted(parents & read.keys()) for name, parents in read.items()}, scope.priors)
    kept = set(used if scope.variables else order)
    for name in reversed(order):
        if name in kept:
            kept |= read[name]
    return {name: read[name] for name in order if name in kept}


def _reports(scope: Scope, used: set[str]) -> dict[str, Expression]:
    """A member of a space has only those whose parameters it uses."""
    dropped = (scope.priors.keys() | scope.variables.keys()) - used if scope.variables else set()
    for name, report in scope.reports.items():
        if any(without_group(read) in dropped for read in scope.reachable([report.value])):
            dropped.add(name)
    return {name: report.value for name, report in scope.reports.items() if name not in dropped}


def _founders(scope: Scope) -> tuple[syntax.Option, ...]:
    """What is drawn by chance has no other amount or variance."""
    lines = unique([start for start in scope.all(syntax.Start) if start.founders], lambda s: "", "The founder")
    founders = lines[""].founders if lines else ()
    drawn = {name for name, species in scope.species.items() if species.is_random}
    for name in (name for option in founders for _, name in option.side):
        species = scope.species[name.text]
        if not species.is_absent:
            problem = f"'{name.text}' may be the founder, but line {species.span.line} gives it an amount too."
            raise ModelError(name.span, problem, f"Declare it as 'species {name.text} = 0'.")
        drawn.add(name.text)
    for name in names(*(name for line in scope.all(syntax.Covariance) for name in line.pair)):
        if name.text in drawn:
            problem = f"The count of '{name.text}' is drawn by chance, which sets its variance and covariances."
            raise ModelError(name.span, problem, "Remove this line.")
    return founders


def _derivatives(scope: Scope) -> dict[str, syntax.Derivative]:
    derivatives = unique(scope.all(syntax.Derivative), lambda s: s.name.text, "An equation for '{}'")
    for name in (name for reaction in scope.all(syntax.Reaction) for name in reaction.species):
        if name.text in derivatives:
            line = derivatives[name.text].span.line
            problem = f"'{name.text}' has a differential equation on line {line}, so it cannot be in a reaction."
            raise ModelError(name.span, problem, "Add this term to its equation, or read it in propensity(...).")
    return derivatives
