"""The records that Python hands to the compiled solver."""

from enum import IntEnum
from typing import NamedTuple

from ..layout import Addresses, Integers, Reals
from .workspace import SolverRegions, SolverSizes


class Status(IntEnum):
    OK = 0
    INVALID = 1
    NOT_FINITE = 2
    STEP_TOO_SMALL = 3
    TOO_MANY_STEPS = 4
    NEGATIVE_MOMENT = 5
    # Not begun, or too stiff for the explicit method; never seen outside the solver. It is last, because a vector has
    # the highest status among its conditions.
    UNSOLVED = 6


MAX_STEPS = 1_000_000

REASONS = {
    Status.INVALID: "a rate or an initial value is outside its range",
    Status.NOT_FINITE: "the result overflows or is not a number",
    Status.STEP_TOO_SMALL: "the solution blows up, or a rate becomes negative or undefined",
    Status.TOO_MANY_STEPS: f"it needs more than {MAX_STEPS:,} steps",
    Status.NEGATIVE_MOMENT: "the approximate moment equations turn a mean or a variance negative",
}


class Plan(NamedTuple):
    """One program on one schedule. Each lane has its own vector of inputs and its own condition."""

    sizes: SolverSizes
    regions: SolverRegions
    kernel: int
    interpreter: int
    explicit_stepper: int
    implicit_stepper: int  # zero until a lane needs it
    sparsity: int
    table: Integers
    code: Integers
    constants: Reals
    setup_end: int
    readout_start: int
    readout_end: int
    floor_register: int
    floor_follows_state: int
    watched: Integers
    guarded: Integers
    guarded_count: int
    tolerance: float
    fewest_steps: int  # over the whole span; zero unless the kernel reads the time
    # What the conditions share, and then a row for each. `Schedule` explains them.
    segments: Integers
    first_reading: Integers
    settings: Reals
    bounds: Reals
    times: Reals
    data: Reals
    is_scored: int  # else the results are the outputs of the only condition
    scores: Addresses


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
    first_residual: int = 0  # among those of all the conditions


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
