"""Solves a program on one schedule, for many vectors of inputs."""

import functools
import itertools
import math
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..base.errors import SojournError
from . import parts
from .cache import MachineCode
from .control import step_control
from .layout import LANES, ROW_BYTES, Packed, address, flattened
from .memory import require_memory
from .native.plan import MAX_STEPS, Parts, Plan, Score, Status
from .native.workspace import SolverSizes, solver_workspace
from .program import Program
from .schedule import Schedule
from .sparsity import plan_elimination
from .threads import Spreader

MOST_VECTORS_IN_A_CHUNK = 256  # the tasks of a chunk that need a deep solve share its lanes
MOST_TASKS_IN_A_CHUNK = 4_096
SAMPLES_FOR_A_STATE = 10


class Scores:
    """How the outputs of each condition of a schedule make its log-likelihood."""

    def __init__(self, schedule: Schedule, scores: Sequence[Score], *, keeps_totals: bool = False) -> None:
        """Each score counts outputs in the order in which its timeline was given the readings.

        With `keeps_totals`, the residuals of each condition are followed by its log-likelihood, or NaN if it failed.
        """
        self.residual_counts = [score.residual_count for score in scores]
        self.packed = []
        self.given = scores
        outputs = schedule.program.outputs
        first = 0
        for places, score in zip(schedule.places, scores, strict=True):
            place = (outputs * places[:, None] + np.arange(outputs)).ravel()
            kept = score.residual_count + keeps_totals
            placed = score._replace(terms=place[score.terms], picks=place[score.picks])
            self.packed.append(Packed(placed._replace(first_residual=first, kept_count=kept)))
            first += kept
        self.kept_count = first


