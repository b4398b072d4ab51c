"""The state between the ends of a step, and the samples that are taken of it."""

from typing import Any

from .access import floor_of, rounding_of
from .lanes import any_lane, smaller, where
from .pointers import at, inlined
from .workspace import DENSE_POWERS


@inlined
def interpolated(plan: Any, work: Any, y: Any, row: int, share: Any) -> Any:
    """A row at a share of the step from y, once the method has left its powers."""
    p = at(work, plan.regions.dense_powers + DENSE_POWERS * row)
    return y[row] + share * (p[0] + share * (p[1] + share * (p[2] + share * p[3])))


@inlined
def first_open_time(plan: Any, work: Any, index: int, end: int, running: Any, clock: Any) -> int:
    """The first time, from `index` on, that a running lane has yet to reach. Clocks count from `now`."""
    while index < end and not any_lane(running & (clock < work[plan.regions.times + index] - work[plan.regions.now])):
        index += 1
    return index


@inlined
def passes_a_time(plan: Any, work: Any, index: int, end: int, before: Any, after: Any) -> Any:
    passes = before < before
    while index < end and any_lane(after >= work[plan.regions.times + index] - work[plan.regions.now]):
        time = work[plan.regions.times + index] - work[plan.regions.now]
        passes |= (before < time) & (after >= time)
        index += 1
    return passes


@inlined
def sample_step(plan: Any, work: Any, indexes: Any, step: Any, y: Any, u: Any) -> None:
    """Sample the watched rows at each time that a lane has just passed."""
    first, first_open, end = indexes
    before, after, h = step
    for index in range(first_open, end):
        time = work[plan.regions.times + index] - work[plan.regions.now]
        if not any_lane(after >= time):
            break
        passed = (before < time) & (after >= time)
        if not any_lane(passed):
            continue
        share = (time - before) / h
        samples = at(work, plan.regions.samples + (index - first) * plan.sizes.watched)
        for column in range(plan.sizes.watched):
            row = plan.watched[column]
            value = interpolated(plan, work, y, row, share)
            if plan.parts.review_step and any_lane(value < 0.0):  # what dips below zero only by error is shown as zero
                is_error = (value > -plan.tolerance * floor_of(plan, work, row)) & (smaller(y[row], u[row]) >= 0.0)
                value = where(is_error & (value < 0.0), 0.0, value)
            samples[column] = where(passed, value, samples[column])


@inlined
def sample_now(plan: Any, work: Any, first: int, end: int) -> None:
    """Sample the state as it stands, after any events, at each time that is `now` up to rounding."""
    now = work[plan.regions.now]
    rounding = rounding_of(plan, work, now)
    for index in range(first, end):
        time = work[plan.regions.times + index]
        if not any_lane(time <= now + rounding):
            break
        is_now = abs(time - now) <= rounding
        if any_lane(is_now):
            samples = at(work, plan.regions.samples + (index - first) * plan.sizes.watched)
            for column in range(plan.sizes.watched):
                samples[column] = where(is_now, work[plan.regions.state + plan.watched[column]], samples[column])
