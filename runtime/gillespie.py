"""Runs a block of Gillespie trajectories over one span of time, on threads."""

import functools
import threading
from dataclasses import dataclass, field

import numpy as np

from ..base.errors import SojournError
from . import jump_plan as rows
from . import parts
from .jump_plan import JumpPlan, JumpTables
from .layout import LANES, Packed, aligned_rows
from .memory import require_memory
from .threads import Spreader

MAX_JUMPS = 2_000_000_000
STEPS_A_CALL = 1 << 19  # few enough for Ctrl-C to be seen at once
PROJECT_AFTER = 30_000_000  # jumps; a shorter burst may still die down
PATH_ROWS = 1 << 14


class PropensityError(Exception):
    """A propensity is negative, infinite or NaN in this state. The caller knows the channels, and says which."""

    def __init__(self, run: int, state: np.ndarray, time: float) -> None:
        self.run, self.state, self.time = run, state, time


@dataclass(frozen=True, eq=False)
class Engine:
    """A generated kernel that holds a run in each lane, or tables for the engine that holds one run."""

    counters: int
    kernel: parts.Kernel | None = None
    tables: JumpTables | None = None
    registers: int = 0

    @functools.cached_property
    def _sparse(self) -> tuple[Packed, int]:
        assert self.tables is not None
        scratch_at = rows.VALUES + (self.tables.value_count + self.counters) // LANES + 1
        registers_at = scratch_at + 4 + self.tables.first_leaf + 1
        interpreter = parts.interpreter(dual=False).address if len(self.tables.code) > 2 else 0
        tables = self.tables._replace(interpreter=interpreter, scratch_at=scratch_at, registers_at=registers_at)
        return Packed(tables), registers_at + self.registers

    def load(self, coefficients: int) -> tuple[int, int, int, int]:
        """The addresses of the code and of its tables, the runs that it holds, and the rows that it works in."""
        if self.kernel:
            return self.kernel.code().address, 0, LANES, rows.VALUES + 2 * self.counters + coefficients
        return parts.part("sparse_jumps").address, self._sparse[0].address, 1, self._sparse[1]


@dataclass(eq=False)
class Block:
    engine: Engine
    labels: tuple[str, ...]  # of the counters, for messages
    states: np.ndarray  # (runs, counters); it is advanced in place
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

    def advance(self, start: float, end: float, samples: range, key: int) -> None:
        engine, tables, width, used = self.engine.load(self.coefficients.shape[1])
        plan = JumpPlan(
            engine=engine,
            tables=tables,
            width=width,
            counters=self.engine.counters,
            states=self.states,
            coefficient_count=self.coefficients.shape[1],
            coefficients=self.coefficients,
            coefficient_stride=self.coefficients.shape[1] * (len(self.coefficients) > 1),
            key=key,
            start=start,
            end=end,
            times=self.times,
            first_sample=samples.start,
            end_sample=samples.stop,
            watched=self.watched,
            watched_count=len(self.watched),
            samples=self.samples,
            sample_stride=self.samples[0].size,
            path_capacity=PATH_ROWS * self.record_paths,
            path_at=used,
        )
        packed = Packed(plan)

        def piece(first: int, stop: int) -> None:
            try:
                self._run(plan, packed, first, stop)
            except BaseException:
                self._abandoned.set()
                raise

        try:
            self.spreader.run(piece, len(self.states), self.workers)
        except BaseException:
            self._abandoned.set()
            raise

    def _run(self, plan: JumpPlan, packed: Packed, first: int, stop: int) -> None:
        columns = 2 + plan.watched_count
        work, address = aligned_rows(plan.path_at + plan.path_capacity * columns // LANES)
        words = work.view(np.int64)
        progress = words[rows.PROGRESS]
        words[rows.RUN], work[rows.STOP] = -1, np.inf
        progress[rows.NEXT_RUN], progress[rows.END_RUN], progress[rows.FAILED_LANE] = first, stop, -1
        drive, watchdog = parts.part("jump_driver").callable(3), _Watchdog(self, plan)
        while not self._abandoned.is_set():
            progress[rows.STEPS_LEFT], progress[rows.PATH_LENGTH] = STEPS_A_CALL, 0
            drive(packed.address, address, stop - first)
            if self.record_paths:
                self.paths.append(work[plan.path_at :].reshape(-1, columns)[: progress[rows.PATH_LENGTH]].copy())
                remedy = "Record fewer runs or a shorter time."
                require_memory(4 * len(self.paths) * self.paths[-1].nbytes, "Recording every jump", remedy)
            if (lane := progress[rows.FAILED_LANE]) >= 0:
                values = work[rows.VALUES :].ravel()[lane :: plan.width]
                state = values[plan.counters + plan.coefficient_count :][: plan.counters]
                time = values[plan.counters + plan.coefficient_count - 3] if plan.tables else plan.start
                raise PropensityError(int(words[rows.RUN, lane]), state, time)
            if progress[rows.FINISHED] == stop - first:
                return
            watchdog.check(work)


class _Watchdog:
    """Refuses a run that is past the limit on jumps, or whose pace, not slowing, will take it there."""

    def __init__(self, block: Block, plan: JumpPlan) -> None:
        self.block, self.plan = block, plan
        self.marks: dict[int, tuple[float, float, float]] = {}  # by run: jumps, clock, pace

    def check(self, work: np.ndarray) -> None:
        plan, runs = self.plan, work.view(np.int64)[rows.RUN]
        for lane in np.flatnonzero((runs >= 0) & (work[rows.JUMPS] > min(PROJECT_AFTER / 2, self.block.max_jumps))):
            jumps, clock = work[rows.JUMPS, lane], work[rows.CLOCK, lane]
            earlier, then, old_pace = self.marks.get(runs[lane], (0.0, plan.start, np.inf))
            if jumps < earlier + PROJECT_AFTER / 8 and jumps <= self.block.max_jumps:
                continue
            pace = (jumps - earlier) / max(clock - then, 1e-290)
            self.marks[runs[lane]] = jumps, clock, pace
            projects = jumps > PROJECT_AFTER and pace > 0.998 * old_pace
            if jumps + projects * pace * (plan.end - clock) > self.block.max_jumps:
                counts = work[rows.VALUES :].ravel()[lane :: plan.width][: plan.counters]
                raise SojournError(
                    f"The population runs away, or the rates are too fast: at t = {clock:.4g}, "
                    f"{self.block.labels[counts.argmax()]} is {counts.max():.3g}, and reaching t = {plan.end:g} "
                    f"would take more than {self.block.max_jumps:.3g} events in one run. "
                    "Simulate a shorter time, use the method 'moments' or 'ode', or raise max_events."
                )
