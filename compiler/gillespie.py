"""Flows -> an engine for Gillespie's method: a kernel written out for a small network, tables for any other."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any

from ..runtime.gillespie import Engine
from ..runtime.layout import flattened
from ..runtime.native.jump_plan import JumpTables
from ..runtime.parts import Kernel
from . import graph
from .assembler import Assembler, joined
from .bounds import upper_bound
from .codegen.unrolled import Unrolled
from .flows import Counters, Flow
from .graph import STEADY, Node, Value, apply

MAX_UNROLLED = 700  # operations; beyond it, compiling takes seconds and a sparse update is about as fast


def checked_rate(flow: Flow) -> Value:
    return apply("nonnegative", flow.rate) if flow.channel.propensity is not None else flow.rate


def jump_engine(system: Counters, alarms: Sequence[Value], *, unrolled: bool) -> tuple[Engine, list[Value]]:
    """The engine, and the coefficients that each run must bring. A run halts where an alarm is positive."""
    alarm = [graph.total(alarms)] if alarms else []
    flows = [flow for flow in system.flows if flow.change]
    rates = [checked_rate(flow) for flow in flows]
    size = sum(2 + len(flow.factors) + len(flow.change) for flow in flows) + len(_varying(rates + alarm))
    if unrolled and flows and size <= MAX_UNROLLED and not graph.reads_time(*rates):
        return _unrolled(len(system.labels), flows, rates, alarm)
    return _tabled(len(system.labels), flows, alarm)


def _varying(values: Sequence[Value]) -> list[Node]:
    return list(graph.ordered(values, lambda node: node.level == STEADY or not node.arguments))


def _unrolled(counters: int, flows: list[Flow], rates: list[Value], alarm: list[Value]) -> tuple[Engine, list[Value]]:
    steps = {node: index for index, node in enumerate(_varying(rates + alarm))}
    coefficients: list[Value] = []

    def name(value: Value) -> tuple[str, int]:
        if graph.level(value) == STEADY:  # each use has its own slot, so equal values make no other kernel
            coefficients.append(value)
            return "c", len(coefficients) - 1
        assert isinstance(value, Node)
        return ("x", value.detail) if value.op == "state" else ("v", steps[value])

    code = tuple((node.op, tuple(map(name, node.arguments))) for node in steps)
    named = tuple(map(name, rates))
    network = Unrolled(
        counters=counters,
        coefficients=len(coefficients),
        steps=code,
        rates=named,
        factors=tuple(flow.factors for flow in flows),
        needs=tuple(flow.needs for flow in flows),
        changes=tuple(tuple(flow.change.items()) for flow in flows),
        alarm=name(alarm[0]) if alarm else None,
    )
    return Engine(counters, kernel=Kernel(repr(network), functools.partial(_source, network))), coefficients


def _source(network: Unrolled) -> str:
    from .codegen.rendering import gillespie_source

    return gillespie_source(network)


def _tabled(counters: int, flows: list[Flow], alarm: list[Value]) -> tuple[Engine, list[Value]]:
    timed = [flow for flow in flows if graph.reads_time(flow.rate)]
    steady = [flow for flow in flows if not graph.reads_time(flow.rate)]
    flows = steady + timed
    laws = {f: _law(flow) for f, flow in enumerate(flows) if not _is_product(flow)}
    now = graph.scalar(-3)
    later = graph.scalar(-2)
    bound = graph.total(_gated(flow, upper_bound(_law(flow), now, later)) for flow in timed)
    roots = [*laws.values(), *alarm, bound]
    used = [*(flow.rate for flow in flows), *roots, *(value for node in _varying(roots) for value in node.arguments)]
    coefficients = list(dict.fromkeys(value for value in used if graph.level(value) == STEADY))
    slot: dict[Any, int] = {value: counters + index for index, value in enumerate(coefficients)}
    count = counters + len(coefficients) + 3
    slot |= {graph.TIME: count - 3, now: count - 3, later: count - 2} | {graph.state(i): i for i in range(counters)}
    on_tape: dict[Any, Value] = {value: graph.scalar(index) for value, index in slot.items()}
    for node in _varying(roots):
        on_tape[node] = apply(node.op, *(on_tape[value] for value in node.arguments))
    assembler = Assembler()
    code, tapes = joined([assembler.section({0: on_tape[root]})[0] for root in roots])
    tape_of = dict(zip(laws, tapes, strict=False))
    products = []
    for f, flow in enumerate(flows):
        if f in laws:
            products.append((-1, tape_of[f].start, tape_of[f].stop, 0))
        else:
            (first, _), (second, less) = [(count - 1, 0), (count - 1, 0), *flow.factors][-2:]
            products.append((slot[flow.rate], first, second, less))
    readers: list[list[int]] = [[] for _ in range(counters)]
    for f, flow in enumerate(steady):
        for counter in {*graph.states_read(flow.rate), *(c for c, _ in (*flow.factors, *flow.needs))}:
            readers[counter].append(f)
    first_leaf = 0
    while 7 * first_leaf + 8 < len(steady):
        first_leaf = 8 * (first_leaf + 1)
    need_starts, needs = flattened([list(itertools.chain(*flow.needs)) for flow in flows], 2)
    change_starts, changes = flattened([list(itertools.chain(*flow.change.items())) for flow in flows], 2)
    reader_starts, flat_readers = flattened(readers)
    ancestor_starts, ancestors = flattened([_ancestors({first_leaf + f for f in reading}) for reading in readers])
    tables = JumpTables(
        code=code,
        counters=counters,
        value_count=count,
        flows=len(steady),
        timed_flows=len(timed),
        products=products,
        need_starts=need_starts,
        needs=needs,
        change_starts=change_starts,
        changes=changes,
        reader_starts=reader_starts,
        readers=flat_readers,
        first_leaf=first_leaf,
        ancestor_starts=ancestor_starts,
        ancestors=ancestors,
        bound_start=tapes[-1].start,
        bound_end=tapes[-1].stop,
        alarm_start=tapes[len(laws)].start,
        alarm_end=tapes[-1].start,
    )
    return Engine(counters, tables=tables, registers=assembler.registers), [*coefficients, 0.0, 0.0, 1.0]


def _is_product(flow: Flow) -> bool:
    simple = len(flow.factors) < 2 or (len(flow.factors) == 2 and flow.factors[0][1] == 0)
    return simple and graph.level(flow.rate) == STEADY and flow.channel.propensity is None


def _law(flow: Flow) -> Value:
    return dataclasses.replace(flow, rate=checked_rate(flow)).propensity(discrete=True)


def _gated(flow: Flow, value: Value) -> Value:
    return graph.fold("mul", [value, *(apply("positive", graph.state(c) - (count - 0.5)) for c, count in flow.needs)])


def _ancestors(nodes: set[int]) -> list[int]:
    found: list[int] = []
    while nodes:
        nodes = {node // 8 - 1 for node in nodes} - {-1}
        found += sorted(nodes)
    return found
