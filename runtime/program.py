"""A model as the solver takes it: a kernel's table, and tapes for all the arithmetic outside the right-hand side.

A tape is a list of instructions on registers. Interpreting it costs little beside a solve, and it lets one kernel serve
every model of a topology, whatever its rates, initial values, observables and noise.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Op(IntEnum):
    """An instruction is (op, target, a, b). Unless noted, the last three are registers."""

    LOAD = 0  # from row a of the source
    STORE = 1  # register a, to row `target` of the destination
    NUMBER = 2  # from entry a of the numbers
    ADD = 3
    SUB = 4
    MUL = 5
    DIV = 6
    NEG = 7
    MIN = 8
    MAX = 9
    ABS = 10
    POSITIVE = 11
    NONNEGATIVE = 12
    SQRT = 13
    EXP = 14
    LOG = 15
    SIN = 16
    COS = 17
    POWER = 18
    SPECIES_POWER = 19


TIME_REGISTER = 0


@dataclass(frozen=True, eq=False)
class Tapes:
    code: np.ndarray  # (instructions, 4)
    constants: np.ndarray  # the numbers of `setup`
    registers: int
    setup: range  # inputs -> coefficients and the initial state
    events: tuple[tuple[float, range], ...]  # in order of time; state -> state
    readout: range  # watched rows -> outputs; its numbers are one row of data
    watched: np.ndarray  # the rows of the state that `readout` loads


@dataclass(frozen=True, eq=False)
class Program:
    tapes: Tapes
    table: np.ndarray  # what the kernel's loops run over
    inputs: int
    states: int
    outputs: int
    start: float
    floor_register: int  # the size below which errors count absolutely; NaN where the inputs are invalid
    floor_follows_state: bool  # the state has unknown units, so the floor scales with it
    time_dependent: bool
    guarded: tuple[int, ...]  # rows that fail the solve if they turn negative
