"""What every part of the compiled solver uses: the plan, the statuses, the kernel, the tapes and the error's scale."""

import math
from typing import Any

from ..tapes import TIME_REGISTER
from .lanes import as_bits, smaller, where
from .plan import SAME_TIME, Plan, Status
from .pointers import at, call, inlined
from .records import reader

plan_at = reader(Plan)

OK = float(Status.OK)
UNSOLVED = float(Status.UNSOLVED)
INVALID = float(Status.INVALID)
NOT_FINITE = float(Status.NOT_FINITE)
STEP_TOO_SMALL = float(Status.STEP_TOO_SMALL)
TOO_MANY_STEPS = float(Status.TOO_MANY_STEPS)
NEGATIVE_MOMENT = float(Status.NEGATIVE_MOMENT)
NO_STEADY_STATE = float(Status.NO_STEADY_STATE)
ENDLESS_SWITCHING = float(Status.ENDLESS_SWITCHING)

LEAST_BITS = -(2**62)


@inlined
def fail(plan: Any, work: Any, lanes: Any, status: float) -> None:
    """A lane keeps the first reason that it is given."""
    known = work[plan.regions.status]
    work[plan.regions.status] = where(lanes & (known == OK), status, known)


@inlined
def run_tape(plan: Any, start: int, stop: int, work: Any, source: Any, destination: Any) -> None:
    call(plan.parts.interpreter, (plan.code, start, stop, work, source, destination, plan.constants))


@inlined
def derivative(plan: Any, work: Any, time: Any, state: Any, slope: Any) -> None:
    work[TIME_REGISTER] = smaller(time, work[plan.regions.latest_time])
    call(plan.parts.kernel, (state, work, plan.table, slope))


@inlined
def is_time_held(plan: Any, work: Any) -> Any:
    return work[plan.regions.latest_time] < math.inf


@inlined
def rounding_of(plan: Any, work: Any, time: Any) -> Any:
    """How far another time may lie from this one, and be the same."""
    return SAME_TIME * (abs(time) + abs(work[plan.regions.bounds])) + 1e-290


@inlined
def floor_of(plan: Any, work: Any, row: int) -> Any:
    return at(work, plan.regions.floors)[row * (plan.sizes.floors > 1)]


@inlined
def excess(error: Any, scale: Any) -> Any:
    """Roughly 2^52 log2(error / scale), as an integer: subtracting bit patterns saves a division. NaN is huge."""
    return as_bits(abs(error)) - as_bits(scale)
