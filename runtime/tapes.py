"""Tapes: lists of instructions on registers, for all the arithmetic outside a right-hand side.

Interpreting a tape costs little beside a solve. It lets one kernel serve every model of a topology, whatever its rates,
initial values, observables and noise.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# An instruction is (opcode, target, a, b). For an operation, the last three are registers. These three move values.
LOAD = -1  # from row a of the source
STORE = -2  # register a, to row `target` of the destination
LOAD_NUMBER = -3  # from entry a of the numbers

# The solver fills these registers.
TIME_REGISTER = 0
LATER_REGISTER = 1  # the end of a step that is being considered
END_REGISTER = 2  # of the whole solve
RESOLUTION_REGISTER = 3  # the least amount that the solver tells from zero
FIRST_DATUM_REGISTER = 4  # a reading's data are put here before its readout


class Lines(NamedTuple):
    """One tape, as a range of instructions."""

    start: int
    stop: int


class Switch(NamedTuple):
    """A comparison or a `floor`. The kernel reads its latch, which changes only between steps. These are registers."""

    latch: int
    value: int  # as the state and the time now make it
    gap: int  # what is compared with zero, or rounded down
    time: int  # when it will change, if that is known in advance
    is_floor: int


class Trigger(NamedTuple):
    """An event. It fires when the time comes to reach a register, which for a condition is far past or far ahead."""

    time: int
    is_condition: int
    is_steady: int  # its time never changes, so it fires once
    start: int  # of its tape: state -> state
    stop: int


class Sections(NamedTuple):
    setup: Lines  # inputs and settings -> coefficients and the initial state
    refresh: Lines  # latches -> the coefficients that read them
    switches: Lines  # time and state -> the registers of each `Switch`
    triggers: Lines  # latches and state -> the time of each `Trigger`
    pulses: Lines  # time, later time and state -> the two registers below
    readout: Lines  # watched rows and data -> outputs
    hides_pulse: int  # positive if a step to the later time could miss something
    is_changing: int  # positive if what the kernel reads of the time is not yet constant up to the later time


@dataclass(frozen=True, eq=False)
class Tapes:
    code: np.ndarray  # (instructions, 4)
    constants: np.ndarray  # the numbers of `setup`
    registers: int
    sections: Sections
    switches: tuple[Switch, ...]
    triggers: tuple[Trigger, ...]  # in the order written
    settings: tuple[np.ndarray, ...]  # each has a value for every condition; `setup` loads them after the inputs
    watched: np.ndarray  # the rows of the state that `readout` loads
