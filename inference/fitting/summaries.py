"""Summaries of weighted draws."""

import math
from typing import NotRequired, TypedDict

import numpy as np

LEVEL = 0.95
_STARTS = np.linspace(0, 1 - LEVEL, 101)  # the shares that an interval may leave below it


class ParameterSummary(TypedDict):
    mean: float
    sd: float
    median: float
    lower: float  # of the equal-tailed interval
    upper: float
    hpd: list[float]  # the ends of the shortest interval that holds the mass
    ess: float
    r_hat: NotRequired[float]  # only with chains


def describe(values: np.ndarray, weights: np.ndarray) -> ParameterSummary:
    order = np.argsort(values)
    mean = float(weights @ values)
    shares = np.cumsum(weights[order]) - weights[order] / 2
    lower, median, upper = np.interp([(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2], shares, values[order]).tolist()
    lows, highs = np.interp([_STARTS, _STARTS + LEVEL], shares, values[order])
    shortest = (highs - lows).argmin()
    return {
        "mean": mean,
        "sd": float(np.sqrt(weights @ np.square(values - mean))),
        "median": median,
        "lower": lower,
        "upper": upper,
        "hpd": [float(lows[shortest]), float(highs[shortest])],
        "ess": float(1 / np.square(weights).sum()),
    }


def correlations(samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = samples - weights @ samples
    covariance = (centred.T * weights) @ centred
    spread = np.sqrt(covariance.diagonal())
    return covariance / np.maximum(np.outer(spread, spread), 1e-300)


def aic(parameters: int, max_log_likelihood: float) -> float:
    return 2 * parameters - 2 * max_log_likelihood


def bic(parameters: int, data_points: int, max_log_likelihood: float) -> float:
    return parameters * math.log(data_points) - 2 * max_log_likelihood
