"""Reviews a step that the error allows, for what the error cannot show: a wrong sign, or growth from lost digits."""

from typing import Any

from .access import UNSOLVED, derivative, fail, plan_at
from .floors import FALLEN, FRESH, RISEN, SIGNED, finite_span, heed_falls, update_floors
from .lanes import any_lane, smaller, where
from .pointers import Row, Rows, Word, at, entry_point, inlined, spliced
from .tableaus import IMPLICIT_GAMMA

FALLEN_SHARE = 0.1  # of the threshold
LEAP = 10.0  # a fallen state that grows by this factor in one step may have grown by far more


@inlined
def clear_doubts(plan: Any, work: Any, time: Any, u: Any, slope: Any, share: float) -> None:
    """Put the doubted states at zero, and clear each that is then driven the way it went, until no more can be.

    A doubt is the sign of that way; halved if it matters only through the others; or 2 for a state that is zeroed but
    cannot be cleared. To be cleared, a state must be driven at over `share` of its present slope.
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
        has_cleared = has_doubt = time < time
        for value in range(plan.sizes.states // width):
            is_driven = doubts[value] * driven[value * width] > share * abs(doubts[value] * slope[value * width])
            is_cleared = is_driven & (abs(doubts[value]) <= 1.0)
            doubts[value] = where(is_cleared, 0.0, doubts[value])
            has_cleared |= is_cleared
            has_doubt |= abs(doubts[value]) == 1.0
        is_open = any_lane(has_cleared & has_doubt)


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
def notice_regrowth(plan: Any, work: Any, time: Any, y: Any, u: Any, slope: Any, lanes: Any) -> None:
    """Of fallen states that leap, and then of those that reach their thresholds, fallen or fresh.

    What others refill owes nothing to its own lost digits. Any other asks for a deep solve.
    """
    width = plan.sizes.width
    doubts = at(work, plan.regions.doubts)
    for is_second in range(0 if any_lane(work[plan.regions.has_fallen] > 0.0) else 1, 2):
        is_any = lanes & ~lanes
        for value in range(plan.sizes.states // width):
            row = value * width
            history = work[plan.regions.histories + value]
            is_fallen = lanes & (history == FALLEN)
            is_low = is_fallen | (lanes & (history == FRESH)) if is_second else is_fallen
            is_growing = is_low & ((slope[row] > 0.0) ^ (u[row] < 0.0))
            is_suspect = is_growing | is_fallen if is_second else is_growing
            is_back = is_suspect & comes_back(plan, work, y, u, value, is_second)
            others = where(is_growing, 0.5, where(is_fallen, 2.0, 0.0)) * float(is_second)
            doubt = where(is_back, 1.0, others)
            doubts[value] = where(u[row] < 0.0, -doubt, doubt)
            is_any |= is_back
        if any_lane(is_any):
            clear_doubts(plan, work, time, u, slope, 0.5)
            for value in range(plan.sizes.states // width):
                fail(plan, work, abs(doubts[value]) == 1.0, UNSOLVED)


@inlined
def comes_back(plan: Any, work: Any, y: Any, u: Any, value: int, to_threshold: int) -> Any:
    row = value * plan.sizes.width
    return abs(u[row]) >= work[plan.regions.thresholds + value] if to_threshold else abs(u[row]) > LEAP * abs(y[row])


@inlined
def keep_histories(plan: Any, work: Any, u: Any, moved: Any) -> None:
    histories = at(work, plan.regions.histories)
    for value in range(plan.sizes.states // plan.sizes.width):
        size = abs(u[value * plan.sizes.width])
        threshold = work[plan.regions.thresholds + value]
        history = where(moved & (histories[value] < SIGNED) & (size >= threshold), RISEN, histories[value])
        histories[value] = where(moved & (history == RISEN) & (size < FALLEN_SHARE * threshold), FALLEN, history)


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


@inlined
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
    has_floor = moved & (work[plan.regions.is_deep] == 0.0)
    if any_lane(has_floor):
        notice_regrowth(plan, work, time, y, u, slope, has_floor)
    keep_histories(plan, work, u, moved)
    heed_falls(plan, work, has_floor)
    if plan.sizes.width == 2 or any_lane(work[plan.regions.is_deep] > 0.0):
        update_floors(plan, work, u, moved)
    work[plan.regions.answer] = where(is_refused, 1.0, 0.0)


def build() -> Any:
    return entry_point(review_step, Word, Rows, Rows, Rows, Rows, Row, Row)
