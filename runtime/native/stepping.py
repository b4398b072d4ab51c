"""The loop of steps, for either method. Every lane has its own clock, step size and times.

A stepper takes the lanes that are its own from `now` to `stop`, or to a switch on the way, and takes their samples.
Clocks count from `now`, so that a fast transient after an event can be resolved.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..tapes import LATER_REGISTER, TIME_REGISTER
from .access import (
    NEGATIVE_MOMENT,
    NO_STEADY_STATE,
    NOT_FINITE,
    OK,
    STEP_TOO_SMALL,
    TOO_MANY_STEPS,
    derivative,
    fail,
    is_time_held,
    plan_at,
    run_tape,
)
from .dense import first_open_time, passes_a_time, sample_step
from .floors import needs_review
from .lanes import any_lane, as_bits, as_real, larger, smaller, splat, where
from .plan import HORIZON, MAX_STEPS, MAX_STEPS_TO_SETTLE
from .pointers import Rows, Word, at, call, entry_point, inlined, spliced
from .vector import ONE_BITS

ORDER = 5.0  # of both methods
BRIEFEST_PULSE = 1e-10  # as a share of the time; below it, bounds show mostly rounding
# Steps in a row that are too short to move the clock. They can still carry a state through a sharp corner, and a deep
# solve needs enough to follow a decay to the smallest number.
MAX_STALLED_STEPS = 200
MAX_STALLED_DEEP_STEPS = 50_000

# A lane that creeps along the edge of what is defined meets no number in about every other step. Ten good steps make up
# for one such.
MAX_UNDEFINED_STEPS = 300
UNDEFINED = 500 << 52  # an `excess` above this is no number


class Method(NamedTuple):
    """The slopes are (k, stride): the one at the step's start is at k, and the one at its end at k + 6 stride."""

    is_implicit: bool
    attempt: Callable[..., Any]  # fills the new state and its slope, and gives the worst `excess`
    keep_powers: Callable[..., None]  # for dense output
    leaving: Callable[..., Any]  # the lanes that should go on with the other method


@spliced
def first_step(plan: Any, work: Any, running: Any, slope: Any) -> Any:
    """Take the first derivative. Where the equations have just changed, set the floors and guess a step."""
    regions = plan.regions
    y = at(work, regions.state)
    now = work[regions.now]
    derivative(plan, work, now, y, slope)
    is_new = running & (work[regions.step] == 0.0)
    if plan.parts.set_floors and any_lane(is_new):
        call(plan.parts.set_floors, (plan, work, slope, where(is_new, 1.0, 0.0)))
    size = speed = total = splat(0.0)
    for i in range(plan.sizes.states):
        size = larger(size, abs(y[i]))
        speed = larger(speed, abs(slope[i]))
        total += abs(slope[i])
    fail(plan, work, running & ~(total < 1e300), NOT_FINITE)
    span = where(work[regions.stop] < HORIZON, work[regions.stop] - now, larger(now - work[regions.bounds], 1.0))
    guess = larger(smaller(where(size * speed > 0.0, 0.1 * size / speed, 1e-3 * span), 0.1 * span), 1e-190)
    return where(is_new, guess, work[regions.step])


@spliced
def short_of_pulses(plan: Any, work: Any, time: Any, h: Any, y: Any, running: Any) -> Any:
    """The step, halved until nothing that the kernel reads of the time can hide between its stages."""
    running &= ~is_time_held(plan, work)
    work[TIME_REGISTER] = time
    while any_lane(running):
        work[LATER_REGISTER * plan.sizes.width] = time + h
        run_tape(plan, plan.sections.pulses.start, plan.sections.pulses.stop, work, y, work)
        running &= (work[plan.sections.hides_pulse * plan.sizes.width] > 0.0) & (
            h > BRIEFEST_PULSE * abs(time) + 1e-100
        )
        h = where(running, 0.5 * h, h)
    return h


@spliced
def control_step(worst: Any, tolerance: float, previous: Any) -> Any:
    """A proportional-integral controller. Gives who is accepted, the step's factor, and the error to remember."""
    ratio = smaller(larger(worst - (as_bits(splat(tolerance)) - ONE_BITS), -(40 << 52)), 40 << 52)
    log_error = as_real(((ratio + (64 << 52)) >> 20) | (0x413 << 52)) - (2.0**20 + 64)
    accepted = log_error <= 0.0
    log_factor = where(accepted, (0.2 * previous - 0.85 * log_error) * (1 / ORDER), log_error * (-1 / ORDER)) - 0.15
    log_factor = smaller(larger(log_factor, -2.5), 2.75)
    factor = as_real(as_bits(log_factor + (2.0**20 + 1023)) << 20)
    return accepted, factor, where(accepted, larger(log_error, -8.0), previous)


@inlined
def keep_rejected(old: Any, new: Any, accepted: Any, rows: int) -> None:
    for i in range(rows):
        new[i] = where(accepted, new[i], old[i])


