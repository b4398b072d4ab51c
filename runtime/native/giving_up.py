"""When a lane that takes steps is given up, and for what reason."""

from typing import Any

from .access import NEGATIVE_MOMENT, NO_STEADY_STATE, STEP_TOO_SMALL, TOO_MANY_STEPS, fail
from .lanes import any_lane, larger, where
from .pointers import inlined

# Steps in a row that are too short to move the clock. They can still carry a state through a sharp corner, and a deep
# solve needs enough to follow a decay to the smallest number.
MAX_STALLED_STEPS = 200
MAX_STALLED_DEEP_STEPS = 50_000
# A lane that creeps along the edge of what is defined meets no number in about every other step. Ten good steps make up
# for one such.
MAX_UNDEFINED_STEPS = 300
UNDEFINED = 500 << 52  # an `excess` above this is no number


@inlined
def count_step(plan: Any, work: Any, stepped: Any, is_settling: Any, worst: Any, stalled: Any, h: Any, y: Any) -> None:
    """For the lanes that have just tried a step, and would next try one of h from y."""
    regions = plan.regions
    taken = work[regions.steps_taken] + where(stepped, 1.0, 0.0)
    undefined = work[regions.undefined_steps]
    undefined = where(stepped, larger(undefined + where(worst > UNDEFINED, 1.0, -0.1), 0.0), undefined)
    work[regions.steps_taken] = taken
    work[regions.undefined_steps] = undefined
    is_long = taken >= plan.control.most_steps_to_settle
    if any_lane((stalled > 0.0) | is_long | (undefined > MAX_UNDEFINED_STEPS)):
        most_stalled = where(work[regions.is_deep] > 0.0, MAX_STALLED_DEEP_STEPS, MAX_STALLED_STEPS)
        is_stuck = (stalled > most_stalled) | (undefined > MAX_UNDEFINED_STEPS) | ((stalled > 0.0) & ~(h > 1e-200))
        fail(plan, work, stepped & is_settling & (is_stuck | is_long), NO_STEADY_STATE)
        fail(plan, work, stepped & is_stuck, STEP_TOO_SMALL)
        fail(plan, work, stepped & (taken >= plan.control.most_steps), TOO_MANY_STEPS)
    for index in range(plan.guarded_count):
        fail(plan, work, stepped & (y[plan.guarded[index]] < -10 * plan.tolerance), NEGATIVE_MOMENT)
