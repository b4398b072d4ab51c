"""A gamma law fitted to waits that are known only to within the gaps between observations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...base.errors import SojournError

_NODES = 32
_SHAPES = (0.01, 10_000.0)
_MIN_CURVATURE = 0.01  # a standard error of 10 in a logarithm


@dataclass(frozen=True)
class GammaFit:
    """The nearest law in a model file is `erlang(rate, steps)`."""

    shape: float
    mean: float
    shape_error: float
    mean_error: float
    log_likelihood: float
    observed: int
    censored: int

    @property
    def rate(self) -> float:
        return 1 / self.mean

    @property
    def steps(self) -> int:
        return max(1, round(self.shape))

    def __repr__(self) -> str:
        return (
            f"Gamma fit to {self.observed:,} events and {self.censored:,} censored clones: "
            f"mean {self.mean:.4g} ± {self.mean_error:.2g}, shape {self.shape:.3g} ± {self.shape_error:.2g}; "
            f"nearest erlang({self.rate:.3g}, {self.steps})"
        )


def fit_gamma(start: np.ndarray, end: np.ndarray) -> GammaFit:
    """Each wait began evenly within its row of `start`, and ended within its row of `end`, which may reach inf."""
    from scipy.optimize import minimize

    observed = np.isfinite(end[:, 1])
    if not observed.any():
        raise SojournError("The event came in no clone, so there are no times to fit a gamma law to.")
    cost = _negative_log_likelihood(start, end)
    guess = np.array([0.0, np.log(np.mean(end[observed, 1] - start[observed, 0]))])
    options = {"xatol": 1e-7, "fatol": 1e-9, "initial_simplex": guess + 0.5 * np.eye(3, 2), "maxiter": 1000}
    bounds = np.array([np.log(_SHAPES), (guess[1] - 20, guess[1] + 20)])
    best = minimize(cost, guess, method="Nelder-Mead", bounds=bounds, options=options)
    curvature = _hessian(cost, best.x)
    on_bound = np.isclose(bounds.T, best.x, atol=1e-3).any()
    if not best.success or on_bound or np.linalg.eigvalsh(curvature)[0] < _MIN_CURVATURE:
        raise SojournError(
            "These times do not determine a gamma law: the events fall in too few of the gaps between observations. "
            "Observe more often, or follow more clones."
        )
    estimate = np.exp(best.x)
    shape_error, mean_error = (estimate * np.sqrt(np.diag(np.linalg.inv(curvature)))).tolist()
    shape, mean = estimate.tolist()
    return GammaFit(shape, mean, shape_error, mean_error, -float(best.fun), int(observed.sum()), int((~observed).sum()))


def _negative_log_likelihood(start: np.ndarray, end: np.ndarray) -> Callable[[np.ndarray], float]:
    """As a function of the logarithms of shape and mean."""
    from scipy.special import gammainc, gammaincc

    cases, clones = np.unique(np.column_stack([start[:, 1], end]) - start[:, :1], axis=0, return_counts=True)
    nodes, weights = np.polynomial.legendre.leggauss(_NODES if cases[:, 0].any() else 1)
    begin = cases[:, :1] * (nodes + 1) / 2
    shortest = np.maximum(cases[:, 1:2] - begin, 0)
    longest = cases[:, 2:] - begin

    def cost(logarithms: np.ndarray) -> float:
        shape, mean = np.exp(logarithms)
        low = shortest * shape / mean
        high = longest * shape / mean
        # Subtracting within the nearer tail keeps the digits of a small probability.
        upper = gammaincc(shape, low) - gammaincc(shape, high)
        lower = gammainc(shape, high) - gammainc(shape, low)
        probability = np.where(low > shape, upper, lower) @ weights / 2
        return float(-clones @ np.log(np.maximum(probability, np.finfo(float).tiny)))

    return cost


def _hessian(function: Callable[[np.ndarray], float], point: np.ndarray) -> np.ndarray:
    step = 1e-3

    def second_difference(a: np.ndarray, b: np.ndarray) -> float:
        return function(point + a + b) - function(point + a - b) - function(point - a + b) + function(point - a - b)

    axes = step * np.eye(len(point))
    return np.array([[second_difference(a, b) for a in axes] for b in axes]) / (4 * step**2)
