"""A mixture of Student-t distributions, as a proposal, and its fit to weighted draws."""

import math

import numpy as np

from ..likelihood.target import log_prior

PRIOR_SHARE = 0.02  # drawing from the prior too bounds every weight by the likelihood


class Mixture:
    def __init__(self, shares: np.ndarray, centres: np.ndarray, factors: np.ndarray) -> None:
        """A component's scale matrix is factor factorᵀ."""
        self.shares, self.centres, self.factors = shares / shares.sum(), centres, factors
        self.dimensions = centres.shape[1]
        self.freedom = 5 + self.dimensions / 2
        self.inverses = np.linalg.inv(factors)
        self._log_volumes = np.linalg.slogdet(factors)[1]

    def __len__(self) -> int:
        return len(self.shares)

    def joined(self, other: "Mixture", share: float) -> "Mixture":
        shares = np.concatenate([self.shares * (1 - share), other.shares * share])
        return Mixture(
            shares, np.concatenate([self.centres, other.centres]), np.concatenate([self.factors, other.factors])
        )

    def draw(self, count: int, random: np.random.Generator) -> np.ndarray:
        z = random.standard_normal((count, self.dimensions))
        stretch = np.sqrt(self.freedom / random.chisquare(self.freedom, count))[:, None]
        edges = np.cumsum([0, *random.multinomial(count, [*self.shares * (1 - PRIOR_SHARE), PRIOR_SHARE])])
        for centre, factor, first, end in zip(self.centres, self.factors, edges, edges[1:], strict=False):
            z[first:end] = centre + (z[first:end] * stretch[first:end]) @ factor.T
        return z

    def _whitened(self, z: np.ndarray) -> np.ndarray:
        """As (components, dimensions, draws)."""
        white = (self.inverses.reshape(-1, self.dimensions) @ z.T).reshape(len(self), self.dimensions, len(z))
        white -= self.inverses @ self.centres[..., None]
        return white

    def _log_parts(self, white: np.ndarray) -> np.ndarray:
        nu, d = self.freedom, self.dimensions
        constant = math.lgamma((nu + d) / 2) - math.lgamma(nu / 2) - d / 2 * math.log(nu * math.pi)
        parts = -(nu + d) / 2 * np.log(1 + np.einsum("kdn,kdn->kn", white, white) / nu)
        return parts + (np.log(self.shares) - self._log_volumes + constant)[:, None]

    def log_density(self, z: np.ndarray) -> np.ndarray:
        density = np.empty(len(z))
        block = max(256, 200_000 // (len(self) * self.dimensions))
        for first in range(0, len(z), block):
            parts = self._log_parts(self._whitened(z[first : first + block]))
            top = parts.max(axis=0)
            density[first : first + block] = top + np.log(np.exp(parts - top).sum(axis=0))
        return np.logaddexp(density + math.log(1 - PRIOR_SHARE), log_prior(z) + math.log(PRIOR_SHARE))

    def nearest(self, z: np.ndarray) -> np.ndarray:
        """The component that covers each point best."""
        return self._log_parts(self._whitened(z)).argmax(axis=0)

    def split_at(self, seeds: np.ndarray) -> "Mixture":
        """With a new component at each seed, shaped like the one that covers it now, at half the size."""
        return self.joined(
            Mixture(np.ones(len(seeds)), seeds, 0.5 * self.factors[self.nearest(seeds)]),
            len(seeds) / (len(seeds) + len(self)),
        )

    def fitted(self, z: np.ndarray, weights: np.ndarray, iterations: int = 4) -> "Mixture":
        """Expectation-maximisation. A component with few draws keeps much of its shape; one with none goes."""
        mixture, size = self, self.dimensions
        counts = weights * (weights.sum() / np.square(weights).sum())  # they sum to the effective size
        for _ in range(iterations):
            white = mixture._whitened(z)
            parts = mixture._log_parts(white)
            owned = np.exp(parts - parts.max(axis=0))
            owned *= counts / owned.sum(axis=0)
            totals = owned.sum(axis=1)
            kept = totals >= min(0.2, totals.max())
            white, owned, totals, factors = white[kept], owned[kept], totals[kept], mixture.factors[kept]
            # Each update is made in the component's own whitened frame, where a narrow mode loses no digits.
            shift = (white @ owned[..., None]) / (totals + 0.5)[:, None, None]
            white -= shift
            scatter = (white * owned[:, None]) @ white.transpose(0, 2, 1)
            memory = size + 2
            scale = (scatter + memory * np.eye(size)) / (totals + memory)[:, None, None]
            scale += 1e-12 * np.einsum("kii->k", scale)[:, None, None] * np.eye(size)
            centres = mixture.centres[kept] + (factors @ shift)[..., 0]
            mixture = Mixture(totals, centres, factors @ np.linalg.cholesky(scale))
        return Mixture(0.85 * mixture.shares + 0.15 / len(mixture), mixture.centres, mixture.factors)
