"""Gillespie's method for one run, at a cost a jump that grows only with the logarithm of the network's size.

It recomputes the propensities that a jump changes, and the sums above them, so no rounding error builds up. Flows that
read the time are simulated exactly by thinning, under a bound that holds over a look-ahead.
"""

import math
from typing import Any

from ..layout import LANES
from .jump_plan import JumpTables
from .lanes import plain_log
from .pointers import Rows, Word, as_bit_rows, as_floats, as_words, at, call, entry_point, inlined
from .randoms import uniform
from .records import reader
from .workspace import CLOCK, FRESH, HALTED, JUMPS, PROGRESS, RANDOM, STEPS_LEFT, STOP, VALUES

tables_at = reader(JumpTables)

UNUSED_RANDOMS, LOOK_AHEAD = 0, 1  # among the notes


@inlined
def tape_result(tables: Any, work: Any, start: int, end: int) -> float:
    result = at(work, tables.regions.result)
    registers = at(work, tables.regions.registers)
    values = as_floats(at(work, VALUES))
    call(tables.interpreter, (tables.code, start, end, registers, result, result, values))
    return as_floats(result)[0]


@inlined
def propensity(tables: Any, work: Any, flow: int) -> float:
    values = as_floats(at(work, VALUES))
    product = at(tables.products, 4 * flow)
    if product[0] >= 0:
        return values[product[0]] * values[product[1]] * (values[product[2]] - product[3])
    for need in range(tables.need_starts[flow], tables.need_starts[flow + 1]):
        if values[tables.needs[2 * need]] < tables.needs[2 * need + 1]:
            return 0.0
    return tape_result(tables, work, Word(product[1]), Word(product[2]))


@inlined
def add_up(tree: Any, node: int) -> None:
    c = at(tree, 8 * (node + 1))
    tree[node] = ((c[0] + c[1]) + (c[2] + c[3])) + ((c[4] + c[5]) + (c[6] + c[7]))


@inlined
def descend(tree: Any, first_leaf: int, rest: float) -> int:
    """The leaf in which `rest` falls. A child without weight is never chosen, whatever the rounding."""
    node = -1
    while node < first_leaf:
        c = at(tree, 8 * (node + 1))
        left = (c[0] + c[1]) + (c[2] + c[3])
        right = (c[4] + c[5]) + (c[6] + c[7])
        child = 4 * ((rest > left) & (right > 0.0))
        rest -= left * (child != 0)
        left = c[child] + c[child + 1]
        turn = (rest > left) & (c[child + 2] + c[child + 3] > 0.0)
        rest = rest - left * turn
        child = child + 2 * turn
        turn = (rest > c[child]) & (c[child + 1] > 0.0)
        rest = rest - c[child] * turn
        node = 8 * (node + 1) + child + turn
    return node - first_leaf


@inlined
def fire(tables: Any, work: Any, tree: Any, flow: int) -> None:
    values = as_floats(at(work, VALUES))
    first = tables.change_starts[flow]
    end = tables.change_starts[flow + 1]
    for change in range(first, end):
        values[tables.changes[2 * change]] += tables.changes[2 * change + 1]
    for change in range(first, end):
        counter = tables.changes[2 * change]
        for index in range(tables.reader_starts[counter], tables.reader_starts[counter + 1]):
            affected = Word(tables.readers[index])
            tree[tables.first_leaf + affected] = propensity(tables, work, affected)
        for index in range(tables.ancestor_starts[counter], tables.ancestor_starts[counter + 1]):
            add_up(tree, Word(tables.ancestors[index]))
    add_up(tree, Word(-1))


@inlined
def next_randoms(regions: Any, work: Any) -> Any:
    notes = as_floats(at(work, regions.notes))
    if notes[UNUSED_RANDOMS] == 0:
        rows = as_bit_rows(at(work, RANDOM))
        first, state = uniform((rows[0], rows[1], rows[2], rows[3]))
        work[regions.waits] = -plain_log(first)
        work[regions.picks], state = uniform(state)
        rows[0], rows[1], rows[2], rows[3] = state
        notes[UNUSED_RANDOMS] = LANES
    notes[UNUSED_RANDOMS] -= 1
    lane = int(notes[UNUSED_RANDOMS])
    return as_floats(at(work, regions.waits))[lane], as_floats(at(work, regions.picks))[lane]


@inlined
def thinned_step(tables: Any, work: Any, steady: float, clock: float, wait: float, pick: float) -> Any:
    """The new time, and the flow that fires then: -1 for none, -2 for one in the tree."""
    times = at(as_floats(at(work, VALUES)), tables.value_count - 3)
    notes = as_floats(at(work, tables.regions.notes))
    reach = notes[LOOK_AHEAD]
    times[0] = clock
    times[1] = clock + reach
    total = steady + tape_result(tables, work, tables.bound_start, tables.bound_end)
    if not total < math.inf:
        notes[LOOK_AHEAD] = reach / 4
        return (clock if clock + reach / 4 > clock + 1e-200 else math.nan), -1, 0.0
    leaps = wait >= total * reach
    times[0] = times[1] if leaps else clock + wait / total
    notes[LOOK_AHEAD] = 2 * reach if leaps else max(min(reach, 8 / total), reach / 2)
    rest = pick * total - steady
    if rest <= 0 and not leaps:
        return times[0], -2, pick * total
    for flow in range(tables.flows, tables.flows + tables.timed_flows):
        rest -= propensity(tables, work, flow)  # also after a leap, to catch a rate that has turned negative
        if rest != rest:
            return math.nan, -1, 0.0
        if rest <= 0 and not leaps:
            return times[0], flow, 0.0
    return times[0], -1, 0.0


def advance(work: Any, tables_address: int) -> None:
    tables = tables_at(tables_address)
    progress = as_words(at(work, PROGRESS))
    values = as_floats(at(work, VALUES))
    tree = as_floats(at(work, tables.regions.tree + 1))
    notes = as_floats(at(work, tables.regions.notes))
    if progress[FRESH]:
        progress[FRESH] = 0
        notes[UNUSED_RANDOMS] = 0
        notes[LOOK_AHEAD] = 1e-6
        for flow in range(tables.flows):
            tree[tables.first_leaf + flow] = propensity(tables, work, flow)
        for back in range(tables.first_leaf + 1):
            add_up(tree, tables.first_leaf - 1 - back)
    clock = as_floats(at(work, CLOCK))[0]
    stop = as_floats(at(work, STOP))[0]
    steps = 0
    passed = False
    while steps < progress[STEPS_LEFT] and not passed:
        if tables.alarm_end > tables.alarm_start and tape_result(tables, work, tables.alarm_start, tables.alarm_end):
            as_floats(at(work, HALTED))[0] = 1.0
            break
        steps += 1
        wait, pick = next_randoms(tables.regions, work)
        if tables.timed_flows:
            clock, flow, rest = thinned_step(tables, work, tree[-1], clock, wait, pick)
        else:
            clock = clock + wait / abs(tree[-1]) + 0.0 * tree[-1]
            flow = -2
            rest = pick * tree[-1]
        passed = not clock <= stop
        if passed:
            for i in range(tables.counters):
                values[tables.value_count + i] = values[i]
        if flow != -1 and clock < math.inf:
            fire(tables, work, tree, descend(tree, tables.first_leaf, rest) if flow == -2 else flow)
    as_floats(at(work, CLOCK))[0] = clock
    as_floats(at(work, JUMPS))[0] += steps
    progress[STEPS_LEFT] -= steps


def build() -> Any:
    return entry_point(advance, Rows, Word)
