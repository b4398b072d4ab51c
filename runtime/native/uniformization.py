"""Solves linear equations with constant rates by uniformization (Jensen 1953).

Every state jumps at one speed, perhaps to itself, so the solution is a Poisson mixture of the states after 0, 1, 2, ...
jumps. No term is negative, so the least amount keeps its digits. Along chains of stages it takes a tenth of the work of
a Runge-Kutta method, and it leaves out the stages that no lane can reach.

The table has, for each pool: the row of its total, and its number of states. Then for each state: its place, the row
of its initial value (−1 stands for 1, and −2 for 0), its number of terms, and for each a coefficient's row and a place.
"""

import math
from typing import Any

from .access import NOT_FINITE, fail, plan_at
from .lanes import LANE_FUNCTIONS, any_lane, larger, smaller, splat, where
from .pointers import Ints, Row, Rows, Word, at, entry_point, inlined, view_as

exp = LANE_FUNCTIONS["exp"]
log = LANE_FUNCTIONS["log"]
as_ints = view_as(Ints)

LEFT_OUT = 1e-4  # as a share of the tolerance: the last term, which many like it may follow
TOTALS_HEAD = 2
STATE_HEAD = 3


@inlined
def is_used(row: Any) -> bool:
    return any_lane(~(row == 0.0))


@inlined
def start(plan: Any, work: Any, y: Any, reached: Any) -> None:
    """Also marks, with a one, each state that holds something or that can come to."""
    is_first = is_growing = True
    while is_growing:
        is_growing = is_first
        entry = plan.chain
        for _ in range(plan.sizes.chain_pools):
            states = entry[1]
            entry = at(entry, TOTALS_HEAD)
            for _ in range(states):
                place = entry[0]
                if is_first:
                    y[place] = work[plan.regions.state + entry[1]] if entry[1] >= 0 else splat(entry[1] + 2.0)
                    reached[place] = is_used(y[place])
                for term in range(0 if is_first or reached[place] else entry[2]):
                    if reached[entry[STATE_HEAD + 2 * term + 1]] and is_used(work[entry[STATE_HEAD + 2 * term]]):
                        reached[place] = is_growing = True
                entry = at(entry, STATE_HEAD + 2 * entry[2])
        is_first = False


@inlined
def copy_what_is_reached(plan: Any, work: Any, reached: Any, kept: Any) -> None:
    entry = plan.chain
    for _ in range(plan.sizes.chain_pools):
        pool = kept
        pool[0] = entry[0]
        pool[1] = 0
        states = entry[1]
        entry = at(entry, TOTALS_HEAD)
        kept = at(kept, TOTALS_HEAD)
        for _ in range(states):
            if reached[entry[0]]:
                pool[1] += 1
                kept[0] = entry[0]
                kept[2] = 0
                for term in range(entry[2]):
                    pair = at(entry, STATE_HEAD + 2 * term)
                    if reached[pair[1]] and is_used(work[pair[0]]):
                        kept[STATE_HEAD + 2 * kept[2]] = pair[0]
                        kept[STATE_HEAD + 2 * kept[2] + 1] = pair[1]
                        kept[2] += 1
                kept = at(kept, STATE_HEAD + 2 * kept[2])
            entry = at(entry, STATE_HEAD + 2 * entry[2])


@inlined
def jump(plan: Any, work: Any, entry: Any, pause: Any, y: Any, following: Any, totals: Any) -> Any:
    """Also leaves each pool's total before the jump, and gives the size of them all."""
    size = splat(0.0)
    for _ in range(plan.sizes.chain_pools):
        row = entry[0]
        states = entry[1]
        entry = at(entry, TOTALS_HEAD)
        total = splat(0.0)
        for _ in range(states):
            place = entry[0]
            left = entry[2]
            entry = at(entry, STATE_HEAD)
            slope = splat(0.0)
            while left > 0:
                slope += work[entry[0]] * y[entry[1]]
                entry = at(entry, 2)
                left -= 1
            total += y[place]
            following[place] = y[place] + pause * slope
        totals[row] = total
        if row % plan.sizes.width == 0:
            size += abs(total)
    return size


def uniformize(plan_address: int, work: Any, chosen: Any) -> None:
    """Takes the samples of the chosen lanes, at all the times of the only segment."""
    plan = plan_at(plan_address)
    regions, sizes = plan.regions, plan.sizes
    y = at(work, regions.chain_states)
    following = at(y, sizes.chain_states)
    totals = at(work, regions.chain_totals)
    reached = as_ints(at(work, regions.chain_marks))
    kept = as_ints(at(work, regions.chain_table))
    start(plan, work, y, reached)
    copy_what_is_reached(plan, work, reached, kept)
    speed = work[plan.speed_register]
    running = chosen > 0.0
    for time in range(sizes.times):
        expected = larger(speed * (work[regions.times + time] - work[regions.bounds]), 1e-300)
        work[regions.expected_jumps + 2 * time] = expected
        work[regions.expected_jumps + 2 * time + 1] = log(expected)
        samples = at(work, regions.samples + time * sizes.watched)
        for column in range(sizes.watched):
            samples[column] = where(running, 0.0, samples[column])
    jumps = log_factorial = splat(0.0)
    while any_lane(running):
        size = jump(plan, work, kept, 1.0 / speed, y, following, totals)
        fail(plan, work, running & ~(size < math.inf), NOT_FINITE)
        running &= size < math.inf
        is_open = running & ~running
        for time in range(sizes.times):
            expected = work[regions.expected_jumps + 2 * time]
            weight = exp(jumps * work[regions.expected_jumps + 2 * time + 1] - expected - log_factorial)
            is_due = running & (expected < math.inf)  # padding is at an infinite time
            is_open |= is_due & (jumps < expected)
            is_due &= weight > 0.0
            if any_lane(is_due):
                samples = at(work, regions.samples + time * sizes.watched)
                least = splat(math.inf)
                for column in range(sizes.watched):
                    samples[column] += where(is_due, weight * totals[plan.watched[column]], 0.0)
                for column in range(0, sizes.watched, sizes.width):
                    least = smaller(least, abs(samples[column]))
                is_open |= is_due & (weight * size > LEFT_OUT * plan.tolerance * least)
        running = is_open
        y, following = following, y
        jumps += 1.0
        log_factorial += log(jumps)


def build() -> Any:
    return entry_point(uniformize, Word, Rows, Row)
