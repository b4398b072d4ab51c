"""Solves a program for many input vectors at a fixed set of times."""

import functools
import math
import threading
from typing import Any

import numpy as np

from ..base.errors import SojournError
from . import parts, sparsity
from .layout import LANES, ROW_BYTES, Packed, address, aligned_rows
from .memory import require_memory
from .plan import Plan, Score, Status
from .program import Program
from .threads import Spreader

DEFAULT_TOLERANCE = 1e-6
SAMPLE_ROWS = 1 << 16  # a segment ends when its samples fill this many rows


def checked_times(times: Any, start: float) -> np.ndarray:
    try:
        values = np.atleast_1d(np.asarray(times, dtype=float))
    except (TypeError, ValueError):
        raise SojournError("The times must be numbers.") from None
    if values.ndim != 1 or not values.size or not np.isfinite(values).all():
        raise SojournError("The times must be a list of one or more finite numbers.")
    if values.min() < start:
        raise SojournError(
            f"Time {values.min():g} is before the model's start, {start:g}. Move the start with 'start at'."
        )
    return values


def _segments(program: Program, times: np.ndarray, most: int) -> tuple[list[float], list[int]]:
    """Cut at every event, and after `most` times. A time on a cut belongs to the segment after it."""
    cuts = [(program.start, range(0)), *(event for event in program.tapes.events if event[0] <= times[-1])]
    cuts = sorted(cuts + [(float(time), range(0)) for time in times[most::most]], key=lambda cut: cut[0])
    firsts = [*np.searchsorted(times, [time for time, _ in cuts]).tolist(), len(times)]
    words = [word for s, (_, code) in enumerate(cuts) for word in (firsts[s], firsts[s + 1], code.start, code.stop)]
    return [*(time for time, _ in cuts), times[-1]], words


