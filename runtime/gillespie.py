"""Runs a block of Gillespie trajectories from one event to the next, on threads."""

import threading
from dataclasses import dataclass, field

import numpy as np

from ..base.errors import SojournError
from . import parts
from .cache import MachineCode
from .layout import LANES, Packed
from .memory import require_memory
from .native import workspace as rows
from .native.jump_plan import JumpPlan, JumpTables
from .native.workspace import JumpSizes, jump_workspace
from .threads import Spreader

STEPS_A_CALL = 1 << 19  # few enough for Ctrl-C to be seen at once
PROJECT_AFTER = 30_000_000  # jumps; a shorter burst may still die down
PATH_ROWS = 1 << 14


class PropensityError(Exception):
    """A propensity is negative, infinite or NaN in this state. The caller knows the channels, and says which."""

    def __init__(self, run: int, state: np.ndarray, time: float) -> None:
        self.run = run
        self.state = state
        self.time = time


@dataclass(frozen=True, eq=False)
class Engine:
    """A generated kernel that holds a run in each lane, or tables for the engine that holds one run."""

    counters: int
    kernel: parts.Kernel | None = None
    tables: JumpTables | None = None
    registers: int = 0

    def code(self) -> MachineCode:
        return self.kernel.code() if self.kernel else parts.sparse_jumps()


@dataclass(eq=False)
class Block:
    engine: Engine
    labels: tuple[str, ...]  # of the counters, for messages
    states: np.ndarray  # (runs, counters); it is advanced in place
    clocks: np.ndarray  # (runs,); the same
    coefficients: np.ndarray  # (runs or 1, coefficients)
    times: np.ndarray  # sorted
    watched: list[int]
    spreader: Spreader
    workers: int | None
    max_jumps: float
    record_paths: bool = False
    samples: np.ndarray = field(init=False)  # (runs, times, watched)
    paths: list[np.ndarray] = field(default_factory=list)  # rows of (run, time, watched...)

    def __post_init__(self) -> None:
        self.samples = np.empty((len(self.states), len(self.times), len(self.watched)))
        self._abandoned = threading.Event()
        self._lay_out()

    def _lay_out(self) -> None:
        tables = self.engine.tables
        self._width = 1 if tables else LANES
        self._path_capacity = PATH_ROWS if self.record_paths else 0
        sizes = JumpSizes(
            runs=self._width,
            counters=self.engine.counters,
            coefficients=self.coefficients.shape[1],
            first_leaf=tables.first_leaf if tables else 0,
            registers=self.engine.registers,
            path_values=self._path_capacity * (2 + len(self.watched)),
        )
        self._workspace, self._regions = jump_workspace(sizes)
        # The block holds these for as long as its threads read them.
        self._code = self.engine.code()
        self._tables = None
        if tables:
            self._interpreter = parts.interpreter(dual=False) if len(tables.code) > 2 else None
            interpreter = self._interpreter.address if self._interpreter else 0
            self._tables = Packed(tables._replace(interpreter=interpreter, regions=self._regions))

    def advance(self, runs: np.ndarray, ends: np.ndarray, rounding: np.ndarray | float, key: int) -> None:
        """Each of these runs goes to its end, or until it halts. A time within rounding of its start is sampled."""
        plan = JumpPlan(
            engine=self._code.address,
            tables=self._tables.address if self._tables else 0,
            width=self._width,
            counters=self.engine.counters,
            states=self.states,
            coefficient_count=self.coefficients.shape[1],
            coefficients=self.coefficients,
            coefficient_stride=self.coefficients.shape[1] if len(self.coefficients) > 1 else 0,
            key=key,
            runs=runs,
            clocks=self.clocks,
            ends=ends,
            times=self.times,
            first_samples=self.times.searchsorted(self.clocks - rounding),
            end_samples=self.times.searchsorted(ends, "right"),
            watched=self.watched,
            watched_count=len(self.watched),
            samples=self.samples,
            sample_stride=self.samples[0].size,
            path_capacity=self._path_capacity,
            path_region=self._regions.path,
        )
        packed = Packed(plan)

        def piece(first: int, stop: int) -> None:
            try:
                self._run(plan, packed, first, stop)
            except BaseException:
                self._abandoned.set()
                raise

        try:
            self.spreader.run(piece, len(runs), self.workers)
        except BaseException:
            self._abandoned.set()
            raise

    def _run(self, plan: JumpPlan, packed: Packed, first: int, stop: int) -> None:
        columns = 2 + plan.watched_count
        work, address = self._workspace.allocate()
        words = work.view(np.int64)
        progress = words[rows.PROGRESS]
        words[rows.RUN] = -1
        work[rows.STOP] = np.inf
        progress[rows.NEXT_RUN] = first
        progress[rows.END_RUN] = stop
        progress[rows.FAILED_LANE] = -1
        drive = parts.jump_driver().callable(3)
        watchdog = _Watchdog(self, plan)
        while not self._abandoned.is_set():
            progress[rows.STEPS_LEFT] = STEPS_A_CALL
            progress[rows.PATH_LENGTH] = 0
            drive(packed.address, address, stop - first)
            if self.record_paths:
                recorded = work[plan.path_region :].ravel()[: progress[rows.PATH_LENGTH] * columns]
                self.paths.append(recorded.reshape(-1, columns).copy())
                remedy = "Record fewer runs or a shorter time."
                require_memory(4 * len(self.paths) * self.paths[-1].nbytes, "Recording every jump", remedy)
            lane = progress[rows.FAILED_LANE]
            if lane >= 0:
                values = work[rows.VALUES :].ravel()[lane :: plan.width]
                state = values[plan.counters + plan.coefficient_count :][: plan.counters]
                run = int(words[rows.RUN, lane])
                time = values[plan.counters + plan.coefficient_count - 3] if plan.tables else plan.clocks[run]
                raise PropensityError(run, state, time)
            if progress[rows.FINISHED] == stop - first:
                return
            watchdog.check(work)


