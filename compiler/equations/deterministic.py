"""The deterministic limit: rate equations on the hidden layer, and the model's own differential equations."""

import dataclasses

from .. import graph
from ..bounds import bounds_without
from ..flows import Counters, Flow, counters
from ..graph import RESOLUTION, Node, Value, above, apply, state
from ..hidden import HiddenLayer
from ..magnified import magnified_groups
from ..network import Event
from ..placement import placement
from .formulas import RowTerm, formula_equations
from .kinds import Equations
from .linear import linear_form
from .products import gathered

FLOOR = 1e-5  # as a share of the smallest amount


def rate_equations(layer: HiddenLayer) -> Equations:
    network = layer.network
    system = counters(layer)
    taps = _Taps(len(network.species))
    allows_negative = network.definition.allows_negative
    fluxes = [flow.propensity(discrete=False) if allows_negative else taps.flux(flow) for flow in system.flows]
    values = gathered([*fluxes, *network.derivatives.values()])
    added: list[RowTerm] = []
    for flow, (_, factors) in zip(system.flows, values, strict=False):
        added += [(row, factors.times(float(count))) for row, count in flow.change.items()]
    assigned = [(row, value) for row, (value, _) in zip(network.derivatives, values[len(fluxes) :], strict=True)]
    events = [
        dataclasses.replace(event, condition=taps.as_empty(event.condition), changes=means_after(layer, system, event))
        for event in network.events
    ]
    initial = initial_means(layer, system, placement(layer))
    equations = formula_equations(
        network, system.labels, initial, events, added, assigned, form="rate equations", floor=FLOOR
    )
    return dataclasses.replace(equations, magnified=magnified_groups(network), linear=linear_form(layer, system))


class _Taps:
    """Shuts a propensity off as what it consumes runs out, unless the law does that itself.

    A tap closes over the least amount that the solver resolves. So what flows in still flows on, as in Gillespie runs.
    """

    def __init__(self, species: int) -> None:
        self._species = species
        self._taps: dict[int, Value] = {}

    def flux(self, flow: Flow) -> Value:
        flux = flow.propensity(discrete=False)
        law = flow.channel.propensity
        if law is None:
            return flux
        changes = {s: count for s, count in flow.change.items() if s < self._species}
        when_gone = {s: bounds_without(law, s) for s in changes}
        consumed = [s for s, count in changes.items() if count < 0 and not when_gone[s][1] <= 0]
        taken_back = [s for s, count in changes.items() if count > 0 and not when_gone[s][0] >= 0]
        forward = self._opening(consumed)
        if not taken_back and all(when_gone[s][0] >= 0 for s in consumed):
            return flux * forward
        return flux * graph.choose(apply("positive", law), forward, self._opening(taken_back))

    def _opening(self, species: list[int]) -> Value:
        opening: Value = 1.0
        for s in species:
            opening = opening * self._taps.setdefault(s, apply("min", state(s) / RESOLUTION, 1.0))
        return opening

    def as_empty(self, condition: Value | None) -> Value | None:
        """To a condition such as X <= 0, a species has run out when its tap starts to close."""

        def rule(old: Node, new: Node) -> Value:
            has_tap = old.op == "state" and old.detail in self._taps
            return apply("only_if", above(old, RESOLUTION), old) if has_tap else new

        return None if condition is None else graph.rewritten([condition], rule)[0]


def initial_means(layer: HiddenLayer, system: Counters, places: list[dict[int, Value]]) -> dict[int, Value]:
    means = dict(enumerate(layer.network.means))
    for pool, chances in zip(layer.pools, places, strict=True):
        means |= {system.of_state[s]: pool.size * chance for s, chance in chances.items() if s in system.of_state}
    return means


def kept_and_added(species: int, new: Value) -> tuple[Value, Value]:
    """The share of a species that an event leaves in its stages, and the number that it adds as newborns."""
    return apply("min", graph.share(new, state(species)), 1.0), apply("max", new - state(species), 0.0)


def means_after(layer: HiddenLayer, system: Counters, event: Event) -> dict[int, Value]:
    after = dict(event.changes)
    for species, new in event.changes.items():
        pool = layer.pools[species]
        kept, added = kept_and_added(species, new)
        for s in pool.states if len(pool.states) > 1 else ():
            after[system.of_state[s]] = kept * state(system.of_state[s]) + added * pool.entry.get(s, 0.0)
    return after
