"""Fits one model: samples its posterior, and finds its best fit."""

import contextlib
import dataclasses
import math
import warnings
from dataclasses import dataclass, field

import numpy as np

from ...base.blas import one_blas_thread
from ...base.errors import SojournError, SojournWarning
from ...base.options import SamplerOptions
from ...base.progress import Say
from ...base.seeds import checked_seed
from ...compiler.language.advice import split_fates
from ...simulation.solving import approximation_note
from ..likelihood.function import Likelihood
from ..likelihood.modes import climb
from ..likelihood.target import Target
from ..likelihood.target_choice import target_of
from ..samplers.draws import Estimate, resample
from ..samplers.dynesty_sampler import run_dynesty
from ..samplers.effects import with_effects
from ..samplers.effort import BUDGETS, MANY_EQUATIONS, THOROUGH_WITH_MANY_EQUATIONS, Budget, Effort
from ..samplers.evidence import Evidence, sample
from ..samplers.nested import weigh
from ..samplers.nuts import run_nuts
from .diagnostics import bound_warnings, chain_warnings, describe_chains, evidence_warnings
from .outcome import Draws, Findings, Outcome
from .prediction import Predictor
from .summaries import ParameterSummary, describe

KEPT_IN_A_SWEEP = 500
LEAST_SOLVER_ERROR = 0.003  # in ln Z
SOLVED_AGAIN = 8  # draws, at a tighter tolerance
EXPLAINED_DRAWS = 64  # from the prior, to say why none is possible


@dataclass(frozen=True, eq=False)
class _Sampled:
    draws: Draws
    parameters: dict[str, ParameterSummary]
    warnings: list[str]
    log_evidence: float | None = None
    log_evidence_error: float | None = None
    information: float | None = None
    methods: list[Estimate] = field(default_factory=list)


def estimate(likelihood: Likelihood, options: SamplerOptions, effort: Effort, say: Say = lambda news: None) -> Outcome:
    """The random numbers come from the seed, the model's content and the effort, never from a place in a sweep."""
    seed = checked_seed(options.seed)
    random = np.random.default_rng([seed, int(likelihood.model.digest[:16], 16), list(Effort).index(effort)])
    target = target_of(likelihood, options.workers, say)
    with one_blas_thread():
        try:
            if options.sampler == "nuts" and likelihood.parameters:
                sampled = _by_chains(likelihood, target, options, random)
            else:
                sampled = _by_weights(likelihood, target, options, effort, random)
        except SojournError as error:
            raise SojournError(f"{likelihood.model.name}: {explained(error, likelihood, random)}") from None
        best, max_log_likelihood = _best_fit(likelihood, target, sampled)
    draws = sampled.draws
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
        warnings=[
            *split_fates(likelihood.model.definition),
            *sampled.warnings,
            *bound_warnings(likelihood.model.priors, draws.samples, draws.weights),
            *_solver_warnings(likelihood),
        ],
        effort=effort,
        methods=sampled.methods,
    )
    return Outcome(findings, draws)


def with_few_draws(outcome: Outcome) -> Outcome:
    """As a member of a selection keeps them."""
    findings = outcome.findings
    random = np.random.default_rng(findings.seed)
    return Outcome(findings, outcome.draws.resampled(findings.draws or KEPT_IN_A_SWEEP, random))


def _solver_warnings(likelihood: Likelihood) -> list[str]:
    notes = []
    if likelihood.failures:
        notes.append(
            f"{likelihood.failures:,} of {likelihood.calls:,} solves failed, and those parameter values count as "
            f"impossible: {likelihood.tally.report()}."
        )
    if likelihood.approximation:
        notes.append(approximation_note(likelihood.approximation))
    return notes


def _by_chains(
    likelihood: Likelihood, target: Target, options: SamplerOptions, random: np.random.Generator
) -> _Sampled:
    chains = run_nuts(likelihood, target, options.draws, random)
    draws = Draws(chains.samples, likelihood.exact(chains.samples)[:, 0], diverging=chains.diverging)
    parameters = {
        name: describe_chains(values.reshape(chains.diverging.shape))
        for name, values in zip(likelihood.parameters, chains.samples.T, strict=True)
    }
    return _Sampled(draws, parameters, chain_warnings(parameters, chains.diverging))


