"""Terms of a right-hand side -> loops. Terms of one shape share a loop, so source does not grow with the network."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from .. import graph
from ..graph import STEADY, Node, Value
from ..network import Event, Network
from ..switches import Latches
from .kinds import CLEAR, LAST_PHASE, LINEAR, Equations, Expectation, Formula, Loops, Shape

MAX_SHAPE = 24  # operations; a larger formula is cut into stored parts
RowTerm = tuple[int, Value]


def formula_equations(
    network: Network,
    labels: Sequence[str],
    initial: Mapping[int, Value],
    events: Sequence[Event],
    added: Sequence[RowTerm],
    assigned: Sequence[RowTerm] = (),
    *,
    form: str,
    floor: float,
) -> Equations:
    """Each row's derivative is its assigned value, or the sum of its added terms. The events change rows."""
    first_held = len(labels)
    latches = Latches()
    terms = [*added, *assigned]
    derivatives = latches.in_kernel([value for _, value in terms])
    terms = [(row, value) for (row, _), value in zip(terms, derivatives, strict=True)]
    events = [
        dataclasses.replace(
            event,
            condition=None if event.condition is None else latches.in_condition(event.condition),
            changes=event.all_changes(first_held),
        )
        for event in events
    ]
    size = first_held + len(network.held)
    return Equations(
        size=size,
        loops=_loops(size, first_held, terms[: len(added)], terms[len(added) :]),
        initial={**initial, **{first_held + leaf.detail.position: leaf.detail.initial for leaf in network.held}},
        floor=floor,
        floor_follows_state=True,  # rates that change can take a state far down, and up again
        label=[*labels, *network.definition.held].__getitem__,
        form=form,
        events=events,
        crossings=latches.crossings,
        derivatives=derivatives,
    )


def _loops(size: int, first_held: int, added: Sequence[RowTerm], assigned: Sequence[RowTerm]) -> Loops:
    direct = dict(assigned)
    roots = [*direct.values(), *(value for _, value in added)]
    nodes = list(graph.ordered(roots, lambda node: node.level == STEADY or not node.arguments))
    uses = Counter([*roots, *(value for node in nodes for value in node.arguments)])
    # Where a branch is not taken its derivative may be no number, which must not spoil that of the others.
    branches = {node.arguments[1] for node in nodes if node.op == "only_if"}
    loops: Loops = {CLEAR: [(row,) for row in range(size) if row not in direct]}
    if added:  # present even when empty, so that a step count of one makes no other kernel
        loops |= {kind: [] for kind in (Formula(LAST_PHASE, "add", "c"), *LINEAR)}
    parts: dict[Any, tuple[Shape, tuple[Any, ...], int, int]] = {}  # shape, columns, operations, phase

    def part(value: Value) -> tuple[Shape, tuple[Any, ...], int, int]:
        if isinstance(value, Node) and value.op == "state":
            return "y", (value.detail,), 0, 0
        if isinstance(value, Node) and value.op == "held":
            return "y", (first_held + value.detail.position,), 0, 0
        return parts.get(value) or ("v" if value is graph.TIME else "c", (value,), 0, 0)

    for node in nodes:
        shapes, columns, operations, phases = zip(*map(part, node.arguments), strict=True)
        shape = (node.detail or node.op, *shapes)
        flat = sum(columns, ())
        if uses[node] > 1 or node in branches or sum(operations) >= MAX_SHAPE or isinstance(node.detail, Expectation):
            loops.setdefault(Formula(max(phases) + 1, "store", shape), []).append((node, *flat))
            parts[node] = "v", (node,), 0, max(phases) + 1
        else:
            parts[node] = shape, flat, sum(operations) + 1, max(phases)
    for row, value in direct.items():
        shape, flat, _, _ = part(value)
        loops.setdefault(Formula(LAST_PHASE, "set", shape), []).append((row, *flat))
    for row, value in added:
        shape, flat, _, _ = part(value)
        loops.setdefault(Formula(LAST_PHASE, "add", shape), []).append((row, *flat))
    if added:
        loops[LINEAR[0]] = _merged(loops[LINEAR[0]])
    return loops


def _merged(entries: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """One term for each pair of rows, such as all the ways out of a species."""
    weights: dict[tuple[int, int], Value] = defaultdict(float)
    merged = []
    for row, weight, source in entries:
        if graph.level(weight) == STEADY:
            weights[row, source] += weight
        else:
            merged.append((row, weight, source))
    return merged + [(row, weight, source) for (row, source), weight in weights.items()]
