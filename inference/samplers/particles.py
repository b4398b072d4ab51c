"""Particles between a mixture and the posterior, and Metropolis moves that take their shape from the mixture.

At the exponent b, their density is the mixture's to the power 1 − b times the posterior's to the power b.
"""

import itertools
from typing import NamedTuple

import numpy as np

from ..likelihood.target import Target, log_prior
from .mixture import Mixture
from .moves import GENTLENESS

ACCEPTED_SHARE = 0.25  # the length of a move within a component is tuned towards it
LENGTH_SPREAD = 0.7  # of its logarithm among the particles, since no one length suits every component
MOST_BATCHES = 200  # of draws from a mixture that lies mostly beyond the prior's bounds


class Particles(NamedTuple):
    x: np.ndarray
    z: np.ndarray
    log_likelihood: np.ndarray
    log_mixture: np.ndarray
    log_ratio: np.ndarray  # of the posterior to the mixture
    memberships: np.ndarray  # (particles, components)

    def taken(self, chosen: np.ndarray) -> "Particles":
        return Particles(*(array[chosen] for array in self))


class Stirrer:
    """The kinds of move take turns. Each gives a proposal, and its chance of acceptance if the exponent were zero."""

    def __init__(self, target: Target, mixture: Mixture, random: np.random.Generator) -> None:
        self._target = target
        self._mixture = mixture
        self._random = random
        self._length = 0.5
        self._kinds = itertools.cycle([self._within, self._within, self._along_a_ridge, self._along_an_axis])

    def _at(self, x: np.ndarray) -> Particles:
        points = self._mixture.coordinates.locate(x)
        inside = np.isfinite(points.log_stretch)
        log_likelihood = np.full(len(x), -np.inf)
        log_likelihood[inside] = self._target.of_parameters(points.parameters[inside])
        log_mixture, memberships = self._mixture.parts(x)
        log_ratio = np.where(inside, log_likelihood + log_prior(points.z) - points.log_stretch - log_mixture, -np.inf)
        return Particles(x, points.z, log_likelihood, log_mixture, log_ratio, memberships)

    @np.errstate(all="ignore")
    def drawn(self, count: int) -> tuple[Particles, float]:
        """From the mixture within the prior's bounds, and the share of it that lies there."""
        batches: list[np.ndarray] = []
        while sum(map(len, batches)) < count and len(batches) < MOST_BATCHES:
            batches.append(self._mixture.draw(count, self._random, prior_share=0.0).x)
        x = self._random.permutation(np.concatenate(batches))
        return self._at(x[:count] if len(x) else self._mixture.centres), len(x) / (count * len(batches))

    @np.errstate(all="ignore")
    def move(self, particles: Particles, exponent: float) -> None:
        """In place."""
        count = len(particles.x)
        passed = particles.memberships.cumsum(axis=1)[:, :-1] < self._random.random((count, 1))
        kind = next(self._kinds)
        proposed, log_chance = kind(particles, passed.sum(axis=1))
        log_chance = log_chance + exponent * (proposed.log_ratio - particles.log_ratio)
        is_taken = log_chance > -self._random.standard_exponential(count)
        for old, new in zip(particles, proposed, strict=True):
            old[is_taken] = new[is_taken]
        if kind == self._within:
            self._length = min(self._length * (is_taken.mean() + GENTLENESS) / (ACCEPTED_SHARE + GENTLENESS), 2.0)

    def _within(self, particles: Particles, components: np.ndarray) -> tuple[Particles, np.ndarray]:
        """Autoregressive, so that it leaves the particle's own Student-t component as it is (Grumitt et al. 2024)."""
        mixture = self._mixture
        random = self._random
        count, size = particles.x.shape
        white = np.einsum("nij,nj->ni", mixture.inverses[components], particles.x - mixture.centres[components])
        scales = np.sqrt(
            (mixture.freedom + np.square(white).sum(axis=1)) / random.chisquare(mixture.freedom + size, count)
        )
        lengths = np.minimum(self._length * np.exp(LENGTH_SPREAD * random.standard_normal((count, 1))), 1)
        white = np.sqrt(1 - lengths**2) * white + lengths * scales[:, None] * random.standard_normal((count, size))
        x = mixture.centres[components] + np.einsum("nij,nj->ni", mixture.factors[components], white)
        return self._at(x), np.zeros(count)

    def _along_a_ridge(self, particles: Particles, components: np.ndarray) -> tuple[Particles, np.ndarray]:
        """One coordinate moves, and the others follow it as they do within the particle's own component."""
        count, size = particles.x.shape
        factors = self._mixture.factors[components]
        rows = np.arange(count)
        leading = factors[rows, self._random.integers(size, size=count)]
        directions = np.einsum("nij,nj->ni", factors, leading / np.linalg.norm(leading, axis=1, keepdims=True))
        proposed = self._at(particles.x + self._lengths(count)[:, None] * directions)
        belonging = np.log(proposed.memberships[rows, components] / particles.memberships[rows, components])
        return proposed, proposed.log_mixture - particles.log_mixture + belonging

    def _along_an_axis(self, particles: Particles, components: np.ndarray) -> tuple[Particles, np.ndarray]:
        """These cross the shelves where a parameter stops mattering, which no component may know of."""
        mixture = self._mixture
        count, size = particles.x.shape
        gaps = mixture.centres - mixture.shares @ mixture.centres
        spreads = np.sqrt(mixture.shares @ (np.square(gaps) + np.square(mixture.factors).sum(axis=2)))
        is_moved = np.arange(size) == self._random.integers(size, size=(count, 1))
        proposed = self._at(particles.x + is_moved * spreads * self._lengths(count)[:, None])
        return proposed, proposed.log_mixture - particles.log_mixture

    def _lengths(self, count: int) -> np.ndarray:
        return np.exp(self._random.uniform(-1.5, 1, count)) * self._random.standard_normal(count)
