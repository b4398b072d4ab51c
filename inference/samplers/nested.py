"""Nested sampling in batches: each round replaces the lower half of the live points, with one kernel call a move."""

import math

import numpy as np

from ..likelihood.target import RowFunction, log_prior
from .draws import NestedRun, Weighted, log_sum_exp

MAX_PRIOR_DRAWS = 200_000
MAX_ROUNDS = 3_000


def run_nested(
    log_likelihood: RowFunction, dimensions: int, live: int, random: np.random.Generator, *, mixing: float = 1.0
) -> NestedRun:
    """`mixing` scales how far a new point must wander from the one that it was copied from."""
    z, log_likelihoods = _first_points(log_likelihood, dimensions, live, random)
    walker = _Walker(log_likelihood, random, mixing)
    dead = []
    log_volume, log_evidence = 0.0, -math.inf
    for _ in range(MAX_ROUNDS):
        order = np.argsort(log_likelihoods, kind="stable")
        z, log_likelihoods = z[order], log_likelihoods[order]
        if log_likelihoods[0] == log_likelihoods[-1] or log_likelihoods[-1] + log_volume < log_evidence - 2:
            break
        # Points on a plateau must die together.
        threshold = min(
            log_likelihoods[len(z) - live // 2 - 1], log_likelihoods[log_likelihoods < log_likelihoods[-1]][-1]
        )
        count = int(np.searchsorted(log_likelihoods, threshold, side="right"))
        alive = len(z) - np.arange(count)
        dead.append((z[:count], log_likelihoods[:count], alive))
        log_weights, volumes = _shells(log_likelihoods[:count], alive, log_volume)
        log_volume, log_evidence = volumes[-1], np.logaddexp(log_evidence, log_sum_exp(log_weights))
        z, log_likelihoods = z[count:], log_likelihoods[count:]
        born, born_heights = walker.replace(z, log_likelihoods, threshold, live - len(z))
        z, log_likelihoods = np.concatenate([z, born]), np.concatenate([log_likelihoods, born_heights])
    order = np.argsort(log_likelihoods, kind="stable")
    dead.append((z[order], log_likelihoods[order], len(z) - np.arange(len(z))))
    return NestedRun(*map(np.concatenate, zip(*dead, strict=True)))


def _first_points(
    log_likelihood: RowFunction, dimensions: int, live: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draws from the prior, until enough of them are possible."""
    z, log_likelihoods = np.empty((0, dimensions)), np.empty(0)
    while np.count_nonzero(log_likelihoods > -np.inf) < live // 4 and len(z) < MAX_PRIOR_DRAWS:
        more = random.standard_normal((max(live, len(z) // 2), dimensions))
        z, log_likelihoods = np.concatenate([z, more]), np.concatenate([log_likelihoods, log_likelihood(more)])
    return z, log_likelihoods


def _shells(log_likelihoods: np.ndarray, live: np.ndarray, log_volume: float) -> tuple[np.ndarray, np.ndarray]:
    """Each point's log-weight, and the log-volume left inside it."""
    volumes = log_volume + np.cumsum(np.log(live / (live + 1)))
    return log_likelihoods + volumes - np.log(live), volumes


def weigh(run: NestedRun) -> Weighted:
    log_weights, _ = _shells(run.log_likelihood, run.live, 0.0)
    log_weights[-1] += math.log(2)  # the volume inside the last point
    draws = Weighted(run.z, run.log_likelihood, log_weights, math.inf)
    if draws.log_evidence == -math.inf:
        return draws
    # Each shrinkage errs by 1/live, which moves the mass inside it against the mass that its shell would have had.
    inside = 1 - np.cumsum(draws.weights)
    error = math.sqrt(np.square(inside / run.live - draws.weights).sum())
    return Weighted(run.z, run.log_likelihood, log_weights, error)


class _Walker:
    """Metropolis moves on the prior above a threshold.

    Autoregressive moves about the survivors' Gaussian mix well in many dimensions. They alternate with moves by
    differences of survivors, which follow ridges and jump between modes.
    """

    def __init__(self, log_likelihood: RowFunction, random: np.random.Generator, mixing: float) -> None:
        self.log_likelihood, self.random, self.mixing = log_likelihood, random, mixing
        self.reach = [0.8, 0.5]

    def replace(
        self, z: np.ndarray, log_likelihoods: np.ndarray, threshold: float, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        random, size = self.random, z.shape[1]
        centre = z.mean(axis=0)
        _, spread, axes = np.linalg.svd((z - centre) / math.sqrt(len(z)), full_matrices=False)
        if len(z) <= size:  # too few survivors to show a shape
            spread, axes = np.full(size, 0.1), np.eye(size)
        spread = np.maximum(spread, 1e-15)
        cloud = (z - centre) @ axes.T / spread
        chosen = np.resize(random.permutation(len(z)), count)
        white, x, log_likelihoods = cloud[chosen], z[chosen], log_likelihoods[chosen]
        travelled, moves = 0.0, 0.0
        for step in range(int(self.mixing * (16 + 6 * size))):
            kind = step % 2
            proposal, log_ratio = self._propose(kind, white, cloud)
            y = centre + (proposal * spread) @ axes
            tried = np.flatnonzero(log_ratio + log_prior(y) - log_prior(x) > -random.standard_exponential(count))
            found = self.log_likelihood(y[tried])
            moved = tried[found > threshold]
            travelled += np.square(proposal[moved] - white[moved]).sum() / (count * size)
            white[moved], x[moved], log_likelihoods[moved] = proposal[moved], y[moved], found[found > threshold]
            moves += len(moved) / count
            self.reach[kind] = min(max(self.reach[kind] * math.exp(len(moved) / count - 0.3), 1e-6), 1.0)
            if travelled > 2 * self.mixing and moves > 2.5 * self.mixing:
                break
        return x, log_likelihoods

    def _propose(self, kind: int, white: np.ndarray, cloud: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        random, reach = self.random, self.reach[kind]
        if kind == 0:
            proposal = math.sqrt(1 - reach**2) * white + reach * random.standard_normal(white.shape)
            return proposal, log_prior(white) - log_prior(proposal)
        first, second = random.integers(len(cloud), size=(2, len(white)))
        length = np.where(random.random(len(white)) < 0.15, 1.0, reach * random.standard_exponential(len(white)))
        return white + length[:, None] * (cloud[first] - cloud[second]), 0.0
