"""The records that Python hands to the compiled solver."""

from enum import IntEnum
from typing import NamedTuple

from ..layout import Addresses, Integers, Reals
from ..tapes import Sections
from .workspace import SolverRegions, SolverSizes


class Status(IntEnum):
    OK = 0
    INVALID = 1
    NOT_FINITE = 2
    STEP_TOO_SMALL = 3
    TOO_MANY_STEPS = 4
    NEGATIVE_MOMENT = 5
    NO_STEADY_STATE = 6
    ENDLESS_SWITCHING = 7
    # Not begun, or in need of what is not yet compiled, or to be solved again with no floor; never seen outside the
    # solver. It is last, because a vector has the highest status among its conditions.
    UNSOLVED = 8


MAX_STEPS = 1_000_000
MAX_STEPS_TO_SETTLE = 100_000
MOST_EXPECTED_JUMPS = 10_000.0  # of uniformization; beyond them the implicit method is faster
MAX_ROUNDS = 1_000  # of events that set each other off, and of switches with no time between them
HORIZON = 1e30  # stands for an infinite time
SAME_TIME = 1e-12  # times that differ by this share are one time: 0.1 + 0.2 is 0.3
END_OF_LIST = -1  # in a table; unlike a count, it keeps LLVM from unrolling a loop that is nearly always short

REASONS = {
    Status.INVALID: "a rate, an initial value or an event's time is outside its range",
    Status.NOT_FINITE: "the result overflows or is not a number",
    Status.STEP_TOO_SMALL: "the solution blows up, or a rate becomes negative or undefined",
    Status.TOO_MANY_STEPS: f"it needs more than {MAX_STEPS:,} steps",
    Status.NEGATIVE_MOMENT: "the approximate moment equations turn a mean or a variance negative",
    Status.NO_STEADY_STATE: "it reaches no steady state",
    Status.ENDLESS_SWITCHING: "a condition of 'piecewise' or 'when' switches back and forth without end",
}


class Parts(NamedTuple):
    """Entry points. Each is zero unless the program needs it."""

    kernel: int
    interpreter: int
    explicit: int
    set_floors: int = 0
    review_step: int = 0
    apply_switches: int = 0
    find_switch: int = 0
    uniformize: int = 0
    # These are zero until a lane turns stiff.
    implicit: int = 0
    jacobian: int = 0
    weigh_rounding: int = 0


class Control(NamedTuple):
    explicit_tolerance: float
    implicit_tolerance: float
    stiff_step: float  # h |J| above which the explicit method is left
    mild_step: float  # h |J| below which the implicit method is left
    steps_worth_a_change: float  # explicit steps that cost as much as finishing with the implicit method
    explicit_test_interval: int  # steps between tests of whether to leave the method
    implicit_test_interval: int
    most_steps: float
    most_steps_to_settle: float


class Plan(NamedTuple):
    """One program on one schedule. Each lane has its own vector of inputs and its own condition."""

    sizes: SolverSizes
    regions: SolverRegions
    parts: Parts
    elimination: int  # its address; zero until a lane turns stiff
    table: Integers
    code: Integers
    constants: Reals
    sections: Sections
    switches: Integers  # each is a `Switch`
    triggers: Integers  # each is a `Trigger`
    starts_steady: int
    is_of_moments: int
    floor_register: int
    watched: Integers
    interpolated: Integers  # the rows that need dense output
    interpolated_count: int
    guarded: Integers
    guarded_count: int
    magnified_starts: Integers
    magnified: Integers  # groups of values
    magnified_count: int
    chain: Integers  # the table of `uniformization`
    speed_register: int
    tolerance: float
    control: Control
    # What the conditions share, and then a row for each. `Schedule` explains them.
    first_times: Integers
    first_reading: Integers
    sources: Integers
    settings: Reals
    bounds: Reals
    times: Reals
    data: Reals
    is_scored: int  # else the results are the outputs of the only condition
    scores: Addresses
    inputs_read: Integers  # (conditions, inputs), for scores over dual numbers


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
    kept_count: int = 0  # the residuals, and perhaps the total after them


class Elimination(NamedTuple):
    """How to factorise I / (gamma h) - J, and solve with it. Every number is a row; row i's diagonal is at i.

    A product is (target, a, b): the target loses a times b. Over dual numbers only values are factorised, and the
    slopes are solved with the same factors.
    """

    table: Integers  # of the Jacobian's kernel
    kernel_rows: int  # those of the matrix that the kernel and the chain rule fill; elimination fills the rest
    entry_count: int
    entries: Integers  # (place in the matrix, row, column)
    chain_count: int
    chain: Integers  # products within the matrix
    pivots: Integers  # in order of elimination: (row, end of its multipliers, end of its updates)
    multipliers: Integers  # the places below each pivot
    updates: Integers  # products within the matrix
    factor_count: int
    factor_places: Integers  # in the matrix; they are copied to its end, in the order in which a solve reads them
    # Three lists: forward, back, and from the solved values to the slopes. Each sum in them is a row, and a list of the
    # rows that it loses, each times the next factor.
    sums: Integers
