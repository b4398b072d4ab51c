"""Keeps an engine's lanes filled with runs, and records them. All its state is in the workspace, so it can resume."""

import math
from typing import Any

from ..layout import LANES
from .jump_plan import JumpPlan
from .lanes import first_lane, lane_bits
from .pointers import Rows, Word, as_floats, as_words, at, call, entry_point, inlined
from .randoms import scrambled
from .records import reader
from .workspace import (
    CLOCK,
    END_RUN,
    FAILED_LANE,
    FINISHED,
    FRESH,
    HALTED,
    JUMPS,
    NEXT_RUN,
    PATH_LENGTH,
    PROGRESS,
    RANDOM,
    RUN,
    SAMPLE,
    STEPS_LEFT,
    STOP,
    VALUES,
)

plan_at = reader(JumpPlan)


@inlined
def next_stop(plan: Any, run: int, sample: int) -> float:
    if plan.path_capacity:
        return -math.inf
    return plan.times[sample] if sample < plan.end_samples[run] else plan.ends[run]


@inlined
def refill(plan: Any, work: Any, lane: int) -> None:
    reals = as_floats(work)
    words = as_words(work)
    progress = as_words(at(work, PROGRESS))
    reals[HALTED * LANES + lane] = 0.0
    if progress[NEXT_RUN] == progress[END_RUN]:
        words[RUN * LANES + lane] = -1
        reals[STOP * LANES + lane] = math.inf
        return
    run = Word(plan.runs[progress[NEXT_RUN]])
    progress[NEXT_RUN] += 1
    progress[FRESH] = 1
    words[RUN * LANES + lane] = run
    words[SAMPLE * LANES + lane] = plan.first_samples[run]
    reals[CLOCK * LANES + lane] = plan.clocks[run]
    reals[STOP * LANES + lane] = next_stop(plan, run, Word(plan.first_samples[run]))
    reals[JUMPS * LANES + lane] = 0.0
    values = at(reals, VALUES * LANES + lane)
    for i in range(plan.counters):
        values[i * plan.width] = plan.states[run * plan.counters + i]
    for i in range(plan.coefficient_count):
        values[(plan.counters + i) * plan.width] = plan.coefficients[run * plan.coefficient_stride + i]
    seed = scrambled(scrambled(plan.key) + run)
    for word in range(4 if plan.width == LANES else 4 * LANES):  # a lone run draws from all the lanes
        seed = scrambled(seed)
        words[RANDOM * LANES + lane + word * plan.width] = seed


@inlined
def record(plan: Any, work: Any, lane: int) -> None:
    reals = as_floats(work)
    words = as_words(work)
    progress = as_words(at(work, PROGRESS))
    run = words[RUN * LANES + lane]
    sample = words[SAMPLE * LANES + lane]
    clock = reals[CLOCK * LANES + lane]
    after = at(reals, VALUES * LANES + lane)
    before = at(after, (plan.counters + plan.coefficient_count) * plan.width)
    if clock != clock:
        progress[FAILED_LANE] = lane
        progress[STEPS_LEFT] = 0
        return
    while sample < plan.end_samples[run] and plan.times[sample] < clock:
        row = at(plan.samples, run * plan.sample_stride + sample * plan.watched_count)
        for i in range(plan.watched_count):
            row[i] = before[plan.watched[i] * plan.width]
        sample += 1
    words[SAMPLE * LANES + lane] = sample
    reals[STOP * LANES + lane] = next_stop(plan, run, sample)
    is_halted = reals[HALTED * LANES + lane] > 0.0
    if clock > plan.ends[run] or is_halted:
        last = after if is_halted else before
        for i in range(plan.counters):
            plan.states[run * plan.counters + i] = last[i * plan.width]
        plan.clocks[run] = min(clock, plan.ends[run])
        progress[FINISHED] += 1
        refill(plan, work, lane)
    elif plan.path_capacity:
        row = at(reals, plan.path_region * LANES + progress[PATH_LENGTH] * (2 + plan.watched_count))
        row[0] = run
        row[1] = clock
        for i in range(plan.watched_count):
            row[2 + i] = after[plan.watched[i] * plan.width]
        progress[PATH_LENGTH] += 1
        if progress[PATH_LENGTH] + LANES > plan.path_capacity:
            progress[STEPS_LEFT] = 0


def drive(plan_address: int, work: Any, runs: int) -> None:
    plan = plan_at(plan_address)
    progress = as_words(at(work, PROGRESS))
    for lane in range(plan.width):
        if as_words(at(work, RUN))[lane] < 0:
            refill(plan, work, lane)
    while progress[FINISHED] < runs and progress[STEPS_LEFT] > 0:
        call(plan.engine, (work, plan.tables))
        passed = lane_bits((~(work[CLOCK] <= work[STOP]) | (work[HALTED] > 0.0)) & (work[STOP] < math.inf))
        while passed:
            record(plan, work, first_lane(passed))
            passed &= passed - 1


def build() -> Any:
    return entry_point(drive, Word, Rows, Word)
