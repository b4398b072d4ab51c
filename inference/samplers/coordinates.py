"""Coordinates in which a posterior is straight.

A product or a ratio of parameters is a straight line on the log scale, and a sum on the plain one. A posterior that
presses on a bound, or that follows its prior, is nearest to normal in z.
"""

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...runtime.priors import Prior

THINNEST = 1e-14  # of a variance, the least that rounding leaves across a ridge
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class Scale(enum.IntEnum):
    NORMAL = 0
    LOG = 1
    PLAIN = 2


class Located(NamedTuple):
    """Points in every form that a sampler needs. Beyond a bound of the prior, `log_stretch` is not finite."""

    x: np.ndarray
    z: np.ndarray
    parameters: np.ndarray
    log_stretch: np.ndarray  # ln |dx/dz|, summed over the coordinates


def _log_slope(prior: Prior, scale: Scale, x: np.ndarray, z: np.ndarray, value: np.ndarray) -> np.ndarray:
    """ln dx/dz, on the log or the plain scale."""
    plain = -0.5 * z * z - _LOG_ROOT_TWO_PI - prior.log_density(value)
    return plain - x if scale == Scale.LOG else plain


@dataclass(frozen=True)
class Coordinates:
    priors: Sequence[Prior]
    scales: tuple[Scale, ...]

    @classmethod
    def all_on(cls, scale: Scale, priors: Sequence[Prior]) -> "Coordinates":
        return cls(priors, (scale,) * len(priors))

    def of(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x, and ln dx/dz for each coordinate."""
        x = z.copy()
        log_slopes = np.zeros_like(z)
        with np.errstate(all="ignore"):
            for column, (prior, scale) in enumerate(zip(self.priors, self.scales, strict=True)):
                if scale != Scale.NORMAL:
                    value = prior.from_normal(z[:, column])
                    x[:, column] = np.log(value) if scale == Scale.LOG else value
                    log_slopes[:, column] = _log_slope(prior, scale, x[:, column], z[:, column], value)
        return x, log_slopes

    def locate(self, x: np.ndarray) -> Located:
        z = x.copy()
        parameters = np.empty_like(x)
        log_stretch = np.zeros(len(x))
        with np.errstate(all="ignore"):
            for column, (prior, scale) in enumerate(zip(self.priors, self.scales, strict=True)):
                own = x[:, column]
                if scale == Scale.NORMAL:
                    parameters[:, column] = prior.from_normal(own)
                else:
                    parameters[:, column] = value = np.exp(own) if scale == Scale.LOG else own
                    z[:, column] = normal = prior.to_normal(value)
                    log_stretch += _log_slope(prior, scale, own, normal, value)
        return Located(x, z, parameters, log_stretch)


def straightest(priors: Sequence[Prior], z: np.ndarray, weights: np.ndarray, clusters: np.ndarray) -> Coordinates:
    """The coordinates in which a normal law for each cluster fits the points best."""
    size = len(priors)
    x, log_slopes = map(np.hstack, zip(*(Coordinates.all_on(scale, priors).of(z) for scale in Scale), strict=True))
    is_usable = np.isfinite(x + log_slopes).all(axis=0)
    x[:, ~is_usable] = 0
    log_slopes[:, ~is_usable] = 0
    # A cluster must have enough points to show its shape.
    members = [clusters == cluster for cluster in np.flatnonzero(np.bincount(clusters) > 2 * size + 2)]
    if not members:
        return Coordinates.all_on(Scale.NORMAL, priors)
    masses = np.array([weights[own].sum() for own in members])
    covariances = np.array([covariance(x[own], weights[own]) for own in members])
    is_usable &= (np.einsum("kii->ki", covariances) > 0).all(axis=0)
    gains = np.where(is_usable, sum(weights[own] @ log_slopes[own] for own in members), -np.inf)

    def best_of(candidates: np.ndarray) -> np.ndarray:
        columns = candidates * size + np.arange(size)
        log_volumes = 0.5 * np.linalg.slogdet(covariances[:, columns[:, :, None], columns[:, None, :]])[1]
        with np.errstate(invalid="ignore"):
            scores = gains[columns].sum(axis=1) - masses @ log_volumes
        return candidates[np.nan_to_num(scores, nan=-np.inf).argmax()]

    scales = best_of(np.array([np.where(usable, scale, 0) for scale, usable in enumerate(is_usable.reshape(-1, size))]))
    changes = np.repeat(np.eye(size, dtype=int), 2, axis=0) * np.tile([1, 2], size)[:, None]
    for _ in range(size):
        changed = best_of(np.vstack([scales, (scales + changes) % len(Scale)]))
        if (changed == scales).all():
            break
        scales = changed
    return Coordinates(priors, tuple(map(Scale, scales)))


def covariance(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = weights / weights.sum()
    centred = x - shares @ x
    found = (centred.T * shares) @ centred
    return found + THINNEST * np.diag(found.diagonal())
