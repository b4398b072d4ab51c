"""Data as a likelihood takes it: one record for each experimental condition."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Clones:
    """The counts behind a set of statistics, one row for each clone and time."""

    observables: tuple[str, ...]
    clone: np.ndarray  # (rows,) ids from 0; an id that recurs is one clone followed through time
    time: np.ndarray  # (rows,)
    counts: np.ndarray  # (rows, observables), as counted; NaN where missing
    fraction: np.ndarray  # (observables,) the share of the cells that was counted
    min_error: float | None  # the user's floor on errors, if any


@dataclass(frozen=True, eq=False)
class Statistics:
    """Means, variances and covariances with their standard errors, one entry each."""

    settings: dict[str, float]  # the fixed parameters that this condition sets
    time: np.ndarray
    variables: tuple[tuple[str, ...], ...]  # ("X",) is a mean, ("X", "X") a variance, ("X", "Y") a covariance
    value: np.ndarray
    error: np.ndarray
    clones: Clones | None = None  # None for a summary file


@dataclass(frozen=True, eq=False)
class Measurements:
    """Noisy readings of a deterministic solution. Times may repeat."""

    settings: dict[str, float]
    time: np.ndarray  # (rows,)
    observables: tuple[str, ...]
    values: np.ndarray  # (rows, observables); NaN where missing


Condition = Statistics | Measurements
