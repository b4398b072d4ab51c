"""Adaptive importance sampling. Draws shape the proposal until it is good; the evidence comes from that one's alone."""

import math

import numpy as np

from ..likelihood.modes import Points
from ..likelihood.target import Target, log_prior
from .draws import Weighted, resample
from .mixture import Mixture
from .scouts import Scouts

MAX_COMPONENTS = 40
FITTED_DRAWS = 3_000
HARD_SIZE = 3_500  # this many effective draws hold the error near 0.02, however uneven their weights
CHECKED_DRAWS, ROUGH_SCATTER = 32, 0.05


def around_modes(modes: Points) -> Mixture:
    mass = modes.log_mass
    chosen = np.argsort(-mass)[: min(MAX_COMPONENTS, np.count_nonzero(mass > mass.max() - 12))]
    # Laplace's masses are rough, so the shares are flatter than they say.
    shares = np.exp(0.5 * (mass[chosen] - mass.max()))
    factors = np.linalg.inv(np.linalg.cholesky(modes.curvature[chosen])).transpose(0, 2, 1)
    return Mixture(shares, modes.z[chosen], factors)


def around_draws(draws: Weighted, start: Mixture | None, random: np.random.Generator) -> Mixture:
    """A mixture fitted to the draws, beside `start` if that covers modes that the draws missed."""
    size, weights = draws.z.shape[1], draws.weights
    z, weights = draws.z[weights > 1e-7], weights[weights > 1e-7]
    centre = weights @ z / weights.sum()
    spread = np.sqrt(weights @ np.square(z - centre)) + 1e-14
    mixture = Mixture(np.ones(1), centre[None], np.diag(spread)[None]).fitted(z, weights, 3)
    while len(mixture) < (most := min(8, _affordable(draws.effective_size, size))):
        grown = mixture.split_at(z[resample(weights, min(len(mixture), most - len(mixture)), random)]).fitted(
            z, weights
        )
        if len(grown) <= len(mixture) or weights @ (grown.log_density(z) - mixture.log_density(z)) < 0.05:
            break
        mixture = grown
    return mixture if start is None else mixture.joined(start, 0.4)


def _affordable(effective_size: float, dimensions: int) -> int:
    """How many components so many draws can shape."""
    return min(MAX_COMPONENTS, 1 + int(effective_size / (6 + dimensions * (dimensions + 1))))


