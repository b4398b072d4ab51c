"""Network -> hidden layer: every wait becomes exponential jumps between states."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from . import clocks, graph
from .clocks import MAX_PHASES, Clock, Phases
from .graph import Value
from .language.diagnostics import ModelError
from .network import Channel, Counts, Network

MAX_STATES = 10_000
MAX_JUMPS = 100_000

Births = tuple[tuple[int, int], ...]  # (state, count)


@dataclass(frozen=True)
class Pool:
    """The states of one species, or of the single unobserved individual that times an influx."""

    name: str
    states: range  # the first is the hub
    entry: Phases  # where a newborn goes, by state
    size: Value  # the initial mean
    dwell: Phases  # by state, as in a clock


@dataclass(frozen=True)
class Jump:
    """The individual in `source` is replaced by the products."""

    source: int
    rate: Value
    products: Births
    channel: int
    fires: bool  # it ends the channel's wait


@dataclass(frozen=True, eq=False)
class HiddenLayer:
    network: Network
    pools: tuple[Pool, ...]  # the species in order, then the influxes
    owner: tuple[int, ...]  # the pool of each state
    labels: tuple[str, ...]
    jumps: tuple[Jump, ...]

    @property
    def interactions(self) -> list[Channel]:
        return [channel for channel in self.network.channels if channel.clock is None]

    def births(self, counts: Counts, channel: Channel) -> Iterator[tuple[Counter[int], Value]]:
        """Each way for newborns to take their first states, with its probability."""
        return _births(self.pools, counts, channel)


@dataclass(frozen=True)
class _Stages:
    """One pool's states before they have global numbers."""

    labels: list[str]
    entry: Phases
    moves: list[tuple[int, int, Value, int]]  # source, target, rate, channel
    exits: list[tuple[int, Value, int, Phases | None]]  # source, rate, channel, where a source that lives on goes
    dwell: Phases


def hide(network: Network) -> HiddenLayer:
    leaving: list[dict[int, Clock]] = [{} for _ in network.species]
    names = list(network.species)
    sizes = list(network.means)
    for number, channel in enumerate(network.channels):
        if channel.clock and channel.reactants:
            leaving[next(iter(channel.reactants))][number] = channel.clock
        elif channel.clock:
            leaving.append({number: channel.clock})
            names.append(f"({channel.name})")
            sizes.append(1.0)
    stages = []
    pools = list[Pool]()
    for p, (name, timers) in enumerate(zip(names, leaving, strict=True)):
        races = p >= len(network.species) or name in network.definition.races
        alone = len(timers) == 1 and not next(iter(timers.values())).has_first_step
        stages.append((_racing if races or alone else _committing)(network, name, timers))
        first = pools[-1].states.stop if pools else 0
        entry = {first + phase: chance for phase, chance in stages[-1].entry.items()}
        dwell = {first + phase: share for phase, share in stages[-1].dwell.items()}
        pools.append(Pool(name, range(first, first + len(stages[-1].labels)), entry, sizes[p], dwell))
        if pools[-1].states.stop > MAX_STATES:
            span = network.channels[min(timers)].span if timers else network.definition.species[name].span
            raise ModelError(
                span,
                f"The model needs more than {MAX_STATES:,} hidden states.",
                "Use fewer steps, or raise the least CVs.",
            )
    jumps = []
    for p, local in enumerate(stages):
        for jump in _jumps(network, pools, p, local):
            jumps.append(jump)
            if len(jumps) > MAX_JUMPS:
                raise _too_many_jumps(network.channels[jump.channel])
    owner = tuple(p for p, pool in enumerate(pools) for _ in pool.states)
    return HiddenLayer(network, tuple(pools), owner, tuple(label for s in stages for label in s.labels), tuple(jumps))


