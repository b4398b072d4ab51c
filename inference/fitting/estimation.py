"""Fits one model: samples its posterior, finds its best fit, and tests whether that fits the data."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from ...base.blas import one_blas_thread
from ...base.errors import SojournError
from ...base.options import SamplerOptions
from ...base.seeds import checked_seed
from ...runtime.priors import from_normal
from ...simulation.solving import approximation_note
from ..likelihood.function import Likelihood
from ..likelihood.modes import climb
from ..likelihood.target import Target, target_of
from ..observations.goodness import Goodness
from ..samplers import nested_importance
from ..samplers.draws import NestedRun, Weighted
from ..samplers.dynesty_sampler import run_dynesty
from ..samplers.nested_importance import IN_A_SWEEP, ONE_FIT, TRUSTED_SIZE, Effort
from ..samplers.nuts import run_nuts
from .diagnostics import chain_warnings, describe_chains
from .outcome import Draws, Findings, Outcome
from .summaries import ParameterSummary, describe

KEPT_IN_A_SWEEP = 500
TESTED_DRAWS = 200  # for the goodness of fit
SOLVER_ERROR = 0.003  # what the solver's tolerance may add to ln Z


@dataclass(frozen=True, eq=False)
class _Sampled:
    draws: Draws
    parameters: dict[str, ParameterSummary]
    likeliest_z: np.ndarray
    warnings: list[str]
    log_evidence: float | None = None
    log_evidence_error: float | None = None
    information: float | None = None


def estimate(likelihood: Likelihood, options: SamplerOptions, *, in_sweep: bool = False) -> Outcome:
    """A member of a sweep gets less effort, and keeps few draws.

    A model's random numbers come from the seed and its own content, never from its place in a sweep.
    """
    seed = checked_seed(options.seed)
    random = np.random.default_rng([seed, int(likelihood.model.digest[:16], 16)])
    target = target_of(likelihood, options.workers)
    with one_blas_thread():
        if options.sampler == "nuts" and target.dimensions:
            sampled = _by_chains(likelihood, target, options, random)
        else:
            sampled = _by_weights(likelihood, target, options, IN_A_SWEEP if in_sweep else ONE_FIT, random)
        best, max_log_likelihood = _best_fit(likelihood, target, sampled)
    draws = sampled.draws.resampled(options.draws or KEPT_IN_A_SWEEP, random) if in_sweep else sampled.draws
    findings = Findings(
        sampler=options.sampler,
        seed=seed,
        draws=options.draws,
        log_evidence=sampled.log_evidence,
        log_evidence_error=sampled.log_evidence_error,
        information=sampled.information,
        parameters=sampled.parameters,
        best_fit=dict(zip(likelihood.parameters, best.tolist(), strict=True)),
        max_log_likelihood=max_log_likelihood,
        data_points=likelihood.data_points,
        likelihood_calls=likelihood.calls,
        solver_failures=likelihood.failures,
        approximation=likelihood.approximation,
        divergences=None if draws.diverging is None else int(draws.diverging.sum()),
        warnings=sampled.warnings + _solver_warnings(likelihood),
        goodness=goodness_of_fit(likelihood, best, draws, seed),  # last, so that its solves are not the sampler's
    )
    return Outcome(findings, draws)


def goodness_of_fit(likelihood: Likelihood, best: np.ndarray, draws: Draws, seed: int) -> Goodness:
    def misfit(vectors: np.ndarray) -> np.ndarray:
        return np.square(likelihood.residuals(vectors)).sum(axis=1)

    posterior = draws.resampled(TESTED_DRAWS, np.random.default_rng(seed)).samples
    return likelihood.observations.goodness(misfit, best, posterior)


def _solver_warnings(likelihood: Likelihood) -> list[str]:
    warnings = []
    if likelihood.failures:
        warnings.append(
            f"{likelihood.failures:,} of {likelihood.calls:,} solves failed, and those parameter values count as "
            f"impossible: {likelihood.tally.report()}."
        )
    if likelihood.approximation:
        warnings.append(approximation_note(likelihood.approximation))
    return warnings


def _by_chains(
    likelihood: Likelihood, target: Target, options: SamplerOptions, random: np.random.Generator
) -> _Sampled:
    from scipy.special import ndtri

    chains = run_nuts(likelihood, target, options.draws, random)
    draws = Draws(chains.samples, likelihood.exact(chains.samples)[:, 0], diverging=chains.diverging)
    parameters = {
        name: describe_chains(values.reshape(chains.diverging.shape))
        for name, values in zip(likelihood.parameters, chains.samples.T, strict=True)
    }
    likeliest = chains.samples[draws.log_likelihood.argmax()]
    quantiles = [prior.cdf(value) for prior, value in zip(likelihood.model.priors.values(), likeliest, strict=True)]
    likeliest_z = ndtri(np.clip(quantiles, 1e-15, 1 - 1e-15))
    return _Sampled(draws, parameters, likeliest_z, chain_warnings(parameters, chains.diverging))


def _by_weights(
    likelihood: Likelihood, target: Target, options: SamplerOptions, effort: Effort, random: np.random.Generator
) -> _Sampled:
    try:
        weighted, run = _weighted_draws(target, options, effort, random)
    except SojournError as error:
        failed = f" Solves failed: {likelihood.tally.report()}." if likelihood.failures else ""
        raise SojournError(f"{likelihood.model.name}: {error}{failed}") from None
    kept = np.flatnonzero(weighted.weights > 1e-12)
    weights = weighted.weights[kept] / weighted.weights[kept].sum()
    samples = from_normal(list(likelihood.model.priors.values()), weighted.z[kept])
    draws = Draws(samples, weighted.log_likelihood[kept], weights, run)
    warnings = []
    if target.dimensions and weighted.effective_size < TRUSTED_SIZE:
        warnings.append(f"The posterior is hard to sample: it rests on {weighted.effective_size:.0f} effective draws.")
    return _Sampled(
        draws=draws,
        parameters={name: describe(samples[:, i], weights) for i, name in enumerate(likelihood.parameters)},
        likeliest_z=weighted.z[weighted.log_likelihood.argmax()],
        warnings=warnings,
        log_evidence=weighted.log_evidence,
        log_evidence_error=math.hypot(weighted.error, SOLVER_ERROR) if target.dimensions else 0.0,
        information=max(float(weights @ (draws.log_likelihood - weighted.log_evidence)), 0.0),
    )


def _weighted_draws(
    target: Target, options: SamplerOptions, effort: Effort, random: np.random.Generator
) -> tuple[Weighted, NestedRun | None]:
    if not target.dimensions:
        log_likelihood = target.log_likelihood(np.empty((1, 0)))
        if log_likelihood[0] == -math.inf:
            raise SojournError("The likelihood is zero, and the model has no parameter to estimate.")
        return Weighted(np.empty((1, 0)), log_likelihood, log_likelihood, 0.0), None
    if options.draws:
        effort = dataclasses.replace(effort, effective_size=max(options.draws, IN_A_SWEEP.effective_size))
    if options.sampler == "dynesty":
        run = run_dynesty(target, random)
        return nested_importance.refined(target, run, None, effort, random), run
    return nested_importance.sample(target, effort, random)


def _best_fit(likelihood: Likelihood, target: Target, sampled: _Sampled) -> tuple[np.ndarray, float]:
    candidates = sampled.draws.samples[sampled.draws.log_likelihood.argmax(), None]
    if target.dimensions:
        maxima = climb(target, sampled.likeliest_z[None], prior=0.0).z
        candidates = np.vstack([candidates, from_normal(list(likelihood.model.priors.values()), maxima)])
    log_likelihoods = likelihood.exact(candidates)[:, 0]
    return candidates[log_likelihoods.argmax()], float(log_likelihoods.max())
