"""Metropolis moves that keep points spread by the prior, above a threshold of the likelihood."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..likelihood.target import log_prior
from .coordinates import THINNEST, Located, straightest
from .integrand import Integrand, Walkers

ACCEPTED_SHARE = 0.3  # the length of each kind of move is tuned towards it
GENTLENESS = 0.1  # so a length changes by a factor of a few at the most
HOPS = 0.2  # the share of the differences that are taken whole, which carries a point from one mode to another
FORGOTTEN = 0.3  # one less the correlation of a chain's states; beyond this, more chains are a better use of the work
FARTHEST = 3.0  # standard deviations; a few long jumps must not speak for all the chains


class _Proposed(NamedTuple):
    x: np.ndarray
    log_ratio: np.ndarray | float  # of the chance of the way back to that of the way there


class _Shapes:
    """Each half of the points moves by the shape of the other, since a move shaped by its own start is biased."""

    def __init__(self, x: np.ndarray) -> None:
        self._others = x.reshape(2, -1, x.shape[1])[::-1].copy()
        self._centres = self._others.mean(axis=1, keepdims=True)
        spread = np.maximum(x.std(axis=0), np.spacing(abs(x).max(axis=0)))
        scaled = (self._others - self._centres) / spread
        variances, axes = np.linalg.eigh(scaled.transpose(0, 2, 1) @ scaled / scaled.shape[1])
        roots = np.sqrt(np.maximum(variances, THINNEST))[:, None]
        self._colouring = (axes * roots).transpose(0, 2, 1) * spread
        self._whitening = axes / roots / spread[:, None]

    def whitened(self, x: np.ndarray) -> np.ndarray:
        return (x.reshape(self._others.shape) - self._centres) @ self._whitening

    def about_a_normal(self, x: np.ndarray, length: float, random: np.random.Generator) -> _Proposed:
        """Autoregressive moves mix well in many dimensions (Cotter et al. 2013)."""
        white = self.whitened(x)
        moved = math.sqrt(1 - length**2) * white + length * random.standard_normal(white.shape)
        log_ratio = log_prior(white) - log_prior(moved)
        return _Proposed((self._centres + moved @ self._colouring).reshape(x.shape), log_ratio.ravel())

    def by_a_difference(self, x: np.ndarray, length: float, random: np.random.Generator) -> _Proposed:
        """Differences of two points follow ridges and jump between modes (ter Braak 2006)."""
        half = self._others.shape[1]
        first, second = random.integers(half, size=(2, len(x))) + half * (np.arange(len(x)) >= half)
        lengths = np.where(random.random(len(x)) < HOPS, 1.0, length * np.exp(random.standard_normal(len(x))))
        others = self._others.reshape(x.shape)
        return _Proposed(x + lengths[:, None] * (others[first] - others[second]), 0.0)

    def along_an_axis(self, x: np.ndarray, length: float, random: np.random.Generator) -> _Proposed:
        """These cross the shelves where a parameter stops mattering."""
        is_moved = np.arange(x.shape[1]) == random.integers(x.shape[1], size=(len(x), 1))
        return _Proposed(np.where(is_moved, self.by_a_difference(x, length, random).x, x), 0.0)


@dataclass(frozen=True)
class ChainPlan:
    count: int
    moves: int  # from one state of a chain to the next
    may_stop_early: bool  # once the chains have moved enough


class Mover:
    """The kinds of move take turns."""

    def __init__(self, integrand: Integrand, plan: ChainPlan, random: np.random.Generator) -> None:
        self._integrand = integrand
        self._plan = plan
        self._random = random
        kinds = [_Shapes.about_a_normal, _Shapes.by_a_difference, _Shapes.about_a_normal, _Shapes.along_an_axis]
        self._kinds = itertools.cycle(kinds)
        self._lengths = dict.fromkeys(kinds, 1.0)

    def states(self, start: Walkers, threshold: float) -> Iterator[Walkers]:
        """The states of a chain from each point, without end. Relatives must stand side by side."""
        ranked = np.sort(start.log_likelihood)
        walk = self._walk(start, threshold)
        walkers, white = next(walk)
        while True:
            last_white = white
            last_ranks = np.searchsorted(ranked, walkers.log_likelihood)
            for walkers, white in itertools.islice(walk, self._plan.moves):
                rank_changes = (np.searchsorted(ranked, walkers.log_likelihood) - last_ranks) / len(ranked)
                by_rank = 6 * np.square(rank_changes).mean()
                by_place = np.square(white - last_white).clip(max=FARTHEST**2).mean() / 2
                if self._plan.may_stop_early and min(by_rank, by_place) > FORGOTTEN:
                    break
            yield Walkers(walkers.z.copy(), walkers.log_likelihood.copy())

    def _walk(self, start: Walkers, threshold: float) -> Iterator[tuple[Walkers, np.ndarray]]:
        """The points, which change in place, and their whitened coordinates: at the start and after each move."""
        count = len(start.z)
        z = start.z.copy()
        log_likelihoods = start.log_likelihood.copy()
        coordinates = straightest(self._integrand.target.priors, z, np.ones(count), np.zeros(count, int))
        x, log_slopes = coordinates.of(z)
        log_densities = self._integrand.log_density(z) - log_slopes.sum(axis=1)
        shapes = _Shapes(x)
        while True:
            yield Walkers(z, log_likelihoods), shapes.whitened(x)
            kind = next(self._kinds)
            proposed, log_ratio = kind(shapes, x, self._lengths[kind], self._random)
            points = coordinates.locate(proposed)
            with np.errstate(invalid="ignore"):
                densities = self._integrand.log_density(points.z) - points.log_stretch
                passes = densities - log_densities + log_ratio > -self._random.standard_exponential(count)
            tried = np.flatnonzero(passes & np.isfinite(points.log_stretch))
            found = self._integrand.log_likelihood(Located(*(array[tried] for array in points)))
            taken = tried[found > threshold]
            x[taken] = proposed[taken]
            z[taken] = points.z[taken]
            log_densities[taken] = densities[taken]
            log_likelihoods[taken] = found[found > threshold]
            change = (len(taken) / count + GENTLENESS) / (ACCEPTED_SHARE + GENTLENESS)
            self._lengths[kind] = min(self._lengths[kind] * change, 1.0)
