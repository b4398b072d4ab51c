"""Adds and removes whole individuals, among the stages of their species, in Gillespie runs."""

import numpy as np

from ..compiler import graph, noise
from ..compiler.flows import Counters
from ..compiler.graph import Value
from ..compiler.hidden import HiddenLayer
from ..compiler.language.diagnostics import ModelError
from ..compiler.network import Event

MAX_COUNT = 2.0**53


class Individuals:
    def __init__(self, layer: HiddenLayer, system: Counters) -> None:
        self.layer = layer
        self.network = layer.network
        self.system = system
        self.counted = {s for channel in self.network.channels for s in channel.species}

    def draw_initial(self, sizes: np.ndarray, inputs: np.ndarray, random: np.random.Generator) -> None:
        """Puts the counts that are left to chance into rows of the species' sizes."""
        network = self.network
        runs = len(sizes)
        for s, law in network.initial_laws.items():
            arguments = np.broadcast_to(graph.evaluate(law.arguments, inputs), (runs, len(law.arguments)))
            sizes[:, s] = noise.draw(law, list(arguments.T), random)
        if network.founders:
            chances = graph.evaluate([chance for chance, _ in network.founders], inputs)
            chosen = (chances.cumsum(axis=1)[:, :-1] <= random.random((runs, 1))).sum(axis=1)
            for s in network.drawn - network.initial_laws.keys():
                sizes[:, s] = np.array([counts.get(s, 0) for _, counts in network.founders])[chosen]

    def place(
        self,
        states: np.ndarray,
        counts: np.ndarray,
        chances: dict[int, Value],
        inputs: np.ndarray,
        random: np.random.Generator,
    ) -> None:
        columns = [self.system.of_state[s] for s in chances if s in self.system.of_state]
        if len(columns) == 1:
            states[:, columns[0]] += counts
        elif columns:
            shares = graph.evaluate(list(chances.values()), inputs).clip(0)
            states[:, columns] += random.multinomial(
                counts.astype(np.int64), shares / shares.sum(axis=1, keepdims=True)
            )

    def apply(
        self, event: Event, states: np.ndarray, clocks: np.ndarray, inputs: np.ndarray, random: np.random.Generator
    ) -> None:
        """To rows of states, in place."""
        values = graph.compute(list(event.changes.values()), inputs=inputs.T, states=states.T.copy(), time=clocks)
        for s, value in zip(event.changes, values, strict=True):
            new = np.broadcast_to(value, len(states))
            if s in self.counted:
                wrong = new[~((new > -1e-9) & (new < MAX_COUNT))]
                if wrong.size:
                    problem = f"This event would set '{self.network.species[s]}' to {wrong[0]:g}."
                    raise ModelError(event.span, problem, "A count cannot be negative: use max(..., 0).")
                # A fraction rounds up with that probability, which keeps the mean.
                new = np.floor(new.round(9)) + (random.random(len(new)) < new.round(9) % 1)
                self.place(states, np.maximum(new - states[:, s], 0), self.layer.pools[s].entry, inputs, random)
                self._remove(event, states, s, np.maximum(states[:, s] - new, 0), random)
            states[:, s] = new

    def _remove(
        self, event: Event, states: np.ndarray, s: int, counts: np.ndarray, random: np.random.Generator
    ) -> None:
        stages = [self.system.of_state[i] for i in self.layer.pools[s].states if i in self.system.of_state]
        if not stages or not counts.any():
            return
        others = states[:, stages].sum(axis=1).astype(np.int64)
        left = counts.astype(np.int64)
        if others.max() >= 1e9:
            raise ModelError(event.span, "An event can draw from at most a billion individuals that have stages.")
        for column in stages:
            here = states[:, column].astype(np.int64)
            others -= here
            taken = random.hypergeometric(here, others, left)
            states[:, column] -= taken
            left -= taken
