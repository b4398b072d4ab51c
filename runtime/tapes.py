"""Tapes: lists of instructions on registers, for all the arithmetic outside a right-hand side.

Interpreting a tape costs little beside a solve. It lets one kernel serve every model of a topology, whatever its rates,
initial values, observables and noise.
"""

from dataclasses import dataclass

import numpy as np

# An instruction is (opcode, target, a, b). For an operation, the last three are registers. These three move values.
LOAD = -1  # from row a of the source
STORE = -2  # register a, to row `target` of the destination
LOAD_NUMBER = -3  # from entry a of the numbers

TIME_REGISTER = 0
FIRST_DATUM_REGISTER = 1  # a reading's data are put here before its readout


@dataclass(frozen=True, eq=False)
class Tapes:
    code: np.ndarray  # (instructions, 4)
    constants: np.ndarray  # the numbers of `setup`
    registers: int
    setup: range  # inputs and settings -> coefficients and the initial state
    events: tuple[tuple[float, range], ...]  # in order of time; state -> state
    readout: range  # watched rows and data -> outputs
    settings: tuple[np.ndarray, ...]  # each has a value for every condition; `setup` loads them after the inputs
    watched: np.ndarray  # the rows of the state that `readout` loads
