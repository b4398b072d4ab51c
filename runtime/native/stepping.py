"""The loop of steps, for either method. Every lane has its own clock, step size and times.

A stepper takes the lanes that are its own from `now` to `stop`, or to a switch on the way, and takes their samples.
Clocks count from `now`, so that a fast transient after an event can be resolved.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from .access import NO_STEADY_STATE, NOT_FINITE, OK, fail, plan_at
from .dense import first_open_time, passes_a_time, sample_step
from .giving_up import count_step
from .lanes import any_lane, larger, smaller, splat, where
from .plan import HORIZON
from .pointers import Rows, Word, at, call, entry_point, inlined
from .review import needs_review
from .step_size import control_step, first_step, short_of_pulses


class Method(NamedTuple):
    """The slopes are (k, stride): the one at the step's start is at k, and the one at its end at k + 6 stride."""

    is_implicit: bool
    attempt: Callable[..., Any]  # fills the new state and its slope, and gives the worst `excess`
    keep_powers: Callable[..., None]  # for dense output
    leaving: Callable[..., Any]  # the lanes that should go on with the other method


@inlined
def keep_rejected(old: Any, new: Any, accepted: Any, rows: int) -> None:
    for i in range(rows):
        new[i] = where(accepted, new[i], old[i])


@inlined
def refused_on_review(plan: Any, work: Any, y: Any, u: Any, slope: Any, time: Any, moved: Any) -> Any:
    is_refused = moved & ~moved
    if plan.parts.review_step and needs_review(plan, work, y, u, moved):
        call(plan.parts.review_step, (plan, work, y, u, slope, time, where(moved, 1.0, 0.0)))
        is_refused = work[plan.regions.answer] > 0.0
    return is_refused


@inlined
def cut_at_switch(plan: Any, work: Any, y: Any, u: Any, step: Any, span: Any) -> Any:
    """A switch within the step becomes the lane's stop. Gives the clock after the step, and at the stop."""
    before, after, size = step
    now = work[plan.regions.now]
    call(plan.parts.find_switch, (plan, work, y, u, now + before, size))
    is_found = work[plan.regions.answer] <= 1.0
    after = where(is_found, smaller(before + work[plan.regions.answer] * size, after), after)
    work[plan.regions.stop] = where(is_found & (after < span), now + after, work[plan.regions.stop])
    return after, where(is_found, after, span)


@inlined
def hand_back(plan: Any, work: Any, lanes: Any, clock: Any, span: Any, h: Any, y: Any, has_stalled: Any) -> None:
    regions = plan.regions
    now = work[regions.now]
    work[regions.now] = where(lanes, where(clock < span, now + clock, work[regions.stop]), now)
    work[regions.step] = where(lanes, h, work[regions.step])
    largest = splat(0.0)
    for i in range(plan.sizes.states):
        work[regions.state + i] = y[i]
        largest = larger(largest, abs(y[i]))
    fail(plan, work, has_stalled & (largest > 1e100), NOT_FINITE)  # the other method need not try


def stepper(method: Method) -> Any:
    """Compile advance(plan, workspace, first time, end of the times)."""
    is_implicit, attempt, keep_powers, leaving = method
    stiffness = float(is_implicit)

    def advance(plan_address: int, work: Any, first: int, end: int) -> None:
        plan = plan_at(plan_address)
        regions = plan.regions
        tolerance = plan.control.implicit_tolerance if is_implicit else plan.control.explicit_tolerance
        test_interval = plan.control.implicit_test_interval if is_implicit else plan.control.explicit_test_interval
        now = work[regions.now]
        span = work[regions.stop] - now
        is_settling = work[regions.stop] >= HORIZON
        is_own = (work[regions.status] == OK) & (work[regions.is_stiff] == stiffness) & (span > 0.0)
        y = at(work, regions.state)
        u = at(work, regions.trial_state)
        k = at(work, regions.slopes)
        stride = plan.sizes.states
        h = first_step(plan, work, is_own, k)
        clock = stalled = splat(0.0)
        remembered = splat(-3.0)
        steps = 0
        awaits_test = has_stalled = is_own & ~is_own
        running = is_own & (work[regions.status] == OK)
        first_open = first_open_time(plan, work, first, end, running, clock)
        while any_lane(running):
            # Try a step. An idle lane takes one of zero, or one that is thrown away if the method divides by it.
            steps += 1
            h = smaller(h, work[regions.longest_step])
            size = where(running, where(h * 1.05 >= span - clock, span - clock, h), stiffness)
            if plan.sections.pulses.stop > plan.sections.pulses.start:
                size = short_of_pulses(plan, work, now + clock, size, y, running)
            after = where(running, where(size >= span - clock, span, clock + size), clock)
            is_read = passes_a_time(plan, work, first_open, end, clock, after)
            worst = attempt(plan, work, now + clock, size, y, u, (k, stride), running, is_read)
            accepted, factor, remembered = control_step(worst, tolerance, remembered)
            if is_implicit:
                accepted &= running

            # Test the method on the first good step of each interval, before a review changes its last slope.
            if steps % test_interval == 0:
                awaits_test = running
            leaves = awaits_test & accepted & (stalled == 0.0)
            awaits_test &= ~accepted
            if any_lane(leaves):
                leaves = leaving(plan, work, leaves, steps, (size, span - clock), y, (k, stride))

            is_refused = refused_on_review(plan, work, y, u, at(k, 6 * stride), now + clock + size, accepted & running)
            accepted &= ~is_refused
            after = where(accepted, after, clock)
            if plan.parts.find_switch or any_lane(is_read & accepted):
                keep_powers(plan, work, size, y, u, (k, stride))
                if plan.parts.find_switch:
                    after, span = cut_at_switch(plan, work, y, u, (clock, after, where(accepted, size, 0.0)), span)
                sample_step(plan, work, (first, first_open, end), (clock, after, size), y, u)

            # Move on. The last slope is the next step's first, so the stages run the other way, and nothing is copied.
            if any_lane(~accepted):
                keep_rejected(y, u, accepted, plan.sizes.states)
                keep_rejected(k, at(k, 6 * stride), accepted, plan.sizes.states)
            y, u = u, y
            k = at(k, 6 * stride)
            stride = -stride
            clock = after
            h = where(running, size * where(is_refused, 0.25, factor), h)
            stalled = where(running & (clock < span) & ~(h > 4e-16 * clock + 1e-200), stalled + 1.0, 0.0)
            count_step(plan, work, running, is_settling, worst, stalled, h, y)
            if is_implicit:
                fail(plan, work, accepted & (now + clock >= HORIZON), NO_STEADY_STATE)
                clock = where(running & (work[regions.is_steady] > 0.0), span, clock)
            else:
                has_stalled |= stalled > 0.0
            running &= (clock < span) & (work[regions.status] == OK)
            leaves = running & (leaves | has_stalled)
            work[regions.is_stiff] = where(leaves, 1.0 - stiffness, work[regions.is_stiff])
            running &= ~leaves
            first_open = first_open_time(plan, work, first_open, end, running, clock)
        hand_back(plan, work, is_own, clock, span, h, y, has_stalled)

    return entry_point(advance, Word, Rows, Word, Word)
