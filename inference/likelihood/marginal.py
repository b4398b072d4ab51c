"""The likelihood of the shared parameters, with those of each block integrated out.

Samplers explore Laplace's approximation, which is smooth and cheap. `integrated` then gives an estimate without bias.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .block_scores import BlockScores, Scored, Scorer

NUDGE = 1e-4
MOST_ITERATIONS = 12
SETTLED = 0.02  # in ln of the posterior: a step that gains what it promised, to within this, has reached the mode
LONGEST_STEP = 3.0
STIFFENING = (0.25, 1_000.0)  # the range of a block's curvature over that of Gauss-Newton
FARTHEST_START = 7.0
PROBE = math.sqrt(3)  # the nodes of the Gauss-Hermite rule with three points
PROBED_CURVATURES = (0.1, 10.0)  # beyond these, in units of the expected one, the law is far from normal
PROBED_SLOPE = 2.0
PROPOSAL_WIDTH = 0.9  # of Student's t with two degrees of freedom, which then is nearest to a normal law
NUMBERS_AT_ONCE = 200_000  # which stay in the cache
SCOUTS = 48  # starts of a search within each block
SCOUTED_REACH = 2.0  # their spread, in u


@dataclass(frozen=True, eq=False)
class _Normals:
    """A normal law for each block, under each row of the shared parameters."""

    centres: np.ndarray  # (rows, blocks, own)
    axes: np.ndarray  # (rows, blocks, own, own); the covariance is axes axesᵀ
    log_volumes: np.ndarray  # (rows, blocks)

    def at(self, white: np.ndarray) -> np.ndarray:
        return self.centres + _times(self.axes, white)


class _Climbed(NamedTuple):
    normals: _Normals
    heights: np.ndarray  # (rows, blocks): ln L less half the square of u
    residuals: np.ndarray


class Integrated(NamedTuple):
    log_likelihood: np.ndarray  # with the blocks integrated out
    u: np.ndarray  # a draw of the blocks' parameters for each row
    log_likelihood_there: np.ndarray


class Marginal:
    """It takes rows of the shared parameters as samplers draw them."""

    def __init__(self, scores: BlockScores) -> None:
        self.scores = scores
        self.blocks = scores.blocks
        self.calls = 0
        self._scouted: np.ndarray | None = None  # a vector of parameters, from which climbs may start

    def _parts(self, values: np.ndarray) -> Iterator[tuple[np.ndarray, Scorer]]:
        size = max(8, NUMBERS_AT_ONCE // (len(self.scores.owners) + self.blocks.local.size))
        for first in range(0, len(values), size):
            vectors = self.scores.shared_vectors(values[first : first + size])
            yield vectors, self.scores.given(vectors)

    @np.errstate(all="ignore")
    def residuals(self, values: np.ndarray) -> np.ndarray:
        """At the blocks' modes: those of the data and then u; and last, Laplace's log-likelihood."""
        self.calls += len(values)
        found = [np.empty((0, len(self.scores.owners) + self.blocks.local.size + 1))]
        for vectors, score in self._parts(values):
            climbed = self._climb(score, self._starts(vectors))
            log_likelihood = self._probed(score, climbed)[1].sum(axis=1, keepdims=True)
            u = climbed.normals.centres.reshape(len(vectors), -1)
            found.append(np.hstack([climbed.residuals, u, np.where(np.isnan(log_likelihood), -np.inf, log_likelihood)]))
        return np.vstack(found)

    @np.errstate(all="ignore")
    def vectors(self, values: np.ndarray) -> np.ndarray:
        """All the parameters, with the blocks at their modes."""
        found = [np.empty((0, len(self.scores.joint.priors)))]
        for vectors, score in self._parts(values):
            found.append(self.scores.filled(vectors, self._climb(score, self._starts(vectors)).normals.centres))
        return np.vstack(found)

    @np.errstate(all="ignore")
    def scout(self, values: np.ndarray, random: np.random.Generator) -> float:
        """Seeks each block's mode from many starts, under one row. Later climbs may start there. Gives the gain."""
        ((vectors, score),) = self._parts(values[None])
        known = self._climb(score, self._starts(vectors))
        starts = SCOUTED_REACH * random.standard_normal((1, SCOUTS, *self.blocks.local.shape))
        climbed = self._climb(lambda rows, u: score(np.zeros_like(rows), u), starts)
        heights = np.vstack([known.heights, climbed.heights - SETTLED])
        centres = np.vstack([known.normals.centres, climbed.normals.centres])
        self._scouted = self.scores.filled(vectors, centres[heights.argmax(axis=0), np.arange(heights.shape[1])][None])
        return float(np.nan_to_num(heights.max(axis=0) - heights[0], nan=0.0).clip(max=1e6).sum())

    @np.errstate(all="ignore")
    def integrated(self, values: np.ndarray, points: int, random: np.random.Generator) -> Integrated:
        """By importance sampling in each block, on a lattice that is shifted at random (Cranley and Patterson 1976)."""
        found = []
        for vectors, score in self._parts(values):
            normals = self._probed(score, self._climb(score, self._starts(vectors)))[0]
            found.append(_integrated(score, normals, points, random))
        return Integrated(*map(np.concatenate, zip(*found, strict=True)))

    def _starts(self, vectors: np.ndarray) -> np.ndarray:
        """As (starts, rows, blocks, own): the priors' medians, and the values that were scouted."""
        medians = np.zeros((1, len(vectors), *self.blocks.local.shape))
        if self._scouted is None:
            return medians
        scouted = self._scouted.repeat(len(vectors), axis=0)
        scouted[:, self.blocks.shared] = vectors[:, self.blocks.shared]
        z = np.pad(self.scores.joint.to_normal(scouted), ((0, 0), (0, 1)))[:, self.blocks.local]
        return np.vstack([medians, np.nan_to_num(z).clip(-FARTHEST_START, FARTHEST_START)[None]])

    def _climb(self, score: Scorer, starts: np.ndarray) -> _Climbed:
        """Gauss-Newton in every block at once, from the best of its starts."""
        everyone = np.arange(starts.shape[1])
        u = starts[0].copy()
        here = score(everyone, u)
        for start in starts[1:]:
            self._take(everyone, u, here, start, score(everyone, start))
        axes = np.empty((*u.shape, u.shape[-1]))
        log_volumes = np.empty(u.shape[:2])
        stiffening = np.ones(u.shape[:2])
        rows = everyone
        for _ in range(MOST_ITERATIONS):
            gradient, curvature = self._slopes(score, rows, u[rows], Scored(*(array[rows] for array in here)))
            axes[rows], log_volumes[rows] = _inverse_roots(curvature)
            newton = _times(axes[rows], _times(axes[rows].swapaxes(-1, -2), gradient))
            length = np.sqrt(_dot(newton, newton))
            share = np.minimum(1 / stiffening[rows], LONGEST_STEP / length)
            trial = u[rows] + share[..., None] * newton
            gain = self._take(rows, u, here, trial, score(rows, trial))
            # What the step gained tells the true curvature along it.
            rise = share * _dot(gradient, newton)
            measured = np.nan_to_num(2 * (rise - gain) / (share * rise), nan=1.0).clip(*STIFFENING)
            stiffening[rows] = np.where(rise > SETTLED, np.minimum(measured, 4 / share), stiffening[rows])
            rows = rows[((abs(gain - rise / 2) > SETTLED) & (rise > SETTLED)).any(axis=1)]
            if not rows.size:
                break
        return _Climbed(_Normals(u, axes, log_volumes), _heights(here, u), here.residuals)

    def _take(self, rows: np.ndarray, u: np.ndarray, here: Scored, trial: np.ndarray, there: Scored) -> np.ndarray:
        """Moves the blocks that gain, in place, and gives the gains."""
        gain = _heights(there, trial) - (here.log_likelihood[rows] - 0.5 * _dot(u[rows], u[rows]))
        gains = gain > 0
        u[rows] = np.where(gains[..., None], trial, u[rows])
        here.log_likelihood[rows] = np.where(gains, there.log_likelihood, here.log_likelihood[rows])
        here.residuals[rows] = np.where(gains[:, self.scores.owners], there.residuals, here.residuals[rows])
        return gain

    def _slopes(self, score: Scorer, rows: np.ndarray, u: np.ndarray, here: Scored) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the curvature of each block's log-posterior. Where it fails, only the prior counts."""
        own = u.shape[-1]
        nudged = u + NUDGE * np.eye(own)[:, None, None]
        there = score(np.tile(rows, own), nudged.reshape(-1, *u.shape[1:]))
        jacobian = (there.residuals.reshape(own, len(rows), -1) - here.residuals) / NUDGE
        curvature = np.moveaxis(self.scores.summed(jacobian[:, None] * jacobian), (0, 1), (2, 3))
        gradient = np.moveaxis(there.log_likelihood.reshape(own, len(rows), -1) - here.log_likelihood, 0, 2) / NUDGE
        diagonal = np.einsum("...ii->...i", curvature)
        is_sound = (abs(gradient) + diagonal).sum(axis=2) < 1e150
        gradient = np.where(is_sound[..., None], gradient + 0.5 * NUDGE * diagonal, 0) - u
        return gradient, np.where(is_sound[..., None, None], curvature * (1 + 1e-12 * np.eye(own)), 0) + np.eye(own)

    def _probed(self, score: Scorer, climbed: _Climbed) -> tuple[_Normals, np.ndarray]:
        """The laws that the heights along their axes call for, and the logarithm of each block's integral."""
        normals = climbed.normals
        count, _, own = normals.centres.shape
        probes = normals.centres + PROBE * np.multiply.outer([1, -1], np.moveaxis(normals.axes, 3, 0))
        probes = probes.reshape(-1, *normals.centres.shape[1:])
        heights = _heights(score(np.tile(np.arange(count), 2 * own), probes), probes).reshape(2, own, count, -1)
        drops = np.moveaxis(climbed.heights - heights, 1, 3)
        ahead, behind = np.fmin(drops, PROBED_CURVATURES[1] * PROBE**2)
        curvature = ((ahead + behind) / PROBE**2).clip(*PROBED_CURVATURES)
        widths = curvature**-0.5
        lead = ((behind - ahead) / (2 * PROBE) * widths).clip(-PROBED_SLOPE, PROBED_SLOPE)
        log_volumes = normals.log_volumes + np.log(widths).sum(axis=2)
        fitted = _Normals(normals.at(lead * widths), normals.axes * widths[:, :, None], log_volumes)
        return fitted, climbed.heights + 0.5 * _dot(lead, lead) + log_volumes


