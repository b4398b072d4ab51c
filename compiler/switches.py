"""Comparisons and `floor`, taken out of a right-hand side so that no step of the solver has a jump inside it.

Each gets a latch, which the kernel reads in its place. The solver stops where the two differ, and renews the latch.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from . import graph
from .graph import STEADY, TIME, TIMED, Node, Value, above, apply, state

SWITCHING = ("above", "floor")
_TIME_ROW = -1


class Crossing(NamedTuple):
    value: Value
    gap: Value  # the value changes where this passes zero, or for `floor` a whole number
    time: Value | None  # when that will be, if it can be known in advance
    is_floor: bool

    @property
    def is_hidden(self) -> bool:
        """Only a search along the solution can find where it changes."""
        return self.time is None and (graph.reads_time(self.gap) or bool(graph.states_read(self.gap)))


def crossing(node: Node) -> Crossing:
    if node.op == "floor":
        return Crossing(node, node.arguments[0], None, is_floor=True)
    gap = apply("sub", *node.arguments)
    form = graph.affine(graph.rewritten([gap], lambda old, new: state(_TIME_ROW) if old is TIME else new)[0]) or {}
    pace = form.get(_TIME_ROW)
    if len(form) != 2 or not isinstance(pace, float) or pace == 0:
        return Crossing(node, gap, None, is_floor=False)
    time = form[None] / -pace
    sides = (TIME, time) if pace > 0 else (time, TIME)
    return Crossing(above(*sides), apply("sub", *sides), time, is_floor=False)


def switches_in(roots: Sequence[Value]) -> list[Node]:
    return [node for node in graph.ordered(roots, lambda node: node.level == STEADY) if node.op in SWITCHING]


class Latches:
    """A comparison that is written many times gets one latch."""

    def __init__(self) -> None:
        self.crossings: list[Crossing] = []
        self._forms: dict[Hashable, int] = {}
        self._form_of: dict[Value, int] = {}
        self._positions: dict[int, int] = {}  # by form

    def in_kernel(self, roots: Sequence[Value]) -> list[Value]:
        """To the kernel a latch is a coefficient, so what reads only latches is not worked out at every step."""
        return self._latched(roots, STEADY)

    def in_condition(self, condition: Value) -> Value:
        return self._latched([condition], TIMED)[0]

    def _latched(self, roots: Sequence[Value], level: int) -> list[Value]:
        def rule(old: Node, new: Node) -> Value:
            if old.op in SWITCHING:
                return Node("latch", (), level, self._position(old))
            if old.op == "only_if":
                return apply("only_if", new.arguments[0], _defined_beyond(new.arguments[1]))
            return new

        return graph.rewritten(roots, rule) if switches_in(roots) else list(roots)

    def _position(self, switch: Node) -> int:
        for node in graph.ordered([switch], self._form_of.__contains__):
            parts = [self._form_of[a] if isinstance(a, Node) else repr(a) for a in node.arguments]
            self._form_of[node] = self._forms.setdefault((node.op, *parts) if parts else node, len(self._forms))
        if self._form_of[switch] not in self._positions:
            self._positions[self._form_of[switch]] = len(self.crossings)
            self.crossings.append(crossing(switch))
        return self._positions[self._form_of[switch]]


def _defined_beyond(branch: Value) -> Value:
    """A step must pass a switch to find it, so a branch such as sqrt(X - K) needs a value just beyond."""

    def rule(old: Node, new: Node) -> Value:
        if new.op == "sqrt":
            return apply("species_power", *new.arguments, 0.5)
        return apply("species_power", *new.arguments) if new.op == "power" else new

    return graph.rewritten([branch], rule)[0]
