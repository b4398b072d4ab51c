"""Runs one operation in the compiled interpreter, on plain lanes or on dual numbers."""

import numpy as np

from sojourn.runtime import parts
from sojourn.runtime.layout import LANES, address, aligned_rows
from sojourn.runtime.operations import OPCODES


def _run(opcode, arguments):
    """`arguments` is (arguments, parts of a number, count). The result is (parts of a number, count)."""
    arity, width, count = arguments.shape
    interpret = parts.interpreter(dual=width == 2).callable(7)
    code = np.array([opcode, arity, 0, arity - 1], np.int32)
    registers, place = aligned_rows(width * (arity + 1))
    results = np.empty((width, count))
    for first in range(0, count, LANES):
        some = arguments[..., first : first + LANES]
        registers[: width * arity, : some.shape[-1]] = some.reshape(width * arity, -1)
        interpret(address(code), 0, 1, place, 0, 0, 0)
        results[:, first : first + LANES] = registers[width * arity :, : some.shape[-1]]
    return results


def by_opcode(opcode, *arguments):
    return _run(opcode, np.array(np.broadcast_arrays(*map(np.atleast_1d, arguments)), float)[:, None])[0]


def on_lanes(name, *arguments):
    return by_opcode(OPCODES[name], *arguments)


def slope_on_lanes(name, arguments, direction):
    arguments = np.array(arguments, float)
    slopes = np.broadcast_to(np.array(direction, float)[:, None], arguments.shape)
    return _run(OPCODES[name], np.stack([arguments, slopes], axis=1))[1]