class _Watchdog:
    """Refuses a run that is past the limit on jumps, or whose pace, not slowing, will take it there."""

    def __init__(self, block: Block, plan: JumpPlan) -> None:
        self.block = block
        self.plan = plan
        self.marks: dict[int, tuple[float, float, float]] = {}  # by run: jumps, clock, pace

    def check(self, work: np.ndarray) -> None:
        plan = self.plan
        runs = work.view(np.int64)[rows.RUN]
        for lane in np.flatnonzero((runs >= 0) & (work[rows.JUMPS] > min(PROJECT_AFTER / 2, self.block.max_jumps))):
            jumps, clock = work[rows.JUMPS, lane], work[rows.CLOCK, lane]
            earlier, then, old_pace = self.marks.get(runs[lane], (0.0, plan.clocks[runs[lane]], np.inf))
            end = plan.ends[runs[lane]]
            if jumps < earlier + PROJECT_AFTER / 8 and jumps <= self.block.max_jumps:
                continue
            pace = (jumps - earlier) / max(clock - then, 1e-290)
            self.marks[runs[lane]] = jumps, clock, pace
            keeps_pace = jumps > PROJECT_AFTER and pace > 0.998 * old_pace
            to_come = pace * (end - clock) if keeps_pace else 0.0
            if jumps + to_come > self.block.max_jumps:
                counts = work[rows.VALUES :].ravel()[lane :: plan.width][: plan.counters]
                raise SojournError(
                    f"The population runs away, or the rates are too fast: at t = {clock:.4g}, "
                    f"{self.block.labels[counts.argmax()]} is {counts.max():.3g}, and reaching t = {end:g} "
                    f"would take more than {self.block.max_jumps:.3g} events in one run. "
                    "Simulate a shorter time, use the method 'moments' or 'ode', or raise max_events."
                )