def _integrated(score: Scorer, normals: _Normals, points: int, random: np.random.Generator) -> Integrated:
    count, blocks, own = normals.centres.shape
    shifts = random.random(normals.centres.shape)
    generator = np.array([1 / points, *((math.sqrt(k * k + 4) - k) / 2 for k in range(1, own))])  # the metallic means
    log_totals = np.full((count, blocks), -np.inf)
    chosen = normals.centres.copy()
    log_likelihoods = np.full((count, blocks), -np.inf)
    for point in range(points):
        shares = (shifts + point * generator) % 1
        spread = 2 * shares * (1 - shares)
        u = normals.at(PROPOSAL_WIDTH * (2 * shares - 1) / np.sqrt(spread))
        scored = score(np.arange(count), u)
        log_weights = np.fmax(_heights(scored, u) - 1.5 * np.log(spread).sum(axis=2), -np.inf)
        log_totals = np.logaddexp(log_totals, log_weights)
        is_chosen = random.random((count, blocks)) < np.exp(log_weights - log_totals)
        chosen[is_chosen] = u[is_chosen]
        log_likelihoods[is_chosen] = scored.log_likelihood[is_chosen]
    constant = own * math.log(PROPOSAL_WIDTH / math.sqrt(2 * math.pi)) - math.log(points)
    return Integrated((log_totals + normals.log_volumes + constant).sum(axis=1), chosen, log_likelihoods.sum(axis=1))


def _heights(scored: Scored, u: np.ndarray) -> np.ndarray:
    return scored.log_likelihood - 0.5 * _dot(u, u)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", a, b)


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("...ij,...j->...i", matrices, vectors)


def _inverse_roots(curvature: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The axes of the normal laws with these curvatures, and the logarithms of their volumes."""
    if curvature.shape[-1] == 1:  # the usual case, in which LAPACK would take longer than the solves
        axes = curvature**-0.5
    else:
        axes = np.linalg.inv(np.linalg.cholesky(curvature)).swapaxes(-1, -2)
    return axes, np.log(np.einsum("...ii->...i", axes)).sum(axis=-1)
