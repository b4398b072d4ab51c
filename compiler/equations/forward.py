"""Moments from the forward equations, which allow interactions, time-dependent rates and events.

With propensities a and changes ν:  dm/dt = Σ ν E[a]  and  dC/dt = J C + C Jᵀ + Σ ν νᵀ E[a],  where J = Σ ν E[∇a]ᵀ.
"""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Sequence

from ...base.errors import SojournError
from ...base.options import CLOSURES
from .. import graph
from ..flows import Counters, Flow, counters
from ..graph import STEADY, Affine, Value, apply, state, total
from ..hidden import HiddenLayer
from ..language.diagnostics import ModelError
from ..network import Event
from ..placement import placement
from ..switches import switches_in
from .closure import closed_expectations, linear_form
from .deterministic import initial_means, kept_and_added, means_after
from .formulas import RowTerm, formula_equations
from .kinds import Equations, Statistic

MAX_COUNTERS = 400
FLOOR = 1e-2  # as a share of the smallest moment

ByIndex = dict[int, Value]


def forward_equations(
    layer: HiddenLayer, weights: Sequence[Affine], wanted: Sequence[Statistic], closure: str
) -> Equations:
    system = counters(layer)
    _refuse_switches_on_counts(layer, system)
    forms = [linear_form(flow) for flow in system.flows]
    closes = all(form is not None for form in forms)
    second = any(len(statistic) == 2 for statistic in wanted) or (not closes and closure == "normal")
    moments = _Moments(layer, system, second)
    reasons = [] if closes else [CLOSURES[closure]]
    if any(form is not None and _may_overdraw(flow, form) for flow, form in zip(system.flows, forms, strict=True)):
        reasons.append("a propensity that does not vanish with its reactants")
    if not all(_is_exact(layer, species, new) for e in layer.network.events for species, new in e.changes.items()):
        reasons.append("events applied at the mean, without rounding")
    counted = sorted(
        {counter for flow in system.flows for counter in flow.change if counter < len(layer.network.species)}
    )
    guarded = [*counted, *(moments.row(i, i) for i in counted if second)] if reasons or layer.network.events else []
    events = [dataclasses.replace(event, changes=moments.after(event)) for event in layer.network.events]
    labels = [moments.label(row) for row in range(len(moments.keys))]
    terms = moments.terms(forms, normal=closure == "normal")
    return dataclasses.replace(
        formula_equations(
            layer.network, labels, moments.initial(), events, terms, form="forward moment equations", floor=FLOOR
        ),
        results=[moments.result(weights, statistic) for statistic in wanted],
        guarded=tuple(guarded),
        approximation="; ".join(reasons) or None,
    )


def _refuse_switches_on_counts(layer: HiddenLayer, system: Counters) -> None:
    """Each run would switch at a time of its own, which means and covariances cannot say."""
    remedy = "Use the methods 'ssa' or 'ode'."
    for flow in system.flows:
        if graph.states_read(*switches_in([flow.rate])):
            problem = "Moments cannot follow a 'piecewise' or a 'floor' that depends on the species."
            raise ModelError(flow.channel.span, problem, remedy)
    for event in layer.network.events:
        if event.condition is not None and graph.states_read(event.condition):
            raise ModelError(event.span, "Moments cannot follow a 'when' that depends on the species.", remedy)
        if graph.states_read(*event.new_parameters.values()):
            raise ModelError(event.span, "Moments cannot follow a parameter that is set from the species.", remedy)


def _may_overdraw(flow: Flow, form: Affine) -> bool:
    reads = {key for key, weight in form.items() if weight != 0}
    return any(count > 1 or reads != {counter} for counter, count in flow.needs)


def _is_exact(layer: HiddenLayer, species: int, new: Value) -> bool:
    form = _linear(new)
    whole = all(number % 1 == 0 for weight in form.values() for number in graph.known_numbers(weight))
    slopes = {key: weight for key, weight in form.items() if key is not None}
    adds = slopes == {species: 1.0} and all(offset >= 0 for offset in graph.known_numbers(form[None]))
    plain = len(layer.pools[species].states) == 1 and all(map(graph.known_numbers, slopes.values()))
    return whole and (plain or adds or form == {None: 0.0})


def _linear(value: Value) -> Affine:
    return graph.affine(value) or {}


