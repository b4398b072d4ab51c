"""What the explicit and the implicit method share. Every lane has its own clock, step size and times.

A stepper advances the state over one segment, and samples the watched rows at that segment's times. Clocks count from
the segment's start, so that a fast transient after an event can be resolved.
"""

import math
from typing import Any

from ..tapes import TIME_REGISTER
from .lanes import any_lane, as_bits, as_real, larger, smaller, splat, where
from .plan import MAX_STEPS, Plan, Status
from .pointers import Rows, Word, at, call, entry_point, inlined
from .records import reader
from .vector import ONE_BITS

plan_at = reader(Plan)

OK = float(Status.OK)
UNSOLVED = float(Status.UNSOLVED)
INVALID = float(Status.INVALID)
NOT_FINITE = float(Status.NOT_FINITE)
STEP_TOO_SMALL = float(Status.STEP_TOO_SMALL)
TOO_MANY_STEPS = float(Status.TOO_MANY_STEPS)
NEGATIVE_MOMENT = float(Status.NEGATIVE_MOMENT)
LEAST_BITS = -(2**62)


def stepper_entry(function: Any) -> Any:
    """Compile function(plan, workspace, segment)."""
    return entry_point(function, Word, Rows, Word)


@inlined
def derivative(plan: Any, work: Any, time: Any, state: Any, slope: Any) -> None:
    work[TIME_REGISTER] = time
    call(plan.kernel, (state, work, plan.table, slope))


@inlined
def longest_step(plan: Any, work: Any) -> Any:
    bounds = at(work, plan.regions.bounds)
    return (bounds[plan.sizes.segments] - bounds[0]) / plan.fewest_steps if plan.fewest_steps else splat(math.inf)


@inlined
def open_segment(plan: Any, work: Any, segment: int, slope: Any) -> Any:
    """Take the first derivative, and the samples at the start. Gives the status, the floor and the first step."""
    regions = plan.regions
    y = at(work, regions.state)
    start = work[regions.bounds + segment]
    span = work[regions.bounds + segment + 1] - start
    derivative(plan, work, start, y, slope)
    size = speed = total = splat(0.0)
    least = splat(1.0)
    for i in range(plan.sizes.states):
        size = larger(size, abs(y[i]))
        speed = larger(speed, abs(slope[i]))
        total += abs(slope[i])
        reach = where(y[i] == 0.0, abs(slope[i]) * span, abs(y[i]))
        least = where(reach > 0.0, smaller(least, reach), least)
    floor = work[regions.floor]
    if plan.floor_follows_state:
        floor *= larger(least, 1e-24)
    status = where((work[regions.status] == OK) & ~(total < 1e300), NOT_FINITE, work[regions.status])
    step = larger(smaller(where(size * speed > 0.0, 0.1 * size / speed, 1e-3 * span), 0.1 * span), 1e-190)
    if plan.segments[4 * segment] < plan.segments[4 * segment + 1]:
        for row in range(plan.sizes.watched):  # a lane whose first time is later writes over these
            work[regions.samples + row] = y[plan.watched[row]]
    return status, floor, step


@inlined
def first_open_sample(plan: Any, work: Any, sample: int, end: int, running: Any, clock: Any, start: Any) -> int:
    """The first time, from `sample` on, that a running lane has yet to reach."""
    while sample < end and not any_lane(running & (clock < work[plan.regions.times + sample] - start)):
        sample += 1
    return sample


@inlined
def excess(error: Any, value: Any, floor: Any) -> Any:
    """Roughly 2^52 log2(error / scale), as an integer: subtracting bit patterns saves a division. NaN is huge."""
    return as_bits(abs(error)) - as_bits(abs(value) + floor)


@inlined
def control_step(worst: Any, tolerance: float, previous: Any, order: float) -> Any:
    """A proportional-integral controller. Gives who is accepted, the step's factor, and the error to remember."""
    ratio = smaller(larger(worst - (as_bits(splat(tolerance)) - ONE_BITS), -(40 << 52)), 40 << 52)
    log_error = as_real(((ratio + (64 << 52)) >> 20) | (0x413 << 52)) - (2.0**20 + 64)
    accepted = log_error <= 0.0
    log_factor = where(accepted, (0.2 * previous - 0.85 * log_error) * (1 / order), log_error * (-1 / order)) - 0.15
    log_factor = smaller(larger(log_factor, -2.5), 2.75)
    factor = as_real(as_bits(log_factor + (2.0**20 + 1023)) << 20)
    return accepted, factor, where(accepted, larger(log_error, -8.0), previous)


@inlined
def keep_rejected(old: Any, new: Any, accepted: Any, rows: int) -> None:
    if any_lane(~accepted):
        for i in range(rows):
            new[i] = where(accepted, new[i], old[i])


@inlined
def verdict(plan: Any, y: Any, running: Any, status: Any, clock: Any, step: Any, steps: int) -> Any:
    """The status after a step."""
    status = where(running & ~(step > 4e-16 * clock + 1e-200), STEP_TOO_SMALL, status)
    if steps >= MAX_STEPS:
        status = where(running, TOO_MANY_STEPS, status)
    for row in range(plan.guarded_count):
        status = where((status == OK) & (y[plan.guarded[row]] < -10 * plan.tolerance), NEGATIVE_MOMENT, status)
    return status


@inlined
def close_segment(plan: Any, work: Any, y: Any, status: Any) -> None:
    work[plan.regions.status] = status
    for i in range(plan.sizes.states):
        work[plan.regions.state + i] = y[i]
