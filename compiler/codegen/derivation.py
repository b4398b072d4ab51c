"""The formulas of each kind of loop, derived with sympy."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy

from ...runtime.operations import OPERATIONS
from ..equations.kinds import ZERO, Descent, Expectation, Formula, Kind, Place, Shape, Statistic


def symbolic(name: str, *arguments: Any) -> sympy.Expr:
    """An operation in sympy, which differentiates a function by the operation's own rule, and leaves it as written."""
    operation = OPERATIONS[name]
    return operation.on_lanes(*arguments) if operation.is_operator else _function(name)(*arguments)


@functools.cache
def _function(name: str) -> Any:
    partials = OPERATIONS[name].partials
    assert partials is not None

    def fdiff(self: Any, position: int = 1) -> sympy.Expr:
        return sympy.S(partials(symbolic, self, *self.args)[position - 1])

    return type(name, (sympy.Function,), {"fdiff": fdiff})


_TITLES = {"store": "Values that several terms share", "set": "Derivatives to set", "add": "Terms to add"}


@dataclass(frozen=True)
class Body:
    """One pass of a loop."""

    title: str
    width: int
    reads: list[tuple[sympy.Symbol, str, Place]]  # symbol, array, place
    steps: list[tuple[sympy.Symbol, sympy.Expr]]
    writes: list[tuple[Place, sympy.Expr]]
    action: str
    partials: list[tuple[int, sympy.Expr]] = field(default_factory=list)  # a column that names a slot, and its loss


@functools.lru_cache(maxsize=1024)
def derive(kind: Kind) -> Body:
    return _descent(kind) if isinstance(kind, Descent) else _formula(kind)


def derive_partials(kind: Kind) -> Body:
    """The loop for the Jacobian. An entry goes on with a slot for each of the kind's couplings."""
    body = derive(kind)
    symbols = {place: symbol for symbol, _, place in body.reads}
    values = dict(body.writes)
    for symbol, step in reversed(body.steps):
        values = {place: value.xreplace({symbol: step}) for place, value in values.items()}
    partials = [values[written].diff(symbols[read]) for written, read in kind.couplings()]
    stored = list(values) if body.action == "store" else []
    steps, results = sympy.cse([*partials, *map(values.get, stored)], sympy.numbered_symbols("part"))
    return Body(
        title=body.title,
        width=body.width + len(partials),
        reads=body.reads,
        steps=steps,
        writes=list(zip(stored, results[len(partials) :], strict=True)),
        action=body.action,
        partials=[(body.width + i, partial) for i, partial in enumerate(results[: len(partials)]) if partial != 0],
    )


def _descent(kind: Descent) -> Body:
    """With Δ the products' means less the source's:  dm/dt = k Δ  and  dV/dt = k (Σ V_products − V + Δ Δᵀ)."""

    def symbols(who: str, statistics: Sequence[Statistic]) -> dict[Statistic, sympy.Symbol]:
        return {s: sympy.Symbol(f"{who}_{'mean' if len(s) == 1 else 'cov'}{'_'.join(map(str, s))}") for s in statistics}

    rate = sympy.Symbol("rate")
    own = symbols("source", kind.source)
    products = [(count, symbols(f"product{i}", has)) for i, (count, has) in enumerate(kind.products)]
    gain = {s: sum(count * rows.get(s, 0) for count, rows in products) - own[s] for s in own}
    change = {s[0]: sympy.Symbol(f"change{s[0]}") for s in own if len(s) == 1}
    values = {s: change[s[0]] if len(s) == 1 else gain[s] + change[s[0]] * change[s[1]] for s in kind.written}
    states = zip((own, *(named for _, named in products)), kind.places(), strict=True)
    places = {named[statistic]: place for named, where in states for statistic, place in where.items()}
    offspring = sum(count for count, _ in products)
    is_stage = kind.action == "set"
    return Body(
        title="Steps along a channel" if is_stage else f"Jumps that leave {offspring} observed descendant(s)",
        width=len(kind.is_row()),
        reads=[(rate, "c", (0, 0)), *((symbol, "y", place) for symbol, place in places.items())],
        steps=[(symbol, gain[a,]) for a, symbol in change.items()],
        writes=[(places[own[s]], rate * value) for s, value in values.items()],
        action=kind.action,
    )


def _formula(kind: Formula) -> Body:
    reads: list[tuple[sympy.Symbol, str, Place]] = []

    def build(shape: Shape) -> sympy.Expr:
        if shape == ZERO:
            return sympy.S.Zero
        if isinstance(shape, str):
            reads.append((sympy.Symbol(f"{shape}{len(reads) + 1}"), "y" if shape == "y" else "c", (len(reads) + 1, 0)))
            return reads[-1][0]
        op = shape[0]
        arguments = [build(part) for part in shape[1:]]
        return _expectation(op, arguments) if isinstance(op, Expectation) else symbolic(op, *arguments)

    steps, (value,) = sympy.cse(build(kind.shape), sympy.numbered_symbols("part"))
    return Body(_TITLES[kind.action], len(reads) + 1, reads, steps, [((0, 0), value)], kind.action)


def _expectation(wanted: Expectation, arguments: list[sympy.Expr]) -> sympy.Expr:
    """Over a Gaussian, E[f] = exp(½ Σ Cᵢⱼ ∂ᵢ∂ⱼ) f at the mean. Three terms are exact up to degree five."""
    means, coefficients = arguments[: wanted.variables], arguments[wanted.variables :]
    covariances = coefficients[wanted.coefficients :]

    def build(shape: Shape) -> sympy.Expr:
        if shape[0] in ("y", "c"):
            return (means if shape[0] == "y" else coefficients)[shape[1]]
        return symbolic(shape[0], *map(build, shape[1:]))

    def series(term: sympy.Expr) -> Iterator[sympy.Expr]:
        pairs = list(zip(itertools.combinations_with_replacement(means, 2), covariances, strict=False))
        for order in itertools.count(1):
            yield term
            term = sympy.Add(*(c * term.diff(a).diff(b) / (2 * order if a == b else order) for (a, b), c in pairs))
            if term == 0:
                return

    law = build(wanted.law)
    function = law if wanted.derivative is None else law.diff(means[wanted.derivative])
    # Other laws keep terms of first order in C: in dC/dt, the gradient is multiplied by C already.
    first_order = 2 if wanted.derivative is None else 1
    terms = 3 if law.is_polynomial(*means) else first_order
    return sympy.Add(*itertools.islice(series(function), terms))
