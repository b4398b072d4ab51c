"""What happens where the steps stop: switches are latched anew, events fire, and the next stop is found.

Over dual numbers the time of a change has a slope of its own, its delay. The state's slopes are carried over that delay
under the old equations, and back under the new (Galán, Feehery and Barton, Applied Numerical Mathematics 31 (1999) 17).
"""

import math
from typing import Any

from ..tapes import TIME_REGISTER, Switch, Trigger
from .access import (
    ENDLESS_SWITCHING,
    OK,
    derivative,
    fail,
    is_time_held,
    plan_at,
    rounding_of,
    run_tape,
)
from .floors import FALLEN, UNSEEN
from .lanes import any_lane, smaller, splat, where
from .plan import MAX_ROUNDS, SAME_TIME
from .pointers import Row, Rows, Word, as_words, at, entry_point, inlined, spliced

SWITCH_WORDS = len(Switch._fields)
LATCH, VALUE, GAP, SWITCH_TIME, IS_FLOOR = range(SWITCH_WORDS)
TRIGGER_WORDS = len(Trigger._fields)
TRIGGER_TIME, IS_CONDITION, IS_STEADY, START, STOP = range(TRIGGER_WORDS)


@inlined
def switch_time(plan: Any, work: Any, time: Any) -> Any:
    """Conditions are judged a rounding after the time; or before the start, on the way to a steady one."""
    start = work[plan.regions.latest_time]
    return where(is_time_held(plan, work), start - rounding_of(plan, work, start), time + rounding_of(plan, work, time))


@inlined
def read_switches(plan: Any, work: Any, time: Any, state: Any) -> None:
    work[TIME_REGISTER] = time
    run_tape(plan, plan.sections.switches.start, plan.sections.switches.stop, work, state, work)


@inlined
def read_triggers(plan: Any, work: Any) -> None:
    run_tape(plan, plan.sections.triggers.start, plan.sections.triggers.stop, work, at(work, plan.regions.state), work)


@inlined
def refresh(plan: Any, work: Any) -> None:
    run_tape(plan, plan.sections.refresh.start, plan.sections.refresh.stop, work, work, work)


@inlined
def carry(plan: Any, work: Any, delay: Any) -> None:
    """Move the slopes to a time that is later by the delay."""
    if any_lane(abs(delay) > 0.0):
        y = at(work, plan.regions.state)
        pace = at(work, plan.regions.probe_slope)
        derivative(plan, work, work[plan.regions.now], y, pace)
        for row in range(0, plan.sizes.states, 2):
            y[row + 1] = where(abs(delay) > 0.0, y[row + 1] + delay * pace[row], y[row + 1])


@spliced
def find_delays(plan: Any, work: Any, time: Any) -> None:
    """Of each switch that the steps have changed: minus its gap's slope, over its gap's pace. NaN for the others."""
    y = at(work, plan.regions.state)
    moving = at(work, plan.regions.probe)
    delays = at(work, plan.regions.delays)
    derivative(plan, work, work[plan.regions.now], y, moving)
    for row in range(0, plan.sizes.states, 2):
        moving[row + 1] = y[row + 1] + moving[row]
        moving[row] = y[row]
    work[TIME_REGISTER + 1] = 1.0
    read_switches(plan, work, time, moving)
    work[TIME_REGISTER + 1] = 0.0
    for index in range(plan.sizes.switches):
        delays[index] = work[plan.switches[SWITCH_WORDS * index + GAP] + 1]
    read_switches(plan, work, time, y)
    for index in range(plan.sizes.switches):
        switch = at(plan.switches, SWITCH_WORDS * index)
        slope = work[switch[GAP] + 1]
        delay = slope / (slope - delays[index])
        delay = where(abs(delay) < math.inf, delay, 0.0)
        delays[index] = where(work[switch[VALUE]] == work[switch[LATCH]], math.nan, delay)


@spliced
def latch(plan: Any, work: Any, lanes: Any, delay: Any, is_first_round: bool) -> Any:
    """Gives the lanes that changed, and the delay of the last change. One that an event caused has the event's delay.

    In the first round comparisons only turn false, so that `X == 5` holds for a moment as X passes 5.
    """
    changed = lanes & ~lanes
    for index in range(plan.sizes.switches):
        switch = at(plan.switches, SWITCH_WORDS * index)
        old = work[switch[LATCH]]
        new = work[switch[VALUE]]
        changes = lanes & (abs(new - old) > 0.0)
        if is_first_round and not switch[IS_FLOOR]:
            changes &= new < old
        if not any_lane(changes):
            continue
        own_delay = splat(0.0)
        if plan.sizes.width == 2:
            found = work[plan.regions.delays + index]
            work[plan.regions.delays + index] = where(changes, math.nan, found)
            delay = where(changes & (found == found), found, delay)
            own_delay = where(changes, delay, 0.0)
        carry(plan, work, own_delay)
        work[switch[LATCH]] = where(changes, new, old)
        if plan.sizes.width == 2:
            refresh(plan, work)
            carry(plan, work, -own_delay)
        changed |= changes
    return changed, delay


