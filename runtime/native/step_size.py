"""How long a step is: the first guess, the limits that pulses set, and the controller."""

import math
from typing import Any

from ..tapes import LATER_REGISTER, TIME_REGISTER
from .access import NOT_FINITE, derivative, fail, is_time_held, run_tape
from .lanes import any_lane, as_bits, as_real, larger, smaller, splat, where
from .plan import HORIZON
from .pointers import at, call, inlined
from .vector import ONE_BITS

ORDER = 5.0  # of both methods
BRIEFEST_PULSE = 1e-10  # as a share of the time; below it, bounds show mostly rounding


@inlined
def first_step(plan: Any, work: Any, running: Any, slope: Any) -> Any:
    """Take the first derivative. Where the equations have just changed, set the floors and guess a step."""
    regions = plan.regions
    y = at(work, regions.state)
    now = work[regions.now]
    derivative(plan, work, now, y, slope)
    is_new = running & (work[regions.step] == 0.0)
    if plan.parts.set_floors and any_lane(is_new):
        call(plan.parts.set_floors, (plan, work, slope, where(is_new, 1.0, 0.0)))
    size = speed = total = splat(0.0)
    for i in range(plan.sizes.states):
        size = larger(size, abs(y[i]))
        speed = larger(speed, abs(slope[i]))
        total += abs(slope[i])
    fail(plan, work, running & ~(total < 1e300), NOT_FINITE)
    span = where(work[regions.stop] < HORIZON, work[regions.stop] - now, larger(now - work[regions.bounds], 1.0))
    guess = larger(smaller(where(size * speed > 0.0, 0.1 * size / speed, 1e-3 * span), 0.1 * span), 1e-190)
    return where(is_new, guess, work[regions.step])


@inlined
def short_of_pulses(plan: Any, work: Any, time: Any, h: Any, y: Any, running: Any) -> Any:
    """The step, halved until nothing that the kernel reads of the time can hide between its stages."""
    running &= ~is_time_held(plan, work)
    work[TIME_REGISTER] = where(running, time, math.nan)  # the tape remembers what it sees, which no idle lane may
    while any_lane(running):
        work[LATER_REGISTER * plan.sizes.width] = time + h
        run_tape(plan, plan.sections.pulses.start, plan.sections.pulses.stop, work, y, work)
        running &= (work[plan.sections.hides_pulse * plan.sizes.width] > 0.0) & (
            h > BRIEFEST_PULSE * abs(time) + 1e-100
        )
        h = where(running, 0.5 * h, h)
    return h


@inlined
def control_step(worst: Any, tolerance: float, previous: Any) -> Any:
    """A proportional-integral controller. Gives who is accepted, the step's factor, and the error to remember."""
    ratio = smaller(larger(worst - (as_bits(splat(tolerance)) - ONE_BITS), -(40 << 52)), 40 << 52)
    log_error = as_real(((ratio + (64 << 52)) >> 20) | (0x413 << 52)) - (2.0**20 + 64)
    accepted = log_error <= 0.0
    log_factor = where(accepted, (0.2 * previous - 0.85 * log_error) * (1 / ORDER), log_error * (-1 / ORDER)) - 0.15
    log_factor = smaller(larger(log_factor, -2.5), 2.75)
    factor = as_real(as_bits(log_factor + (2.0**20 + 1023)) << 20)
    return accepted, factor, where(accepted, larger(log_error, -8.0), previous)
