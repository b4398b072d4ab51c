"""Bounds on a value while the time runs over a span."""

from ..runtime.intervals import Interval
from ..runtime.operations import OPERATIONS
from . import graph
from .graph import Value


def upper_bound(value: Value, earliest: Value, latest: Value) -> Value:
    """Infinite or NaN where the span holds a pole."""
    intervals: dict[Value, Interval] = {graph.TIME: (earliest, latest)}
    for node in graph.ordered([value], lambda node: node.level == graph.STEADY):
        if any(argument in intervals for argument in node.arguments):
            arguments = [intervals.get(argument, (argument, argument)) for argument in node.arguments]
            intervals[node] = OPERATIONS[node.op].bounds(graph.apply, *arguments)
    return intervals[value][1] if value in intervals else value
