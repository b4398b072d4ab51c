"""Equations -> a program for the solver."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..runtime.operations import OPCODES
from ..runtime.parts import Kernel
from ..runtime.program import Program
from ..runtime.tapes import FIRST_DATUM_REGISTER, LOAD, LOAD_NUMBER, STORE, TIME_REGISTER, Tapes
from . import graph
from .equations.kinds import Equations, Kind, Loops
from .graph import STEADY, Node, Value, apply
from .network import Network

Instruction = tuple[int, int, int, int]


class Assembler:
    """Writes tapes. Whatever is steady is worked out once, in the setup, wherever it is used."""

    def __init__(self, inputs: int = 0, data_width: int = 0) -> None:
        self.registers = FIRST_DATUM_REGISTER + data_width
        self._inputs = inputs
        self._setup: list[Instruction] = []
        self._constants: list[float] = []
        self._settings: list[np.ndarray] = []
        self._steady: dict[Any, int] = {graph.TIME: TIME_REGISTER}  # by value, and by instruction
        self._stored: dict[Node, int] = {}
        self._watched: dict[int, int] = {}

    def _new(self) -> int:
        self.registers += 1
        return self.registers - 1

    def coefficient(self, value: Value) -> int:
        """The register of a steady value or the time; for any other value, one that the kernel fills."""
        if value in self._steady:
            return self._steady[value]
        if not isinstance(value, Node):
            self._steady[value] = self._new()
            self._setup.append((LOAD_NUMBER, self._steady[value], len(self._constants), 0))
            self._constants.append(value)
        elif value.level == STEADY:
            self._write([value], self._setup, self._steady, self._steady.__contains__, _same_row)
        else:
            if value not in self._stored:
                self._stored[value] = self._new()
            return self._stored[value]
        return self._steady[value]

    def _register(self, value: Value, done: dict[Any, int]) -> int:
        return done[value] if value in done else self.coefficient(value)

    def _computation(self, node: Node, done: dict[Any, int], source_row: Callable[[int], int]) -> tuple[int, int, int]:
        """An instruction without its target."""
        match node.op:
            case "missing":
                raise node.detail()
            case "input" | "state":
                return LOAD, source_row(node.detail), 0
            case "scalar":
                return LOAD_NUMBER, node.detail, 0
            case "setting":
                self._settings.append(node.detail)
                return LOAD, self._inputs + len(self._settings) - 1, 0
        operands = [self._register(value, done) for value in node.arguments]
        return OPCODES[node.op], operands[0], operands[-1]

    def _write(
        self,
        roots: Iterable[Value],
        code: list[Instruction],
        done: dict[Any, int],
        known: Callable[[Node], bool],
        source_row: Callable[[int], int],
    ) -> None:
        for node in graph.ordered(roots, known):
            if node.op == "data":
                done[node] = FIRST_DATUM_REGISTER + node.detail
                continue
            computation = self._computation(node, done, source_row)
            if computation not in done:
                opcode, a, b = computation
                done[computation] = self._new()
                code.append((opcode, done[computation], a, b))
            done[node] = done[computation]

    def _section(self, stores: Mapping[int, Value], source_row: Callable[[int], int]) -> list[Instruction]:
        """Every load comes before any store, so a section may write over its source."""
        code: list[Instruction] = []
        done: dict[Any, int] = {}
        self._write(stores.values(), code, done, lambda node: node.level == STEADY or node is graph.TIME, source_row)
        return code + [(STORE, row, self._register(value, done), 0) for row, value in stores.items()]

    def _watched_row(self, row: int) -> int:
        return self._watched.setdefault(row, len(self._watched))

    def functions(self, values: Sequence[Value]) -> tuple[np.ndarray, list[range]]:
        """A tape for each value, which must read nothing but scalars. Each stores its result in row 0."""
        return _joined([self._section({0: value}, _same_row) for value in values])

    def tapes(
        self,
        initial: Mapping[int, Value],
        events: Sequence[tuple[float, Mapping[int, Value]]],
        outputs: Sequence[Value],
    ) -> Tapes:
        """Call this last: it closes the setup."""
        sections = [self._section(changes, _same_row) for _, changes in events]
        sections.append(self._section(dict(enumerate(outputs)), self._watched_row))
        stores = self._section({row: value for row, value in initial.items() if value != 0}, _same_row)
        code, ranges = _joined([self._setup + stores, *sections])
        return Tapes(
            code=code,
            constants=np.array(self._constants, float),
            registers=self.registers,
            setup=ranges[0],
            events=tuple((time, lines) for (time, _), lines in zip(events, ranges[1:], strict=False)),
            readout=ranges[-1],
            settings=tuple(self._settings),
            watched=np.array(list(self._watched), np.int32),
        )


def _same_row(row: int) -> int:
    return row


def _joined(sections: Sequence[list[Instruction]]) -> tuple[np.ndarray, list[range]]:
    edges = itertools.accumulate(map(len, sections), initial=0)
    code = np.array([line for section in sections for line in section], np.int32).reshape(-1, 4)
    return code, list(itertools.starmap(range, itertools.pairwise(edges)))


def if_valid(network: Network, value: Value) -> Value:
    """The value, or NaN where the inputs break one of the network's checks."""
    worst = graph.fold("min", [1.0, *(check.value for check in network.checks)])
    return value + apply("mul", 0.0, apply("nonnegative", worst))


@functools.lru_cache(maxsize=1024)
def _kernel(kinds: frozenset[Kind]) -> tuple[tuple[Kind, ...], Kernel]:
    order = tuple(sorted(kinds, key=lambda kind: (kind.phase, repr(kind))))

    def source() -> str:
        from .codegen.rendering import rhs_source

        return rhs_source(order)

    return order, Kernel(repr(order), source)


def kernel_of(loops: Loops) -> Kernel:
    return _kernel(frozenset(loops))[1]


def assemble(
    network: Network, equations: Equations, outputs: Sequence[Value], inputs: int, data_width: int = 0
) -> Program:
    assembler = Assembler(inputs, data_width)
    order, kernel = _kernel(frozenset(equations.loops))
    table = [len(equations.loops[kind]) for kind in order]
    reads_time = False
    for kind in order:
        is_row = kind.is_row()
        for entry in equations.loops[kind]:
            table += [c if row else assembler.coefficient(c) for c, row in zip(entry, is_row, strict=True)]
            reads_time = reads_time or graph.TIME in entry
    floor = assembler.coefficient(if_valid(network, equations.floor))
    return Program(
        kernel=kernel,
        tapes=assembler.tapes(equations.initial, equations.events, outputs),
        table=np.array(table, np.int32),
        inputs=inputs,
        data_width=data_width,
        states=equations.size,
        outputs=len(outputs),
        start=network.start,
        floor_register=floor,
        floor_follows_state=equations.floor_follows_state,
        time_dependent=reads_time,
        guarded=equations.guarded,
    )
