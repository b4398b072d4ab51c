"""Bounds on values while some of what they read ranges over intervals."""

from collections.abc import Mapping, Sequence

from ..runtime.intervals import Interval
from ..runtime.operations import OPERATIONS
from . import graph
from .graph import STEADY, Node, Value

ANY_POSITIVE = (1e-20, 1e20)


def bounds(roots: Sequence[Value], ranges: Mapping[Value, Interval]) -> dict[Value, Interval]:
    """Of every node that reads what has a range. Infinite or NaN where the ranges hold a pole."""
    intervals = dict(ranges)
    for node in graph.ordered(roots, lambda node: node.level == STEADY):
        if any(argument in intervals for argument in node.arguments):
            arguments = [intervals.get(argument, (argument, argument)) for argument in node.arguments]
            intervals[node] = OPERATIONS[node.op].bounds(graph.apply, *arguments)
    return intervals


def upper_bound(value: Value, earliest: Value, latest: Value) -> Value:
    """While the time runs over a span."""
    return bounds([value], {graph.TIME: (earliest, latest)}).get(value, (value, value))[1]


def bounds_without(law: Value, species: int) -> Interval:
    """Two numbers that bound a law once a species has run out, if all else that it reads is positive."""

    def interval(value: Value) -> Interval:
        if isinstance(value, Node):
            return intervals[value]
        return ANY_POSITIVE if value > 0 else (value, value)  # as wide as a parameter, which it may stand for

    intervals: dict[Node, Interval] = {}
    for node in graph.ordered([law]):
        if node.op == "above":  # a law that drops to zero only at the very end does not taper off
            intervals[node] = 0.0, 1.0
        elif node.arguments:
            intervals[node] = OPERATIONS[node.op].bounds(graph.apply, *map(interval, node.arguments))
        else:
            intervals[node] = (0.0, 0.0) if node is graph.state(species) else ANY_POSITIVE
    return interval(law)


def range_of(value: Value, ranges: Mapping[Node, tuple[float, float]]) -> tuple[float, float] | None:
    """Two numbers that bound a steady value, in every condition. None if it reads an input that has no range."""
    intervals: dict[Value, Interval] = dict(ranges.items())
    for node in graph.ordered([value], ranges.__contains__):
        if node.op == "setting":
            intervals[node] = float(node.detail.min()), float(node.detail.max())
        elif node.arguments:
            intervals[node] = OPERATIONS[node.op].bounds(
                graph.apply, *(intervals.get(a, (a, a)) for a in node.arguments)
            )
        else:
            return None
    return intervals.get(value, (value, value))
