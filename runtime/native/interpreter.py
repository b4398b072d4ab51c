"""Runs a tape on lanes."""

from typing import Any

from ..tapes import LOAD, LOAD_NUMBER, STORE
from .lanes import operate
from .pointers import Floats, Ints, Word, at, entry_point


def interpret(code: Any, start: int, end: int, registers: Any, source: Any, destination: Any, numbers: Any) -> None:
    for index in range(start, end):
        line = at(code, 4 * index)
        opcode = line[0]
        target = line[1]
        if opcode == LOAD:
            registers[target] = source[line[2]]
        elif opcode == LOAD_NUMBER:
            registers[target] = numbers[line[2]]
        elif opcode == STORE:
            destination[target] = registers[line[2]]
        else:
            registers[target] = operate(opcode, registers[line[2]], registers[line[3]])


def build(rows: Any) -> Any:
    return entry_point(interpret, Ints, Word, Word, rows, rows, rows, Floats)
