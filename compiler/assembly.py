"""Equations -> a program for the solver, and the kernel that it runs on."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..runtime.parts import Kernel
from ..runtime.program import TIME_REGISTER, Op, Program, Tapes
from . import graph
from .equations.kinds import Equations, Kind, Loops
from .graph import STEADY, Node, Value, apply
from .network import Network

_OPS = {op.name.lower(): int(op) for op in Op}


class Assembler:
    """Writes tapes. Whatever is steady is worked out once, in the setup, wherever it is used."""

    def __init__(self) -> None:
        self.registers = TIME_REGISTER + 1
        self._setup: list[tuple[int, int, int, int]] = []
        self._constants: list[float] = []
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
            self._setup.append((Op.NUMBER, self._steady[value], len(self._constants), 0))
            self._constants.append(value)
        elif value.level == STEADY:
            self._write([value], self._setup, self._steady, self._steady.__contains__, int)
        else:
            return self._stored.get(value) or self._stored.setdefault(value, self._new())
        return self._steady[value]

    def _write(
        self,
        roots: Iterable[Value],
        code: list[Any],
        done: dict[Any, int],
        known: Callable[[Node], bool],
        source_row: Callable[[int], int],
    ) -> None:
        for node in graph.ordered(roots, known):
            if node.op == "missing":
                raise node.detail()
            if node.arguments:
                operands = [done.get(value) or self.coefficient(value) for value in node.arguments]
                line = (_OPS[node.op], operands[0], operands[-1])
            else:
                line = (Op.NUMBER, node.detail, 0) if node.op == "data" else (Op.LOAD, source_row(node.detail), 0)
            if line not in done:
                done[line] = self._new()
                code.append((line[0], done[line], line[1], line[2]))
            done[node] = done[line]

    def _section(self, stores: Mapping[int, Value], source_row: Callable[[int], int]) -> list[Any]:
        """Every load comes before any store, so a section may write over its source."""
        code: list[Any] = []
        done: dict[Any, int] = {}
        self._write(stores.values(), code, done, lambda node: node.level == STEADY or node is graph.TIME, source_row)
        return code + [
            (Op.STORE, row, r := done.get(value) or self.coefficient(value), r) for row, value in stores.items()
        ]

    def functions(self, values: Sequence[Value]) -> tuple[np.ndarray, list[range]]:
        """A tape for each value, which must read nothing but data. Each stores its result in row 0."""
        return _joined([self._section({0: value}, int) for value in values])

    def tapes(
        self,
        initial: Mapping[int, Value],
        events: Sequence[tuple[float, Mapping[int, Value]]],
        outputs: Sequence[Value],
    ) -> Tapes:
        """Call this last: it closes the setup."""
        sections = [self._section(changes, int) for _, changes in events]
        sections.append(
            self._section(dict(enumerate(outputs)), lambda r: self._watched.setdefault(r, len(self._watched)))
        )
        stores = self._section({row: value for row, value in initial.items() if value != 0}, int)
        code, ranges = _joined([self._setup + stores, *sections])
        return Tapes(
            code=code,
            constants=np.array(self._constants, float),
            registers=self.registers,
            setup=ranges[0],
            events=tuple((time, lines) for (time, _), lines in zip(events, ranges[1:], strict=False)),
            readout=ranges[-1],
            watched=np.array(list(self._watched), np.int32),
        )


def _joined(sections: Sequence[list[Any]]) -> tuple[np.ndarray, list[range]]:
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


def assemble(network: Network, equations: Equations, outputs: Sequence[Value], inputs: int) -> tuple[Program, Kernel]:
    assembler = Assembler()
    order, kernel = _kernel(frozenset(equations.loops))
    columns = [column for kind in order for entry in equations.loops[kind] for column in entry]
    table = [len(equations.loops[kind]) for kind in order]
    table += [column if type(column) is int else assembler.coefficient(column) for column in columns]
    floor = assembler.coefficient(if_valid(network, equations.floor))
    program = Program(
        tapes=assembler.tapes(equations.initial, equations.events, outputs),
        table=np.array(table, np.int32),
        inputs=inputs,
        states=equations.size,
        outputs=len(outputs),
        start=network.start,
        floor_register=floor,
        floor_follows_state=equations.floor_follows_state,
        time_dependent=graph.TIME in columns,
        guarded=equations.guarded,
    )
    return program, kernel
