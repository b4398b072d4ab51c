"""What samplers return."""

import functools
import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class NestedRun:
    """The points of a nested-sampling run, in order of likelihood."""

    z: np.ndarray
    log_likelihood: np.ndarray
    live: np.ndarray  # how many points were alive when each died


@dataclass(frozen=True, eq=False)
class Weighted:
    """Draws whose weights sum to the evidence."""

    z: np.ndarray
    log_likelihood: np.ndarray
    log_weight: np.ndarray
    error: float  # of the log-evidence

    @functools.cached_property
    def log_evidence(self) -> float:
        return log_sum_exp(self.log_weight)

    @functools.cached_property
    def weights(self) -> np.ndarray:
        return np.exp(self.log_weight - self.log_evidence)

    @functools.cached_property
    def effective_size(self) -> float:
        return float(1 / np.square(self.weights).sum()) if self.log_evidence > -math.inf else 0.0


def log_sum_exp(values: np.ndarray) -> float:
    top = float(values.max())
    return top if top == -math.inf else top + math.log(np.exp(values - top).sum())


def resample(weights: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Indexes by systematic resampling, in random order."""
    edges = np.cumsum(weights)
    return random.permutation(np.searchsorted(edges, (np.arange(count) + random.random()) * (edges[-1] / count)))
