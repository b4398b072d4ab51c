"""Values -> tapes."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..runtime.operations import OPCODES
from ..runtime.tapes import FIRST_DATUM_REGISTER, LOAD, LOAD_NUMBER, STORE, Lines
from . import graph
from .graph import STEADY, Node, Value

Instruction = tuple[int, int, int, int]
Section = list[Instruction]


class Assembler:
    """Whatever is steady is worked out once, in the setup, wherever it is used."""

    def __init__(self, inputs: int = 0, data_width: int = 0, first_held_row: int = 0) -> None:
        self.registers = FIRST_DATUM_REGISTER + data_width
        self.setup: Section = []
        self.constants: list[float] = []
        self.settings: list[np.ndarray] = []
        self.watched: dict[int, int] = {}  # the place of each row that the readout loads
        self._inputs = inputs
        self._first_held_row = first_held_row
        self._steady: dict[Any, int] = {}  # by value, and by instruction
        self._stored: dict[Node, int] = {}
        self._latches: dict[int, int] = {}

    def _new(self) -> int:
        self.registers += 1
        return self.registers - 1

    def _number(self, number: float) -> int:
        self.setup.append((LOAD_NUMBER, self._new(), len(self.constants), 0))
        self.constants.append(number)
        return self.setup[-1][1]

    def latch(self, position: int) -> int:
        if position not in self._latches:
            self._latches[position] = self._new()
        return self._latches[position]

    def _own_register(self, node: Node) -> int | None:
        """Of a leaf that needs no instruction."""
        match node.op:
            case "register":
                return node.detail
            case "data":
                return FIRST_DATUM_REGISTER + node.detail
            case "latch":
                return self.latch(node.detail)
            case "memory":  # it starts each solve at zero
                if node not in self._stored:
                    self._stored[node] = self._number(0.0)
                return self._stored[node]
        return None

    def coefficient(self, value: Value) -> int:
        """The register of a steady value or a leaf; for any other value, one that the kernel fills."""
        if value in self._steady:
            return self._steady[value]
        if not isinstance(value, Node):
            self._steady[value] = self._number(value)
        elif value.level == STEADY:
            self._write([value], self.setup, self._steady, self._steady.__contains__, _same_row)
        else:
            if value not in self._stored:
                own = self._own_register(value)
                self._stored[value] = self._new() if own is None else own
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
            case "held":
                return LOAD, source_row(self._first_held_row + node.detail.position), 0
            case "scalar":
                return LOAD_NUMBER, node.detail, 0
            case "setting":
                self.settings.append(node.detail)
                return LOAD, self._inputs + len(self.settings) - 1, 0
        operands = [self._register(value, done) for value in node.arguments]
        return OPCODES[node.op], operands[0], operands[-1]

    def _write(
        self,
        roots: Iterable[Value],
        code: Section,
        done: dict[Any, int],
        known: Callable[[Node], bool],
        source_row: Callable[[int], int],
    ) -> None:
        for node in graph.ordered(roots, known):
            own = self._own_register(node)
            if own is not None:
                done[node] = own
                continue
            computation = self._computation(node, done, source_row)
            if computation not in done:
                opcode, a, b = computation
                done[computation] = self._new()
                code.append((opcode, done[computation], a, b))
            done[node] = done[computation]

    def section(
        self, stores: Mapping[int, Value], kept: Sequence[Value] = (), *, is_readout: bool = False
    ) -> tuple[Section, list[int]]:
        """A tape that stores values by row, and the registers in which it leaves the kept ones.

        Every load comes before any store, so a tape may write over its source.
        """
        code: Section = []
        done: dict[Any, int] = {}
        source_row = self._watched_row if is_readout else _same_row
        self._write([*stores.values(), *kept], code, done, lambda node: node.level == STEADY, source_row)
        code += [(STORE, row, self._register(value, done), 0) for row, value in stores.items()]
        return code, [self._register(value, done) for value in kept]

    def _watched_row(self, row: int) -> int:
        return self.watched.setdefault(row, len(self.watched))

    def refresh(self) -> Section:
        """The part of the setup that reads the latches."""
        stale = set(self._latches.values())
        code = []
        for line in self.setup if stale else ():
            opcode, target, a, b = line
            if opcode >= 0 and (a in stale or b in stale):
                stale.add(target)
                code.append(line)
        return code


def _same_row(row: int) -> int:
    return row


def joined(sections: Sequence[Section]) -> tuple[np.ndarray, list[Lines]]:
    edges = itertools.accumulate(map(len, sections), initial=0)
    code = np.array([line for section in sections for line in section], np.int32).reshape(-1, 4)
    return code, list(itertools.starmap(Lines, itertools.pairwise(edges)))
