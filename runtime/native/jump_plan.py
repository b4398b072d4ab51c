"""The records that Python hands to the compiled Gillespie simulator."""

from typing import NamedTuple

from ..layout import Integers, Reals
from .workspace import JumpRegions


class JumpPlan(NamedTuple):
    """Some runs of a block, each over its own span of time."""

    engine: int  # engine(workspace, tables) jumps until a lane passes its stop or halts, or no steps are left
    tables: int
    width: int  # how many runs the engine holds at once
    counters: int
    states: Reals  # (runs, counters), read at the start and written at the end
    coefficient_count: int
    coefficients: Reals
    coefficient_stride: int  # zero if all runs share them
    key: int
    runs: Integers  # those to advance
    clocks: Reals  # for each run of the block: read at its start, and written at its end
    ends: Reals
    times: Reals
    first_samples: Integers
    end_samples: Integers
    watched: Integers
    watched_count: int
    samples: Reals  # (runs, times, watched)
    sample_stride: int
    path_capacity: int  # if not zero, every jump is recorded in the workspace, as (run, time, watched...)
    path_region: int


class JumpTables(NamedTuple):
    """A network for the engine that updates only what a jump changes. Its values are counters, then coefficients."""

    code: Integers
    counters: int
    value_count: int  # the last three are the time, the end of the look-ahead, and the constant one
    flows: int  # those that do not read the time; they come first
    timed_flows: int
    # Flow f's propensity is v[a] v[b] (v[c] - less) for (a, b, c, less) = products[4 f :].
    # If a is -1, it is the result of lines b to c of the tape.
    products: Integers
    need_starts: Integers
    needs: Integers  # (counter, count)
    change_starts: Integers
    changes: Integers  # (counter, amount)
    reader_starts: Integers
    readers: Integers  # for each counter, the flows that read it
    # Propensities are the leaves of a tree of sums. Node n has children 8 (n + 1) and on, and node -1 is the root.
    first_leaf: int
    ancestor_starts: Integers
    ancestors: Integers  # for each counter, the nodes above its readers, deepest first
    bound_start: int  # the tape that bounds the sum of the timed flows over the look-ahead
    bound_end: int
    alarm_start: int  # the tape that says when a run must halt; it may be empty
    alarm_end: int
    # These two are filled in for each block of runs.
    interpreter: int = 0
    regions: JumpRegions = JumpRegions(0, 0, 0, 0, 0, 0, 0)