class _Moments:
    """The means of the counters come first, then each covariance once."""

    def __init__(self, layer: HiddenLayer, system: Counters, second: bool) -> None:
        self.layer = layer
        self.system = system
        self.second = second
        self.count = len(system.labels)
        if second and self.count > MAX_COUNTERS:
            raise SojournError(
                f"The forward moment equations take at most {MAX_COUNTERS} species and hidden states, and this model "
                f"has {self.count:,}. Use fewer steps, or the methods 'ssa' or 'ode'."
            )
        for event in layer.network.events:
            if not all(map(_linear, event.changes.values())):
                remedy = "Use a linear one, such as X = 0.5 * X + 10, or the methods 'ssa' or 'ode'."
                raise ModelError(
                    event.span, "Moments cannot follow an event that is not linear in the species.", remedy
                )
        pairs = itertools.combinations_with_replacement(range(self.count), 2) if second else ()
        self.keys: list[tuple[int, ...]] = [*((i,) for i in range(self.count)), *pairs]

    def row(self, i: int, j: int) -> int:
        i, j = min(i, j), max(i, j)
        return self.count * (i + 1) - i * (i + 1) // 2 + j

    def covariance(self, i: int, j: int) -> Value:
        return state(self.row(i, j))

    def label(self, row: int) -> str:
        key = self.keys[row]
        return f"{'E' if len(key) == 1 else 'Cov'}({', '.join(self.system.labels[i] for i in key)})"

    def terms(self, forms: list[Affine | None], *, normal: bool) -> list[RowTerm]:
        terms: list[RowTerm] = []
        steady: dict[tuple[int, int], Value] = defaultdict(float)  # entries of J
        varying: list[tuple[tuple[int, int], Value]] = []
        for flow, form in zip(self.system.flows, forms, strict=True):
            if form is None:
                mean, gradient = closed_expectations(flow, self.covariance, normal=normal)
                form = {None: mean}
            else:
                gradient = {counter: weight for counter, weight in form.items() if counter is not None}
            factors = {i: float(count) for i, count in flow.change.items()}
            for (i, a), (j, b) in (
                itertools.combinations_with_replacement(flow.change.items(), 2) if self.second else ()
            ):
                factors[self.row(i, j)] = float(a * b)
            for (row, factor), (counter, weight) in itertools.product(factors.items(), form.items()):
                if counter is not None:
                    terms.append((row, apply("mul", apply("mul", factor, weight), state(counter))))
                elif weight != 0:
                    terms.append((row, apply("mul", factor, weight)))
            for (i, count), (k, slope) in itertools.product(flow.change.items(), gradient.items()):
                if graph.level(slope) == STEADY:
                    steady[i, k] += float(count) * slope
                else:
                    varying.append(((i, k), apply("mul", float(count), slope)))
        for (i, k), slope in [*steady.items(), *varying] if self.second else ():
            for j in range(self.count):  # on the diagonal, J C and its transpose give the same term
                for _ in range(2 if i == j else 1):
                    terms.append((self.row(i, j), apply("mul", slope, self.covariance(k, j))))
        return terms

    def _add_multinomial(self, moments: ByIndex, individuals: Value, chances: ByIndex) -> None:
        spread = [(self.system.of_state[s], chance) for s, chance in chances.items() if len(chances) > 1]
        for (i, p), (j, q) in itertools.combinations_with_replacement(spread, 2):
            row = self.row(i, j)
            moments[row] = moments.get(row, 0.0) + individuals * (p * (float(i == j) - q))

    def initial(self) -> ByIndex:
        layer = self.layer
        places = placement(self.layer)
        moments = initial_means(layer, self.system, places)
        if self.second:
            for (a, b), value in layer.network.covariances.items():
                loadings = [
                    {p: 1.0} | {self.system.of_state[s]: v for s, v in places[p].items() if s in self.system.of_state}
                    for p in (a, b)
                ]
                for (i, p), (j, q) in itertools.product(*(loading.items() for loading in loadings)):
                    moments[self.row(i, j)] = value * p * q
            for pool, chances in zip(layer.pools, places, strict=True):
                self._add_multinomial(moments, pool.size, chances)
        return moments

    def after(self, event: Event) -> ByIndex:
        """Linear in the totals. Stages are thinned or topped up, as they would be at the mean."""
        moments = means_after(self.layer, self.system, event)
        if not self.second:
            return moments
        slopes: dict[int, ByIndex] = {}
        draws = []
        for species, new in event.changes.items():
            slopes[species] = {key: weight for key, weight in _linear(new).items() if key is not None}
            pool = self.layer.pools[species]
            kept, added = kept_and_added(species, new)
            if len(pool.states) == 1:
                continue
            adds = apply("positive", added)
            chances = {}
            for s in pool.states:
                own = self.system.of_state[s]
                chances[s] = adds * pool.entry.get(s, 0.0) + (1.0 - adds) * graph.share(state(own), state(species))
                slopes[own] = {key: chances[s] * weight for key, weight in slopes[species].items()} | {own: kept}
                slopes[own][species] = slopes[own].get(species, 0.0) - chances[s] * kept
            draws.append((added + kept * (1.0 - kept) * state(species), chances))
        for i, j in itertools.product(slopes, range(self.count)):
            moments[self.row(i, j)] = self._quadratic(slopes[i], slopes.get(j, {j: 1.0}))
        for individuals, chances in draws:
            self._add_multinomial(moments, individuals, chances)
        return moments

    def _quadratic(self, left: ByIndex, right: ByIndex) -> Value:
        return total(p * q * self.covariance(i, j) for i, p in left.items() for j, q in right.items())

    def result(self, weights: Sequence[Affine], statistic: Statistic) -> Value:
        sides = [{key: weight for key, weight in weights[a].items() if key is not None} for a in statistic]
        if len(statistic) == 2:
            return self._quadratic(*sides)
        return weights[statistic[0]][None] + total(weight * state(i) for i, weight in sides[0].items())
