"""Warnings about a posterior, and about how it was sampled."""

import math
from collections.abc import Mapping

import numpy as np

from ...compiler.network import DependentPrior
from ...runtime.priors import Prior
from ..samplers.agreement import are_apart
from ..samplers.draws import Estimate
from ..samplers.dynesty_sampler import METHOD as DYNESTY
from ..samplers.evidence import Evidence
from ..samplers.importance import METHOD as IMPORTANCE
from .summaries import ParameterSummary, describe

WORST_R_HAT = 1.01
LEAST_ESS = 400
FEW_DRAWS = 300  # effective ones, of a weighted sample
# A posterior presses on a bound if, in the prior's quantiles, most of it is in the nearer half, and its tail comes
# within a tenth of its median's distance. A normal law does so when its centre is within about 1.5 sd of the bound.
NEARER_HALF = 0.8
TOUCHING = 0.1


def evidence_warnings(evidence: Evidence) -> list[str]:
    notes = []
    if evidence.is_disputed:
        notes.append(
            "The two methods do not agree on this posterior, even with more work. The error "
            "of ln Z covers both, and the intervals may miss a part."
        )
    elif not evidence.is_confirmed and evidence.estimates[0].method == IMPORTANCE:
        notes.append(
            "This model is large, so its evidence rests on importance sampling around the modes that were found. "
            "'--sampler nested' confirms it, at several times the cost."
        )
    elif not evidence.is_confirmed:
        notes.append(
            "This evidence is not confirmed: nested sampling could not follow the posterior, so it rests on annealing "
            "from the best fits that were found. A region that was missed would raise it, and widen the intervals."
        )
    if evidence.draws.effective_size < FEW_DRAWS:
        notes.append(
            f"The posterior is hard to sample: it rests on {evidence.draws.effective_size:.0f} effective draws."
        )
    ours = Estimate("", evidence.draws.log_evidence, evidence.error)
    for other in evidence.estimates:
        if other.method == DYNESTY and are_apart(other, ours):
            notes.append(f"dynesty does not agree: its ln Z is {other.log_evidence:.2f} ± {other.error:.2f}.")
    return notes


def bound_warnings(priors: Mapping[str, Prior | DependentPrior], samples: np.ndarray, weights: np.ndarray) -> list[str]:
    """A bound of zero is left out, since no wider prior would help."""
    notes = []
    for (name, prior), values in zip(priors.items(), samples.T, strict=True):
        if isinstance(prior, DependentPrior):
            continue
        shares = prior.cdf(values)
        for side, bound, distances in zip(("lower", "upper"), prior.support, (shares, 1 - shares), strict=True):
            if bound == 0 or math.isinf(bound) or weights[distances < 0.5].sum() < NEARER_HALF:
                continue
            tail, median = np.quantile(distances, [0.025, 0.5], weights=weights, method="inverted_cdf")
            if tail <= TOUCHING * median:
                notes.append(
                    f"The posterior of {name} presses on its prior's {side} bound, {bound:g}. Its interval and the "
                    "evidence depend on that bound: widen the prior, unless the bound is real."
                )
    return notes


def describe_chains(values: np.ndarray) -> ParameterSummary:
    """Of one parameter, as (chains, draws)."""
    import arviz

    summary = describe(values.ravel(), np.full(values.size, 1 / values.size))
    summary["ess"] = float(arviz.ess(values))
    summary["r_hat"] = float(arviz.rhat(values))
    return summary


def chain_warnings(parameters: Mapping[str, ParameterSummary], diverging: np.ndarray) -> list[str]:
    notes = []
    apart = [name for name, summary in parameters.items() if not summary["r_hat"] <= WORST_R_HAT]
    if apart:
        notes.append(
            f"The chains disagree about {', '.join(apart)} (R-hat above {WORST_R_HAT}), so these results cannot be "
            "trusted. The posterior may have several modes: use the default sampler."
        )
    few = [name for name, summary in parameters.items() if not summary["ess"] >= LEAST_ESS]
    if few:
        notes.append(f"There are under {LEAST_ESS} effective draws of {', '.join(few)}. Ask for more draws.")
    if diverging.any():
        notes.append(
            f"{diverging.sum():,} of {diverging.size:,} transitions diverged, so the chains may miss a narrow part of "
            "the posterior. Compare with the default sampler."
        )
    return notes
