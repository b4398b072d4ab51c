"""Tests that tell the solver when a step is too long to see what a right-hand side does with the time.

A step samples a few times, and a quiet state says nothing of a pulse between them. So each function of the time is
bounded over the step, by interval arithmetic, and compared with its values at the two ends.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ..runtime.operations import OPERATIONS
from . import graph
from .bounds import bounds
from .graph import END, LATER, STATEFUL, STEADY, TIME, TIMED, Node, Value, above, apply, total

UNSEEN_SHARE = 0.25  # of a function's size, or of its net change: more than this may not hide within a step
SETTLED_SHARE = 1e-9  # a function that changes by less than this share of its size counts as constant
_NO_FEATURE = ("add", "sub", "neg", "mul", "only_if", "nonnegative", "above", "floor")  # beyond their arguments'


class PulseTests(NamedTuple):
    hides_pulse: Value
    is_changing: Value
    peaks: dict[Node, Value]  # leaves that remember each function's size, and their new values


def pulse_tests(roots: Sequence[Value], start: float) -> PulseTests | None:
    """States count as constant over the step. None if nothing reads the time."""
    readings = _time_readings(roots)
    if not readings:
        return None
    outermost = _outermost(roots, readings)
    tested = [node for node in readings if node in outermost or (node.arguments and node.op not in _NO_FEATURE)]
    ranges = bounds(tested, {TIME: (TIME, LATER)})
    later, first, last = (_at(tested, time) for time in (LATER, start, END))
    hidden: list[Value] = []
    changing: list[Value] = []
    peaks: dict[Node, Value] = {}
    for node, after, at_start, at_end in zip(tested, later, first, last, strict=True):
        remembered = Node("memory", (), TIMED)
        peaks[remembered] = graph.choose(above(apply("abs", node), remembered), apply("abs", node), remembered)
        size = apply("max", peaks[remembered], apply("abs", after)) + 1e-300
        low, high = ranges[node]
        excursion = (high - apply("max", node, after)) + (apply("min", node, after) - low)
        has_excursion = above(excursion, UNSEEN_SHARE * size)
        # A rise and a fall in separate terms make a pulse, so no function may make its whole change in one step.
        net = at_end - at_start
        is_whole_change = above(UNSEEN_SHARE * apply("abs", net), apply("abs", (after - node) - net))
        swings = above(high - low, (1 + UNSEEN_SHARE) * size)  # the ends may be a crest and a trough of many
        hidden.append(has_excursion + is_whole_change + swings)
        if readings[node] == 1:  # then its bounds are tight over any span
            changing.append(has_excursion)
        if node in outermost:
            changing.append(1.0 - above(SETTLED_SHARE * size, apply("abs", after - node)))
    return PulseTests(total(hidden), total(changing), peaks)


def _time_readings(roots: Sequence[Value]) -> dict[Node, int]:
    """For each node that reads the time, how often it does. A square reads its base once."""
    readings: dict[Node, int] = {}
    for node in graph.ordered(roots, lambda node: node.level == STEADY):
        count = 1 if node is TIME else sum(readings.get(a, 0) for a in set(node.arguments) if isinstance(a, Node))
        # `positive` is only ever the sign of a law that is itself tested.
        if count and (node is TIME or node.op in OPERATIONS) and node.op != "positive":
            readings[node] = count
    return readings


def _outermost(roots: Sequence[Value], readings: dict[Node, int]) -> set[Value]:
    """The largest parts that read the time and no state."""
    nodes = graph.ordered(roots, lambda node: node.level < STATEFUL)
    parts = [*roots, *(argument for node in nodes for argument in node.arguments)]
    return {part for part in parts if part in readings and graph.level(part) < STATEFUL}


def _at(values: Sequence[Value], time: Value) -> list[Value]:
    return graph.rewritten(values, lambda old, new: time if old is TIME else new)