def _neighbourly(inputs: np.ndarray) -> np.ndarray | None:
    """An order in which like vectors share a batch, so that lanes wait less for each other; if there are enough."""
    count, size = inputs.shape
    if count < 256 or not size or (bins := int(min(count / 4, 60_000) ** (1 / size))) < 2:
        return None
    columns = np.ascontiguousarray(inputs.T)
    edges = np.sort(columns[:, :128])[:, np.arange(1, min(bins, 16)) * 128 // min(bins, 16)]
    cells = np.zeros(count, np.uint16)
    for column, cuts in zip(columns, edges, strict=True):
        cells = cells * np.uint16(len(cuts) + 1) + (column > cuts[:, None]).sum(axis=0, dtype=np.uint16)
    return cells.argsort(kind="stable")


class Solver:
    """With `dual`, every input and result is followed by its slope along the caller's direction."""

    def __init__(
        self,
        program: Program,
        kernel: parts.Kernel,
        times: Any,
        *,
        data: np.ndarray | None = None,
        score: Score | None = None,
        tolerance: float = DEFAULT_TOLERANCE,
        dual: bool = False,
    ) -> None:
        if not 1e-13 <= tolerance <= 1e-2:
            raise SojournError(f"The tolerance must lie between 1e-13 and 1e-2, not {tolerance:g}.")
        self._width = 2 if dual else 1
        self._kernel = kernel
        self._plan = self._make_plan(program, checked_times(times, program.start), data, tolerance)
        self._packed = Packed(self._plan)
        self._score = None if score is None else Packed(score)
        self._residuals = 0 if score is None else score.residual_count
        self._drive = parts.driver(dual=dual).callable(10)
        self._explicit = parts.part("explicit").address
        plan = self._plan
        scratch = max(2 + 8 * plan.states + 3 * plan.watched_count, self._width * (self._residuals + 1))
        self._rows = plan.scratch_at + scratch
        require_memory(self._rows * ROW_BYTES, f"Solving {plan.states:,} equations at {plan.reading_count:,} times")
        self._spreader = Spreader()
        self._local = threading.local()

    def _make_plan(self, program: Program, requested: np.ndarray, data: np.ndarray | None, tolerance: float) -> Plan:
        tapes, width = program.tapes, self._width
        readings = np.argsort(requested, kind="stable")
        times, firsts = np.unique(requested[readings], return_index=True)
        watched = (width * tapes.watched[:, None] + np.arange(width)).ravel()
        # Cuts must not depend on the width, or gradients would come from other steps than values.
        most = min(len(times), max(16, SAMPLE_ROWS // max(1, len(tapes.watched))))
        bounds, segments = _segments(program, times, most)
        sizes = [
            tapes.registers,
            program.inputs,
            program.states,
            most * len(tapes.watched),
            len(requested) * program.outputs,
        ]
        inputs_at, state_at, samples_at, outputs_at, scratch_at = (width * np.cumsum(sizes)).tolist()
        return Plan(
            kernel=self._kernel.code(dual=width == 2).address,
            interpreter=parts.interpreter(dual=width == 2).address,
            table=program.table,
            code=tapes.code,
            constants=tapes.constants,
            inputs=width * program.inputs,
            states=width * program.states,
            outputs=width * program.outputs,
            setup_end=tapes.setup.stop,
            readout_start=tapes.readout.start,
            readout_end=tapes.readout.stop,
            floor_register=width * program.floor_register,
            floor_follows_state=program.floor_follows_state,
            watched=watched,
            watched_count=len(watched),
            guarded=[width * row for row in program.guarded],
            guarded_count=len(program.guarded),
            # Nonlinear dynamics can amplify local errors, so they are held tighter than the accuracy asked for.
            tolerance=tolerance / 10 if program.floor_follows_state else tolerance,
            # A quiet state says nothing of a pulse to come, so steps must not leap far.
            longest_step=(times[-1] - program.start) / 200 if program.time_dependent else math.inf,
            segment_count=len(bounds) - 1,
            bounds=bounds,
            segments=segments,
            times=times,
            reading_count=len(requested),
            first_reading=[*firsts.tolist(), len(requested)],
            readings=readings,
            data=[] if data is None else data,
            data_width=0 if data is None else data.shape[1],
            inputs_at=inputs_at,
            state_at=state_at,
            samples_at=samples_at,
            outputs_at=outputs_at,
            scratch_at=scratch_at,
        )

    def outputs(self, inputs: np.ndarray, workers: int | None = 1) -> tuple[np.ndarray, np.ndarray]:
        """The outputs, as (vectors, times, outputs), and a status for each vector."""
        shape = (len(inputs), self._plan.reading_count, self._plan.outputs)
        require_memory(8 * math.prod(shape), f"A result of {shape[0]:,} solutions at {shape[1]:,} times")
        results, statuses = self._run(inputs, 0, shape[1] * shape[2], workers)
        return results.reshape(shape), statuses

    def scores(
        self, inputs: np.ndarray, workers: int | None = 1, *, residuals: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each vector, its residuals if asked for and then its log-likelihood; and a status."""
        assert self._score is not None
        return self._run(inputs, self._score.address, self._width * (1 + residuals * self._residuals), workers)

    def few_scores(self, inputs: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Like `scores`, but into this thread's own arrays, and with stiff lanes left unfinished."""
        try:
            call, given, results, statuses = self._local.few[count]
        except (AttributeError, KeyError):
            call, given, results, statuses = (
                vars(self._local).setdefault("few", {}).setdefault(count, self._few(inputs, count))
            )
        given[...] = inputs
        call()
        return results, statuses

    def _few(self, inputs: np.ndarray, count: int) -> tuple[Any, ...]:
        assert self._score is not None and inputs.size == count * self._plan.inputs
        given, results, statuses = np.empty(inputs.shape), np.empty((count, self._width)), np.empty(count, np.int32)
        memory, workspace = aligned_rows(self._rows)
        arrays = address(given), address(results), self._width, address(statuses)
        call = functools.partial(
            self._drive, self._packed.address, self._score.address, self._explicit, 0, workspace, count, *arrays
        )
        vars(call)["memory"] = memory  # the call holds only its address
        return call, given, results, statuses

    def _run(self, inputs: np.ndarray, score: int, stride: int, workers: int | None) -> tuple[np.ndarray, np.ndarray]:
        inputs = np.ascontiguousarray(inputs, dtype=float)
        count = len(inputs)
        assert inputs.size == count * self._plan.inputs
        results, statuses = np.empty((count, stride)), np.empty(count, np.int32)
        if count <= LANES:
            self._piece(score, inputs, results, statuses)
        else:
            self._spreader.run(
                lambda a, b: self._piece(score, inputs[a:b], results[a:b], statuses[a:b]), count, workers
            )
        return results, statuses

    def _piece(self, score: int, inputs: np.ndarray, results: np.ndarray, statuses: np.ndarray) -> None:
        if results.shape[1] == 1 and (order := _neighbourly(inputs)) is not None:
            self._call(score, self._explicit, 0, self._rows, inputs[order], results, statuses)
            results[order], statuses[order] = results.copy(), statuses.copy()
        else:
            self._call(score, self._explicit, 0, self._rows, inputs, results, statuses)
        if not np.count_nonzero(statuses):
            return
        stiff = np.flatnonzero(statuses == Status.STIFF)
        if stiff.size:
            again, outcome = results[stiff], statuses[stiff]
            stepper, pattern, rows = self._implicit
            self._call(score, stepper, pattern.address, rows, inputs[stiff], again, outcome)
            results[stiff], statuses[stiff] = again, outcome

    def _call(
        self,
        score: int,
        stepper: int,
        pattern: int,
        rows: int,
        inputs: np.ndarray,
        results: np.ndarray,
        statuses: np.ndarray,
    ) -> None:
        local = self._local
        if getattr(local, "rows", 0) < rows:
            local.rows, (local.memory, local.address) = rows, aligned_rows(rows)
        arrays = address(inputs), address(results), results.shape[1], address(statuses)
        self._drive(self._packed.address, score, stepper, pattern, local.address, len(inputs), *arrays)

    @functools.cached_property
    def _implicit(self) -> tuple[int, Packed, int]:
        plan = self._plan
        columns = sparsity.probe(self._kernel.code(), plan.table, plan.inputs_at, plan.states // self._width)
        pattern = sparsity.plan_elimination(sparsity.with_slopes(columns) if self._width == 2 else columns)
        rows = max(self._rows, plan.scratch_at + 2 + 9 * plan.states + pattern.slots)
        return parts.part("implicit").address, Packed(pattern), rows
