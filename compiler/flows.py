"""Hidden layer -> a plain reaction network on counters, for the forward equations and for Gillespie's method.

The counters are the species' totals, then the states of every pool that has more than one. A total repeats what its
states say, which lets a rate law read one counter however many stages there are.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from . import graph
from .graph import Value, state
from .hidden import MAX_JUMPS, HiddenLayer
from .language.diagnostics import ModelError
from .network import Channel, Counts

_Draws = Iterator[tuple[Value, tuple[tuple[int, int], ...], Counter[int]]]  # a rate, its factors, and counts by state


@dataclass(frozen=True)
class Flow:
    """Its propensity is rate × the product of the factors. A factor (counter, k) stands for the count less k."""

    rate: Value
    factors: tuple[tuple[int, int], ...]
    change: dict[int, int]
    channel: Channel
    fires: bool = True
    needs: tuple[tuple[int, int], ...] = ()  # (counter, count) that a free-form propensity does not ensure

    def propensity(self, *, discrete: bool) -> Value:
        counts = [state(counter) - float(less) if discrete else state(counter) for counter, less in self.factors]
        return graph.fold("mul", [self.rate, *counts])


@dataclass(frozen=True)
class Counters:
    labels: tuple[str, ...]
    of_state: dict[int, int]  # only for the states of pools with several
    flows: tuple[Flow, ...]


def counters(layer: HiddenLayer) -> Counters:
    species = layer.network.species
    staged = [s for pool in layer.pools if len(pool.states) > 1 for s in pool.states]
    of_state = {s: len(species) + i for i, s in enumerate(staged)}
    hubs = {pool.states[0] for pool in layer.pools}
    labels = (*species, *(f"{layer.labels[s]}[hub]" if s in hubs else layer.labels[s] for s in staged))

    def change(by_state: Counter[int]) -> dict[int, int]:
        net: Counter[int] = Counter()
        for s, count in by_state.items():
            if layer.owner[s] < len(species):
                net[layer.owner[s]] += count
            if s in of_state:
                net[of_state[s]] += count
        return {counter: count for counter, count in sorted(net.items()) if count}

    flows = []
    for jump in layer.jumps:
        moved = Counter(dict(jump.products))
        moved[jump.source] -= 1
        source = of_state.get(jump.source, layer.owner[jump.source])
        is_counted = jump.source in of_state or source < len(species)  # an influx of one step has no counter
        factors: tuple[tuple[int, int], ...] = ((source, 0),) if is_counted else ()
        flows.append(Flow(jump.rate, factors, change(moved), layer.network.channels[jump.channel], jump.fires))
    for channel in layer.interactions:
        needs = tuple(channel.reactants.items()) if channel.rate is None else ()
        for rate, factors, moved in _interaction(layer, of_state, channel):
            flows.append(Flow(rate, factors, change(moved), channel, needs=needs))
            if len(flows) > MAX_JUMPS:
                problem = "This reaction has too many ways to draw its reactants from their stages."
                raise ModelError(channel.span, problem, "Use fewer steps for the species that it consumes.")
    return Counters(labels, of_state, tuple(flows))


def _interaction(layer: HiddenLayer, of_state: dict[int, int], channel: Channel) -> _Draws:
    """One flow for each way to draw the consumed individuals from their stages, and to place the new ones."""
    reactants = channel.reactants
    draws = _mass_action_draws if channel.propensity is None else _free_form_draws
    for share, products in channel.outcomes:
        consumed = {s: count - products.get(s, 0) for s, count in reactants.items() if count > products.get(s, 0)}
        new = {s: count - reactants.get(s, 0) for s, count in products.items() if count > reactants.get(s, 0)}
        for rate, factors, drawn in draws(layer, of_state, channel, consumed):
            for born, chance in layer.births(new, channel):
                born.subtract(drawn)
                yield rate * (share * chance), factors, born


def _mass_action_draws(layer: HiddenLayer, of_state: dict[int, int], channel: Channel, consumed: Counts) -> _Draws:
    assert channel.rate is not None
    catalysts = [(s, k) for s, count in channel.reactants.items() for k in range(consumed.get(s, 0), count)]
    rate = channel.rate / float(math.prod(map(math.factorial, channel.reactants.values())))
    for drawn in itertools.product(*(layer.pools[s].states for s, count in consumed.items() for _ in range(count))):
        picks = [(of_state.get(hidden, layer.owner[hidden]), drawn[:i].count(hidden)) for i, hidden in enumerate(drawn)]
        yield rate, (*picks, *catalysts), Counter(drawn)


def _free_form_draws(layer: HiddenLayer, of_state: dict[int, int], channel: Channel, consumed: Counts) -> _Draws:
    assert channel.propensity is not None
    if any(count > 1 and len(layer.pools[s].states) > 1 for s, count in consumed.items()):
        problem = "A free-form propensity cannot consume two individuals of one species that has stages."
        raise ModelError(channel.span, problem, "Use mass action for this reaction.")
    for drawn in itertools.product(*(layer.pools[s].states for s in consumed)):
        shares = [graph.share(state(of_state[s]), state(layer.owner[s])) for s in drawn if s in of_state]
        yield (
            graph.fold("mul", [channel.propensity, *shares]),
            (),
            Counter(dict(zip(drawn, consumed.values(), strict=True))),
        )
