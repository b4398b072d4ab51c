"""What the explicit and the implicit method share. Every lane has its own clock and step size.

A stepper advances the state over one segment, and samples the watched rows at that segment's times. Clocks count from
the segment's start, so that a fast transient after an event can be resolved.
"""

from typing import Any

from ..plan import MAX_STEPS, Plan, Status
from ..program import TIME_REGISTER
from .lanes import any_lane, as_bits, as_real, larger, smaller, splat, where
from .pointers import Rows, Word, at, call, entry_point, inlined, unpacker
from .vector import ONE_BITS

unpack_plan = unpacker(Plan)

# The first rows of the scratch space.
STATUS, FLOOR, STEPPER_ROWS = 0, 1, 2
OK = float(Status.OK)
STIFF, INVALID, NOT_FINITE = float(Status.STIFF), float(Status.INVALID), float(Status.NOT_FINITE)
STEP_TOO_SMALL, TOO_MANY_STEPS = float(Status.STEP_TOO_SMALL), float(Status.TOO_MANY_STEPS)
NEGATIVE_MOMENT = float(Status.NEGATIVE_MOMENT)
LEAST_BITS = -(2**62)


def stepper_entry(function: Any) -> Any:
    """Compile function(plan, sparsity, workspace, segment)."""
    return entry_point(function, Word, Word, Rows, Word)


@inlined
def derivative(plan: Any, work: Any, time: Any, state: Any, slope: Any) -> None:
    work[TIME_REGISTER] = time
    call(plan.kernel, (state, work, plan.table, slope))


@inlined
def open_segment(plan: Any, work: Any, segment: int, slope: Any) -> Any:
    """Take the first derivative and the samples at the start. Gives the status, floor, first step and next sample."""
    y, control = at(work, plan.state_at), at(work, plan.scratch_at)
    start = plan.bounds[segment]
    span = plan.bounds[segment + 1] - start
    derivative(plan, work, splat(start), y, slope)
    size, speed, total, least = splat(0.0), splat(0.0), splat(0.0), splat(1.0)
    for i in range(plan.states):
        size, speed = larger(size, abs(y[i])), larger(speed, abs(slope[i]))
        total += abs(slope[i])
        reach = where(y[i] == 0.0, abs(slope[i]) * span, abs(y[i]))
        least = where(reach > 0.0, smaller(least, reach), least)
    floor = control[FLOOR]
    if plan.floor_follows_state:
        floor *= larger(least, 1e-24)
    status = where((control[STATUS] == OK) & ~(total < 1e300), NOT_FINITE, control[STATUS])
    step = larger(smaller(where(size * speed > 0.0, 0.1 * size / speed, 1e-3 * span), 0.1 * span), 1e-190)
    sample = Word(plan.segments[4 * segment])
    if sample < plan.segments[4 * segment + 1] and plan.times[sample] <= start:
        for row in range(plan.watched_count):
            work[plan.samples_at + row] = y[plan.watched[row]]
        sample += 1
    return status, floor, step, sample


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
    work[plan.scratch_at + STATUS] = status
    for i in range(plan.states):
        work[plan.state_at + i] = y[i]
