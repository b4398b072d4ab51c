"""Fires the events of a block of Gillespie runs, between the legs that the compiled engine takes."""

from collections.abc import Sequence

import numpy as np

from ..compiler import graph
from ..compiler.graph import STEADY, Value
from ..compiler.language.diagnostics import ModelError
from ..compiler.run_events import RunEvents
from ..runtime.gillespie import Block
from ..runtime.native.plan import MAX_ROUNDS, SAME_TIME
from .individuals import Individuals


class Firing:
    """The rules are those of `runtime/native/switching.py`, on whole counts."""

    def __init__(
        self, rules: RunEvents, individuals: Individuals, block: Block, inputs: np.ndarray, random: np.random.Generator
    ) -> None:
        self._rules = rules
        self._individuals = individuals
        self._block = block
        self._inputs = inputs
        self._random = random
        self._start = individuals.network.start
        times = [np.inf if event.time is None else event.time for event in rules.events]
        self._moving_times = {i: time for i, time in enumerate(times) if graph.level(time) > STEADY}
        self._times = graph.evaluate([np.inf if i in self._moving_times else t for i, t in enumerate(times)], inputs)
        self._conditions = {i: e.condition for i, e in enumerate(rules.events) if e.condition is not None}
        everyone = np.arange(len(block.states))
        block.states[:, list(rules.latches)] = self._latch_values(everyone, block.clocks)
        self._has_fired = np.zeros((len(everyone), len(rules.events)), bool)
        # A condition that holds at the very start has not turned true.
        self._has_fired[:, list(self._conditions)] = self._values(list(self._conditions.values()), everyone) > 0

    def rounding(self, clocks: np.ndarray) -> np.ndarray:
        return SAME_TIME * (abs(clocks) + abs(self._start)) + 1e-290

    def _own(self, table: np.ndarray, runs: np.ndarray) -> np.ndarray:
        return table[runs] if len(table) > 1 else table

    def _values(self, values: Sequence[Value], runs: np.ndarray, time: np.ndarray | None = None) -> np.ndarray:
        """As (runs, values)."""
        table = np.empty((len(runs), len(values)))
        if values:
            given = {"inputs": self._own(self._inputs, runs).T, "states": self._block.states[runs].T, "time": time}
            for column, value in enumerate(graph.compute(values, **given)):
                table[:, column] = value
        return table

    def _latch_values(self, runs: np.ndarray, time: np.ndarray) -> np.ndarray:
        return self._values([crossing.value for crossing in self._rules.latches.values()], runs, time)

    def _event_times(self, runs: np.ndarray) -> np.ndarray:
        times = np.broadcast_to(self._own(self._times, runs), self._has_fired[runs].shape).copy()
        times[:, list(self._moving_times)] = self._values(list(self._moving_times.values()), runs)
        return times

    def fire(self, runs: np.ndarray) -> np.ndarray:
        """Fire what has come due in these runs. Gives the next time at which something may, for each."""
        block = self._block
        time = block.clocks[runs] + self.rounding(block.clocks[runs])
        latches = np.ix_(runs, np.fromiter(self._rules.latches, int))
        for round_number in range(MAX_ROUNDS):
            values = self._latch_values(runs, time)
            block.states[latches] = values if round_number else np.minimum(values, block.states[latches])
            is_reached = time[:, None] >= self._event_times(runs)
            is_reached[:, list(self._conditions)] = self._values(list(self._conditions.values()), runs) > 0
            is_due = is_reached & ~self._has_fired[runs]
            self._has_fired[runs] = is_reached
            due = np.flatnonzero(is_due.any(axis=0)).tolist()
            for index in due:
                self._apply(index, runs[is_due[:, index]])
            if round_number and not due:
                break
        else:
            raise ModelError(self._rules.events[due[0]].span, "Events set each other off without end.")
        for index, counter in self._rules.marks.items():
            block.states[runs, counter] = self._has_fired[runs, index]
        crossings = [crossing.time for crossing in self._rules.latches.values() if crossing.time is not None]
        times = np.hstack([self._event_times(runs), self._values(crossings, runs)])
        return times.min(axis=1, initial=np.inf, where=times > time[:, None])

    def _apply(self, index: int, runs: np.ndarray) -> None:
        states = self._block.states[runs]
        inputs = self._own(self._inputs, runs)
        self._individuals.apply(self._rules.events[index], states, self._block.clocks[runs], inputs, self._random)
        self._block.states[runs] = states
