"""The search for modes: damped Gauss-Newton climbs from many starts, all in one batch."""

from dataclasses import dataclass

import numpy as np

from .target import Target, log_prior

NUDGE = 1e-5
LONGEST_STEP = 1.5
MAX_ITERATIONS = 60
NEGLIGIBLE = 25.0  # in ln of posterior mass


@dataclass(frozen=True, eq=False)
class Points:
    z: np.ndarray
    log_posterior: np.ndarray  # the log-posterior
    gradient: np.ndarray
    curvature: np.ndarray

    def __getitem__(self, chosen: np.ndarray | slice) -> "Points":
        return Points(self.z[chosen], self.log_posterior[chosen], self.gradient[chosen], self.curvature[chosen])

    def __len__(self) -> int:
        return len(self.z)

    def joined(self, other: "Points") -> "Points":
        return Points(*(np.concatenate(pair) for pair in zip(vars(self).values(), vars(other).values(), strict=True)))

    def distances(self, z: np.ndarray) -> np.ndarray:
        """Squared distances, as (these, z), each in this point's own metric."""
        gaps = z[None] - self.z[:, None]
        return ((gaps @ self.curvature) * gaps).sum(axis=2)

    @property
    def log_mass(self) -> np.ndarray:
        """Laplace's approximation, up to a constant."""
        return self.log_posterior - 0.5 * np.linalg.slogdet(self.curvature)[1]


def survey(target: Target, z: np.ndarray, prior: float) -> Points:
    assert target.residuals is not None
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
        flattening = np.maximum(-gradient * target.relative_curvature(z), 0)
        gradient -= prior * z
        scale = np.einsum("nii->n", curvature)
        broken = ~(np.abs(gradient).sum(axis=1) + scale < 1e150)
    gradient[broken] = 0
    curvature[broken] = 0
    flattening[broken] = 0
    curvature += np.eye(size) * (max(prior, 1e-6) + flattening + 1e-13 * np.einsum("nii->ni", curvature))[:, None]
    return Points(z, np.where(broken, -np.inf, results[:, 0, -1] + prior * log_prior(z)), gradient, curvature)


def climb(target: Target, starts: np.ndarray, known: Points | None = None, prior: float = 1.0) -> Points:
    """The distinct summits, highest first. With `prior` zero, they are those of the likelihood alone."""
    points = survey(target, starts.copy(), prior)
    active = points.log_posterior > -np.inf
    if known:
        points = points.joined(known)
        active = np.concatenate([active, np.zeros(len(known), bool)])
    kept = points.log_posterior > -np.inf
    caution = np.full(len(points), 0.3)
    pace = np.full(len(points), np.inf)
    identity = np.eye(starts.shape[1])
    for iteration in range(MAX_ITERATIONS):
        moving = np.flatnonzero(active)
        if not moving.size:
            break
        here = points[moving]
        damping = caution[moving] * np.sqrt(np.square(here.gradient).sum(axis=1))
        step = np.linalg.solve(here.curvature + damping[:, None, None] * identity, here.gradient[..., None])[..., 0]
        step /= np.maximum(1, np.sqrt(np.square(step).sum(axis=1)) / LONGEST_STEP)[:, None]
        trial = survey(target, here.z + step, prior)
        gain = trial.log_posterior - here.log_posterior
        better = gain > 0
        for old, new in zip(vars(points).values(), vars(trial).values(), strict=True):
            old[moving[better]] = new[better]
        expected = (step * here.gradient).sum(axis=1)
        caution[moving] = np.where(gain > 0.25 * expected, caution[moving] / 5, np.maximum(caution[moving] * 4, 1e-3))
        pace[moving] = np.minimum(expected, np.maximum(pace[moving] / 3, gain))
        behind = points.log_posterior.max() - NEGLIGIBLE - points.log_posterior[moving]
        active[moving] = (expected > (0.02 if prior else 3e-4)) & ((iteration < 4) | (50 * pace[moving] > behind))
        if iteration >= 1:
            twins = moving[_shadowed(points[kept], points[moving], approaching=True)]
            active[twins] = kept[twins] = False
    summits = points[kept][np.argsort(-points.log_posterior[kept], kind="stable")]
    return summits[~_shadowed(summits, summits)]


def _shadowed(others: Points, points: Points, *, approaching: bool = False) -> np.ndarray:
    """Which points lie within the peak of a higher one or, if `approaching`, head straight for it."""
    distances = others.distances(points.z)
    near = distances < 2
    if approaching:
        aims = points.z + np.linalg.solve(points.curvature, points.gradient[..., None])[..., 0]
        near |= others.distances(aims) < 0.05 * distances
    return np.logical_or.reduce(near & (others.log_posterior[:, None] > points.log_posterior))


def spread_starts(count: int, dimensions: int, random: np.random.Generator) -> np.ndarray:
    """Half are spread by the logarithm of the prior's quantile, because narrow modes hide at low rates."""
    from scipy.special import ndtri

    halves = (count - count // 3, count // 3)
    low, even = ((random.random((n, dimensions)).argsort(axis=0) + random.random((n, dimensions))) / n for n in halves)
    return ndtri(np.vstack([np.exp(-4 * low), even]).clip(1e-6, 1 - 1e-6))


def knocked_out(z: np.ndarray) -> np.ndarray:
    """Starts with each parameter in turn at the foot of its prior, where a channel is all but switched off."""
    return np.where(np.eye(len(z), dtype=bool), -3.0, z)


def find_modes(target: Target, starts: np.ndarray, known: Points | None = None) -> Points:
    """Climb from the starts, then from the mirror images of the best summits until those bring nothing better."""
    modes = climb(target, starts, known)
    for _ in range(3 if target.mirrors and modes else 0):
        best = modes.log_posterior[0]
        images = modes.z[modes.log_posterior > best - NEGLIGIBLE][:4, target.mirrors].reshape(-1, target.dimensions)
        modes = climb(target, images, modes)
        if modes.log_posterior[0] < best + 0.5:
            break
    return modes
