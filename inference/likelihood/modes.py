"""Damped Gauss-Newton climbs to the modes of a posterior, from many starts in one batch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...runtime.priors import relative_curvature
from .target import Target, log_prior

NUDGE = 1e-5  # in z, for differences
LONGEST_STEP = 1.5  # in z
FIRST_DAMPING = 0.3
MAX_ITERATIONS = 60
FEWEST_ITERATIONS = 4  # before a climb may be given up as too slow
PACE_MEMORY = 3.0  # one poor step divides a climb's pace by no more than this
LEAST_GAIN = 0.02  # in ln of the posterior; a climb ends when a step promises less
LEAST_GAIN_OF_A_MAXIMUM = 3e-4  # which is printed
NEGLIGIBLE = 25.0  # in ln of posterior mass
WITHIN_A_PEAK = 2.0  # a squared distance, in standard deviations
STRAIGHT_AT_A_PEAK = 0.05  # the share of the squared distance that one whole step would leave


@dataclass(frozen=True, eq=False)
class Points:
    z: np.ndarray
    log_posterior: np.ndarray
    gradient: np.ndarray
    curvature: np.ndarray

    def __getitem__(self, chosen: np.ndarray | slice) -> "Points":
        return Points(self.z[chosen], self.log_posterior[chosen], self.gradient[chosen], self.curvature[chosen])

    def __len__(self) -> int:
        return len(self.z)

    def joined(self, *others: "Points") -> "Points":
        return Points(*map(np.concatenate, zip(*(vars(points).values() for points in (self, *others)), strict=True)))

    def near(self, log_posterior: float) -> "Points":
        return self[self.log_posterior > log_posterior - NEGLIGIBLE]

    def distances(self, z: np.ndarray) -> np.ndarray:
        """Squared distances, as (these, z), each in this point's own metric."""
        gaps = z[None] - self.z[:, None]
        return ((gaps @ self.curvature) * gaps).sum(axis=2)

    @property
    def log_mass(self) -> np.ndarray:
        """Laplace's approximation."""
        return self.log_posterior - 0.5 * np.linalg.slogdet(self.curvature / (2 * np.pi))[1]


def survey(target: Target, z: np.ndarray, prior: float) -> Points:
    count, size = z.shape
    stencil = z[:, None, :] + NUDGE * np.eye(size + 1, size, -1)
    results = target.residuals(stencil.reshape(-1, size)).reshape(count, size + 1, -1)
    with np.errstate(all="ignore"):
        changes = results[:, 1:] - results[:, :1]
        jacobian = changes[..., :-1] / NUDGE
        curvature = jacobian @ jacobian.transpose(0, 2, 1)
        # A one-sided difference errs by half the curvature, which for a narrow mode is more than the gradient.
        gradient = changes[..., -1] / NUDGE + 0.5 * NUDGE * np.einsum("nii->ni", curvature)
        # Against a bound of the prior, it is the flattening of the parameter that ends a climb.
        flattening = np.maximum(-gradient * relative_curvature(target.priors, z), 0)
        gradient -= prior * z
        scale = np.einsum("nii->n", curvature)
        broken = ~(np.abs(gradient).sum(axis=1) + scale < 1e150)
    gradient[broken] = 0
    curvature[broken] = 0
    flattening[broken] = 0
    curvature += np.eye(size) * (max(prior, 1e-6) + flattening + 1e-13 * np.einsum("nii->ni", curvature))[:, None]
    return Points(z, np.where(broken, -np.inf, results[:, 0, -1] + prior * log_prior(z)), gradient, curvature)


class Climbs(NamedTuple):
    summits: Points  # the distinct ones, highest first
    reached: np.ndarray  # the log-posterior that each start led to
    trail: Points  # those on the way that are nearly as high; they lie along ridges and shelves


def climb(target: Target, starts: np.ndarray, known: Points | None = None, prior: float = 1.0) -> Climbs:
    """With `prior` zero, the summits are those of the likelihood alone."""
    points = survey(target, starts.copy(), prior)
    active = points.log_posterior > -np.inf
    if known:
        points = points.joined(known)
        active = np.concatenate([active, np.zeros(len(known), bool)])
    kept = points.log_posterior > -np.inf
    trail = points[np.flatnonzero(active)]
    trials = []
    follows = np.arange(len(points))
    damping = np.full(len(points), FIRST_DAMPING)
    pace = np.full(len(points), np.inf)
    for iteration in range(MAX_ITERATIONS):
        moving = np.flatnonzero(active)
        if not moving.size:
            break
        here = points[moving]
        step = _damped_step(here, damping[moving])
        trial = survey(target, here.z + step, prior)
        trials.append(trial)
        gain = trial.log_posterior - here.log_posterior
        for old, new in zip(vars(points).values(), vars(trial).values(), strict=True):
            old[moving[gain > 0]] = new[gain > 0]
        expected = (step * here.gradient).sum(axis=1)
        damping[moving] = _next_damping(damping[moving], gain, expected)
        pace[moving] = np.minimum(expected, np.maximum(pace[moving] / PACE_MEMORY, gain))
        behind = points.log_posterior.max() - NEGLIGIBLE - points.log_posterior[moving]
        can_catch_up = (iteration < FEWEST_ITERATIONS) | (MAX_ITERATIONS * pace[moving] > behind)
        active[moving] = (expected > (LEAST_GAIN if prior else LEAST_GAIN_OF_A_MAXIMUM)) & can_catch_up
        if iteration:
            shadows = _shadows(points[kept], points[moving], approaching=True)
            is_twin = shadows.any(axis=0)
            twins = moving[is_twin]
            follows[twins] = np.flatnonzero(kept)[shadows[:, is_twin].argmax(axis=0)]
            active[twins] = kept[twins] = False
    for _ in range(len(points).bit_length()):
        follows = follows[follows]
    summits = points[kept][np.argsort(-points.log_posterior[kept], kind="stable")]
    distinct = summits[np.flatnonzero(~_shadows(summits, summits).any(axis=0))]
    reached = points.log_posterior[follows[: len(starts)]]
    return Climbs(distinct, reached, trail.joined(*trials).near(points.log_posterior.max(initial=-np.inf)))


def _damped_step(here: Points, damping: np.ndarray) -> np.ndarray:
    """Levenberg's, with a damping in proportion to the gradient (Fan and Yuan 2005)."""
    ridge = damping * np.linalg.norm(here.gradient, axis=1)
    matrix = here.curvature + ridge[:, None, None] * np.eye(here.z.shape[1])
    step = np.linalg.solve(matrix, here.gradient[..., None])[..., 0]
    return step / np.maximum(1, np.linalg.norm(step, axis=1) / LONGEST_STEP)[:, None]


def _next_damping(damping: np.ndarray, gain: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.where(gain > 0.25 * expected, damping / 5, np.maximum(damping * 4, 1e-3))


def _shadows(others: Points, points: Points, *, approaching: bool = False) -> np.ndarray:
    """As (others, points): which lie within the peak of a higher one or, if `approaching`, head straight for it."""
    distances = others.distances(points.z)
    near = distances < WITHIN_A_PEAK
    if approaching:
        aims = points.z + np.linalg.solve(points.curvature, points.gradient[..., None])[..., 0]
        near |= others.distances(aims) < STRAIGHT_AT_A_PEAK * distances
    return near & (others.log_posterior[:, None] > points.log_posterior)