def _like_together(inputs: np.ndarray) -> np.ndarray | None:
    """An order in which like vectors share a batch, so that lanes wait less for each other; if there are enough."""
    count, size = inputs.shape
    if count < 256 or not size:
        return None
    bins = min(int(min(count / 4, 60_000) ** (1 / size)), 16)
    if bins < 2:
        return None
    columns = np.ascontiguousarray(inputs.T)
    edges = np.sort(columns[:, :128])[:, np.arange(1, bins) * 128 // bins]
    cells = np.zeros(count, np.uint16)
    for column, cuts in zip(columns, edges, strict=True):
        cells = cells * np.uint16(len(cuts) + 1) + (column > cuts[:, None]).sum(axis=0, dtype=np.uint16)
    return cells.argsort(kind="stable")


class _PreparedCall(NamedTuple):
    """A call of the driver with its arguments in place, and the arrays that they point to."""

    run: Callable[[], int]
    inputs: np.ndarray
    results: np.ndarray
    statuses: np.ndarray


class _ThreadMemory(threading.local):
    def __init__(self) -> None:
        self.workspace: tuple[np.ndarray, int] | None = None
        self.calls: dict[int, _PreparedCall] = {}  # by the number of vectors


class _Driver:
    """The compiled driver with one plan. While a caller holds it, all the memory that the plan points to is alive."""

    def __init__(
        self, schedule: Schedule, scores: Scores | None, tolerance: float, most_steps: int, width: int, stiff: bool
    ) -> None:
        program = schedule.program
        tapes = program.tapes
        dual = width == 2
        elimination, matrix = plan_elimination(program.jacobian(), program.states, width) if stiff else (None, 0)
        self.is_for_stiff_lanes = stiff
        chain = program.chain if _suits_uniformization(schedule) else None
        chain_table = chain.table(width) if chain else np.arange(0)
        self.sizes = _sizes(schedule, scores, width, matrix)
        if chain:
            self.sizes = self.sizes._replace(
                chain_states=width * chain.size, chain_pools=width * len(chain.pools), chain_words=len(chain_table)
            )
        self._workspace, regions = solver_workspace(self.sizes)
        what = f"Solving {self.sizes.states:,} equations at {self.sizes.readings:,} times"
        require_memory(self._workspace.rows * ROW_BYTES, what)
        self._scores = scores.packed if scores else []
        self._elimination = elimination and Packed(elimination)
        self._parts = parts_of(program, dual=dual, stiff=stiff)
        if not chain:
            self._parts.pop("uniformize", None)
        settings = np.zeros((*schedule.settings.shape, width))  # a setting has no slope
        settings[..., 0] = schedule.settings
        watched = (width * tapes.watched[:, None] + np.arange(width)).ravel()
        interpolated = np.arange(self.sizes.states) if program.has_hidden_switches else watched
        magnified_starts, magnified = flattened(program.magnified)
        plan = Plan(
            sizes=self.sizes,
            regions=regions,
            parts=Parts(**{name: code.address for name, code in self._parts.items()}),
            elimination=self._elimination.address if self._elimination else 0,
            table=program.table,
            code=tapes.code,
            constants=tapes.constants,
            sections=tapes.sections,
            switches=[(*(width * register for register in switch[:-1]), switch.is_floor) for switch in tapes.switches],
            triggers=[trigger._replace(time=width * trigger.time) for trigger in tapes.triggers],
            starts_steady=program.starts_steady,
            is_of_moments=program.is_of_moments,
            floor_register=width * program.floor_register,
            watched=watched,
            interpolated=interpolated,
            interpolated_count=len(interpolated),
            guarded=[width * row for row in program.guarded],
            guarded_count=len(program.guarded),
            magnified_starts=magnified_starts,
            magnified=magnified,
            magnified_count=len(program.magnified),
            chain=chain_table,
            speed_register=width * chain.speed_register if chain else 0,
            tolerance=tolerance,
            control=step_control(program, tolerance, most_steps, elimination),
            first_times=schedule.first_times,
            first_reading=schedule.first_reading,
            sources=width * schedule.sources[..., None] + np.arange(width),
            settings=settings,
            bounds=schedule.bounds,
            times=schedule.times,
            data=schedule.data,
            is_scored=scores is not None,
            scores=[score.address for score in self._scores],
            inputs_read=_inputs_read(schedule, scores) if scores and dual else (),
        )
        self._plan = Packed(plan)
        self._drive = parts.driver(dual=dual).callable(7)
        self._memory = _ThreadMemory()

    def _arguments(self, inputs: np.ndarray, results: np.ndarray, statuses: np.ndarray) -> tuple[int, ...]:
        assert inputs.size == len(results) * self.sizes.vector
        if self._memory.workspace is None:
            self._memory.workspace = self._workspace.allocate()
        arrays = (address(inputs), address(results), results.shape[1], address(statuses))
        return self._plan.address, self._memory.workspace[1], len(results), *arrays

    def run(self, inputs: np.ndarray, results: np.ndarray, statuses: np.ndarray) -> None:
        self._drive(*self._arguments(inputs, results, statuses))

    def run_prepared(self, inputs: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        calls = self._memory.calls
        if count not in calls:
            arrays = (np.empty(inputs.shape), np.empty((count, self.sizes.width)), np.empty(count, np.int32))
            calls[count] = _PreparedCall(functools.partial(self._drive, *self._arguments(*arrays)), *arrays)
        run, given, results, statuses = calls[count]
        given[...] = inputs
        run()
        return results, statuses


def parts_of(program: Program, *, dual: bool, stiff: bool) -> dict[str, MachineCode]:
    """The fields of `Parts` that a program needs. Whatever the cache lacks is compiled."""
    needed = {
        "kernel": program.kernel.code(dual=dual),
        "interpreter": parts.interpreter(dual=dual),
        "explicit": parts.explicit_stepper(),
    }
    if program.floor_follows_state:
        needed |= {"set_floors": parts.set_floors(), "review_step": parts.review_step()}
    if program.tapes.switches or program.tapes.triggers:
        needed["apply_switches"] = parts.apply_switches()
    if program.has_hidden_switches:
        needed["find_switch"] = parts.find_switch()
    if program.chain:
        needed["uniformize"] = parts.uniformize()
    if stiff:
        needed["implicit"] = parts.implicit_stepper()
        needed["jacobian"] = program.jacobian().kernel.code(dual=dual)
        needed["weigh_rounding"] = parts.weigh_rounding()
    return needed


def _suits_uniformization(schedule: Schedule) -> bool:
    """Each jump adds to the samples of every time, which must not be most of the work."""
    program = schedule.program
    if program.chain is None or schedule.bounds.shape[1] > 2:
        return False
    return schedule.times.shape[1] * (len(program.tapes.watched) + 1) < SAMPLES_FOR_A_STATE * program.states


def _inputs_read(schedule: Schedule, scores: Scores) -> np.ndarray:
    by_output = schedule.program.inputs_read()
    used = [np.concatenate([score.terms, score.picks]).astype(int) % schedule.program.outputs for score in scores.given]
    pairs = zip(schedule.conditions, used, strict=True)
    return np.array(
        [by_output[min(condition, len(by_output) - 1), outputs].any(axis=0) for condition, outputs in pairs]
    )


def _sizes(schedule: Schedule, scores: Scores | None, width: int, matrix: int) -> SolverSizes:
    program = schedule.program
    conditions = len(schedule.times)
    batches = max(1, min(MOST_VECTORS_IN_A_CHUNK, MOST_TASKS_IN_A_CHUNK // conditions) // LANES)
    return SolverSizes(
        width=width,
        registers=width * program.tapes.registers,
        vector=width * schedule.vector_size,
        inputs=width * program.inputs,
        settings=width * len(program.tapes.settings),
        states=width * program.states,
        floors=max(1, width * program.states * program.floor_follows_state),
        watched=width * len(program.tapes.watched),
        outputs=width * program.outputs,
        segments=len(schedule.first_times) - 1,
        times=schedule.times.shape[1],
        times_in_a_segment=max(end - first for first, end in itertools.pairwise(schedule.first_times.tolist())),
        readings=schedule.data.shape[1],
        data_width=program.data_width,
        residuals=max(scores.residual_counts) if scores else 0,
        conditions=conditions,
        vectors_in_a_chunk=LANES * batches,
        switches=len(program.tapes.switches),
        triggers=len(program.tapes.triggers),
        matrix=matrix,
    )


class Solver:
    """With `dual`, every input and result is followed by its slope along the caller's direction."""

    def __init__(
        self,
        schedule: Schedule,
        tolerance: float,
        scores: Scores | None = None,
        *,
        dual: bool = False,
        most_steps: int = MAX_STEPS,
    ) -> None:
        if not 1e-13 <= tolerance <= 1e-2:
            raise SojournError(f"The tolerance must lie between 1e-13 and 1e-2, not {tolerance:g}.")
        self._schedule = schedule
        self._residual_count = scores.kept_count if scores else 0
        self._new_driver = functools.partial(_Driver, schedule, scores, tolerance, most_steps, 2 if dual else 1)
        self._driver = self._new_driver(stiff=False)
        self._spreader = Spreader(len(schedule.times))

    def outputs(self, inputs: np.ndarray, workers: int | None = 1) -> tuple[np.ndarray, np.ndarray]:
        """The outputs of the only condition, as (vectors, readings, outputs), and a status for each vector."""
        (places,) = self._schedule.places
        shape = (len(inputs), len(places), self._driver.sizes.outputs)
        require_memory(8 * math.prod(shape), f"A result of {shape[0]:,} solutions at {shape[1]:,} times")
        results, statuses = self._run(inputs, shape[1] * shape[2], workers)
        is_in_order = (places[1:] > places[:-1]).all()
        return results.reshape(shape) if is_in_order else results.reshape(shape)[:, places], statuses

    def scores(
        self, inputs: np.ndarray, workers: int | None = 1, *, residuals: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each vector, its residuals if asked for and then its log-likelihood; and a status."""
        numbers = self._residual_count + 1 if residuals else 1
        return self._run(inputs, self._driver.sizes.width * numbers, workers)

    def few_scores(self, inputs: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Like `scores`, but into this thread's own arrays, and a stiff vector may be left unsolved."""
        return self._driver.run_prepared(inputs, count)

    def _run(self, inputs: np.ndarray, stride: int, workers: int | None) -> tuple[np.ndarray, np.ndarray]:
        inputs = np.ascontiguousarray(inputs, dtype=float)
        results = np.zeros((len(inputs), stride))  # a condition that is not solved has no slopes
        statuses = np.empty(len(inputs), np.int32)

        def piece(first: int, end: int) -> None:
            self._piece(inputs[first:end], results[first:end], statuses[first:end])

        if len(inputs) <= LANES:
            self._piece(inputs, results, statuses)
        else:
            self._spreader.run(piece, len(inputs), workers)
        return results, statuses

    def _piece(self, inputs: np.ndarray, results: np.ndarray, statuses: np.ndarray) -> None:
        order = _like_together(inputs) if results.shape[1] == 1 else None
        if order is None:
            self._driver.run(inputs, results, statuses)
        else:
            self._driver.run(inputs[order], results, statuses)
            results[order] = results.copy()
            statuses[order] = statuses.copy()
        if not np.count_nonzero(statuses):
            return
        stiff = np.flatnonzero(statuses == Status.UNSOLVED)
        if stiff.size:
            new_results = results[stiff]
            new_statuses = statuses[stiff]
            self._with_implicit_method().run(inputs[stiff], new_results, new_statuses)
            results[stiff] = new_results
            statuses[stiff] = new_statuses

    def _with_implicit_method(self) -> _Driver:
        """It is planned and compiled only once a lane needs it."""
        if not self._driver.is_for_stiff_lanes:
            self._driver = self._new_driver(stiff=True)
        return self._driver
