"""The size below which the error of each state counts absolutely, for states whose units are unknown.

A floor saves following what has decayed away, but leaves such a state with no correct digits. That matters only if it
grows back by itself, or is read on a log scale. So each state's history is kept, and in those cases the lane is solved
again, deep: with no floor to speak of.
"""

import math
from typing import Any

from ..tapes import RESOLUTION_REGISTER
from .access import UNSOLVED, derivative, fail, plan_at
from .lanes import any_lane, larger, smaller, where
from .plan import HORIZON
from .pointers import Row, Rows, Word, at, entry_point, inlined, spliced
from .tableaus import IMPLICIT_GAMMA

# A state's history.
UNSEEN = -1.0  # it has just been given a value
FRESH = 0.0  # it has never reached its threshold
RISEN = 1.0
FALLEN = 2.0  # it has since dropped far below it
SIGNED = 3.0  # it has passed through zero, so it has no digits to lose there

FALLEN_SHARE = 0.1  # of the threshold
LEAP = 10.0  # a fallen state that grows by this factor in one step may have grown by far more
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
    for value in range(plan.sizes.states // width):
        threshold = work[regions.thresholds + value]
        history = work[regions.histories + value]
        deep = where(history == FRESH, DEEP_FRESH_SHARE * threshold, DEEP_FLOOR)
        floor = where(is_deep & ~(history == SIGNED), deep, threshold)
        floors = at(work, regions.floors + value * width)
        floors[0] = where(lanes, floor, floors[0])
        if width == 2:
            floors[1] = where(lanes, work[regions.slope_unit] * (floor + SLOPE_SHARE * abs(y[2 * value])), floors[1])


@inlined
def heed_falls(plan: Any, work: Any, lanes: Any) -> None:
    """Keep steps short while a state is fallen, and ask for a deep solve if an observable needs its digits."""
    regions = plan.regions
    histories = at(work, regions.histories)
    has_fallen = lanes & ~lanes
    for value in range(plan.sizes.states // plan.sizes.width):
        has_fallen |= histories[value] == FALLEN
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


@inlined
def clear_doubts(plan: Any, work: Any, time: Any, u: Any, slope: Any, share: float) -> None:
    """Put the doubted states at zero, and clear each that is then driven the way it went, until no more can be.

    A doubt is the sign of that way, or 2 for a state that is zeroed but cannot be cleared. To be cleared, a state
    must be driven at over `share` of its present slope.
    """
    width = plan.sizes.width
    doubts = at(work, plan.regions.doubts)
    probe = at(work, plan.regions.probe)
    driven = at(work, plan.regions.probe_slope)
    is_open = True
    while is_open:
        for row in range(plan.sizes.states):
            probe[row] = where(doubts[row >> (width - 1)] == 0.0, u[row], 0.0)
        derivative(plan, work, time, probe, driven)
        is_open = False
        for value in range(plan.sizes.states // width):
            is_driven = doubts[value] * driven[value * width] > share * abs(slope[value * width])
            is_cleared = is_driven & (abs(doubts[value]) == 1.0)
            doubts[value] = where(is_cleared, 0.0, doubts[value])
            is_open |= any_lane(is_cleared)


@inlined
def keep_signs(plan: Any, work: Any, time: Any, y: Any, u: Any, slope: Any, moved: Any) -> Any:
    """A state turns negative only if its equation takes it through zero. Gives the lanes whose step must be refused.

    An overshoot within the tolerance is put back above zero. A larger one has jumped something, such as a pole.
    """
    width = plan.sizes.width
    values = plan.sizes.states // width
    doubts = at(work, plan.regions.doubts)
    histories = at(work, plan.regions.histories)
    is_refused = is_any = moved & ~moved
    for value in range(values):
        crosses = moved & (y[value * width] >= 0.0) & (u[value * width] < 0.0)
        doubts[value] = where(crosses, -1.0, 0.0)
        is_any |= crosses
    if not any_lane(is_any):
        return is_refused
    clear_doubts(plan, work, time, u, slope, 0.0)
    for value in range(values):
        row = value * width
        is_overshoot = doubts[value] < 0.0
        is_refused |= is_overshoot & (-u[row] > plan.tolerance * (y[row] + work[plan.regions.floors + row]))
        is_crossing = moved & (y[row] >= 0.0) & (u[row] < -work[plan.regions.thresholds + value]) & ~is_overshoot
        histories[value] = where(is_crossing, SIGNED, histories[value])
        mended = 0.5 * smaller(-u[row], y[row])  # not zero, from which nothing could be seen to grow back
        if width == 2:
            u[row + 1] = where(is_overshoot, u[row + 1] * (mended / u[row]), u[row + 1])
        u[row] = where(is_overshoot, mended, u[row])
    derivative(plan, work, time, u, slope)
    return is_refused


@inlined
def keep_histories(plan: Any, work: Any, time: Any, y: Any, u: Any, slope: Any, moved: Any) -> None:
    regions = plan.regions
    width = plan.sizes.width
    values = plan.sizes.states // width
    doubts = at(work, regions.doubts)
    histories = at(work, regions.histories)
    has_floor = moved & (work[regions.is_deep] == 0.0)
    is_back = moved & ~moved
    for value in range(values):
        size = abs(u[value * width])
        threshold = work[regions.thresholds + value]
        history = histories[value]
        was_fallen = has_floor & (history == FALLEN)
        leaps = (size > LEAP * abs(y[value * width])) & (slope[value * width] / u[value * width] > 0.0)
        returns = was_fallen & ((size >= threshold) | leaps)
        doubts[value] = where(returns, where(u[value * width] > 0.0, 1.0, -1.0), where(was_fallen, 2.0, 0.0))
        history = where(moved & (history < SIGNED) & (size >= threshold), RISEN, history)
        histories[value] = where(moved & (history == RISEN) & (size < FALLEN_SHARE * threshold), FALLEN, history)
        is_back |= returns
    heed_falls(plan, work, has_floor)
    if any_lane(is_back):
        clear_doubts(plan, work, time, u, slope, 0.5)  # what others refill owes nothing to its own lost digits
        for value in range(values):
            fail(plan, work, abs(doubts[value]) == 1.0, UNSOLVED)


@spliced
def notice_hidden_growth(plan: Any, work: Any, y: Any, running: Any, rate: Any) -> None:
    """A long implicit step would damp what grows below its floor, so such growth asks for a deep solve.

    States that are too small to affect each other's rates cannot grow while each pivot is at least the matrix's shift.
    A fallen one matters if it grows within the solve, and a fresh one if it grows within the step.
    """
    shift = rate * (1 / IMPLICIT_GAMMA)
    slowest = smaller(1.0 / finite_span(plan, work), rate)
    grows = running & ~running
    for value in range(plan.sizes.states // plan.sizes.width):
        row = value * plan.sizes.width
        is_small = (abs(y[row]) < work[plan.regions.thresholds + value]) & ~(y[row] == 0.0)
        if any_lane(is_small):
            least_pivot = 0.999 * shift - where(work[plan.regions.histories + value] == FALLEN, slowest, rate)
            inverse = work[plan.regions.matrix + row]
            grows |= is_small & ((inverse < 0.0) | (inverse * least_pivot > 1.0))
    fail(plan, work, running & grows & (work[plan.regions.is_deep] == 0.0), UNSOLVED)


@spliced
def needs_review(plan: Any, work: Any, y: Any, u: Any, moved: Any) -> bool:
    """Most steps change no state's sign or history, and no floor."""
    if plan.sizes.width == 2 or any_lane(work[plan.regions.is_deep] > 0.0):
        return True
    crosses = moved & ~moved
    for i in range(plan.sizes.states):
        threshold = work[plan.regions.thresholds + i]
        if any_lane(smaller(y[i], u[i]) < threshold):
            before = abs(y[i])
            after = abs(u[i])
            crosses |= (y[i] >= 0.0) & (u[i] < 0.0)
            crosses |= (before < threshold) & (after >= threshold)
            crosses |= (after > LEAP * before) & (work[plan.regions.histories + i] == FALLEN)
            crosses |= (before >= FALLEN_SHARE * threshold) & (after < FALLEN_SHARE * threshold)
    return any_lane(crosses & moved)


def review_step(plan_address: int, work: Any, y: Any, u: Any, slope: Any, time: Any, chosen: Any) -> None:
    """After a step from y to u that the error allows. The answer is positive where it must be refused all the same."""
    plan = plan_at(plan_address)
    is_refused = keep_signs(plan, work, time, y, u, slope, chosen > 0.0)
    moved = (chosen > 0.0) & ~is_refused
    keep_histories(plan, work, time, y, u, slope, moved)
    if plan.sizes.width == 2 or any_lane(work[plan.regions.is_deep] > 0.0):
        update_floors(plan, work, u, moved)
    work[plan.regions.answer] = where(is_refused, 1.0, 0.0)


def build_setting() -> Any:
    return entry_point(set_floors, Word, Rows, Rows, Row)


def build_review() -> Any:
    return entry_point(review_step, Word, Rows, Rows, Rows, Rows, Row, Row)
