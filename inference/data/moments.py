"""Sample moments of counts, with the bootstrap's standard errors in closed form."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .records import Clones, Statistics


class _Estimate(NamedTuple):
    """One statistic at every time."""

    n: np.ndarray
    value: np.ndarray
    squared_error: np.ndarray


class _Centred(NamedTuple):
    n: np.ndarray  # (times,)
    mean: np.ndarray  # (times,)
    deviation: np.ndarray  # (rows,), zero where missing
    m2: np.ndarray  # (times,)


class _Snapshots:
    """Sums over the rows of each time, for rows that are sorted by time."""

    def __init__(self, time: np.ndarray) -> None:
        self.starts = np.unique(time, return_index=True)[1]
        self.sizes = np.diff(self.starts, append=len(time))

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, dtype=float)

    def centre(self, counts: np.ndarray, present: np.ndarray) -> _Centred:
        n = self.total(present)
        mean = self.total(np.where(present, counts, 0.0)) / n
        deviation = np.where(present, counts - np.repeat(mean, self.sizes), 0.0)
        return _Centred(n, mean, deviation, self.total(deviation * deviation) / n)

    def covariance(self, a: _Centred, b: _Centred) -> _Estimate:
        n = a.n
        product = a.deviation * b.deviation
        m11 = self.total(product) / n
        m22 = self.total(product * product) / n
        return _Estimate(n, m11 * n / (n - 1), m22 / n + (a.m2 * b.m2 - m11**2 * (n - 2)) / (n * (n - 1)))

    def variance(self, a: _Centred, fraction: float) -> _Estimate:
        """Without the binomial noise of counting a fraction: s² − (1 − g)·mean, still on the counted scale."""
        sample = self.covariance(a, a)
        if fraction == 1:
            return sample
        missed = 1 - fraction
        m3 = self.total(a.deviation * a.deviation * a.deviation) / a.n  # cov(s², mean) is exactly m₃/N
        squared_error = sample.squared_error + (missed**2 * a.m2 - 2 * missed * m3) / a.n
        return _Estimate(a.n, sample.value - missed * a.mean, squared_error)


def statistics(clones: Clones, *, settings: Mapping[str, float] | None = None, means_only: bool = False) -> Statistics:
    """Means, then variances, then covariances, at each time in turn.

    Each statistic uses the rows that have all its variables, and needs two of them: one count has no standard error.
    So which entries there are depends only on the times and on which cells are missing.
    """
    order = np.argsort(clones.time, kind="stable")
    time = clones.time[order]
    snapshots = _Snapshots(time)
    counts = np.array(np.take(clones.counts, order, axis=0).T, dtype=float, order="C")
    with np.errstate(divide="ignore", invalid="ignore"):  # only at the entries that are dropped below
        estimates = _estimates(snapshots, counts, clones.fraction, means_only)
        n, value, squared_error = (np.column_stack(part) for part in zip(*estimates.values(), strict=True))
        scale = np.array([clones.fraction[list(entry)].prod() for entry in estimates])
        floor = 1 / n if clones.min_error is None else clones.min_error
        error = np.maximum(np.sqrt(np.maximum(squared_error, 0)) / scale, floor)
    kept = n >= 2
    snapshot, entry = np.nonzero(kept)
    names = [tuple(clones.observables[index] for index in indices) for indices in estimates]
    return Statistics(
        settings=dict(settings or {}),
        time=time[snapshots.starts[snapshot]],
        variables=tuple(map(names.__getitem__, entry.tolist())),
        value=(value / scale)[kept],
        error=error[kept],
        clones=clones,
    )


def _estimates(
    snapshots: _Snapshots, counts: np.ndarray, fraction: np.ndarray, means_only: bool
) -> dict[tuple[int, ...], _Estimate]:
    present = ~np.isnan(counts)
    centred = [snapshots.centre(column, mask) for column, mask in zip(counts, present, strict=True)]
    estimates: dict[tuple[int, ...], _Estimate] = {
        (i,): _Estimate(a.n, a.mean, a.m2 / a.n) for i, a in enumerate(centred)
    }
    if means_only:
        return estimates
    estimates |= {(i, i): snapshots.variance(a, fraction[i]) for i, a in enumerate(centred)}
    for i, j in combinations(range(len(counts)), 2):
        a, b = centred[i], centred[j]
        if not np.array_equal(present[i], present[j]):
            both = present[i] & present[j]
            a = snapshots.centre(counts[i], both)
            b = snapshots.centre(counts[j], both)
        estimates[i, j] = snapshots.covariance(a, b)
    return estimates
