"""From draws of the shared parameters under Laplace's approximation, to draws of all under the true posterior.

Each draw is weighed by an unbiased estimate of its likelihood (Tran et al. 2013; Vihola et al. 2020).
"""

import dataclasses
import math

import numpy as np

from ...runtime.priors import from_normal
from ..likelihood.target import Target
from .draws import Estimate, Weighted, resample
from .evidence import Evidence

FEWEST_POINTS = 8  # in each block
MOST_POINTS = 512
TRIAL_DRAWS = 16
NOISE = 0.1  # the variance of the estimate's logarithm that is good enough; so much is lost in effective draws


def with_effects(target: Target, evidence: Evidence, count: int, random: np.random.Generator) -> Evidence:
    """Its z are those of all the parameters."""
    marginal = target.marginal
    if marginal is None:
        return evidence
    target.progress.begin("drawing the groups' parameters")
    shared = evidence.draws[resample(evidence.draws.weights, count, random)]
    values = from_normal(target.priors, shared.z)
    points = FEWEST_POINTS
    while points < MOST_POINTS:
        first, second = marginal.integrated(np.tile(values[:TRIAL_DRAWS], (2, 1)), points, random)[0].reshape(2, -1)
        if np.square(first - second).mean() / 2 < NOISE:
            break
        points *= 2
    log_likelihood, u, log_likelihood_there = marginal.integrated(values, points, random)
    z = marginal.scores.normals(u)
    z[:, marginal.blocks.shared] = shared.z
    approximate = evidence.draws.log_evidence
    draws = Weighted(z, log_likelihood_there, approximate + log_likelihood - shared.log_likelihood - math.log(count))
    error = math.sqrt(max(1 / max(draws.effective_size, 1) - 1 / count, 0))
    correction = draws.log_evidence - approximate
    estimates = [
        Estimate(e.method, e.log_evidence + correction, math.hypot(e.error, error)) for e in evidence.estimates
    ]
    return dataclasses.replace(evidence, draws=draws, error=math.hypot(evidence.error, error), estimates=estimates)
