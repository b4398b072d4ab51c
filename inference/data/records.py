"""Data as a likelihood takes it: one record for each experimental condition."""

from dataclasses import dataclass, field

import numpy as np

from ...base.frames import Variables
from .origins import Origins


@dataclass(frozen=True, eq=False)
class Clones:
    """The counts behind a set of statistics, one row for each clone and time."""

    observables: tuple[str, ...]
    clone: np.ndarray  # (rows,) ids from 0; an id that recurs is one clone followed through time
    time: np.ndarray  # (rows,)
    counts: np.ndarray  # (rows, observables), as counted; NaN where missing
    fraction: np.ndarray  # (observables,) the share of the cells that was counted
    min_error: float | None  # the user's floor on errors, if any
    origins: Origins = field(default_factory=lambda: Origins([], np.arange(0)))


@dataclass(frozen=True, eq=False)
class Condition:
    settings: dict[str, float]  # the fixed parameters that this condition sets
    time: np.ndarray  # of each entry or row
    groups: dict[str, str] = field(default_factory=dict, kw_only=True)  # its label in each column that splits the data

    @property
    def parameters(self) -> tuple[str, ...]:
        """All that its columns set."""
        return tuple(self.settings)


@dataclass(frozen=True, eq=False)
class Statistics(Condition):
    """Means, variances and covariances with their standard errors, one entry each."""

    variables: tuple[Variables, ...]
    value: np.ndarray
    error: np.ndarray
    clones: Clones | None = None  # None for a summary file


@dataclass(frozen=True, eq=False)
class Measurements(Condition):
    """Noisy readings of a deterministic solution. Times may repeat."""

    observables: tuple[str, ...]
    values: np.ndarray  # (rows, observables); NaN where missing
    origins: Origins
    by_row: dict[str, np.ndarray]  # the fixed parameters that only `observe` lines read; NaN where blank
    sides: np.ndarray  # (rows, observables), as in `Column`

    @property
    def parameters(self) -> tuple[str, ...]:
        return (*self.settings, *self.by_row)


def column_or_gaps(observables: tuple[str, ...], values: np.ndarray, name: str) -> np.ndarray:
    return values[:, observables.index(name)] if name in observables else np.full(len(values), np.nan)
