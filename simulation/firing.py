"""Fires the events of a block of Gillespie runs, between the legs that the compiled engine takes."""

from collections.abc import Sequence

import numpy as np

from ..compiler import graph
from ..compiler.graph import Value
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
        everyone = np.arange(len(block.states))
        # Events at steady times are passed in order, so that a long list of doses costs no more than its length.
        steady = {i: event.steady_time for i, event in enumerate(rules.events) if event.steady_time is not None}
        times = graph.evaluate([*steady.values(), np.inf], inputs)
        order = times.argsort(axis=1, kind="stable")
        shape = (len(everyone), len(steady) + 1)
        self._steady_times = np.broadcast_to(np.take_along_axis(times, order, axis=1), shape)
        self._steady_events = np.broadcast_to(np.array([*steady, -1])[order], shape)
        self._passed = np.zeros(len(everyone), int)
        # The others are watched: each has a condition, or a time that events move.
        self._watched = [i for i in range(len(rules.events)) if i not in steady]
        watched = [rules.events[i] for i in self._watched]
        self._times = [np.inf if event.time is None else event.time for event in watched]
        self._conditions = [0.0 if event.condition is None else event.condition for event in watched]
        block.states[:, list(rules.latches)] = self._latch_values(everyone, block.clocks)
        # A condition that holds at the very start has not turned true.
        self._has_fired = self._values(self._conditions, everyone) > 0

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

    def _steady_due(self, runs: np.ndarray, time: np.ndarray) -> dict[int, np.ndarray]:
        """The runs in which each event at a steady time has come due."""
        due: dict[int, np.ndarray] = {}
        while True:
            is_due = self._steady_times[runs, self._passed[runs]] <= time
            if not is_due.any():
                return due
            runs = runs[is_due]
            time = time[is_due]
            events = self._steady_events[runs, self._passed[runs]]
            self._passed[runs] += 1
            for index in np.flatnonzero(np.bincount(events)).tolist():
                due[index] = np.append(due.get(index, runs[:0]), runs[events == index])

    def _watched_due(self, runs: np.ndarray, time: np.ndarray, *, is_first_round: bool) -> dict[int, np.ndarray]:
        if not self._watched:
            return {}
        for counter, value in zip(self._rules.latches, self._latch_values(runs, time).T, strict=True):
            self._block.states[runs, counter] = (
                np.minimum(value, self._block.states[runs, counter]) if is_first_round else value
            )
        is_reached = (time[:, None] >= self._values(self._times, runs)) | (self._values(self._conditions, runs) > 0)
        is_due = is_reached & ~self._has_fired[runs]
        self._has_fired[runs] = is_reached
        return {self._watched[column]: runs[is_due[:, column]] for column in np.flatnonzero(is_due.any(axis=0))}

    def fire(self, runs: np.ndarray) -> np.ndarray:
        """Fire what has come due in these runs. Gives the next time at which something may, for each."""
        block = self._block
        time = block.clocks[runs] + self.rounding(block.clocks[runs])
        due = self._steady_due(runs, time) | self._watched_due(runs, time, is_first_round=True)
        for _ in range(MAX_ROUNDS):
            for index in sorted(due):
                self._apply(index, due[index])
            due = self._watched_due(runs, time, is_first_round=False)
            if not due:
                break
        else:
            raise ModelError(self._rules.events[min(due)].span, "Events set each other off without end.")
        for index, counter in self._rules.marks.items():
            block.states[runs, counter] = self._has_fired[runs, self._watched.index(index)]
        crossings = [crossing.time for crossing in self._rules.latches.values() if crossing.time is not None]
        times = self._values([*self._times, *crossings], runs)
        soonest = times.min(axis=1, initial=np.inf, where=times > time[:, None])
        return np.minimum(soonest, self._steady_times[runs, self._passed[runs]])

    def _apply(self, index: int, runs: np.ndarray) -> None:
        states = self._block.states[runs]
        inputs = self._own(self._inputs, runs)
        self._individuals.apply(self._rules.events[index], states, self._block.clocks[runs], inputs, self._random)
        self._block.states[runs] = states
