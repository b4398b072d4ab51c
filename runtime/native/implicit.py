"""The Rosenbrock method, for lanes that are stiff or on their way to a steady state."""

from typing import Any

from ..tapes import TIME_REGISTER
from .access import LEAST_BITS, derivative, excess, floor_of, is_time_held
from .lanes import any_lane, as_bits, larger, smaller, splat, weighted, where
from .linear import factorise, fill_matrix, solve
from .plan import HORIZON
from .pointers import Word, at, call, inlined, spliced
from .review import notice_hidden_growth
from .stepping import Method, stepper
from .tableaus import IMPLICIT_COUPLING, IMPLICIT_DENSE, IMPLICIT_DRIFT, IMPLICIT_GAMMA, IMPLICIT_STAGES, IMPLICIT_TIMES
from .workspace import DENSE_POWERS, IMPLICIT_STAGE_COUNT

A2, A3, A4, A5, A6 = IMPLICIT_STAGES[1:6]  # each later stage adds the one before it
C2, C3, C4, C5, C6, C7, C8 = IMPLICIT_COUPLING[1:]
D2, D3, D4 = IMPLICIT_DENSE
STEPS_BEFORE_ROUNDING_IS_SUSPECTED = 5_000
MIDDLE = 0.45  # where the dense output is tested; not a half, where an odd error would vanish


@inlined
def add_stages(target: Any, base: Any, factor: Any, weights: Any, k: Any, n: int) -> None:
    for i in range(n):
        target[i] = base[i] + factor * weighted(weights, at(k, i), n)


@spliced
def prepare_stage(stage: int, n: int, y: Any, u: Any, k: Any) -> None:
    """The state at which a stage takes its slope. Each sum has its own branch, so that it is unrolled."""
    if stage == 1:
        add_stages(u, y, 1.0, A2, k, n)
    elif stage == 2:
        add_stages(u, y, 1.0, A3, k, n)
    elif stage == 3:
        add_stages(u, y, 1.0, A4, k, n)
    elif stage == 4:
        add_stages(u, y, 1.0, A5, k, n)
    elif stage == 5:
        add_stages(u, y, 1.0, A6, k, n)
    else:
        add_stages(u, u, 1.0, (1.0,), at(k, (stage - 1) * n), n)


@spliced
def couple_stage(stage: int, n: int, rate: Any, k: Any) -> None:
    """Add to a stage's slope what the stages before it contribute."""
    own = at(k, stage * n)
    if stage == 1:
        add_stages(own, own, rate, C2, k, n)
    elif stage == 2:
        add_stages(own, own, rate, C3, k, n)
    elif stage == 3:
        add_stages(own, own, rate, C4, k, n)
    elif stage == 4:
        add_stages(own, own, rate, C5, k, n)
    elif stage == 5:
        add_stages(own, own, rate, C6, k, n)
    elif stage == 6:
        add_stages(own, own, rate, C7, k, n)
    else:
        add_stages(own, own, rate, C8, k, n)


@inlined
def powers_of(plan: Any, work: Any, row: int, y: Any, u: Any) -> Any:
    stages = at(work, plan.regions.stages + row)
    second = weighted(D2, stages, plan.sizes.states)
    third = weighted(D3, stages, plan.sizes.states)
    fourth = weighted(D4, stages, plan.sizes.states)
    return (u[row] - y[row]) + second, third - second, fourth - third, -fourth


@spliced
def error_in_the_middle(plan: Any, work: Any, time: Any, h: Any, y: Any, u: Any) -> Any:
    """A stiff state is right at a step's end however long the step, so the usual estimate says nothing of its middle.

    The dense output's defect there, solved with the step's matrix, is about its error.
    """
    n = plan.sizes.states
    middle = at(work, plan.regions.probe)
    defect = at(work, plan.regions.probe_slope)
    pace = at(work, plan.regions.dense_powers)
    for i in range(n):
        a, b, c, d = powers_of(plan, work, i, y, u)
        middle[i] = y[i] + MIDDLE * (a + MIDDLE * (b + MIDDLE * (c + MIDDLE * d)))
        pace[i] = a + MIDDLE * (2.0 * b + MIDDLE * (3.0 * c + MIDDLE * 4.0 * d))
    derivative(plan, work, time + MIDDLE * h, middle, defect)
    rate = 1.0 / h
    for i in range(n):
        defect[i] -= rate * pace[i]
    solve(plan, work, defect)
    return worst_of(plan, work, defect, y, u)


