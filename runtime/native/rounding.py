"""What rounding leaves of each slope, judged from the Jacobian. It bounds the floors, and defines a steady state."""

from typing import Any

from ..tapes import END_REGISTER, LATER_REGISTER
from .access import floor_of, is_time_held, plan_at, run_tape
from .floors import FALLEN, FRESH, update_floors
from .lanes import any_lane, larger, where
from .linear import elimination_at
from .plan import HORIZON
from .pointers import Row, Rows, Word, at, entry_point, inlined

NOISE = 1e-14  # of a slope, as a share of its terms, and as the error estimate magnifies it
# A state is steady when changes of this share of each value could cancel every slope. No unit of time enters, so a slow
# drift is seen.
STEADY_SHARE = 1e-12
LEAST_PARAMETER = 1e-6  # one that is nearer to zero says nothing of the size of a sensitivity to it


@inlined
def effect_on_slopes(plan: Any, work: Any, y: Any, share: float, tolerance: float) -> Any:
    """How much each slope can change when each state changes by a share, or wholly if it is within tolerance.

    A sensitivity may be the rounding of terms that cancel, so its size is at least that which its value suggests.
    """
    elimination = elimination_at(plan.elimination)
    changes = at(work, plan.regions.probe)
    effects = at(work, plan.regions.probe_slope)
    for i in range(plan.sizes.states):
        changes[i] = abs(y[i]) * where(abs(y[i]) < tolerance * floor_of(plan, work, i), 2.0, share)
        effects[i] = 0.0
    for i in range(1, plan.sizes.states * (plan.sizes.width - 1), 2):
        changes[i] += share * abs(y[i - 1]) / larger(work[plan.regions.parameter_size], LEAST_PARAMETER)
    for index in range(elimination.entry_count):
        entry = at(elimination.entries, 3 * index)
        effects[entry[1]] += abs(work[plan.regions.matrix + entry[0]]) * changes[entry[2]]
    return effects


@inlined
def steady_lanes(plan: Any, work: Any, y: Any, slope: Any, lanes: Any) -> Any:
    regions = plan.regions
    width = plan.sizes.width
    effects = effect_on_slopes(plan, work, y, STEADY_SHARE, plan.tolerance)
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
    """Before the matrix is factorised, for the lanes that have a rate, which is one over their step.

    No floor stays below what rounding leaves of its state. The answer is positive where a lane is steady.
    """
    plan = plan_at(plan_address)
    regions = plan.regions
    lanes = rate > 0.0
    if plan.parts.review_step:
        update_floors(plan, work, y, lanes)
        noises = effect_on_slopes(plan, work, y, NOISE, 0.0)
        for i in range(plan.sizes.states):
            damping = rate + abs(work[regions.matrix + (i & -plan.sizes.width)])
            floor = work[regions.floors + i]
            work[regions.floors + i] = where(lanes, larger(noises[i] / (damping * plan.tolerance), floor), floor)
    is_steady = lanes & (work[regions.stop] >= HORIZON)
    if any_lane(is_steady):
        is_steady = steady_lanes(plan, work, y, slope, is_steady)
    work[regions.answer] = where(is_steady, 1.0, 0.0)


def build() -> Any:
    return entry_point(weigh_rounding, Word, Rows, Rows, Rows, Row)
