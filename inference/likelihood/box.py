"""The likelihood within the priors' bounds, in the coordinates that an optimiser steps in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...runtime.evaluator import Evaluator
from ...runtime.priors import Prior

LOG_UNIT = 10.0  # a unit step multiplies a parameter by e¹⁰; one on the plain scale moves by its prior's width
NEAR_ZERO = 1e-9  # of a prior's width: where the log scale turns plain, so that a parameter can reach zero
WIDE = 100  # a flat prior whose bounds are further apart than this factor is searched on the log scale


class Box:
    def __init__(self, priors: Sequence[Prior]) -> None:
        self.priors = priors
        self._bounds = np.array([prior.support for prior in priors]).T
        lower, upper = self._bounds
        usual = self.quantiles(np.array([[0.001], [0.999]]))
        width = usual[1] - usual[0]
        is_log_family = np.array([prior.family.startswith("log") for prior in priors])
        self._is_log = is_log_family | ((lower >= 0) & (upper > WIDE * lower))
        self._shift = np.where(is_log_family, 0.0, NEAR_ZERO * width)
        self._unit = np.where(self._is_log, LOG_UNIT, width)
        self.lower, self.upper = self.of(self._bounds)
        self.finite_bounds = np.where(np.isfinite([self.lower, self.upper]), [self.lower, self.upper], self.of(usual))

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """Rows of parameters, from rows of a share for each prior or for all."""
        columns = np.broadcast_to(shares, (len(shares), len(self.priors))).T
        return np.column_stack([prior.quantile(column) for prior, column in zip(self.priors, columns, strict=True)])

    @np.errstate(all="ignore")
    def of(self, parameters: np.ndarray) -> np.ndarray:
        return np.where(self._is_log, np.log(parameters + self._shift), parameters) / self._unit

    @np.errstate(over="ignore")
    def parameters(self, x: np.ndarray) -> np.ndarray:
        values = np.where(self._is_log, np.exp(x * self._unit) - self._shift, x * self._unit)
        return np.select([x <= self.lower, x >= self.upper], self._bounds, values.clip(*self._bounds))

    def stretch(self, parameters: np.ndarray) -> np.ndarray:
        """Each parameter's slope along its coordinate."""
        return np.where(self._is_log, parameters + self._shift, 1.0) * self._unit

    def clipped(self, x: np.ndarray) -> np.ndarray:
        return x.clip(self.lower, self.upper)


@dataclass(frozen=True, eq=False)
class Landscape:
    """Each result is a row of residuals, and then the log-likelihood."""

    box: Box
    plain: Evaluator
    dual: Evaluator
    readings: int
    workers: int | None

    def results(self, x: np.ndarray) -> np.ndarray:
        """For points in an array of any shape."""
        found = self.plain(self.box.parameters(x.reshape(-1, x.shape[-1])), self.workers, residuals=True)
        return found.reshape(*x.shape[:-1], self.readings + 1)

    def heights(self, x: np.ndarray) -> np.ndarray:
        return self.plain(self.box.parameters(x), self.workers)[:, 0]

    @np.errstate(all="ignore")
    def with_slopes(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slopes are as (points, coordinates, results)."""
        parameters = self.box.parameters(x)
        results, slopes = self.dual.slopes(parameters, self.workers, residuals=True)
        return results, slopes * self.box.stretch(parameters)[..., None]
