"""Moments and deterministic solutions of a model, for one set of parameters or many."""

import functools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import SojournError, SojournWarning
from ..base.frames import Variables, summary_frame
from ..compiler import noise
from ..compiler.assembly import assemble
from ..compiler.equations.deterministic import rate_equations
from ..compiler.equations.moments import all_statistics, moment_equations
from ..compiler.hidden import HiddenLayer
from ..compiler.network import Network
from ..runtime.program import Program
from ..runtime.schedule import Schedule, Timeline, checked_times
from ..runtime.solver import Solver
from ..runtime.tally import Tally
from .outputs import OutputChoice, output_values
from .trajectories import Trajectories

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Batch:
    """Solves to do: a layer at some times, for each row of its inputs."""

    layer: HiddenLayer
    times: np.ndarray
    inputs: np.ndarray  # (sets, inputs)
    tolerance: float
    workers: int | None

    @classmethod
    def checked(
        cls, layer: HiddenLayer, times: ArrayLike, inputs: np.ndarray, tolerance: float, workers: int | None
    ) -> "Batch":
        return cls(layer, checked_times(times, layer.network.start), inputs, tolerance, workers)


class Solvable:
    """A program, with a solver for the times that it was last asked for."""

    def __init__(self, program: Program, approximation: str | None = None) -> None:
        self.program = program
        self.approximation = approximation
        self._latest: tuple[tuple[bytes, float], Solver] | None = None

    def __call__(self, batch: Batch) -> np.ndarray:
        """The outputs as (sets, times, outputs). A failed solve is an error, or NaN if others succeed."""
        key = (batch.times.tobytes(), batch.tolerance)
        latest = self._latest
        if latest is None or latest[0] != key:
            schedule = Schedule.of([Timeline(self.program, batch.times)])
            latest = self._latest = key, Solver(schedule, batch.tolerance)
        results, statuses = latest[1].outputs(batch.inputs, batch.workers)
        if np.count_nonzero(statuses):
            _report_failures(batch, statuses)
            results[statuses > 0] = np.nan
        return results


def _report_failures(batch: Batch, statuses: np.ndarray) -> None:
    batch.layer.network.enforce_checks(batch.inputs)
    tally = Tally()
    tally.record_failures(statuses)
    file = batch.layer.network.definition.source.file
    if statuses.all():
        raise SojournError(f"{file} cannot be solved to t = {batch.times.max():g}: {'; '.join(tally.failures)}.")
    message = f"{file}: {tally.failures.total():,} of {len(statuses):,} solves failed, and are NaN ({tally.report()})."
    warnings.warn(message, SojournWarning, stacklevel=5)


@functools.lru_cache(maxsize=32)
def moment_program(layer: HiddenLayer, statistics: tuple[Variables, ...], closure: str, inputs: int) -> Solvable:
    equations = moment_equations(layer, statistics, closure)
    return Solvable(assemble(layer.network, equations, equations.results, inputs), equations.approximation)


def solve_moments(batch: Batch, statistics: tuple[Variables, ...], closure: str) -> np.ndarray:
    """As (sets, times, statistics)."""
    return moment_program(batch.layer, statistics, closure, batch.inputs.shape[1])(batch)


def approximation_note(approximation: str) -> str:
    return f"The moments are approximate: they rest on {approximation}. Check them against the method 'ssa'."


def moment_table(batch: Batch, closure: str, *, means_only: bool, number_sets: bool) -> "pd.DataFrame":
    statistics = tuple(s for s in all_statistics([*batch.layer.network.observables]) if len(s) == 1 or not means_only)
    sets, inputs = batch.inputs.shape
    program = moment_program(batch.layer, statistics, closure, inputs)
    frame = moment_frame(batch.times, statistics, program(batch))
    if number_sets:
        frame.insert(0, "set", np.arange(1, sets + 1).repeat(len(frame) // sets))
    frame.attrs["approximation"] = program.approximation
    if program.approximation:
        warnings.warn(approximation_note(program.approximation), SojournWarning, stacklevel=3)
    return frame


def moment_frame(times: np.ndarray, statistics: Sequence[Variables], values: np.ndarray) -> "pd.DataFrame":
    """A summary without errors, from values as (sets, times, statistics)."""
    time = np.broadcast_to(times[:, None], values.shape).ravel()
    return summary_frame(time, statistics, values.ravel(), entries=np.arange(values.size) % len(statistics))


@dataclass(frozen=True, eq=False)
class RateProgram:
    solvable: Solvable
    names: tuple[str, ...]  # of its first outputs; the arguments of each noise may follow
    columns: tuple[str, ...]  # those of the names that go in a table


@functools.lru_cache(maxsize=32)
def rate_program(layer: HiddenLayer, choice: OutputChoice, with_noise: bool, inputs: int) -> RateProgram:
    values, columns = output_values(layer, choice)
    outputs = list(values.values())
    if with_noise:
        outputs += [value for line in layer.network.noises.values() for value in noise.guarded_arguments(line)]
    program = assemble(layer.network, rate_equations(layer), outputs, inputs)
    return RateProgram(Solvable(program), tuple(values), columns)


def solve(batch: Batch, choice: OutputChoice, *, runs: int | None, random: np.random.Generator | None) -> Trajectories:
    """With `random`, the noisy observables are measured. With `runs`, each array has that many rows."""
    network = batch.layer.network
    if random:
        _require_noise(network)
    program = rate_program(batch.layer, choice, random is not None, batch.inputs.shape[1])
    solved = program.solvable(batch).transpose(2, 0, 1)
    if runs is None:
        solved = solved[:, 0]
    elif runs > len(batch.inputs):
        solved = solved.repeat(runs, axis=1)
    arrays = dict(zip(program.names, solved, strict=False))
    columns = program.columns
    if random:
        arrays |= noise.draw_all(network.noises, solved[len(program.names) :], random)
        if choice == OutputChoice():
            columns = tuple(network.noises)
    return Trajectories(batch.times, arrays, columns)


def _require_noise(network: Network) -> None:
    if not network.noises:
        raise SojournError(
            f"{network.definition.source.file} has no measurement noise to add. "
            "Give it a line such as 'observe X ~ normal(X, sigma)'."
        )
