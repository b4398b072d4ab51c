"""The Rosenbrock stepper, for lanes that left the explicit one.

It lands on every output time, because its error estimate says nothing about a stiff component between steps. The sparse
factorisation keeps one pivot order for all lanes; a bad pivot shows as a large error, and a shorter step mends it.
"""

from typing import Any

from .lanes import any_lane, as_bits, larger, smaller, splat, weighted, where
from .plan import Sparsity
from .pointers import Word, at, inlined
from .records import reader
from .stepping import (
    LEAST_BITS,
    OK,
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
from .tableaus import IMPLICIT_COUPLING, IMPLICIT_DRIFT, IMPLICIT_GAMMA, IMPLICIT_STAGES, IMPLICIT_TIMES
from .workspace import IMPLICIT_STAGE_COUNT

sparsity_at = reader(Sparsity)
NUDGE = 4e-6  # the cube root of the precision, which suits central differences


@inlined
def negative_jacobian(
    plan: Any, pattern: Any, work: Any, time: Any, y: Any, floor: Any, matrix: Any, spare: Any
) -> None:
    n = plan.sizes.states
    nudges, moved, above, below = spare, at(spare, n), at(spare, 2 * n), at(spare, 3 * n)  # the stages are free now
    for slot in range(pattern.slots):
        matrix[slot] = 0.0
    for i in range(n):
        nudges[i] = NUDGE * (abs(y[i]) + floor)
    for colour in range(pattern.colours):
        for i in range(n):
            moved[i] = y[i] + nudges[i] if pattern.colour[i] == colour else y[i]
        derivative(plan, work, time, moved, above)
        for i in range(n):
            moved[i] = y[i] - nudges[i] if pattern.colour[i] == colour else y[i]
        derivative(plan, work, time, moved, below)
        for index in range(pattern.entry_starts[colour], pattern.entry_starts[colour + 1]):
            entry = at(pattern.entries, 3 * index)
            matrix[entry[0]] = 0.5 * (below[entry[1]] - above[entry[1]]) / nudges[entry[2]]


@inlined
def factorise(pattern: Any, n: int, matrix: Any, shift: Any) -> None:
    """LU of matrix + shift I, in place. The diagonal holds the pivots' reciprocals."""
    update = 0
    for position in range(n):
        pivot = pattern.pivots[position]
        inverse = 1.0 / (matrix[pivot] + shift)
        matrix[pivot] = inverse
        for low in range(pattern.lower_starts[position], pattern.lower_starts[position + 1]):
            multiplier = matrix[pattern.lower[2 * low]] * inverse
            matrix[pattern.lower[2 * low]] = multiplier
            for up in range(pattern.upper_starts[position], pattern.upper_starts[position + 1]):
                matrix[pattern.updated[update]] -= multiplier * matrix[pattern.upper[2 * up]]
                update += 1


@inlined
def back_substitute(pattern: Any, n: int, matrix: Any, x: Any) -> None:
    for position in range(n):
        value = x[pattern.pivots[position]]
        for low in range(pattern.lower_starts[position], pattern.lower_starts[position + 1]):
            x[pattern.lower[2 * low + 1]] -= matrix[pattern.lower[2 * low]] * value
    for back in range(n):
        position = n - 1 - back
        pivot = pattern.pivots[position]
        value = x[pivot]
        for up in range(pattern.upper_starts[position], pattern.upper_starts[position + 1]):
            value -= matrix[pattern.upper[2 * up]] * x[pattern.upper[2 * up + 1]]
        x[pivot] = value * matrix[pivot]


@inlined
def attempt(plan: Any, pattern: Any, work: Any, time: Any, h: Any, y: Any, u: Any, k: Any, floor: Any) -> Any:
    n = plan.sizes.states
    slope = at(work, plan.regions.stage_slope)
    drift = at(work, plan.regions.drift)
    matrix = at(work, plan.regions.matrix)
    negative_jacobian(plan, pattern, work, time, y, floor, matrix, k)
    rate = 1.0 / h
    factorise(pattern, n, matrix, rate * (1 / IMPLICIT_GAMMA))
    for i in range(IMPLICIT_STAGE_COUNT * n):
        k[i] = 0.0
    for stage in range(IMPLICIT_STAGE_COUNT):
        for i in range(n):
            u[i] = y[i] + weighted(IMPLICIT_STAGES[stage], at(k, i), n)
        derivative(plan, work, time + IMPLICIT_TIMES[stage] * h, u, slope)
        if stage == 0 and plan.fewest_steps:  # the kernel reads the time
            later = time + (1e-6 * h + 1e-12 * abs(time))
            derivative(plan, work, later, y, drift)
            for i in range(n):
                drift[i] = (drift[i] - slope[i]) * (h / (later - time))
        for i in range(n):
            coupling = weighted(IMPLICIT_COUPLING[stage], at(k, i), n)
            k[stage * n + i] = slope[i] + rate * coupling + IMPLICIT_DRIFT[stage] * drift[i]
        back_substitute(pattern, n, matrix, at(k, stage * n))
    worst = as_bits(splat(0.0)) + LEAST_BITS
    for i in range(n):
        u[i] += k[5 * n + i]
        worst = larger(worst, excess(k[5 * n + i], y[i], floor))
    return worst


@inlined
def next_landing(times: Any, sample: int, end: int, start: Any, span: Any) -> Any:
    return smaller(times[sample] - start, span) if sample < end else span


def advance(plan_address: int, work: Any, segment: int) -> None:
    plan = plan_at(plan_address)
    pattern = sparsity_at(plan.sparsity)
    n = plan.sizes.states
    start = work[plan.regions.bounds + segment]
    span = work[plan.regions.bounds + segment + 1] - start
    longest = longest_step(plan, work)
    times = at(work, plan.regions.times)
    first = sample = Word(plan.segments[4 * segment])
    end = plan.segments[4 * segment + 1]
    y = at(work, plan.regions.state)
    u = at(work, plan.regions.trial_state)
    k = at(work, plan.regions.stages)
    status, floor, h = open_segment(plan, work, segment, k)
    clock = splat(0.0)
    remembered = splat(-3.0)
    steps = 0
    stop = next_landing(times, first, end, start, span)
    stop = where(stop > 0.0, stop, next_landing(times, first + 1, end, start, span))
    running = (status == OK) & (clock < span)
    while any_lane(running):
        steps += 1
        h = smaller(h, longest)
        lands = h * 1.05 >= stop - clock
        taken = where(running, where(lands, stop - clock, h), 1.0)
        accepted, factor, remembered = control_step(
            attempt(plan, pattern, work, start + clock, taken, y, u, k, floor), plan.tolerance, remembered, 4.0
        )
        accepted &= running
        landed = accepted & lands
        clock = where(landed, stop, where(accepted, clock + taken, clock))
        keep_rejected(y, u, accepted, n)
        y, u = u, y
        for j in range(sample, end):
            time = times[j] - start
            if not any_lane(landed & (clock >= time)):
                break
            here = landed & (clock == time)
            if any_lane(here):
                samples = at(work, plan.regions.samples + (j - first) * plan.sizes.watched)
                for row in range(plan.sizes.watched):
                    samples[row] = where(here, y[plan.watched[row]], samples[row])
                stop = where(here, next_landing(times, j + 1, end, start, span), stop)
        h = where(landed, larger(h, taken * factor), taken * factor)
        running &= clock < span
        status = verdict(plan, y, running, status, clock, h, steps)
        running &= status == OK
        sample = first_open_sample(plan, work, sample, end, running, clock, start)
    close_segment(plan, work, y, status)


def build() -> Any:
    return stepper_entry(advance)
