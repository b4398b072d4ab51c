"""Gillespie ensembles as results: counts at given times, whole paths, or running moments."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import SojournError
from ..base.options import RunOptions
from ..base.seeds import checked_seed
from ..compiler.equations.moments import all_statistics
from ..compiler.hidden import HiddenLayer
from ..runtime.memory import require_memory
from ..runtime.schedule import checked_times
from .ensemble import Ensemble, Request
from .outputs import output_choice, output_values
from .parameters import Binding, numbers
from .solving import moment_frame
from .stationary import finite_request
from .trajectories import Trajectories

if TYPE_CHECKING:
    import pandas as pd

ensemble_of = functools.lru_cache(maxsize=16)(Ensemble)


def run_count(runs: int | None, lengths: Mapping[str, int]) -> int:
    """The number of runs, which any list of values must match."""
    runs = max(lengths.values(), default=1) if runs is None else runs
    if not (isinstance(runs, int | float | np.integer) and runs >= 1 and runs % 1 == 0):
        raise SojournError(f"The number of runs must be a whole number from 1, not {runs!r}.")
    for what, length in lengths.items():
        if length != runs:
            raise SojournError(f"There are {length:,} {what} for {runs:,} runs. Give one for each run.")
    return int(runs)


class Simulation:
    def __init__(self, layer: HiddenLayer, times: ArrayLike, binding: Binding, options: RunOptions) -> None:
        self.times = checked_times(times, layer.network.start)
        self.ensemble = ensemble_of(layer)
        layer.network.enforce_checks(binding.inputs)
        initial = {} if options.initial is None else options.initial
        counts = {name: numbers(name, value) for name, value in initial.items()}
        lengths = {f"initial counts of '{name}'": len(array) for name, array in counts.items() if array.ndim}
        if binding.is_batch:
            lengths["sets of parameters"] = len(binding.inputs)
        self._runs = run_count(options.runs, lengths)
        self.values, self.columns = output_values(layer, output_choice(options.outputs, options.hidden))
        distinct, self._order = np.unique(self.times, return_inverse=True)
        self._in_order = np.array_equal(distinct, self.times)
        request = Request(
            outputs={},
            times=distinct,
            inputs=binding.inputs,
            runs=self._runs,
            initial={name: np.broadcast_to(array, self._runs) for name, array in counts.items()},
            random=np.random.default_rng(checked_seed(options.seed)),
            workers=options.workers,
            max_events=options.max_events,
        )
        if counts and (layer.network.starts_steady or distinct[-1] == np.inf):
            raise SojournError("Gillespie runs cannot take 'start steady' or 'inf' with initial counts for each run.")
        self._request = functools.partial(dataclasses.replace, finite_request(layer, request, ensemble_of))

    def _kind(self, name: str) -> type[np.number]:
        return np.int64 if self.ensemble.is_whole(self.values[name]) else np.float64

    def counts(self) -> Trajectories:
        shape = (self._runs, len(self.times))
        what = f"Keeping {shape[0]:,} runs at {shape[1]:,} times"
        remedy = "Ask for fewer, or keep only their moments (--moments, or simulate_moments)."
        require_memory(8 * math.prod(shape) * len(self.values), what, remedy)
        arrays: dict[str, np.ndarray] = {name: np.empty(shape, self._kind(name)) for name in self.values}
        first = 0
        for block in self.ensemble.samples(self._request(outputs=self.values)):
            for array, part in zip(arrays.values(), block, strict=True):
                array[first : first + len(part)] = part if self._in_order else part[:, self._order]
            first += len(block[0])
        return Trajectories(self.times, arrays, self.columns)

    def paths(self) -> "pd.DataFrame":
        import pandas as pd

        if self.times.max() == np.inf:
            raise SojournError("A path needs a finite time to end at, not 'inf'.")
        blocks = self.ensemble.paths(self._request(outputs={name: self.values[name] for name in self.columns}))
        run, time, *values = map(np.concatenate, zip(*blocks, strict=True))
        columns = {name: value.astype(self._kind(name)) for name, value in zip(self.columns, values, strict=True)}
        return pd.DataFrame({"replicate": run + 1, "time": time, **columns})

    def moments(self) -> "pd.DataFrame":
        if self._runs < 2:
            raise SojournError("Sample variances need at least 2 runs.")
        sums = 0.0
        products = 0.0
        shift = None
        for block in self.ensemble.samples(self._request(outputs={name: self.values[name] for name in self.columns})):
            values = np.stack(block).transpose(2, 0, 1)  # (times, outputs, runs)
            # Sums about the first block's mean lose no digits to cancellation.
            shift = values.mean(axis=2, keepdims=True) if shift is None else shift
            values = np.subtract(values, shift, order="C")
            sums = sums + values.sum(axis=2, keepdims=True)
            products = products + values @ values.transpose(0, 2, 1)
        means = shift + np.divide(sums, self._runs)
        covariances = (products - sums * np.swapaxes(sums, 1, 2) / self._runs) / (self._runs - 1)
        statistics = all_statistics(self.columns)
        position = {name: index for index, name in enumerate(self.columns)}
        columns = [
            means[:, position[s[0]], 0] if len(s) == 1 else covariances[:, position[s[0]], position[s[1]]]
            for s in statistics
        ]
        return moment_frame(self.times, statistics, np.column_stack(columns)[None, self._order])
