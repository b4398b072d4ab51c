"""The explicit Runge-Kutta method. A lane that turns stiff leaves it, and goes on with the implicit one."""

from typing import Any

from .access import LEAST_BITS, derivative, excess, floor_of
from .lanes import any_lane, as_bits, larger, splat, weighted
from .plan import MAX_STEPS
from .pointers import at, inlined
from .stepping import Method, stepper
from .tableaus import EXPLICIT_DENSE, EXPLICIT_ERROR, EXPLICIT_STAGES
from .workspace import DENSE_POWERS

A2, A3, A4, A5, A6, A7 = EXPLICIT_STAGES
C2, C3, C4, C5 = (sum(row) for row in EXPLICIT_STAGES[:4])
D2, D3, D4 = EXPLICIT_DENSE
LAST_GAP = tuple(b - a for a, b in zip((*A6, 0.0), A7, strict=True))


@inlined
def attempt(plan: Any, work: Any, time: Any, h: Any, y: Any, u: Any, slopes: Any, running: Any, is_read: Any) -> Any:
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
        scale = larger(abs(u[i]), abs(y[i])) + floor_of(plan, work, i)
        worst = larger(worst, excess(h * weighted(EXPLICIT_ERROR, at(k, i), stride), scale))
    return worst


@inlined
def keep_powers(plan: Any, work: Any, h: Any, y: Any, u: Any, slopes: Any) -> None:
    k, stride = slopes
    for index in range(plan.interpolated_count):
        stages = at(k, plan.interpolated[index])
        powers = at(work, plan.regions.dense_powers + DENSE_POWERS * plan.interpolated[index])
        powers[0], powers[1], powers[2], powers[3] = (
            h * stages[0],
            h * weighted(D2, stages, stride),
            h * weighted(D3, stages, stride),
            h * weighted(D4, stages, stride),
        )


@inlined
def leaving(plan: Any, work: Any, lanes: Any, steps: int, step: Any, y: Any, slopes: Any) -> Any:
    """Lanes whose step is near the edge of stability or, at a tight tolerance, far nearer than accuracy would put it.

    The last two stages share a time, so they estimate h |J| (Hairer and Wanner, Solving Ordinary Differential
    Equations II, IV.2). Each state counts on its own scale, as it does in the error, so that none can hide another.
    """
    k, stride = slopes
    h, to_go = step
    lanes &= to_go > h * plan.control.steps_worth_a_change
    if not any_lane(lanes):
        return lanes
    slope_gap = state_gap = splat(0.0)
    for i in range(plan.sizes.states):
        weight = 1.0 / (abs(y[i]) + floor_of(plan, work, i))
        slope_gap += weight * abs(k[6 * stride + i] - k[5 * stride + i])
        state_gap += weight * abs(weighted(LAST_GAP, at(k, i), stride))
    is_hopeless = (splat(steps) > MAX_STEPS / 100) & (to_go > h * MAX_STEPS)  # whatever the estimate says
    return lanes & ((slope_gap > plan.control.stiff_step * state_gap) | is_hopeless)


def build() -> Any:
    return stepper(Method(False, attempt, keep_powers, leaving))