def _by_weights(
    likelihood: Likelihood, target: Target, options: SamplerOptions, effort: Effort, random: np.random.Generator
) -> _Sampled:
    budget = _budget(likelihood, options, effort)
    evidence = with_effects(target, _evidence(target, options, budget, random), budget.effective_size, random)
    weighted = evidence.draws
    kept = np.flatnonzero(weighted.weights > 1e-12)
    weights = weighted.weights[kept] / weighted.weights[kept].sum()
    samples = likelihood.model.joint_prior.from_normal(weighted.z[kept])
    draws = Draws(samples, weighted.log_likelihood[kept], weights, evidence.run)
    return _Sampled(
        draws=draws,
        parameters={name: describe(samples[:, i], weights) for i, name in enumerate(likelihood.parameters)},
        warnings=evidence_warnings(evidence) if likelihood.parameters else [],
        log_evidence=weighted.log_evidence,
        log_evidence_error=math.hypot(evidence.error, _solver_error(likelihood, draws, random)),
        information=max(float(weights @ (draws.log_likelihood - weighted.log_evidence)), 0.0),
        methods=evidence.estimates,
    )


def _budget(likelihood: Likelihood, options: SamplerOptions, effort: Effort) -> Budget:
    budget = BUDGETS[effort]
    if effort == Effort.THOROUGH and options.sampler == "auto" and likelihood.equations >= MANY_EQUATIONS:
        budget = THOROUGH_WITH_MANY_EQUATIONS
    if options.draws:
        budget = dataclasses.replace(budget, effective_size=max(options.draws, BUDGETS[Effort.QUICK].effective_size))
    if options.sampler == "nested":
        budget = dataclasses.replace(budget, most_nested_beside_annealing=math.inf)
    return budget


def _evidence(target: Target, options: SamplerOptions, budget: Budget, random: np.random.Generator) -> Evidence:
    if options.sampler != "dynesty" or not target.dimensions:
        return sample(target, budget, random)
    run, opinion = run_dynesty(target, random)
    evidence = sample(target, budget, random, weigh(run))
    return dataclasses.replace(evidence, estimates=[*evidence.estimates, opinion], run=run)


def explained(error: SojournError, likelihood: Likelihood, random: np.random.Generator) -> str:
    thetas = likelihood.model.joint_prior.from_normal(
        random.standard_normal((EXPLAINED_DRAWS, len(likelihood.parameters)))
    )
    predictor = Predictor(likelihood.model, likelihood.observations, likelihood.tolerance)
    # The solves that fail here have been counted already.
    with contextlib.suppress(SojournError), warnings.catch_warnings(action="ignore", category=SojournWarning):
        if reason := likelihood.observations.impossible_reading(predictor, thetas):
            return reason
    return f"{error} Solves failed: {likelihood.tally.report()}." if likelihood.failures else str(error)


def _solver_error(likelihood: Likelihood, draws: Draws, random: np.random.Generator) -> float:
    """What the tolerance does to ln Z."""
    if not likelihood.parameters:
        return 0.0
    chosen = resample(draws.weights, SOLVED_AGAIN, random)
    gaps = likelihood.tightened()(draws.samples[chosen])[:, 0] - draws.log_likelihood[chosen]
    return max(LEAST_SOLVER_ERROR, abs(float(np.median(gaps.clip(-1e3, 1e3)))))


def _best_fit(likelihood: Likelihood, target: Target, sampled: _Sampled) -> tuple[np.ndarray, float]:
    candidates = sampled.draws.samples[sampled.draws.log_likelihood.argmax(), None]
    if likelihood.parameters:
        z = target.normals(candidates)
        maxima = target.vectors(climb(target.without_shortcuts(), z, prior=0.0).summits.z if target.dimensions else z)
        # A draw of the groups' parameters may fit better than their modes, by chance.
        candidates = maxima if target.marginal and len(maxima) else np.vstack([candidates, maxima])
    log_likelihoods = likelihood.exact(candidates)[:, 0]
    return candidates[log_likelihoods.argmax()], float(log_likelihoods.max())
