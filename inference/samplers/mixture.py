"""A mixture of Student-t distributions, as a proposal, and its fit to weighted draws (Cappé et al. 2008)."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...runtime.priors import Prior
from ..likelihood.target import log_prior
from .coordinates import THINNEST, Coordinates, Located, Scale, straightest

PRIOR_SHARE = 0.02  # drawing from the prior too bounds every weight by the likelihood (Hesterberg 1995)
EVEN_SHARE = 0.15  # is spread over the components alike, so that a small one still gets draws to learn from
MOST_COMPONENTS = 500
FITTING_STEPS = 4
NUMBERS_IN_A_BLOCK = 100_000  # which stay in the cache


class Mixture:
    def __init__(self, coordinates: Coordinates, shares: np.ndarray, centres: np.ndarray, factors: np.ndarray) -> None:
        """A component's scale matrix is factor factorᵀ."""
        self.coordinates = coordinates
        self.shares = shares / shares.sum()
        self.centres = centres
        self.factors = factors
        self.dimensions = centres.shape[1]
        self.freedom = 5 + self.dimensions / 2  # heavy tails cost more draws in many dimensions
        self.inverses = np.linalg.inv(factors)
        self._log_volumes = np.linalg.slogdet(factors)[1]

    def __len__(self) -> int:
        return len(self.shares)

    @property
    def is_full(self) -> bool:
        return len(self) >= MOST_COMPONENTS

    def joined(self, other: "Mixture", share: float) -> "Mixture":
        other = other.moved_to(self.coordinates)
        shares = np.concatenate([self.shares * (1 - share), other.shares * share])
        centres = np.concatenate([self.centres, other.centres])
        return Mixture(self.coordinates, shares, centres, np.concatenate([self.factors, other.factors]))

    def widened(self, factor: float) -> "Mixture":
        return Mixture(self.coordinates, self.shares, self.centres, factor * self.factors)

    def moved_to(self, coordinates: Coordinates) -> "Mixture":
        """To first order about each centre. A component that has no place there is left out."""
        if coordinates == self.coordinates:
            return self
        z = self.coordinates.locate(self.centres).z
        centres, log_slopes = coordinates.of(z)
        with np.errstate(all="ignore"):
            slopes = np.exp(log_slopes - self.coordinates.of(z)[1])
            kept = np.isfinite(centres + np.log(slopes)).all(axis=1)
        return Mixture(coordinates, self.shares[kept], centres[kept], slopes[kept, :, None] * self.factors[kept])

    def draw(self, count: int, random: np.random.Generator, prior_share: float = PRIOR_SHARE) -> Located:
        """Those that fall beyond a bound of the prior are left out."""
        x = random.standard_normal((count, self.dimensions))
        stretch = np.sqrt(self.freedom / random.chisquare(self.freedom, count))[:, None]
        edges = np.cumsum([0, *random.multinomial(count, [*self.shares * (1 - prior_share), prior_share])])
        for centre, factor, first, end in zip(self.centres, self.factors, edges, edges[1:], strict=False):
            x[first:end] = centre + (x[first:end] * stretch[first:end]) @ factor.T
        x[edges[-2] :] = self.coordinates.of(x[edges[-2] :])[0]
        drawn = self.coordinates.locate(x)
        inside = np.isfinite(drawn.log_stretch)
        return drawn if inside.all() else Located(*(array[inside] for array in drawn))

    def log_density(self, z: np.ndarray) -> np.ndarray:
        """With respect to z."""
        x, log_slopes = self.coordinates.of(z)
        return self.log_density_at(x, z, log_slopes.sum(axis=1))

    def log_density_at(self, x: np.ndarray, z: np.ndarray, log_stretch: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            density = np.concatenate([np.empty(0), *(total for total, _ in self._parts_in_blocks(x))])
            density += log_stretch + math.log(1 - PRIOR_SHARE)
            found = np.logaddexp(density, log_prior(z) + math.log(PRIOR_SHARE))
        return np.where(np.isfinite(log_stretch), found, -np.inf)  # a point with no place here is never drawn

    def parts(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-density of the components together with respect to x, and each one's share as (draws, components)."""
        totals, parts = zip(*self._parts_in_blocks(x), strict=True)
        shares = np.hstack(parts)
        return np.concatenate(totals), (shares / shares.sum(axis=0)).T

    def _parts_in_blocks(self, x: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for block in self._blocks(len(x)):
            parts = self._log_parts(self._whitened(x[block]))
            top = parts.max(axis=0)
            parts -= top
            yield top + np.log(np.exp(parts, out=parts).sum(axis=0)), parts

    def _blocks(self, count: int) -> list[slice]:
        size = max(64, NUMBERS_IN_A_BLOCK // (len(self) * self.dimensions))
        return [slice(first, first + size) for first in range(0, count, size)]

    def _whitened(self, x: np.ndarray) -> np.ndarray:
        """As (components, dimensions, draws)."""
        white = (self.inverses.reshape(-1, self.dimensions) @ x.T).reshape(len(self), self.dimensions, len(x))
        white -= self.inverses @ self.centres[..., None]
        return white

    def _log_parts(self, white: np.ndarray) -> np.ndarray:
        nu = self.freedom
        size = self.dimensions
        constant = math.lgamma((nu + size) / 2) - math.lgamma(nu / 2) - size / 2 * math.log(math.pi)
        parts = np.einsum("kdn,kdn->kn", white, white)
        parts += nu
        np.log(parts, out=parts)
        parts *= -(nu + size) / 2
        parts += (np.log(self.shares) - self._log_volumes + constant + nu / 2 * math.log(nu))[:, None]
        return parts

    def fitted(self, z: np.ndarray, weights: np.ndarray, effective_size: float) -> "Mixture":
        """By expectation-maximisation, in the coordinates that suit the draws."""
        x = self.coordinates.of(z)[0]
        clusters = np.concatenate(
            [self._log_parts(self._whitened(x[block])).argmax(0) for block in self._blocks(len(x))]
        )
        mixture = self.moved_to(straightest(self.coordinates.priors, z, weights, clusters))
        x = mixture.coordinates.of(z)[0]
        for _ in range(FITTING_STEPS):
            mixture = mixture._refitted(x, weights * (effective_size / weights.sum()))
        shares = (1 - EVEN_SHARE) * mixture.shares + EVEN_SHARE / len(mixture)
        return Mixture(mixture.coordinates, shares, mixture.centres, mixture.factors)

    def _refitted(self, x: np.ndarray, counts: np.ndarray) -> "Mixture":
        """A component with few draws keeps much of its shape; one with none goes.

        Each is updated in its own whitened frame, where a narrow mode loses no digits.
        """
        size = self.dimensions
        totals = np.zeros(len(self))
        sums = np.zeros((len(self), size, 1))
        squares = np.zeros((len(self), size, size))
        for block in self._blocks(len(x)):
            white = self._whitened(x[block])
            owned = self._log_parts(white)
            owned -= owned.max(axis=0)
            np.exp(owned, out=owned)
            owned *= counts[block] / owned.sum(axis=0)
            totals += owned.sum(axis=1)
            sums += white @ owned[..., None]
            squares += (white * owned[:, None]) @ white.transpose(0, 2, 1)
        memory = size + 2  # the old shape counts as the fewest draws that would fix one
        shift = sums / (totals + 0.5)[:, None, None]
        scale = (squares - shift * sums.transpose(0, 2, 1) + memory * np.eye(size)) / (totals + memory)[:, None, None]
        scale += (
            100
            * THINNEST
            * np.einsum("kii->k", squares / (totals + memory)[:, None, None])[:, None, None]
            * np.eye(size)
        )
        kept = totals >= min(0.05, totals.max())
        centres = self.centres + (self.factors @ shift)[..., 0]
        return Mixture(self.coordinates, totals[kept], centres[kept], (self.factors @ np.linalg.cholesky(scale))[kept])


def local_normals(priors: Sequence[Prior], shares: np.ndarray, z: np.ndarray, curvature: np.ndarray) -> Mixture:
    """A component at each point, with the shape that its curvature gives."""
    factors = np.linalg.inv(np.linalg.cholesky(curvature)).transpose(0, 2, 1)
    return Mixture(Coordinates.all_on(Scale.NORMAL, priors), shares, z, factors)


def around_prior(priors: Sequence[Prior]) -> Mixture:
    return local_normals(priors, np.ones(1), np.zeros((1, len(priors))), np.eye(len(priors))[None])
