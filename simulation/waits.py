"""The waiting times of a model's channels and species."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..base.display import Card, Shown, Table
from ..base.errors import SojournError, suggestion
from ..compiler import graph
from ..compiler.graph import STEADY, Value
from ..compiler.hidden import HiddenLayer
from .phase_type import WaitingTime

# A chain's transitions: (row, column, value). Row -1 is the start, and a column that is a name is a fate.
Transitions = list[tuple[int, int | str, Value]]


def _chains(layer: HiddenLayer) -> tuple[dict[str, Transitions], dict[str, Transitions]]:
    """Of each species until one of its channels fires, and of each channel on its own."""
    channels = layer.network.channels
    by_pool: dict[int, Transitions] = {}
    for jump in layer.jumps:
        first = layer.pools[layer.owner[jump.source]].states.start
        target = channels[jump.channel].name if jump.fires else jump.products[0][0] - first
        by_pool.setdefault(layer.owner[jump.source], []).append((jump.source - first, target, jump.rate))
    species = {
        pool.name: [*((-1, state - pool.states.start, chance) for state, chance in pool.entry.items()), *by_pool[p]]
        for p, pool in enumerate(layer.pools[: len(layer.network.species)])
        if p in by_pool
    }
    alone: dict[str, Transitions] = {}
    for channel in channels:
        clock = channel.clock
        if clock:
            alone[channel.name] = [
                *((-1, phase, chance) for phase, chance in clock.entry.items()),
                *((phase, target, rate) for phase, moves in enumerate(clock.moves) for target, rate in moves.items()),
                *((phase, channel.name, rate) for phase, rate in clock.exits.items()),
            ]
    return species, alone


def _is_steady(transitions: Transitions) -> bool:
    return all(graph.level(value) == STEADY for _, _, value in transitions)


def _has_values(transitions: Transitions) -> bool:
    return not any(node.op == "missing" for node in graph.ordered(value for _, _, value in transitions))


class Waits(Mapping[str, WaitingTime], Shown):
    """By the name of a species or a channel. Only first-order channels with constant rates have a waiting time."""

    def __init__(self, layer: HiddenLayer) -> None:
        species, channels = _chains(layer)
        self._chains = {
            name: transitions for name, transitions in (channels | species).items() if _is_steady(transitions)
        }
        self.species = tuple(name for name in species if name in self._chains)
        self.channels = tuple(name for name in channels if name in self._chains and name not in species)

    def each(self, name: str, inputs: np.ndarray) -> Iterator[WaitingTime]:
        """One waiting time for each row of the layer's inputs."""
        if name not in self._chains:
            raise SojournError(f"No species or channel '{name}' has a waiting time. {suggestion(name, self._chains)}")
        rows, columns, values = zip(*self._chains[name], strict=True)
        for numbers in graph.evaluate(values, inputs):
            yield WaitingTime.from_transitions(name, rows, columns, numbers)

    def __getitem__(self, name: str) -> WaitingTime:
        return next(self.each(name, np.empty((1, 0))))

    def __contains__(self, name: object) -> bool:
        return name in self._chains

    def __iter__(self) -> Iterator[str]:
        return iter((*self.species, *self.channels))

    def __len__(self) -> int:
        return len(self._chains)

    def inputs_read(self, name: str) -> list[int]:
        return graph.inputs_read(*(value for _, _, value in self._chains[name]))

    def known(self, names: Sequence[str]) -> list[str]:
        """Those whose rates all have values."""
        return [name for name in names if _has_values(self._chains[name])]

    def tables(self) -> list[Table]:
        def cells(wait: WaitingTime) -> list[str]:
            return [f"{wait.mean:.4g}", f"{wait.cv:.3g}"]

        fates = []
        for wait in map(self.__getitem__, self.known(self.species)):
            if len(wait.fates) > 1:
                fates.append([wait.name, "any", f"{sum(wait.fates.values()):.1%}", *cells(wait)])
            fates += [[wait.name, f, f"{p:.1%}", *(cells(wait.given(f)) if p else "--")] for f, p in wait.fates.items()]
        alone = [[name, *cells(self[name])] for name in self.known(self.channels)]
        tables = [
            Table(["species", "fate", "probability", "real mean time", "CV"], fates, left=2),
            Table(["channel on its own", "mean time", "CV"], alone),
        ]
        return [table for table in tables if table.rows]

    def card(self) -> Card:
        lacking = [name for name in self if not self.known([name])]
        return Card("Waiting times", {"without values": ", ".join(lacking)}, self.tables())
