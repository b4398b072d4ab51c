"""The rate equations of a first-order network with constant rates, as a matrix over the hidden states."""

from collections import defaultdict

from .. import graph
from ..flows import Counters
from ..graph import STEADY, Value
from ..hidden import HiddenLayer
from .kinds import Linear

FEWEST_STAGES = 24  # for fewer, the general solver is fast enough to save compiling another
MARGIN = 1.02  # of the speed, so that no amount is the difference of two equal ones


def linear_form(layer: HiddenLayer, system: Counters) -> Linear | None:
    network = layer.network
    is_disturbed = network.events or network.derivatives or network.starts_steady or layer.interactions
    if is_disturbed or len(system.of_state) < FEWEST_STAGES or any(graph.level(j.rate) > STEADY for j in layer.jumps):
        return None
    leaving: dict[int, Value] = defaultdict(float)
    terms: list[dict[int, Value]] = [defaultdict(float) for _ in layer.owner]
    for jump in layer.jumps:
        leaving[jump.source] += jump.rate
        for state, count in jump.products:
            terms[state][jump.source] += jump.rate * float(count)
    for state, rate in leaving.items():
        terms[state][state] -= rate
    species = len(network.species)
    rows = [system.of_state.get(state, pool if pool < species else None) for state, pool in enumerate(layer.owner)]
    pools = [[(rows[state], terms[state]) for state in pool.states] for pool in layer.pools]
    return Linear(pools, species, MARGIN * graph.fold("max", [1e-100, *leaving.values()]))