def _committing(network: Network, name: str, timers: dict[int, Clock]) -> _Stages:
    """Channels share the hub, and compete in their first jump only."""
    stages = _Stages([name], {0: 1.0}, [], [], {})
    for number, clock in timers.items():
        channel = network.channels[number]
        if not clock.has_first_step:
            problem = f"This wait has no single first step in which to compete with the other channels of '{name}'."
            raise ModelError(channel.span, problem, f"Add the line 'race {name}', or make it the only channel.")
        path = [0, *range(len(stages.labels), len(stages.labels) + clock.size - 1)]
        stages.labels.extend(f"{name}[{channel.name}: {step}]" for step in range(1, clock.size))
        for source, moves in zip(path, clock.moves, strict=True):
            stages.moves.extend((source, path[target], rate, number) for target, rate in moves.items())
        stages.exits.extend((path[phase], rate, number, None) for phase, rate in clock.exits.items())
        for phase, share in clock.dwell.items():
            stages.dwell[path[phase]] = graph.apply("min", share, stages.dwell.get(0, 1.0)) if phase == 0 else share
    return stages


def _racing(network: Network, name: str, timers: dict[int, Clock]) -> _Stages:
    """A state holds a phase for each channel."""
    size = math.prod(clock.size for clock in timers.values())
    has_spreads = any(clock.dwell for clock in timers.values())  # most of whose stages lie idle
    limit = MAX_STATES if has_spreads else MAX_PHASES
    if size > limit:
        problem = f"The race of '{name}' needs {size:,} states; the limit is {limit:,}."
        remedy = "raise the least CVs: one of c takes about 1 / c² steps" if has_spreads else "use fewer"
        raise ModelError(network.channels[max(timers)].span, problem, f"Its channels' steps multiply, so {remedy}.")
    index = {phases: i for i, phases in enumerate(itertools.product(*(range(c.size) for c in timers.values())))}
    labels = [f"{name}[{', '.join(map(str, phases))}]" if i else name for phases, i in index.items()]
    entry = {index[phases]: chance for phases, chance in clocks.joint([c.entry for c in timers.values()])}
    stages = _Stages(labels, entry, [], [], clocks.joint_dwell(list(timers.values()), index))
    for position, (number, clock) in enumerate(timers.items()):
        for phases, i in index.items():
            for target, rate in clock.moves[phases[position]].items():
                stages.moves.append((i, index[clocks.replaced(phases, position, target)], rate, number))
            if phases[position] in clock.exits:
                restart = {index[clocks.replaced(phases, position, first)]: p for first, p in clock.entry.items()}
                stages.exits.append((i, clock.exits[phases[position]], number, restart))
    return stages


def _jumps(network: Network, pools: Sequence[Pool], p: int, stages: _Stages) -> Iterator[Jump]:
    first = pools[p].states.start
    for source, target, rate, number in stages.moves:
        yield Jump(first + source, rate, ((first + target, 1),), number, fires=False)
    for source, rate, number, restart in stages.exits:
        channel = network.channels[number]
        for share, products in channel.outcomes:
            survivors: list[tuple[Counts, Value]] = [({}, 1.0)]
            if restart and (not channel.reactants or products.get(p) == 1):
                survivors = [({first + phase: 1}, chance) for phase, chance in restart.items()]
                products = {s: count for s, count in products.items() if s != p}
            for (born, chance), (survivor, odds) in itertools.product(_births(pools, products, channel), survivors):
                placed = tuple(sorted({**born, **survivor}.items()))
                yield Jump(first + source, rate * (share * chance * odds), placed, number, fires=True)


def _births(pools: Sequence[Pool], counts: Counts, channel: Channel) -> Iterator[tuple[Counter[int], Value]]:
    if math.prod(math.comb(n + len(pools[s].entry) - 1, n) for s, n in counts.items()) > 1_000:
        raise _too_many_jumps(channel)
    for ways in itertools.product(*(_multinomial(pools[s].entry, n) for s, n in counts.items())):
        yield sum((born for born, _ in ways), Counter()), math.prod((chance for _, chance in ways), start=1.0)


def _multinomial(entry: Phases, count: int) -> list[tuple[Counter[int], Any]]:
    if len(entry) == 1:
        return [(Counter(dict.fromkeys(entry, count)), 1.0)]
    ways = []
    for draw in itertools.combinations_with_replacement(entry, count):
        orders = math.factorial(count) / math.prod(map(math.factorial, Counter(draw).values()))
        ways.append((Counter(draw), math.prod([entry[state] for state in draw], start=orders)))
    return ways


def _too_many_jumps(channel: Channel) -> ModelError:
    problem = "This channel has too many ways to fire on the hidden layer."
    return ModelError(channel.span, problem, "Use fewer steps, or fewer starting phases for its products.")
