"""Terms of a right-hand side -> loops. Terms of one shape share a loop, so source does not grow with the network."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from .. import graph
from ..graph import STEADY, Node, Value
from .kinds import CLEAR, LAST_PHASE, Expectation, Formula, Loops, Shape

MAX_SHAPE = 24  # operations; a larger formula is cut into stored parts
RowTerm = tuple[int, Value]


def formula_loops(size: int, added: Sequence[RowTerm], assigned: Iterable[RowTerm] = ()) -> Loops:
    """Each row's derivative is its assigned value, or the sum of its added terms."""
    direct = dict(assigned)
    roots = [*direct.values(), *(value for _, value in added)]
    nodes = list(graph.ordered(roots, lambda node: node.level == STEADY or not node.arguments))
    uses = Counter([*roots, *(value for node in nodes for value in node.arguments)])
    loops: Loops = {CLEAR: [(row,) for row in range(size) if row not in direct]}
    if added:  # present even when empty, so that a step count of one makes no other kernel
        loops |= {Formula(LAST_PHASE, "add", shape): [] for shape in ("c", ("mul", "c", "y"))}
    parts: dict[Any, tuple[Shape, tuple[Any, ...], int, int]] = {}  # shape, columns, operations, phase

    def part(value: Value) -> tuple[Shape, tuple[Any, ...], int, int]:
        if isinstance(value, Node) and value.op == "state":
            return "y", (value.detail,), 0, 0
        return parts.get(value) or ("c", (value,), 0, 0)

    for node in nodes:
        shapes, columns, operations, phases = zip(*map(part, node.arguments), strict=True)
        shape = (node.detail or node.op, *shapes)
        flat = sum(columns, ())
        if uses[node] > 1 or sum(operations) >= MAX_SHAPE or isinstance(node.detail, Expectation):
            loops.setdefault(Formula(max(phases) + 1, "store", shape), []).append((node, *flat))
            parts[node] = "c", (node,), 0, max(phases) + 1
        else:
            parts[node] = shape, flat, sum(operations) + 1, max(phases)
    for row, value in direct.items():
        shape, flat, _, _ = part(value)
        loops.setdefault(Formula(LAST_PHASE, "set", shape), []).append((row, *flat))
    for row, value in added:
        shape, flat, _, _ = part(value)
        loops.setdefault(Formula(LAST_PHASE, "add", shape), []).append((row, *flat))
    return loops
