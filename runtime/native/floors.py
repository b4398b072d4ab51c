"""The size below which the error of each state counts absolutely, for states whose units are unknown.

A floor saves following what has decayed away, but leaves such a state with no correct digits. That matters only if it
grows back by itself, or is read on a log scale. So each state's history is kept, and in those cases the lane is solved
again, deep: with no floor to speak of.
"""

import math
from typing import Any

from ..tapes import RESOLUTION_REGISTER
from .access import UNSOLVED, derivative, fail, plan_at
from .lanes import larger, smaller, where
from .plan import HORIZON
from .pointers import Row, Rows, Word, at, entry_point, inlined

# A state's history.
UNSEEN = -1.0  # it has just been given a value
FRESH = 0.0  # it has never reached its threshold
RISEN = 1.0
FALLEN = 2.0  # it has since dropped far below it
SIGNED = 3.0  # it has passed through zero, so it has no digits to lose there

UNKNOWN_AMOUNT = 1e-12  # the unit while every state is zero and at rest
LEAST_UNIT = 1e-24
DEEP_FLOOR = 1e-280
DEEP_FRESH_SHARE = 1e-20  # growth from exactly zero cannot be followed with no floor at all
SLOPE_SHARE = 1e-3  # a slope's floor is this share of its value, for a change of the parameter by its own size
RESOLVED_ERRORS = 100.0  # an amount of so many absolute errors can be told from zero
STEPS_WHILE_FALLEN = 16  # at least, over a whole solve: one long step could hide the start of regrowth


@inlined
def finite_span(plan: Any, work: Any) -> Any:
    bounds = at(work, plan.regions.bounds)
    last = where(bounds[plan.sizes.segments] < HORIZON, bounds[plan.sizes.segments], bounds[plan.sizes.segments - 1])
    return where(last > bounds[0], last - bounds[0], 1.0)


@inlined
def update_floors(plan: Any, work: Any, y: Any, lanes: Any) -> None:
    regions = plan.regions
    width = plan.sizes.width
    is_deep = work[regions.is_deep] > 0.0
    slope_unit = 1.0 / larger(work[regions.parameter_size], 1.0)
    for value in range(plan.sizes.states // width):
        threshold = work[regions.thresholds + value]
        history = work[regions.histories + value]
        deep = where(history == FRESH, DEEP_FRESH_SHARE * threshold, DEEP_FLOOR)
        floor = where(is_deep & ~(history == SIGNED), deep, threshold)
        floors = at(work, regions.floors + value * width)
        floors[0] = where(lanes, floor, floors[0])
        if width == 2:
            floors[1] = where(lanes, slope_unit * (floor + SLOPE_SHARE * abs(y[2 * value])), floors[1])


@inlined
def heed_falls(plan: Any, work: Any, lanes: Any) -> None:
    """Keep steps short while a state is fallen, and ask for a deep solve if an observable needs its digits."""
    regions = plan.regions
    histories = at(work, regions.histories)
    has_fallen = lanes & ~lanes
    for value in range(plan.sizes.states // plan.sizes.width):
        has_fallen |= histories[value] == FALLEN
    work[regions.has_fallen] = where(lanes, where(has_fallen, 1.0, 0.0), work[regions.has_fallen])
    longest = where(has_fallen & (work[regions.stop] < HORIZON), finite_span(plan, work) / STEPS_WHILE_FALLEN, math.inf)
    work[regions.longest_step] = where(lanes, longest, work[regions.longest_step])
    for group in range(plan.magnified_count):
        is_low = lanes
        is_lost = lanes & ~lanes
        for index in range(plan.magnified_starts[group], plan.magnified_starts[group + 1]):
            history = histories[plan.magnified[index]]
            is_low &= (history == FALLEN) | (history == FRESH)
            is_lost |= history == FALLEN
        fail(plan, work, is_low & is_lost, UNSOLVED)


def set_floors(plan_address: int, work: Any, slope: Any, chosen: Any) -> None:
    """At the start and after an event. The unit is the least amount that a state has, or reaches at its first pace."""
    plan = plan_at(plan_address)
    regions = plan.regions
    width = plan.sizes.width
    lanes = chosen > 0.0
    y = at(work, regions.state)
    span = finite_span(plan, work)
    least = work[regions.least_amount]
    for value in range(plan.sizes.states // width):
        given = where(work[regions.histories + value] == UNSEEN, abs(y[value * width]), 0.0)
        amount = where(y[value * width] == 0.0, abs(slope[value * width]) * span, given)
        least = where(lanes & (amount > 0.0), smaller(least, amount), least)
    work[regions.least_amount] = least
    share = work[plan.floor_register]
    common = share * where(least < math.inf, smaller(larger(least, LEAST_UNIT), 1.0), UNKNOWN_AMOUNT)
    for value in range(plan.sizes.states // width):
        size = abs(y[value * width])
        history = work[regions.histories + value]
        is_unseen = lanes & (history == UNSEEN)
        own = where(size > 0.0, smaller(larger(share * size, DEEP_FLOOR), common), common)
        threshold = where(lanes & (history == FRESH), common, work[regions.thresholds + value])
        work[regions.thresholds + value] = where(is_unseen, own, threshold)
        history = where(is_unseen, FRESH, history)
        has_risen = lanes & (history == FRESH) & (size >= work[regions.thresholds + value])
        work[regions.histories + value] = where(has_risen, RISEN, history)
    update_floors(plan, work, y, lanes)
    heed_falls(plan, work, lanes & (work[regions.is_deep] == 0.0))
    resolution = at(work, RESOLUTION_REGISTER * width)
    resolution[0] = where(lanes, RESOLVED_ERRORS * plan.tolerance * common, resolution[0])
    derivative(plan, work, work[regions.now], y, slope)


def build() -> Any:
    return entry_point(set_floors, Word, Rows, Rows, Row)
