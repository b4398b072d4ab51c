"""Equations -> a program for the solver."""

import functools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..runtime.chain import Chain, ChainState
from ..runtime.program import Program
from ..runtime.tapes import Lines, Sections, Switch, Tapes, Trigger
from . import graph
from .assembler import Assembler, Section, joined
from .dependence import inputs_read
from .equations.kinds import Equations, Linear
from .graph import Value, apply
from .kernels import jacobian_of, kernel_of, table_of
from .network import Event, Network
from .pulses import pulse_tests

FAR = 1e300  # a time that is always past if negative, and else never reached


def assemble(
    network: Network, equations: Equations, outputs: Sequence[Value], inputs: int, data_width: int = 0
) -> Program:
    assembler = Assembler(inputs, data_width, first_held_row=equations.size - len(network.held))
    table = table_of(equations.loops, assembler.coefficient)
    floor = assembler.coefficient(if_valid(network, equations.floor))
    chain = _chain(equations.linear, outputs, assembler)
    tapes = _tapes(assembler, equations, outputs, network.start)
    return Program(
        kernel=kernel_of(equations.loops),
        tapes=tapes,
        table=table,
        inputs=inputs,
        data_width=data_width,
        states=equations.size,
        outputs=len(outputs),
        start=network.start,
        starts_steady=network.starts_steady,
        floor_register=floor,
        floor_follows_state=equations.floor_follows_state,
        is_of_moments=bool(equations.results),
        has_hidden_switches=any(crossing.is_hidden for crossing in equations.crossings),
        guarded=equations.guarded,
        magnified=equations.magnified,
        chain=chain,
        jacobian=functools.cache(lambda: jacobian_of(equations.loops, equations.size, assembler.coefficient)),
        inputs_read=functools.cache(lambda: inputs_read(_dynamics(equations), outputs, inputs)),
    )


def if_valid(network: Network, value: Value) -> Value:
    """The value, or NaN where the inputs break one of the network's checks."""
    worst = graph.fold("min", [1.0, *(check.value for check in network.checks)])
    return value + apply("mul", 0.0, apply("nonnegative", worst))


def _chain(linear: Linear | None, outputs: Sequence[Value], assembler: Assembler) -> Chain | None:
    if linear is None or any(row >= linear.species for row in graph.states_read(*outputs)):
        return None
    pools = [
        [ChainState(row, [(assembler.coefficient(w), source) for source, w in terms.items()]) for row, terms in pool]
        for pool in linear.pools
    ]
    return Chain(pools, assembler.coefficient(linear.speed))


def _tapes(assembler: Assembler, equations: Equations, outputs: Sequence[Value], start: float) -> Tapes:
    crossings = equations.crossings
    kept = [value for c in crossings for value in (c.value, c.gap, math.inf if c.time is None else c.time)]
    switch_code, registers = assembler.section({}, kept)
    switches = [
        Switch._make([assembler.latch(i), *registers[3 * i : 3 * i + 3], c.is_floor]) for i, c in enumerate(crossings)
    ]
    trigger_code, times = assembler.section({}, list(map(_trigger_time, equations.events)))
    hidden_gaps = [crossing.gap for crossing in crossings if crossing.is_hidden]
    pulse_code, pulse_registers = _pulse_section(assembler, [*equations.derivatives, *hidden_gaps], start)
    readout, _ = assembler.section(dict(enumerate(outputs)), is_readout=True)
    event_codes = [assembler.section(event.changes)[0] for event in equations.events]
    initial, _ = assembler.section(_nonzero(equations.initial))
    named = [assembler.setup + initial, assembler.refresh(), switch_code, trigger_code, pulse_code, readout]
    code, lines = joined([*named, *event_codes])
    triggers = zip(times, equations.events, lines[len(named) :], strict=True)
    return Tapes(
        code=code,
        constants=np.array(assembler.constants, float),
        registers=assembler.registers,
        sections=Sections._make([*lines[: len(named)], *pulse_registers]),
        switches=tuple(switches),
        triggers=tuple(_trigger(*trigger) for trigger in triggers),
        settings=tuple(assembler.settings),
        watched=np.array(list(assembler.watched), np.int32),
    )


def _nonzero(values: Mapping[int, Value]) -> dict[int, Value]:
    return {row: value for row, value in values.items() if value != 0}


def _trigger(register: int, event: Event, tape: Lines) -> Trigger:
    return Trigger(register, event.time is None, event.steady_time is not None, tape.start, tape.stop)


def _trigger_time(event: Event) -> Value:
    if event.condition is not None:
        return FAR - 2 * FAR * event.condition
    assert event.time is not None
    return event.time


def _pulse_section(assembler: Assembler, roots: Sequence[Value], start: float) -> tuple[Section, list[int]]:
    tests = pulse_tests(roots, start)
    if tests is None:
        return [], [0, 0]
    stores = {assembler.coefficient(leaf): value for leaf, value in tests.peaks.items()}
    return assembler.section(stores, [tests.hides_pulse, tests.is_changing])


def _dynamics(equations: Equations) -> list[Value]:
    """All that can move the state."""
    values = [*equations.initial.values(), *(crossing.gap for crossing in equations.crossings)]
    for event in equations.events:
        values += [_trigger_time(event), *event.changes.values()]
    for kind, entries in equations.loops.items():
        coefficients = [column for column, is_row in enumerate(kind.is_row()) if not is_row]
        values += [entry[column] for entry in entries for column in coefficients]
    return list(dict.fromkeys(values))
