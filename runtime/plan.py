"""The records that Python hands to the compiled solver."""

from enum import IntEnum
from typing import NamedTuple

from .layout import Integers, Reals


class Status(IntEnum):
    OK = 0
    STIFF = 1  # left the explicit method; never seen outside the solver
    INVALID = 2
    NOT_FINITE = 3
    STEP_TOO_SMALL = 4
    TOO_MANY_STEPS = 5
    NEGATIVE_MOMENT = 6


MAX_STEPS = 1_000_000

REASONS = {
    Status.INVALID: "a rate or an initial value is outside its range",
    Status.NOT_FINITE: "the result overflows or is not a number",
    Status.STEP_TOO_SMALL: "the solution blows up, or a rate becomes negative or undefined",
    Status.TOO_MANY_STEPS: f"it needs more than {MAX_STEPS:,} steps",
    Status.NEGATIVE_MOMENT: "the approximate moment equations turn a mean or a variance negative",
}


class Plan(NamedTuple):
    """One program on one set of times. Sizes count rows of lanes; a dual number takes two."""

    kernel: int
    interpreter: int
    table: Integers
    code: Integers
    constants: Reals
    inputs: int
    states: int
    outputs: int  # for each reading
    setup_end: int
    readout_start: int
    readout_end: int
    floor_register: int
    floor_follows_state: int
    watched: Integers
    watched_count: int
    guarded: Integers
    guarded_count: int
    tolerance: float
    longest_step: float
    # The solve runs in segments: segment s spans bounds[s : s + 2], and segments[4 * s :] holds its range of times and
    # the range of the event's code that precedes it.
    segment_count: int
    bounds: Reals
    segments: Integers
    times: Reals  # sorted and distinct
    # A reading is one requested row. Those at time j are readings[first_reading[j] : first_reading[j + 1]].
    reading_count: int
    first_reading: Integers
    readings: Integers
    data: Reals  # (readings, data_width)
    data_width: int
    # Where each part of the workspace starts. The registers come first.
    inputs_at: int
    state_at: int
    samples_at: int
    outputs_at: int
    scratch_at: int


class Score(NamedTuple):
    """How outputs make a log-likelihood: constant + sum of outputs[terms] + squares * sum of residuals squared.

    The residuals are W (outputs[picks] - values). Row k of the lower-triangular W ends on its diagonal, and is
    weights[row_starts[k] : row_starts[k + 1]].
    """

    constant: float
    term_count: int
    terms: Integers
    squares: float
    residual_count: int
    picks: Integers
    values: Reals
    row_starts: Integers
    weights: Reals


class Sparsity(NamedTuple):
    """The Jacobian's pattern and its elimination. A slot is one stored entry; row i's diagonal is slot i."""

    slots: int
    colours: int
    colour: Integers  # by column; the columns of one colour share no row
    entry_starts: Integers  # by colour
    entries: Integers  # (slot, row, column)
    pivots: Integers  # in order of elimination
    lower_starts: Integers  # by position in that order
    lower: Integers  # (slot, row)
    upper_starts: Integers
    upper: Integers  # (slot, column)
    updated: Integers  # the slot that each pair of a lower and an upper entry changes
