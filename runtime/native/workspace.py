"""The size of every region that compiled code works in.

Compiled code knows a region only by its name here, and works out no place of its own. This file imports no Numba, since
a warm start needs it too.
"""

import math
from typing import NamedTuple

import numpy as np

from ..layout import LANES, aligned_rows

EXPLICIT_SLOPES = 7  # for each state
DENSE_POWERS = 4  # for each state
IMPLICIT_STAGE_COUNT = 8  # for each state
SCAN_POINTS = 5  # for each switch


class Workspace:
    """Regions of rows, one after another. A row has a number for each lane."""

    def __init__(self) -> None:
        self.rows = 0

    def reserve(self, rows: int) -> int:
        """The first row of a new region."""
        self.rows += rows
        return self.rows - rows

    def reserve_scalars(self, count: int) -> int:
        return self.reserve(math.ceil(count / LANES))

    def allocate(self) -> tuple[np.ndarray, int]:
        """Zeroed memory for one thread, and its address."""
        return aligned_rows(self.rows)


class SolverSizes(NamedTuple):
    """In rows. A dual number takes two."""

    width: int  # of a number
    registers: int
    vector: int  # as the caller gives it
    inputs: int  # that a condition takes from the vector
    settings: int
    states: int
    floors: int  # one for each row of the state, or one for all
    watched: int
    outputs: int  # for each reading
    segments: int
    times: int
    times_in_a_segment: int  # at most
    readings: int
    data_width: int
    residuals: int  # of one condition, at most
    conditions: int
    vectors_in_a_chunk: int
    switches: int
    triggers: int
    matrix: int  # zero without the implicit method
    chain_states: int = 0  # zero without uniformization
    chain_pools: int = 0
    chain_words: int = 0  # in its table


class SolverRegions(NamedTuple):
    """The first row of each. A task is one vector of inputs in one condition."""

    registers: int  # always row zero, so the workspace's address is theirs
    inputs: int  # a vector, then its condition's settings
    bounds: int
    times: int
    data: int
    lane_tasks: int
    lane_vectors: int
    lane_conditions: int
    is_loaded: int  # whether the rows above hold the numbers of those conditions
    status: int
    now: int
    stop: int  # where the steps end: at the segment's end, or at a switch or an event before it
    latest_time: int  # that the kernel may see; it holds the time still on the way to a steady start
    step: int  # the next one to try; zero where the equations have just changed
    longest_step: int
    steps_taken: int
    undefined_steps: int  # lately
    is_stiff: int
    is_steady: int
    is_deep: int  # errors stay relative however far a state falls
    answer: int  # of a part that the stepper calls
    state: int
    trial_state: int
    slopes: int
    dense_powers: int
    floors: int  # for each row, the size below which errors count absolutely
    thresholds: int  # for each value, its floor unless the solve is deep
    histories: int  # for each value, how it has stood to its threshold
    has_fallen: int  # whether any value is far below its threshold
    least_amount: int
    parameter_size: int  # of the one that a slope is along
    probe: int  # a state off the path
    probe_slope: int
    doubts: int  # for each value
    has_fired: int  # for each trigger
    soonest: int  # for each trigger, the first time at which it or any later one can fire
    spent_triggers: int  # a scalar: so many of the first have fired for good, in every lane
    delays: int  # for each switch, the slope of the time at which it changes
    gaps: int  # of each switch, along a step
    last_switch: int  # its time
    switches_in_a_row: int
    samples: int
    outputs: int
    residuals: int  # then the log-likelihood
    task_statuses: int  # scalars
    task_totals: int  # scalars
    stages: int
    matrix: int
    chain_states: int  # before a jump, and after it
    chain_totals: int
    chain_marks: int  # scalars
    chain_table: int  # scalars
    expected_jumps: int  # for each time, with their logarithm