class Refiner:
    """Unless it is the last resort, it gives no draws where a few rounds of adapting fall short."""

    def __init__(self, target: Target, proposal: Mixture, random: np.random.Generator, *, is_last_resort: bool) -> None:
        self.target, self.proposal, self.random, self.is_last_resort = target, proposal, random, is_last_resort
        self.log_likelihood = target.rough
        self.history: list[Weighted] = []
        self.scouts, self.is_single_peak = Scouts(target, random), proposal.shares.max() > 0.9 and not target.mirrors

    def _draw(self, count: int, earlier: Weighted | None = None) -> Weighted:
        z = self.proposal.draw(count, self.random)
        log_likelihoods = self.log_likelihood(z)
        ratios = log_likelihoods + log_prior(z) - self.proposal.log_density(z)
        if earlier is not None:
            z = np.concatenate([earlier.z, z])
            log_likelihoods = np.concatenate([earlier.log_likelihood, log_likelihoods])
            ratios = np.concatenate([earlier.log_weight + math.log(len(earlier.z)), ratios])
        draws = Weighted(z, log_likelihoods, ratios - math.log(len(z)), math.inf)
        variance = 1 / draws.effective_size - 1 / len(z) if draws.effective_size else math.inf
        return Weighted(z, log_likelihoods, draws.log_weight, math.sqrt(max(variance, 0)))

    def run(self, effective_size: int) -> Weighted:
        """Draws worth `effective_size` independent ones, or the last round's if adapting falls short.

        They are weighed by the rough likelihood. A few exact values correct that, or show that it will not do.
        """
        draws = self._weighed(effective_size)
        if not draws.effective_size:
            return draws
        checked = resample(draws.weights, CHECKED_DRAWS, self.random)
        gaps = np.maximum(self.target.log_likelihood(draws.z[checked]) - draws.log_likelihood[checked], -1e100)
        if gaps.std() > ROUGH_SCATTER:
            self.log_likelihood = self.target.log_likelihood
            return self._weighed(effective_size)
        # Uneven weights have a tail that the draws do not show, so their own variance is too low.
        caution = 1.0 if draws.effective_size > 0.5 * len(draws.z) and len(self.history) < 2 else 1.4
        shift, error = gaps.mean() + gaps.var() / 2, math.hypot(caution * draws.error, gaps.std() / len(gaps) ** 0.5)
        return Weighted(draws.z, draws.log_likelihood + shift, draws.log_weight + shift, error)

    def _weighed(self, effective_size: int) -> Weighted:
        batch, rounds = 400 + 120 * self.proposal.dimensions, 10 if self.is_last_resort else 7
        for attempt in range(rounds):
            final = attempt == rounds - 1
            draws = self._draw(batch * (1 + len(self.history)) // 2)
            # The longer it takes to find a good proposal, the poorer the one that will do.
            least = max(0.5 * 0.7 ** len(self.history), 0.02)
            uncovered, missed = self._uncovered(draws)
            # Parallel channels make ridges, which one walk of the scouts is too short to rule out.
            covers = missed < 0.03 and len(uncovered) < (1 + attempt) ** 2 and (attempt or not self.target.mirrors)
            least = 0.002 if final and self.is_last_resort else least if covers else 1.0
            while (efficiency := draws.effective_size / len(draws.z)) > least:
                is_hard = efficiency < 0.5 or bool(self.target.mirrors)
                wanted = max(effective_size, HARD_SIZE * (1 - efficiency) * is_hard)
                if draws.effective_size >= wanted and draws.weights.max() < min(0.01, 16 / effective_size):
                    return draws
                if len(draws.z) > 40_000 + 8 * effective_size:
                    break
                missing = max(1.1 * (wanted - draws.effective_size) / efficiency, 0.3 * len(draws.z))
                draws = self._draw(int(min(missing, 4 * len(draws.z))), draws)
            if draws.effective_size and not final:
                self._adapt(draws, uncovered)
        return (
            draws
            if self.is_last_resort
            else Weighted(draws.z, draws.log_likelihood, draws.log_weight - math.inf, math.inf)
        )

    def _uncovered(self, draws: Weighted) -> tuple[np.ndarray, float]:
        """Points of the posterior that the proposal all but misses. A lone peak that it suits has none."""
        efficiency = draws.effective_size / len(draws.z)
        if not efficiency or (efficiency > 0.4 and self.is_single_peak and not len(self.scouts.z)):
            return draws.z[:0], 0.0
        return self.scouts.uncovered(draws, self.proposal, 15 / max(efficiency, 0.1))

    def _adapt(self, latest: Weighted, uncovered: np.ndarray) -> None:
        self.history.append(latest)
        # Each round counts by its effective size. Clipping keeps one lucky draw from taking over.
        weights = [np.minimum(draws.weights, len(draws.z) ** -0.5) for draws in self.history[-4:]]
        pooled = np.concatenate([w * (w.sum() / np.square(w).sum()) for w in weights])
        z = np.concatenate([draws.z for draws in self.history[-4:]])
        room = max(_affordable(pooled.sum(), z.shape[1]), 2 * len(self.history)) - len(self.proposal)
        chosen, repeats = np.unique(resample(pooled, FITTED_DRAWS, self.random), return_counts=True)
        proposal = self.proposal
        if latest.effective_size < 0.4 * len(latest.z) and len(proposal) < MAX_COMPONENTS:
            # The heaviest draws mark where the proposal is thin.
            heaviest = resample(np.square(latest.weights), int(np.clip(room, 1, 2 + len(proposal))), self.random)
            proposal = proposal.split_at(latest.z[np.unique(heaviest)])
        if len(uncovered) and len(proposal) < MAX_COMPONENTS:
            proposal = proposal.split_at(uncovered[self.random.permutation(len(uncovered))[:4]])
        counts = np.append(repeats, np.full(len(uncovered), 0.002 * FITTED_DRAWS))
        self.proposal = proposal.fitted(np.concatenate([z[chosen], uncovered]), counts)
