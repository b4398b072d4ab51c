"""Importance sampling, from a mixture that learns from its own draws and from all else that was found."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ..likelihood.modes import Points, survey
from ..likelihood.target import Target, log_prior
from .draws import Estimate, Weighted, resample
from .mixture import MOST_COMPONENTS, Mixture, local_normals

METHOD = "importance sampling"
LIGHTEST_MODE = 10.0  # in ln of the mass, below the heaviest
FIRST_DRAWS = 700
DRAWS_FOR_A_SHAPE = 3  # times the dimensions, for each component
FITTED_DRAWS = 3_000
THIN = 2.0  # a proposal is thin where the logarithm of the weight is this far above the lower quartile
LEAST_NEW_SHARE = 0.02  # of new components together
EFFICIENT = 0.4  # effective draws for each draw
THIN_SHARE = 0.05  # of the posterior


@dataclass(frozen=True, eq=False)
class Weighing:
    """Draws from one proposal.

    Weights are truncated (Ionides 2008), so that their own variance is a sound error. What is left is the part of the
    posterior that the proposal covers, and a lower bound of the evidence.
    """

    proposal: Mixture
    draws: Weighted  # with their whole weights
    count: int  # with those that fell beyond a bound

    @functools.cached_property
    def _log_cap(self) -> float:
        """The weight that is √n times the mean of the truncated ones."""
        root = math.sqrt(self.count)
        ordered = np.sort(self.draws.log_weight)
        # Were the k heaviest truncated, the cap would be the sum of the others over √n − k.
        sums = np.logaddexp.accumulate(ordered)[::-1][: math.ceil(root)]
        caps = sums - np.log(root - np.arange(len(sums)))
        holds = np.flatnonzero(ordered[::-1][: len(sums)] <= caps)
        return float(caps[holds[0]]) if holds.size else -math.inf

    @functools.cached_property
    def covered(self) -> Weighted:
        return Weighted(self.draws.z, self.draws.log_likelihood, np.minimum(self.draws.log_weight, self._log_cap))

    @property
    def efficiency(self) -> float:
        return self.covered.effective_size / self.count

    @property
    def error(self) -> float:
        """Of the logarithm of the covered part."""
        return math.sqrt(max(1 / self.efficiency - 1, 0) / self.count) if self.efficiency else 0.0

    @functools.cached_property
    def thin_share(self) -> float:
        """Of the posterior, as far as these draws show it."""
        if not self.efficiency:
            return 0.0
        return float(self.covered.weights[_thin(self.draws.log_weight, self.covered.weights)].sum())

    @property
    def is_good(self) -> bool:
        return self.efficiency > EFFICIENT and self.thin_share < THIN_SHARE

    @property
    def estimate(self) -> Estimate:
        return Estimate(METHOD, self.covered.log_evidence, self.error)

    def uncovered(self, others: Weighted) -> Weighted:
        """The part of another method's draws that the truncation leaves out."""
        log_shares = np.full(len(others), -np.inf)
        counted = np.flatnonzero(others.weights > 1e-9)
        with np.errstate(all="ignore"):
            excess = _log_ratios(self.proposal, others[counted]) - math.log(self.count) - self._log_cap
            log_shares[counted] = np.log(-np.expm1(-excess.clip(0)))
        return others.scaled(log_shares)


def _log_ratios(proposal: Mixture, draws: Weighted) -> np.ndarray:
    return draws.log_likelihood + log_prior(draws.z) - proposal.log_density(draws.z)


def _thin(log_ratios: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The draws at which a proposal is thin."""
    return np.flatnonzero(log_ratios > np.quantile(log_ratios, 0.25, weights=weights, method="inverted_cdf") + THIN)


def weigh_draws(target: Target, proposal: Mixture, count: int, random: np.random.Generator) -> Weighing:
    points = proposal.draw(count, random)
    log_likelihoods = target.of_parameters(points.parameters)
    log_densities = proposal.log_density_at(points.x, points.z, points.log_stretch)
    log_weights = log_likelihoods + log_prior(points.z) - log_densities - math.log(count)
    return Weighing(proposal, Weighted(points.z, log_likelihoods, log_weights), count)


def first_weighing(target: Target, proposal: Mixture, random: np.random.Generator, least: int = 0) -> Weighing:
    """Enough draws to judge the proposal by, and to learn from."""
    count = max(FIRST_DRAWS + DRAWS_FOR_A_SHAPE * target.dimensions * len(proposal), least)
    return weigh_draws(target, proposal, count, random)


def extended(
    target: Target, weighing: Weighing, effective_size: int, most: int, random: np.random.Generator
) -> Weighing:
    """With more draws, until they are worth so many independent ones or there are `most`."""
    while 0 < weighing.covered.effective_size < effective_size and weighing.count < most:
        count = min(math.ceil(1.03 * effective_size / weighing.efficiency), most)
        parts = [weighing, weigh_draws(target, weighing.proposal, count - weighing.count, random)]
        draws = Weighted.joined([part.draws.scaled(math.log(part.count / count)) for part in parts])
        weighing = Weighing(weighing.proposal, draws, count)
    return weighing


def around_modes(target: Target, modes: Points) -> Mixture:
    mass = modes.log_mass
    chosen = np.argsort(-mass)[: min(MOST_COMPONENTS, np.count_nonzero(mass > mass.max() - LIGHTEST_MODE))]
    # Laplace's masses are rough, so the shares are flatter than they say.
    shares = np.exp(0.5 * (mass[chosen] - mass.max()))
    return local_normals(target.priors, shares, modes.z[chosen], modes.curvature[chosen])


def missed(proposal: Mixture, points: Points, log_evidence: float, lightest: float = LIGHTEST_MODE) -> Points:
    """Those that hold some mass, and at which the proposal is thin."""
    weighty = points[points.log_mass > log_evidence - lightest]
    return weighty[weighty.log_posterior - proposal.log_density(weighty.z) > log_evidence + THIN]


def improved(
    target: Target,
    proposal: Mixture,
    lessons: list[Weighted],
    random: np.random.Generator,
    most_components: int = MOST_COMPONENTS,
    fitted_draws: int = FITTED_DRAWS,
) -> Mixture:
    """With new components where it is thin (Raftery and Bao 2010), and fitted to the draws.

    Each set of draws counts by its effective size.
    """
    lessons = [draws for draws in lessons if draws.effective_size]
    if not lessons:
        return proposal
    pooled = Weighted.joined([draws.scaled(math.log(draws.effective_size) - draws.log_evidence) for draws in lessons])
    count = fitted_draws + DRAWS_FOR_A_SHAPE * target.dimensions * len(proposal)
    chosen, repeats = np.unique(resample(pooled.weights, count, random), return_counts=True)
    draws = pooled[chosen]
    thin = _thin(_log_ratios(proposal, draws), repeats)
    room = min(most_components - len(proposal), 2 + len(proposal))
    if thin.size and room > 0:
        share = max(repeats[thin].sum() / count, LEAST_NEW_SHARE)
        seeds = thin[np.unique(resample(repeats[thin], math.ceil(room * math.sqrt(share)), random))]
        local = survey(target, draws.z[seeds], 1.0)
        proposal = proposal.joined(local_normals(target.priors, np.ones(len(local)), local.z, local.curvature), share)
    return proposal.fitted(draws.z, repeats, min(pooled.effective_size, count))
