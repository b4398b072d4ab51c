"""Moments and deterministic solutions of a model, for one set of parameters or many."""

import functools
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.errors import SojournError, SojournWarning
from ..compiler import noise
from ..compiler.assembly import assemble
from ..compiler.equations.deterministic import rate_equations
from ..compiler.equations.moments import all_statistics, moment_equations
from ..compiler.hidden import HiddenLayer
from ..inference.data import summary_frame
from ..runtime.likelihood import Tally
from ..runtime.parts import Kernel
from ..runtime.program import Program
from ..runtime.solver import Solver, checked_times
from .outputs import Wanted, output_values
from .trajectories import Trajectories

if TYPE_CHECKING:
    import pandas as pd

Statistics = tuple[tuple[str, ...], ...]


class Solvable:
    """A program, with a solver for the times that it was last asked for."""

    def __init__(self, layer: HiddenLayer, assembled: tuple[Program, Kernel], approximation: str | None = None) -> None:
        self.network, (self.program, self.kernel), self.approximation = layer.network, assembled, approximation
        self._latest: tuple[Any, Solver] | None = None

    def __call__(self, times: np.ndarray, inputs: np.ndarray, tolerance: float, workers: int | None) -> np.ndarray:
        """The outputs as (sets, times, outputs). A failed solve is an error, or NaN if others succeed."""
        key, latest = (times.tobytes(), tolerance), self._latest
        if latest is None or latest[0] != key:
            self._latest = latest = key, Solver(self.program, self.kernel, times, tolerance=tolerance)
        results, statuses = latest[1].outputs(inputs, workers)
        if failed := np.count_nonzero(statuses):
            self.network.enforce_checks(inputs)
            tally = Tally()
            tally.record_failures(statuses)
            file = self.network.definition.source.file
            if failed == len(inputs):
                raise SojournError(f"{file} cannot be solved to t = {times.max():g}: {'; '.join(tally.failures)}.")
            message = f"{file}: {failed:,} of {len(inputs):,} solves failed, and are NaN ({tally.report()})."
            warnings.warn(message, SojournWarning, stacklevel=4)
            results[statuses > 0] = np.nan
        return results


@functools.lru_cache(maxsize=32)
def moment_program(layer: HiddenLayer, statistics: Statistics, closure: str, inputs: int) -> Solvable:
    equations = moment_equations(layer, statistics, closure)
    return Solvable(layer, assemble(layer.network, equations, equations.results, inputs), equations.approximation)


@functools.lru_cache(maxsize=32)
def rate_program(
    layer: HiddenLayer, request: Wanted, noisy: bool, inputs: int
) -> tuple[Solvable, tuple[str, ...], tuple[str, ...]]:
    """The program, its named outputs, and those for a table. If `noisy`, the arguments of each noise follow."""
    values, columns = output_values(layer, request)
    arguments = [value for line in layer.network.noises.values() for value in noise.guarded_arguments(line) if noisy]
    assembled = assemble(layer.network, rate_equations(layer), [*values.values(), *arguments], inputs)
    return Solvable(layer, assembled), tuple(values), columns


def approximation_note(approximation: str) -> str:
    return f"The moments are approximate: they rest on {approximation}. Check them against the method 'ssa'."


def moments(
    layer: HiddenLayer,
    times: Any,
    inputs: np.ndarray,
    *,
    is_batch: bool,
    closure: str,
    means_only: bool,
    tolerance: float,
    workers: int | None,
) -> "pd.DataFrame":
    times = checked_times(times, layer.network.start)
    statistics = tuple(s for s in all_statistics([*layer.network.observables]) if len(s) == 1 or not means_only)
    program = moment_program(layer, statistics, closure, inputs.shape[1])
    frame = moment_frame(times, statistics, program(times, inputs, tolerance, workers))
    if is_batch:
        frame.insert(0, "set", np.arange(1, len(inputs) + 1).repeat(len(frame) // len(inputs)))
    frame.attrs["approximation"] = program.approximation
    if program.approximation:
        warnings.warn(approximation_note(program.approximation), SojournWarning, stacklevel=3)
    return frame


def moment_frame(times: np.ndarray, statistics: Sequence[tuple[str, ...]], values: np.ndarray) -> "pd.DataFrame":
    """A summary without errors, from values as (sets, times, statistics)."""
    time = np.broadcast_to(times[:, None], values.shape).ravel()
    return summary_frame(time, statistics, values.ravel(), entries=np.arange(values.size) % len(statistics))


def solve(
    layer: HiddenLayer,
    times: Any,
    inputs: np.ndarray,
    request: Wanted,
    *,
    runs: int | None,
    random: np.random.Generator | None,
    tolerance: float,
    workers: int | None,
) -> Trajectories:
    """With `random`, the noisy observables are measured. With `runs`, each array has that many rows."""
    network, times = layer.network, checked_times(times, layer.network.start)
    if random and not network.noises:
        raise SojournError(
            f"{network.definition.source.file} has no measurement noise to add. "
            "Give it a line such as 'observe X ~ normal(X, sigma)'."
        )
    program, names, columns = rate_program(layer, request, random is not None, inputs.shape[1])
    solved = program(times, inputs, tolerance, workers).transpose(2, 0, 1)
    if runs is None:
        solved = solved[:, 0]
    elif runs > len(inputs):
        solved = solved.repeat(runs, axis=1)
    arrays = dict(zip(names, solved, strict=False))
    if random:
        arrays |= noise.draw_all(network.noises, solved[len(names) :], random)
        if request == Wanted():
            columns = tuple(network.noises)
    return Trajectories(times, arrays, columns)