@inlined
def worst_of(plan: Any, work: Any, errors: Any, y: Any, u: Any) -> Any:
    worst = as_bits(splat(0.0)) + LEAST_BITS
    for i in range(plan.sizes.states):
        worst = larger(worst, excess(errors[i], larger(abs(u[i]), abs(y[i])) + floor_of(plan, work, i)))
    return worst


@inlined
def attempt(plan: Any, work: Any, time: Any, h: Any, y: Any, u: Any, slopes: Any, running: Any, is_read: Any) -> Any:
    regions = plan.regions
    n = plan.sizes.states
    slope, stride = slopes
    k = at(work, regions.stages)
    drift = at(work, regions.matrix + n)
    rate = 1.0 / h
    work[TIME_REGISTER] = smaller(time, work[regions.latest_time])
    fill_matrix(plan, work, y)
    is_steady = running & ~running
    is_slow = work[regions.steps_taken] > STEPS_BEFORE_ROUNDING_IS_SUSPECTED
    is_weighed = running & (is_slow | (work[regions.stop] >= HORIZON) | (work[regions.is_deep] > 0.0))
    if any_lane(is_weighed):
        call(plan.parts.weigh_rounding, (plan, work, y, slope, where(is_weighed, rate, 0.0)))
        is_steady = work[regions.answer] > 0.0
    work[regions.is_steady] = where(is_steady, 1.0, 0.0)
    factorise(plan, work, rate * (1 / IMPLICIT_GAMMA))
    if plan.parts.review_step:
        notice_hidden_growth(plan, work, y, running, rate)
    for stage in range(IMPLICIT_STAGE_COUNT):
        own = at(k, stage * n)
        if stage:
            prepare_stage(stage, n, y, u, k)
            derivative(plan, work, time + IMPLICIT_TIMES[stage] * h, u, own)
            couple_stage(stage, n, rate, k)
        else:
            for i in range(n):
                own[i] = slope[i]
        if plan.sections.pulses.stop > plan.sections.pulses.start:  # the kernel reads the time
            weight = where(is_time_held(plan, work), 0.0, IMPLICIT_DRIFT[stage] * h)
            for i in range(n):
                own[i] -= weight * drift[i]
        solve(plan, work, own)
    errors = at(k, (IMPLICIT_STAGE_COUNT - 1) * n)
    for i in range(n):
        u[i] += errors[i]
    worst = worst_of(plan, work, errors, y, u)
    if plan.parts.find_switch:
        is_read = running
    if any_lane(is_read):
        worst = where(is_read, larger(worst, error_in_the_middle(plan, work, time, h, y, u)), worst)
    derivative(plan, work, time + h, u, at(slope, 6 * stride))
    return where(is_steady, -LEAST_BITS, worst)  # a steady lane stays where it is


@inlined
def keep_powers(plan: Any, work: Any, h: Any, y: Any, u: Any, slopes: Any) -> None:
    for index in range(plan.interpolated_count):
        row = plan.interpolated[index]
        powers = at(work, plan.regions.dense_powers + DENSE_POWERS * row)
        powers[0], powers[1], powers[2], powers[3] = powers_of(plan, work, Word(row), y, u)


@inlined
def leaving(plan: Any, work: Any, lanes: Any, steps: int, step: Any, y: Any, slopes: Any) -> Any:
    """Lanes that the explicit method would serve as well. Each pivot is 1 / (gamma h) plus about a rate of J."""
    h, _ = step
    is_mild = lanes & (work[plan.regions.stop] < HORIZON) & (work[plan.regions.is_deep] == 0.0)
    for value in range(plan.sizes.states // plan.sizes.width):
        inverse = work[plan.regions.matrix + value * plan.sizes.width]
        is_mild &= inverse * (1 / IMPLICIT_GAMMA + plan.control.mild_step) > h
    return is_mild


def build() -> Any:
    return stepper(Method(True, attempt, keep_powers, leaving))
