"""Runs a tape on lanes."""

from typing import Any

from ..program import Op
from .lanes import cos, exp, log, maximum, minimum, nonnegative, positive, power, sin, species_power, sqrt
from .pointers import Floats, Ints, Word, at, entry_point


def interpret(code: Any, start: int, end: int, registers: Any, source: Any, destination: Any, numbers: Any) -> None:
    for index in range(start, end):
        line = at(code, 4 * index)
        op, target = line[0], line[1]
        if op == Op.LOAD:
            registers[target] = source[line[2]]
            continue
        if op == Op.NUMBER:
            registers[target] = numbers[line[2]]
            continue
        a, b = registers[line[2]], registers[line[3]]
        if op == Op.STORE:
            destination[target] = a
        elif op == Op.ADD:
            registers[target] = a + b
        elif op == Op.SUB:
            registers[target] = a - b
        elif op == Op.MUL:
            registers[target] = a * b
        elif op == Op.DIV:
            registers[target] = a / b
        elif op == Op.NEG:
            registers[target] = -a
        elif op == Op.MIN:
            registers[target] = minimum(a, b)
        elif op == Op.MAX:
            registers[target] = maximum(a, b)
        elif op == Op.ABS:
            registers[target] = abs(a)
        elif op == Op.POSITIVE:
            registers[target] = positive(a)
        elif op == Op.NONNEGATIVE:
            registers[target] = nonnegative(a)
        elif op == Op.SQRT:
            registers[target] = sqrt(a)
        elif op == Op.EXP:
            registers[target] = exp(a)
        elif op == Op.LOG:
            registers[target] = log(a)
        elif op == Op.SIN:
            registers[target] = sin(a)
        elif op == Op.COS:
            registers[target] = cos(a)
        elif op == Op.POWER:
            registers[target] = power(a, b)
        else:
            registers[target] = species_power(a, b)


def build(rows: Any) -> Any:
    return entry_point(interpret, Ints, Word, Word, rows, rows, rows, Floats)
