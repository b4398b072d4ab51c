"""Tests for patterns in residuals that are independent and normal if the model is true.

Each is an F test (Draper and Smith 1998) of what a further term would explain, beyond what the parameters can. So it
holds whatever the size of the noise, which is why it can fail when that is estimated.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

FITTED = 0.3  # a direction in which the posterior moves the curve by this many errors is one that was fitted
WAVES = (2, 6, 18)  # the cosines in a trend
MOST_SEPARATE_FITS = 100
ROUNDING = 1e-10  # of a sum of squares


class Unexplained(NamedTuple):
    squares: float
    freedom: int

    @property
    def spread(self) -> float:
        return math.sqrt(self.squares / self.freedom)


def fitted_directions(shifts: np.ndarray) -> np.ndarray:
    """As (readings, directions), from how draws of the posterior move each reading's centre, in its errors."""
    _, sizes, directions = np.linalg.svd(shifts - shifts.mean(axis=0), full_matrices=False)
    return directions[sizes > FITTED * math.sqrt(len(shifts))].T


def crossed(*factors: np.ndarray) -> np.ndarray:
    """A group for each combination."""
    groups = np.zeros(len(factors[0]), int)
    for factor in factors:
        levels, index = np.unique(factor, return_inverse=True)
        groups = np.unique(groups * len(levels) + index, return_inverse=True)[1]
    return groups


def _regressed(values: np.ndarray, design: np.ndarray) -> Unexplained:
    axes, sizes, _ = np.linalg.svd(design, full_matrices=False)
    axes = axes[:, sizes**2 > ROUNDING]
    return Unexplained(float(np.square(values - axes @ (axes.T @ values)).sum()), len(values) - axes.shape[1])


def _p_value(before: Unexplained, after: Unexplained) -> Iterator[float]:
    """Nothing if there is no test. Copied rows leave no scatter, and are none."""
    from scipy.special import fdtrc

    added = before.freedom - after.freedom
    if added > 0 and after.freedom > 0 and after.squares > ROUNDING * before.squares:
        ratio = max(before.squares - after.squares, 0) / added / (after.squares / after.freedom)
        yield float(fdtrc(added, after.freedom, ratio))


@dataclass(frozen=True, eq=False)
class Residuals:
    """Each test gives its p-values: none, if the design does not allow it."""

    values: np.ndarray
    fitted: np.ndarray  # (readings, directions)

    @property
    def unexplained(self) -> Unexplained:
        return _regressed(self.values, self.fitted)

    def within(self, groups: np.ndarray) -> Unexplained:
        groups = crossed(groups)
        sizes = np.bincount(groups)
        columns = [self.values, *self.fitted.T]
        centred = np.column_stack([column - (np.bincount(groups, column) / sizes)[groups] for column in columns])
        left = _regressed(centred[:, 0], centred[:, 1:])
        return Unexplained(left.squares, left.freedom - len(sizes))

    def offsets(self, groups: np.ndarray) -> Iterator[float]:
        """Whether some groups lie above others."""
        return _p_value(self.within(np.zeros(len(groups))), self.within(groups))

    def lack_of_fit(self, repeats: np.ndarray) -> Iterator[float]:
        """Whether the misfit is more than the scatter among repeats of one reading."""
        return _p_value(self.unexplained, self.within(repeats))

    def separate_fits(self, groups: np.ndarray) -> Iterator[float]:
        """Whether the groups call for different parameters (Chow 1960)."""
        levels = np.unique(groups)
        if len(levels) <= MOST_SEPARATE_FITS:
            parts = [_regressed(self.values[groups == level], self.fitted[groups == level]) for level in levels]
            apart = Unexplained(sum(part.squares for part in parts), sum(part.freedom for part in parts))
            yield from _p_value(self.unexplained, apart)

    def trends(self, places: np.ndarray) -> Iterator[float]:
        """Whether they follow a smooth curve, in the order of the places."""
        levels, rank = np.unique(places, return_inverse=True)
        before = self.unexplained
        for count in (count for count in WAVES if count < min(len(levels) - 1, before.freedom - 1)):
            waves = np.cos(np.outer((rank + 0.5) * np.pi / len(levels), np.arange(count + 1)))
            yield from _p_value(before, _regressed(self.values, np.hstack([self.fitted, waves])))
