"""The deterministic limit: rate equations on the hidden layer, and the model's own differential equations."""

from .. import graph
from ..flows import Counters, counters
from ..graph import STEADY, Value, apply, state
from ..hidden import HiddenLayer
from ..network import Event
from ..placement import placement
from .formulas import RowTerm, formula_loops
from .kinds import Equations

FLOOR = 1e-5  # as a share of the smallest amount


def rate_equations(layer: HiddenLayer) -> Equations:
    network = layer.network
    system = counters(layer)
    terms: list[RowTerm] = []
    for flow in system.flows:
        if len(flow.factors) == 1 and graph.level(flow.rate) == STEADY:
            source = state(flow.factors[0][0])
            terms += [(row, apply("mul", flow.rate * float(count), source)) for row, count in flow.change.items()]
        else:
            flux = flow.propensity(discrete=False)
            terms += [(row, apply("mul", float(count), flux)) for row, count in flow.change.items()]
    return Equations(
        size=len(system.labels),
        loops=formula_loops(len(system.labels), terms, network.derivatives.items()),
        initial=initial_means(layer, system, placement(layer)),
        floor=FLOOR,
        floor_follows_state=True,
        label=system.labels.__getitem__,
        form="rate equations",
        events=[(event.time, means_after(layer, system, event)) for event in network.events],
    )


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
