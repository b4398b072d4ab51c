"""Gathers the steady factors of each product, so that a kernel has one coefficient to multiply by."""

from collections.abc import Sequence
from typing import NamedTuple

from .. import graph
from ..graph import STEADY, Node, Value, apply


class Factors(NamedTuple):
    """Either may be absent, whatever their values are, so that no kernel depends on a parameter's value."""

    steady: Value | None
    varying: Value | None

    def times(self, count: float) -> Value:
        coefficient = count if self.steady is None else self.steady * count
        return coefficient if self.varying is None else apply("mul", coefficient, self.varying)


def gathered(roots: Sequence[Value]) -> list[tuple[Value, Factors]]:
    """Each root with its products gathered, and its own factors."""
    known: dict[Value, Factors] = {}

    def factors(value: Value) -> Factors:
        return Factors(value, None) if graph.level(value) == STEADY else known.get(value, Factors(None, value))

    def rule(old: Node, new: Node) -> Value:
        if new.op not in ("mul", "div", "neg"):
            return new
        a, b = map(factors, (-1.0, *new.arguments) if new.op == "neg" else new.arguments)
        if new.op == "div" and a.varying is None:
            assert a.steady is not None and b.varying is not None
            return apply("div", a.steady if b.steady is None else apply("div", a.steady, b.steady), b.varying)
        op = "mul" if new.op == "neg" else new.op
        both = Factors(_joined(op, a.steady, b.steady), _joined(op, a.varying, b.varying))
        assert both.varying is not None
        product = both.varying if both.steady is None else both.times(1.0)
        known[product] = both
        return product

    return [(root, factors(root)) for root in graph.rewritten(roots, rule)]


def _joined(op: str, a: Value | None, b: Value | None) -> Value | None:
    if b is None:
        return a
    return b if a is None and op == "mul" else apply(op, 1.0 if a is None else a, b)