def stepper(method: Method) -> Any:
    """Compile advance(plan, workspace, first time, end of the times)."""
    is_implicit, attempt, keep_powers, leaving = method
    stiffness = float(is_implicit)

    def advance(plan_address: int, work: Any, first: int, end: int) -> None:
        plan = plan_at(plan_address)
        regions = plan.regions
        now = work[regions.now]
        span = work[regions.stop] - now
        is_settling = work[regions.stop] >= HORIZON
        is_own = (work[regions.status] == OK) & (work[regions.is_stiff] == stiffness) & (span > 0.0)
        y = at(work, regions.state)
        u = at(work, regions.trial_state)
        k = at(work, regions.slopes)
        stride = plan.sizes.states
        h = first_step(plan, work, is_own, k)
        tolerance = plan.control.implicit_tolerance if is_implicit else plan.control.explicit_tolerance
        clock = splat(0.0)
        stalled = splat(0.0)
        remembered = splat(-3.0)
        steps = 0
        test_interval = plan.control.implicit_test_interval if is_implicit else plan.control.explicit_test_interval
        awaits_test = has_stalled = is_own & ~is_own
        undefined = work[regions.undefined_steps]
        most_steps = where(is_settling, MAX_STEPS_TO_SETTLE, MAX_STEPS)
        most_stalled = where(work[regions.is_deep] > 0.0, MAX_STALLED_DEEP_STEPS, MAX_STALLED_STEPS)
        running = is_own & (work[regions.status] == OK)
        first_open = first_open_time(plan, work, first, end, running, clock)
        while any_lane(running):
            steps += 1
            h = smaller(h, work[regions.longest_step])
            # An idle lane takes a step of zero, or one that is thrown away if the method divides by it.
            size = where(running, where(h * 1.05 >= span - clock, span - clock, h), stiffness)
            if plan.sections.pulses.stop > plan.sections.pulses.start:
                size = short_of_pulses(plan, work, now + clock, size, y, running)
            after = where(running, where(size >= span - clock, span, clock + size), clock)
            is_read = passes_a_time(plan, work, first_open, end, clock, after)
            worst = attempt(plan, work, now + clock, size, y, u, (k, stride), running, is_read)
            accepted, factor, remembered = control_step(worst, tolerance, remembered)
            if is_implicit:
                accepted &= running
            if steps % test_interval == 0:
                awaits_test = running
            leaves = awaits_test & accepted & (stalled == 0.0)
            awaits_test &= ~accepted
            if any_lane(leaves):
                leaves = leaving(plan, work, leaves, steps, (size, span - clock), y, (k, stride))
            if plan.parts.review_step and needs_review(plan, work, y, u, accepted & running):
                moved = where(accepted & running, 1.0, 0.0)
                call(plan.parts.review_step, (plan, work, y, u, at(k, 6 * stride), now + after, moved))
                is_vetoed = work[regions.answer] > 0.0
                accepted &= ~is_vetoed
                factor = where(is_vetoed, 0.25, factor)
            after = where(accepted, after, clock)
            if plan.parts.find_switch or any_lane(is_read & accepted):
                keep_powers(plan, work, size, y, u, (k, stride))
                if plan.parts.find_switch:
                    call(plan.parts.find_switch, (plan, work, y, u, now + clock, where(accepted & running, size, 0.0)))
                    is_found = work[regions.answer] <= 1.0
                    after = where(is_found, smaller(clock + work[regions.answer] * size, after), after)
                    work[regions.stop] = where(is_found & (after < span), now + after, work[regions.stop])
                    span = where(is_found, after, span)
                sample_step(plan, work, (first, first_open, end), (clock, after, size), y, u)
            clock = after
            h = where(running, size * factor, h)
            taken = work[regions.steps_taken] + where(running, 1.0, 0.0)
            work[regions.steps_taken] = taken
            running &= clock < span
            stalled = where(running & ~(h > 4e-16 * clock), stalled + 1.0, 0.0)
            if not is_implicit:
                has_stalled |= running & (stalled > 0.0)
            leaves = running & (leaves | has_stalled)
            if any_lane(~accepted):
                keep_rejected(y, u, accepted, plan.sizes.states)
                keep_rejected(k, at(k, 6 * stride), accepted, plan.sizes.states)
            if is_implicit:
                fail(plan, work, accepted & (now + clock >= HORIZON), NO_STEADY_STATE)
                clock = where(running & (work[regions.is_steady] > 0.0), span, clock)
                running &= clock < span
            work[regions.is_stiff] = where(leaves, 1.0 - stiffness, work[regions.is_stiff])
            running &= ~leaves
            # The last slope is the next step's first, so the stages run the other way, and nothing is copied.
            y, u = u, y
            k = at(k, 6 * stride)
            stride = -stride
            undefined = where(running, larger(undefined + where(worst > UNDEFINED, 1.0, -0.1), 0.0), undefined)
            if any_lane((stalled > 0.0) | (taken >= most_steps) | (undefined > MAX_UNDEFINED_STEPS)):
                is_stuck = running & ((stalled > most_stalled) | (undefined > MAX_UNDEFINED_STEPS) | ~(h > 1e-200))
                fail(plan, work, is_settling & (is_stuck | (is_own & (taken >= most_steps))), NO_STEADY_STATE)
                fail(plan, work, is_stuck, STEP_TOO_SMALL)
                fail(plan, work, is_own & (taken >= most_steps), TOO_MANY_STEPS)
            for index in range(plan.guarded_count):
                fail(plan, work, is_own & (y[plan.guarded[index]] < -10 * plan.tolerance), NEGATIVE_MOMENT)
            running &= work[regions.status] == OK
            first_open = first_open_time(plan, work, first_open, end, running, clock)
        work[regions.now] = where(is_own, where(clock < span, now + clock, work[regions.stop]), now)
        work[regions.step] = where(is_own, h, work[regions.step])
        work[regions.undefined_steps] = undefined
        largest = splat(0.0)
        for i in range(plan.sizes.states):
            work[regions.state + i] = y[i]
            largest = larger(largest, abs(y[i]))
        fail(plan, work, has_stalled & (largest > 1e100), NOT_FINITE)  # the other method need not try

    return entry_point(advance, Word, Rows, Word, Word)
