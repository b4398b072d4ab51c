"""Interval arithmetic on the graph: bounds on a value while the time runs over a span."""

import math

from . import graph
from .graph import Node, Value, apply, fold

Interval = tuple[Value, Value]


def upper_bound(value: Value, earliest: Value, latest: Value) -> Value:
    """Infinite or NaN where the span holds a pole."""
    intervals: dict[Value, Interval] = {graph.TIME: (earliest, latest)}
    for node in graph.ordered([value], lambda node: node.level == graph.STEADY):
        if any(argument in intervals for argument in node.arguments):
            intervals[node] = _interval(node, [intervals.get(a, (a, a)) for a in node.arguments])
    return intervals.get(value, (value, value))[1]


def _corners(op: str, a: Interval, b: Interval) -> Interval:
    corners = [apply(op, x, y) for x in dict.fromkeys(a) for y in dict.fromkeys(b)]
    return fold("min", corners), fold("max", corners)


def _magnitude(x: Interval) -> Interval:
    return fold("max", [x[0], -x[1], 0.0]), apply("max", -x[0], x[1])


def _interval(node: Node, arguments: list[Interval]) -> Interval:
    a, b, op = arguments[0], arguments[-1], node.op
    if op in ("add", "min", "max"):
        return apply(op, a[0], b[0]), apply(op, a[1], b[1])
    if op == "sub":
        return apply(op, a[0], b[1]), apply(op, a[1], b[0])
    if op == "neg":
        return -a[1], -a[0]
    if op == "abs":
        return _magnitude(a)
    if op == "mul":
        return _corners(op, *[_magnitude(a)] * 2) if node.arguments[0] is node.arguments[1] else _corners(op, a, b)
    if op == "div":
        low, high = _corners(op, a, b)
        pole = apply("sqrt", 0.0 - apply("positive", 0.0 - b[0] * b[1]))  # NaN if the divisor changes sign
        return low + pole, high + pole
    if op in ("sin", "cos"):
        middle, radius = apply(op, 0.5 * (a[0] + a[1])), 0.5 * (a[1] - a[0])
        return apply("max", middle - radius, -1.0), apply("min", middle + radius, 1.0)
    if op in ("power", "species_power"):
        low, high = _corners("power", _magnitude(a), b)
        return low - apply("positive", -a[0]) * (low + high), high
    least = -math.inf if op in ("exp", "positive") else 0.0  # the rest rise, on a domain that starts at zero
    low, high = (apply(op, apply("max", end, least)) for end in a)
    return low, high
