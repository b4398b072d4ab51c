"""What rounding leaves of each slope, judged from the Jacobian. It bounds a deep solve, and defines a steady state."""

from typing import Any

from ..tapes import END_REGISTER, LATER_REGISTER
from .access import floor_of, is_time_held, plan_at, run_tape
from .floors import FALLEN, FRESH
from .lanes import any_lane, larger, where
from .linear import elimination_at
from .plan import HORIZON
from .pointers import Row, Rows, Word, at, entry_point, inlined

NOISE = 1e-14  # of a slope, as a share of its terms, and as the error estimate magnifies it
# A state is steady when changes this small could cancel every slope. No unit of time enters, so a slow drift is seen.
STEADY_SHARE = 1e-12  # of each value
STEADY_ERRORS = 1e-3  # of each absolute tolerance


@inlined
def effect_on_slopes(plan: Any, work: Any, y: Any, share: float, floor_share: float) -> Any:
    """How much each slope can change when every state changes by a share of itself and of its floor."""
    elimination = elimination_at(plan.elimination)
    changes = at(work, plan.regions.probe)
    effects = at(work, plan.regions.probe_slope)
    for i in range(plan.sizes.states):
        changes[i] = share * abs(y[i]) + floor_share * floor_of(plan, work, i)
        effects[i] = 0.0
    for index in range(elimination.entry_count):
        entry = at(elimination.entries, 3 * index)
        effects[entry[1]] += abs(work[plan.regions.matrix + entry[0]]) * changes[entry[2]]
    return effects


@inlined
def steady_lanes(plan: Any, work: Any, y: Any, slope: Any, lanes: Any) -> Any:
    regions = plan.regions
    width = plan.sizes.width
    effects = effect_on_slopes(plan, work, y, STEADY_SHARE, STEADY_ERRORS * plan.tolerance)
    for i in range(plan.sizes.states):
        lanes &= abs(slope[i]) <= effects[i]
    if plan.sections.pulses.stop > plan.sections.pulses.start and any_lane(lanes & ~is_time_held(plan, work)):
        work[LATER_REGISTER * width] = work[END_REGISTER * width]
        run_tape(plan, plan.sections.pulses.start, plan.sections.pulses.stop, work, y, work)
        lanes &= ~(work[plan.sections.is_changing * width] > 0.0)
    if plan.parts.review_step and any_lane(lanes):  # what is left of a decay would pass for a tiny amount
        for value in range(plan.sizes.states // width):
            is_gone = abs(y[value * width]) < plan.tolerance * work[regions.floors + value * width]
            is_gone &= lanes & (work[regions.histories + value] == FALLEN)
            work[regions.histories + value] = where(is_gone, FRESH, work[regions.histories + value])
            y[value * width] = where(is_gone, 0.0, y[value * width])
    return lanes


def weigh_rounding(plan_address: int, work: Any, y: Any, slope: Any, rate: Any) -> None:
    """Before the matrix is factorised, for lanes that step at this rate. The answer is positive where one is steady."""
    plan = plan_at(plan_address)
    regions = plan.regions
    is_deep = (rate > 0.0) & (work[regions.is_deep] > 0.0)
    if any_lane(is_deep):
        noises = effect_on_slopes(plan, work, y, NOISE, 0.0)
        for i in range(plan.sizes.states):
            damping = rate + abs(work[regions.matrix + (i & -plan.sizes.width)])
            floor = work[regions.floors + i]
            work[regions.floors + i] = where(is_deep, larger(noises[i] / (damping * plan.tolerance), floor), floor)
    is_steady = (rate > 0.0) & (work[regions.stop] >= HORIZON)
    if any_lane(is_steady):
        is_steady = steady_lanes(plan, work, y, slope, is_steady)
    work[regions.answer] = where(is_steady, 1.0, 0.0)


def build() -> Any:
    return entry_point(weigh_rounding, Word, Rows, Rows, Rows, Row)
