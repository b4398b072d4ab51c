"""The explicit Runge-Kutta stepper. A lane that turns stiff leaves, so that it does not stall the others."""

from typing import Any

from .lanes import any_lane, as_bits, larger, smaller, splat, sqrt, weighted, where
from .pointers import Word, at, inlined
from .stepping import (
    LEAST_BITS,
    NOT_FINITE,
    OK,
    STEP_TOO_SMALL,
    UNSOLVED,
    close_segment,
    control_step,
    derivative,
    excess,
    first_open_sample,
    keep_rejected,
    longest_step,
    open_segment,
    plan_at,
    stepper_entry,
    verdict,
)
from .tableaus import EXPLICIT_DENSE, EXPLICIT_ERROR, EXPLICIT_STAGES
from .workspace import DENSE_POWERS

A2, A3, A4, A5, A6, A7 = EXPLICIT_STAGES
C2, C3, C4, C5 = (sum(row) for row in EXPLICIT_STAGES[:4])
D2, D3, D4 = EXPLICIT_DENSE
LAST_GAP = tuple(b - a for a, b in zip((*A6, 0.0), A7, strict=True))
STIFFNESS_INTERVAL = 16


@inlined
def attempt(plan: Any, work: Any, time: Any, h: Any, y: Any, u: Any, slopes: Any, floor: Any) -> Any:
    n = plan.sizes.states
    k, stride = slopes
    for i in range(n):
        u[i] = y[i] + h * weighted(A2, at(k, i), stride)
    derivative(plan, work, time + C2 * h, u, at(k, stride))
    for i in range(n):
        u[i] = y[i] + h * weighted(A3, at(k, i), stride)
    derivative(plan, work, time + C3 * h, u, at(k, 2 * stride))
    for i in range(n):
        u[i] = y[i] + h * weighted(A4, at(k, i), stride)
    derivative(plan, work, time + C4 * h, u, at(k, 3 * stride))
    for i in range(n):
        u[i] = y[i] + h * weighted(A5, at(k, i), stride)
    derivative(plan, work, time + C5 * h, u, at(k, 4 * stride))
    for i in range(n):
        u[i] = y[i] + h * weighted(A6, at(k, i), stride)
    derivative(plan, work, time + h, u, at(k, 5 * stride))
    for i in range(n):
        u[i] = y[i] + h * weighted(A7, at(k, i), stride)
    derivative(plan, work, time + h, u, at(k, 6 * stride))
    worst = as_bits(splat(0.0)) + LEAST_BITS
    for i in range(n):
        worst = larger(worst, excess(h * weighted(EXPLICIT_ERROR, at(k, i), stride), y[i], floor))
    return worst


@inlined
def interpolate(plan: Any, work: Any, segment: int, sample: int, step: Any, y: Any, slopes: Any) -> None:
    """Sample the watched rows at each time, from `sample` on, that a lane has just passed."""
    before, after, h = step
    k, stride = slopes
    first = plan.segments[4 * segment]
    start = work[plan.regions.bounds + segment]
    powers = at(work, plan.regions.dense_powers)
    prepared = False
    for j in range(sample, plan.segments[4 * segment + 1]):
        time = work[plan.regions.times + j] - start
        if not any_lane(after >= time):
            break
        passed = (before < time) & (after >= time)
        if not any_lane(passed):
            continue
        if not prepared:
            for row in range(plan.sizes.watched):
                stages = at(k, plan.watched[row])
                powers[DENSE_POWERS * row] = weighted(D2, stages, stride)
                powers[DENSE_POWERS * row + 1] = weighted(D3, stages, stride)
                powers[DENSE_POWERS * row + 2] = weighted(D4, stages, stride)
            prepared = True
        elapsed = time - before
        share = elapsed / h
        samples = at(work, plan.regions.samples + (j - first) * plan.sizes.watched)
        for row in range(plan.sizes.watched):
            i = plan.watched[row]
            p = at(powers, DENSE_POWERS * row)
            value = y[i] + elapsed * (k[i] + share * (p[0] + share * (p[1] + share * p[2])))
            samples[row] = where(passed, value, samples[row])


@inlined
def held_by_stiffness(n: int, k: Any, stride: int, tolerance: float) -> Any:
    """Lanes whose step is near the edge of stability or, at a tight tolerance, far nearer than accuracy would put it.

    The last two stages share a time, so they estimate h |J|.
    """
    slope_gap = splat(0.0)
    state_gap = splat(0.0)
    for i in range(n):
        slope_gap += abs(k[6 * stride + i] - k[5 * stride + i])
        state_gap += abs(weighted(LAST_GAP, at(k, i), stride))
    return slope_gap > smaller(112.0 * sqrt(sqrt(splat(tolerance))), 2.0) * state_gap


def advance(plan_address: int, work: Any, segment: int) -> None:
    plan = plan_at(plan_address)
    n = plan.sizes.states
    start = work[plan.regions.bounds + segment]
    span = work[plan.regions.bounds + segment + 1] - start
    longest = longest_step(plan, work)
    sample = Word(plan.segments[4 * segment])
    end = plan.segments[4 * segment + 1]
    y = at(work, plan.regions.state)
    u = at(work, plan.regions.trial_state)
    k = at(work, plan.regions.slopes)
    stride = n
    status, floor, h = open_segment(plan, work, segment, k)
    clock = splat(0.0)
    remembered = splat(-3.0)
    steps = 0
    patience = min(100 + 8 * n, 4000)  # steps that cost about as much as an implicit solve
    running = (status == OK) & (clock < span)
    while any_lane(running):
        steps += 1
        h = smaller(h, longest)
        last = h * 1.05 >= span - clock
        h = where(running, where(last, span - clock, h), 0.0)
        accepted, factor, remembered = control_step(
            attempt(plan, work, start + clock, h, y, u, (k, stride), floor), plan.tolerance, remembered, 5.0
        )
        after = where(accepted & running, where(last, span, clock + h), clock)
        interpolate(plan, work, segment, sample, (clock, after, h), y, (k, stride))
        clock = after
        running &= clock < span
        if steps % STIFFNESS_INTERVAL == 0:
            hopeless = running & accepted & (span - clock > h * patience)
            if any_lane(hopeless):
                status = where(hopeless & held_by_stiffness(n, k, stride, plan.tolerance), UNSOLVED, status)
        keep_rejected(y, u, accepted, n)
        keep_rejected(k, at(k, 6 * stride), accepted, n)
        # The last slope is the next step's first, so the stages run the other way, and nothing is copied.
        y, u = u, y
        k = at(k, 6 * stride)
        stride = -stride
        h *= factor
        status = verdict(plan, y, running & (status == OK), status, clock, h, steps)
        running &= status == OK
        sample = first_open_sample(plan, work, sample, end, running, clock, start)
    if any_lane(status == STEP_TOO_SMALL):
        size = splat(0.0)
        for i in range(n):
            size += abs(y[i])
        status = where(status == STEP_TOO_SMALL, where(size < 1e100, UNSOLVED, NOT_FINITE), status)
    close_segment(plan, work, y, status)


def build() -> Any:
    return stepper_entry(advance)
