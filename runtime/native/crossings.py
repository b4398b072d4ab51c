"""Finds where, within a step, a switch first differs from its latch."""

from typing import Any

from .access import plan_at
from .dense import interpolated
from .lanes import LANE_FUNCTIONS, any_lane, smaller, splat, where
from .pointers import Row, Rows, Word, at, entry_point, inlined
from .switching import GAP, IS_FLOOR, LATCH, SWITCH_WORDS, VALUE, read_switches, switch_time
from .workspace import SCAN_POINTS

NOT_FOUND = 2.0
HALVINGS = 50  # of a share of the step
rounded_down = LANE_FUNCTIONS["floor"]


@inlined
def differs_at(plan: Any, work: Any, y: Any, time: Any, h: Any, share: Any) -> Any:
    probe = at(work, plan.regions.probe)
    for row in range(plan.sizes.states):
        probe[row] = interpolated(plan, work, y, row, share)
    read_switches(plan, work, switch_time(plan, work, time + share * h), probe)
    differs = h < h
    for index in range(plan.sizes.switches):
        switch = at(plan.switches, SWITCH_WORDS * index)
        differs |= abs(work[switch[VALUE]] - work[switch[LATCH]]) > 0.0
    return differs


@inlined
def first_turn(plan: Any, work: Any) -> Any:
    """The first share at which a gap seems to cross and turn back between the points scanned, by parabolas."""
    first = splat(NOT_FOUND)
    for index in range(plan.sizes.switches):
        switch = at(plan.switches, SWITCH_WORDS * index)
        for middle in range(1, SCAN_POINTS - 1):
            gaps = at(work, plan.regions.gaps + SCAN_POINTS * index + middle - 1)
            slope = 0.5 * (gaps[2] - gaps[0])
            offset = slope / (2.0 * gaps[1] - gaps[0] - gaps[2])
            rise = 0.5 * slope * offset
            extreme = gaps[1] + rise + 0.25 * rise  # with room for the parabola's error
            value = rounded_down(extreme) if switch[IS_FLOOR] else where(extreme > 0.0, 1.0, 0.0)
            turns = (abs(offset) <= 1.0) & (abs(value - work[switch[LATCH]]) > 0.0)
            first = where(turns, smaller(first, (middle + offset) * (1 / (SCAN_POINTS - 1))), first)
    return first


def find_switch(plan_address: int, work: Any, y: Any, u: Any, time: Any, h: Any) -> None:
    """The answer is the share of the step at which a switch has just changed, and u becomes the state there."""
    plan = plan_at(plan_address)
    found = splat(NOT_FOUND)
    before = splat(0.0)
    # The points of the scan come first, then a turn between them, then the halvings.
    for trial in range(SCAN_POINTS + 1 + HALVINGS):
        if trial < SCAN_POINTS:
            share = splat(trial / (SCAN_POINTS - 1))
        elif trial == SCAN_POINTS:
            share = first_turn(plan, work)
        else:
            share = where(found <= 1.0, 0.5 * (before + found), NOT_FOUND)
        is_tried = (h > 0.0) & (share < found) & (share > 0.0)
        if trial >= SCAN_POINTS and not any_lane(is_tried):
            if any_lane(found <= 1.0):
                continue
            break
        differs = differs_at(plan, work, y, time, h, share)
        found = where(is_tried & differs, share, found)
        if trial > SCAN_POINTS:
            before = where(is_tried & ~differs, share, before)
        for index in range(plan.sizes.switches if trial < SCAN_POINTS else 0):
            work[plan.regions.gaps + SCAN_POINTS * index + trial] = work[plan.switches[SWITCH_WORDS * index + GAP]]
    if any_lane(found <= 1.0):
        for row in range(plan.sizes.states):
            u[row] = where(found <= 1.0, interpolated(plan, work, y, row, found), u[row])
    work[plan.regions.answer] = found


def build() -> Any:
    return entry_point(find_switch, Word, Rows, Rows, Rows, Row, Row)