@spliced
def fire(plan: Any, work: Any, trigger: Any, lanes: Any, delay: Any) -> None:
    regions = plan.regions
    width = plan.sizes.width
    y = at(work, regions.state)
    new = at(work, regions.probe)
    carry(plan, work, delay)
    for row in range(plan.sizes.states):
        new[row] = y[row]
    work[TIME_REGISTER] = smaller(work[regions.now], work[regions.latest_time])
    if width == 2:
        work[TIME_REGISTER + 1] = where(is_time_held(plan, work), 0.0, delay)
    run_tape(plan, Word(trigger[START]), Word(trigger[STOP]), work, y, new)
    if width == 2:
        work[TIME_REGISTER + 1] = 0.0
    for value in range(plan.sizes.states // width):
        size = abs(new[value * width])
        history = work[regions.histories + value]
        is_still_lost = (history == FALLEN) & (size > 0.0) & (size < work[regions.thresholds + value])
        is_given = lanes & ~(new[value * width] == y[value * width]) & ~is_still_lost
        work[regions.histories + value] = where(is_given, UNSEEN, history)
    for row in range(plan.sizes.states):
        y[row] = where(lanes, new[row], y[row])
    carry(plan, work, -delay)


@spliced
def fire_due(plan: Any, work: Any, time: Any, lanes: Any, delay: Any) -> Any:
    """Fire, in the order written, each event that has come due. Gives the same as `latch`."""
    fired = lanes & ~lanes
    has_fired = at(work, plan.regions.has_fired)
    spent = as_words(at(work, plan.regions.spent_triggers))
    for index in range(spent[0], plan.sizes.triggers):  # only a few are looked at, in a long list of doses
        if not any_lane(lanes & (time >= work[plan.regions.soonest + index])):
            break
        trigger = at(plan.triggers, TRIGGER_WORDS * index)
        is_reached = time >= work[trigger[TRIGGER_TIME]]
        is_due = lanes & is_reached & (has_fired[index] == 0.0)
        has_fired[index] = where(lanes, where(is_reached, 1.0, 0.0), has_fired[index])
        if any_lane(is_due):
            if plan.sizes.width == 2 and not trigger[IS_CONDITION]:
                delay = where(is_due, work[trigger[TRIGGER_TIME] + 1], delay)
            fire(plan, work, trigger, is_due, where(is_due, delay, 0.0))
            fired |= is_due
        is_awaited = (has_fired[index] == 0.0) & (work[plan.regions.status] == OK)
        if index == spent[0] and trigger[IS_STEADY] and not any_lane(is_awaited):
            spent[0] += 1
    return fired, delay


@spliced
def start_latches(plan: Any, work: Any) -> None:
    """A condition that holds at the very start has not turned true."""
    now = work[plan.regions.now]
    time = where(is_time_held(plan, work), switch_time(plan, work, now), now)
    read_switches(plan, work, time, at(work, plan.regions.state))
    for index in range(plan.sizes.switches):
        switch = at(plan.switches, SWITCH_WORDS * index)
        work[switch[LATCH]] = work[switch[VALUE]]
    refresh(plan, work)
    read_triggers(plan, work)
    as_words(at(work, plan.regions.spent_triggers))[0] = 0
    soonest = splat(math.inf)
    for index in range(plan.sizes.triggers - 1, -1, -1):
        trigger = at(plan.triggers, TRIGGER_WORDS * index)
        soonest = smaller(work[trigger[TRIGGER_TIME]], soonest) if trigger[IS_STEADY] else splat(-math.inf)
        work[plan.regions.soonest + index] = soonest
        is_true = where(time >= work[trigger[TRIGGER_TIME]], 1.0, 0.0)
        work[plan.regions.has_fired + index] = is_true if trigger[IS_CONDITION] else splat(0.0)
    work[plan.regions.last_switch] = now
    work[plan.regions.switches_in_a_row] = 0.0


@spliced
def next_stop(plan: Any, work: Any, time: Any, end: Any) -> Any:
    stop = end
    for index in range(plan.sizes.switches):
        when = work[plan.switches[SWITCH_WORDS * index + SWITCH_TIME]]
        stop = where((when >= time) & (when < stop), when, stop)
    for index in range(as_words(at(work, plan.regions.spent_triggers))[0], plan.sizes.triggers):
        if not any_lane(work[plan.regions.soonest + index] < stop):
            break
        when = work[plan.triggers[TRIGGER_WORDS * index + TRIGGER_TIME]]
        stop = where((when > time) & (when < stop), when, stop)
    return where(is_time_held(plan, work), end, stop)


def apply_switches(plan_address: int, work: Any, is_start: int, end: Any) -> None:
    """For each lane that stands at its stop. Where nothing has changed since the last call, this changes nothing."""
    plan = plan_at(plan_address)
    regions = plan.regions
    now = work[regions.now]
    lanes = (work[regions.status] == OK) & (now >= work[regions.stop])
    if is_start:
        start_latches(plan, work)
    time = switch_time(plan, work, now)
    if plan.sizes.width == 2 and plan.sizes.switches:
        find_delays(plan, work, time)
    delay = splat(0.0)
    changed = lanes & ~lanes
    is_busy = lanes
    rounds = 0
    while any_lane(is_busy) and rounds < MAX_ROUNDS:
        read_switches(plan, work, time, at(work, regions.state))
        latched, delay = latch(plan, work, is_busy, delay, rounds == 0)
        read_triggers(plan, work)
        fired, delay = fire_due(plan, work, time, is_busy, delay)
        changed |= latched | fired
        if rounds or not plan.sizes.switches:
            is_busy = fired
        rounds += 1
    refresh(plan, work)
    is_at_once = now - work[regions.last_switch] <= 1e3 * SAME_TIME * (now - work[regions.bounds])
    in_a_row = where(is_at_once, work[regions.switches_in_a_row] + 1.0, 0.0)
    fail(plan, work, is_busy | (changed & (in_a_row > MAX_ROUNDS)), ENDLESS_SWITCHING)
    work[regions.switches_in_a_row] = where(changed, in_a_row, work[regions.switches_in_a_row])
    work[regions.last_switch] = where(changed, now, work[regions.last_switch])
    work[regions.step] = where(changed, 0.0, work[regions.step])
    work[regions.stop] = where(lanes, next_stop(plan, work, time, end), work[regions.stop])


def build() -> Any:
    return entry_point(apply_switches, Word, Rows, Word, Row)