def solver_workspace(sizes: SolverSizes) -> tuple[Workspace, SolverRegions]:
    space = Workspace()
    tasks = sizes.conditions * sizes.vectors_in_a_chunk
    values = sizes.states // sizes.width
    return space, SolverRegions(
        registers=space.reserve(sizes.registers),
        inputs=space.reserve(sizes.inputs + sizes.settings),
        bounds=space.reserve(sizes.segments + 1),
        times=space.reserve(sizes.times),
        data=space.reserve(sizes.readings * sizes.data_width),
        lane_tasks=space.reserve(1),
        lane_vectors=space.reserve(1),
        lane_conditions=space.reserve(1),
        is_loaded=space.reserve(1),
        status=space.reserve(1),
        now=space.reserve(1),
        stop=space.reserve(1),
        latest_time=space.reserve(1),
        step=space.reserve(1),
        longest_step=space.reserve(1),
        steps_taken=space.reserve(1),
        undefined_steps=space.reserve(1),
        is_stiff=space.reserve(1),
        is_steady=space.reserve(1),
        is_deep=space.reserve(1),
        answer=space.reserve(1),
        state=space.reserve(sizes.states),
        trial_state=space.reserve(sizes.states),
        slopes=space.reserve(EXPLICIT_SLOPES * sizes.states),
        dense_powers=space.reserve(DENSE_POWERS * sizes.states),
        floors=space.reserve(sizes.floors),
        thresholds=space.reserve(values),
        histories=space.reserve(values),
        has_fallen=space.reserve(1),
        least_amount=space.reserve(1),
        parameter_size=space.reserve(1),
        probe=space.reserve(sizes.states),
        probe_slope=space.reserve(sizes.states),
        doubts=space.reserve(values),
        has_fired=space.reserve(sizes.triggers),
        soonest=space.reserve(sizes.triggers),
        spent_triggers=space.reserve(1),
        delays=space.reserve(sizes.switches),
        gaps=space.reserve(SCAN_POINTS * sizes.switches),
        last_switch=space.reserve(1),
        switches_in_a_row=space.reserve(1),
        samples=space.reserve(sizes.times_in_a_segment * sizes.watched),
        outputs=space.reserve(sizes.readings * sizes.outputs),
        residuals=space.reserve(sizes.width * (sizes.residuals + 1)),
        task_statuses=space.reserve_scalars(tasks),
        task_totals=space.reserve_scalars(sizes.width * tasks),
        stages=space.reserve(IMPLICIT_STAGE_COUNT * sizes.states if sizes.matrix else 0),
        matrix=space.reserve(sizes.matrix),
        chain_states=space.reserve(2 * sizes.chain_states),
        chain_totals=space.reserve(sizes.chain_pools),
        chain_marks=space.reserve_scalars(math.ceil(sizes.chain_states / 2)),
        chain_table=space.reserve_scalars(math.ceil(sizes.chain_words / 2)),
        expected_jumps=space.reserve(2 * sizes.times if sizes.chain_states else 0),
    )


# The first rows of a Gillespie workspace, whose places a generated kernel knows. A lane's clock is the time of the jump
# that it made last.
CLOCK, STOP = 0, 1
RANDOM = 2  # four rows of generator state
RUN, SAMPLE, JUMPS = 6, 7, 8  # for each lane: its run (-1 if idle), its next sample, its jumps so far
HALTED = 9  # positive where a run must go back to Python, because a condition of an event has turned
PROGRESS = 10  # this row holds the scalars below
NEXT_RUN, END_RUN, FINISHED, FAILED_LANE, PATH_LENGTH, STEPS_LEFT, FRESH = range(7)
VALUES = 11  # from here, for each run: the counters, the coefficients, then the counters before the last jump


class JumpSizes(NamedTuple):
    runs: int  # that the engine holds at once
    counters: int
    coefficients: int
    first_leaf: int  # of the sparse engine's tree of sums
    registers: int
    path_values: int


class JumpRegions(NamedTuple):
    """The first row of each. All but the last are for the sparse engine."""

    waits: int
    picks: int
    result: int
    notes: int
    tree: int  # its root is the last scalar of this row, and the other nodes follow
    registers: int
    path: int


def jump_workspace(sizes: JumpSizes) -> tuple[Workspace, JumpRegions]:
    space = Workspace()
    space.reserve_scalars(VALUES * LANES + sizes.runs * (2 * sizes.counters + sizes.coefficients))
    return space, JumpRegions(
        waits=space.reserve(1),
        picks=space.reserve(1),
        result=space.reserve(1),
        notes=space.reserve(1),
        tree=space.reserve_scalars(LANES + 8 * (sizes.first_leaf + 1)),
        registers=space.reserve(sizes.registers),
        path=space.reserve_scalars(sizes.path_values),
    )
