"""Phase-type waiting times, and the ways to combine them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .graph import Value

MAX_PHASES = 2_000

Phases = dict[int, Value]


@dataclass(frozen=True)
class Clock:
    """A Markov chain on phases. The wait ends when it exits."""

    size: int
    entry: Phases  # probabilities
    moves: tuple[Phases, ...]  # for each phase, the rate to each other phase
    exits: Phases  # rates
    has_first_step: bool = False  # every wait starts in phase 0, and never returns there
    # For a wait whose phases are not all its own steps: the mean time in each, as a share of a whole step.
    dwell: Phases = field(default_factory=dict)


def erlang(step_rate: Value, steps: int) -> Clock:
    moves = (*({phase + 1: step_rate} for phase in range(steps - 1)), {})
    return Clock(steps, {0: 1.0}, moves, {steps - 1: step_rate}, has_first_step=True)


def joint(choices: Sequence[Phases]) -> Iterator[tuple[tuple[int, ...], Value]]:
    """Each way to draw one phase from each of independent distributions, with its probability."""
    for draw in itertools.product(*(choice.items() for choice in choices)):
        yield tuple(phase for phase, _ in draw), math.prod((chance for _, chance in draw), start=1.0)


def joint_dwell(clocks: Sequence[Clock], index: dict[tuple[int, ...], int]) -> Phases:
    """For each combination of their phases."""
    if not any(clock.dwell for clock in clocks):
        return {}
    return {
        i: math.prod((clock.dwell.get(phase, 1.0) for clock, phase in zip(clocks, phases, strict=True)), start=1.0)
        for phases, i in index.items()
    }


def replaced(phases: tuple[int, ...], position: int, phase: int) -> tuple[int, ...]:
    return (*phases[:position], phase, *phases[position + 1 :])


def combined_size(clocks: Sequence[Clock], *, last: bool) -> int:
    if last:  # each clock may also rest, but not all at once
        return math.prod(clock.size + 1 for clock in clocks) - 1
    return math.prod(clock.size for clock in clocks)


def combine(clocks: Sequence[Clock], *, last: bool) -> Clock:
    """The first, or the last, of independent waits. For the last, a clock that has run out rests in an extra phase."""
    every = itertools.product(*(range(clock.size + 1 if last else clock.size) for clock in clocks))
    index = {phases: i for i, phases in enumerate(itertools.islice(every, combined_size(clocks, last=last)))}
    moves: list[Phases] = [{} for _ in index]
    exits: Phases = {}
    for phases, i in index.items():
        for position, (clock, phase) in enumerate(zip(clocks, phases, strict=True)):
            if phase == clock.size:
                continue
            for target, rate in clock.moves[phase].items():
                moves[i][index[replaced(phases, position, target)]] = rate
            if phase in clock.exits:
                resting = replaced(phases, position, clock.size)
                if resting in index:
                    moves[i][index[resting]] = clock.exits[phase]
                else:
                    exits[i] = exits.get(i, 0.0) + clock.exits[phase]
    entry = {index[phases]: chance for phases, chance in joint([clock.entry for clock in clocks])}
    return Clock(len(index), entry, tuple(moves), exits, dwell=joint_dwell(clocks, index))
