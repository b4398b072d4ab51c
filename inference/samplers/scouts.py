"""Walkers on the posterior, which go along ridges and tails where a proposal's draws do not.

They only shape the proposal and are never weighed, so their Metropolis moves need not be exactly reversible.
"""

import math

import numpy as np

from ..likelihood.target import Target, log_prior
from .draws import Weighted, resample
from .mixture import Mixture

CYCLES = 5


class Scouts:
    def __init__(self, target: Target, random: np.random.Generator) -> None:
        self.target, self.random = target, random
        self.count = 192 if target.mirrors else 16 * max(target.dimensions, 4)
        # The first half feel less of the likelihood, so that they cross the necks between its lumps.
        self.inverse_temperature = np.repeat([0.4, 1.0], self.count // 2)
        self.z, self.log_likelihoods = np.empty((0, target.dimensions)), np.empty(0)

    def uncovered(self, draws: Weighted, proposal: Mixture, heavy: float) -> tuple[np.ndarray, float]:
        """The points on their way that would weigh `heavy` times the mean draw, and the share of the mass there."""
        # The half that the proposal covers worst walk on, and the others start afresh.
        kept = np.argsort(-self._log_ratios(proposal))[: self.count // 2]
        fresh = resample(draws.weights, self.count - len(kept), self.random)
        self.z = np.concatenate([self.z[kept], draws.z[fresh]])
        self.log_likelihoods = np.concatenate([self.log_likelihoods[kept], draws.log_likelihood[fresh]])
        if self.target.mirrors:
            orders = np.array(self.target.mirrors)[self.random.integers(len(self.target.mirrors), size=self.count)]
            self._try(np.take_along_axis(self.z, orders, axis=1), 0.0)
        found, limit = [], draws.log_evidence + math.log(heavy)
        for _ in range(CYCLES):
            self._leap()
            self._step(proposal)
            self._step(proposal)
            found.append(self.z[is_uncovered := self._log_ratios(proposal) > limit])
        return np.concatenate(found), float(is_uncovered[self.count // 2 :].mean())

    def _log_ratios(self, proposal: Mixture) -> np.ndarray:
        return self.log_likelihoods + log_prior(self.z) - proposal.log_density(self.z)

    def _leap(self) -> None:
        """One parameter moves far: the posterior has shelves where a parameter stops mattering."""
        z, count = self.z.copy(), len(self.z)
        z[np.arange(count), self.random.integers(z.shape[1], size=count)] += self.random.standard_normal(count)
        self._try(z, 0.0)

    def _step(self, proposal: Mixture) -> None:
        """A step shaped like the nearest component. Half go straight in the prior's quantiles, as many ridges do."""
        from scipy.special import ndtr, ndtri

        random, z = self.random, self.z
        nearest = proposal.nearest(z)
        step = (proposal.factors[nearest] @ random.standard_normal((*z.shape, 1)))[..., 0]
        step *= np.exp(random.uniform(-1, 1.5, (len(z), 1))) / np.sqrt(z.shape[1])
        straight = random.random(len(z)) < 0.5
        slopes = np.exp(log_prior(proposal.centres[nearest][..., None]))
        moved = np.where(straight[:, None], ndtri(ndtr(z) + slopes * step), z + step)
        moved = np.where(np.isfinite(moved).all(axis=1, keepdims=True), moved, z)
        self._try(moved, np.where(straight, log_prior(z) - log_prior(moved), 0.0))

    def _try(self, z: np.ndarray, log_jacobian: np.ndarray | float) -> None:
        log_likelihoods = self.target.rough(z)
        gain = (
            self.inverse_temperature * (log_likelihoods - self.log_likelihoods)
            + log_prior(z)
            - log_prior(self.z)
            + log_jacobian
        )
        taken = gain > -self.random.standard_exponential(len(z))
        self.z[taken], self.log_likelihoods[taken] = z[taken], log_likelihoods[taken]
