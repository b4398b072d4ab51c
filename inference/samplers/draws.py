"""What samplers return."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class NestedRun:
    """The points of a nested-sampling run, in order of likelihood."""

    z: np.ndarray
    log_likelihood: np.ndarray
    live: np.ndarray  # how many points were alive when each died
    log_start_volume: float = 0.0  # the share of the prior that the first points were drawn from
    strands: np.ndarray | None = None  # in a run of dynesty, which live point each one was


@dataclass(frozen=True, eq=False)
class Weighted:
    """Draws whose weights sum to the evidence, or to a part of it."""

    z: np.ndarray
    log_likelihood: np.ndarray
    log_weight: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Weighted"]) -> "Weighted":
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in cls.__dataclass_fields__))

    def __len__(self) -> int:
        return len(self.z)

    def __getitem__(self, chosen: np.ndarray) -> "Weighted":
        return Weighted(self.z[chosen], self.log_likelihood[chosen], self.log_weight[chosen])

    def scaled(self, log_factor: np.ndarray | float) -> "Weighted":
        return Weighted(self.z, self.log_likelihood, self.log_weight + log_factor)

    def share_above(self, log_likelihood: float) -> float:
        return float(self.weights[self.log_likelihood > log_likelihood].sum())

    @functools.cached_property
    def log_evidence(self) -> float:
        return log_sum_exp(self.log_weight)

    @functools.cached_property
    def weights(self) -> np.ndarray:
        """They add up to 1, unless all are zero."""
        return np.exp(self.log_weight - self.log_evidence) if self.log_evidence > -math.inf else np.zeros(len(self))

    @functools.cached_property
    def effective_size(self) -> float:
        return float(1 / (self.weights @ self.weights)) if self.log_evidence > -math.inf else 0.0


@dataclass(frozen=True)
class Estimate:
    """What one method makes of the evidence."""

    method: str
    log_evidence: float
    error: float


def log_sum_exp(values: np.ndarray) -> float:
    top = float(values.max(initial=-math.inf))
    return top if top == -math.inf else top + math.log(np.exp(values - top).sum())


def resample(weights: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Indexes by systematic resampling, in random order."""
    edges = np.cumsum(weights)
    return random.permutation(np.searchsorted(edges, (np.arange(count) + random.random()) * (edges[-1] / count)))
