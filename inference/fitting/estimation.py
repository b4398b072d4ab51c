"""Runs a sampler on a likelihood."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import threadpoolctl

from ...base.errors import SojournError, check_choice
from ...base.seeds import checked_seed
from ...runtime.priors import from_normal
from ...runtime.threads import worker_count
from ...simulation.solving import approximation_note
from ..likelihood.function import Likelihood
from ..likelihood.modes import climb
from ..likelihood.standardised import target_of
from ..samplers import nested_importance as default
from ..samplers.dynesty_sampler import run_dynesty
from ..samplers.target import NestedRun, Target, Weighted, resample
from .outcome import Findings, Outcome
from .summaries import describe

SAMPLERS = ("nested", "dynesty", "nuts")
KEPT_IN_A_SWEEP = 500
MAX_DRAWS = 1_000_000


@dataclass(frozen=True)
class Method:
    sampler: str = "nested"
    seed: int | None = None
    draws: int | None = None  # effective ones; for NUTS, over all the chains
    workers: int | None = None
    in_sweep: bool = False  # less effort, and few draws kept

    def __post_init__(self) -> None:
        check_choice(self.sampler, SAMPLERS, "sampler")
        checked_seed(self.seed)
        worker_count(self.workers)
        if self.draws is not None and not 100 <= self.draws <= MAX_DRAWS:
            raise SojournError(f"The number of draws must lie between 100 and {MAX_DRAWS:,}, not {self.draws}.")


@functools.cache
def _libraries() -> threadpoolctl.ThreadpoolController:
    return threadpoolctl.ThreadpoolController()


def one_blas_thread() -> Any:
    """The matrices are small, and sums in one order keep results the same for any number of workers."""
    return _libraries().limit(limits=1, user_api="blas")


def run_sampler(likelihood: Likelihood, method: Method) -> Outcome:
    """A model's random numbers come from the seed and its own content, never from its place in a sweep."""
    seed, target = checked_seed(method.seed), target_of(likelihood, method.workers)
    random = np.random.default_rng([seed, int(likelihood.model.digest[:16], 16)])
    with one_blas_thread():
        if method.sampler == "nuts" and target.dimensions:
            from ..samplers.nuts import sample_with_nuts

            found, arrays, starts = sample_with_nuts(likelihood, target, method.draws, random)
        else:
            found, arrays, starts = _weighted(likelihood, target, method, random)
        best, height = _best_fit(likelihood, target, arrays, starts)
    warnings = found.pop("warnings", [])
    if likelihood.failures:
        warnings.append(
            f"{likelihood.failures:,} of {likelihood.calls:,} solves failed, and those parameter values count as "
            f"impossible: {likelihood.tally.report()}."
        )
    if likelihood.approximation:
        warnings.append(approximation_note(likelihood.approximation))
    findings = Findings(
        sampler=method.sampler,
        seed=seed,
        draws=method.draws,
        best_fit=dict(zip(likelihood.parameters, best.tolist(), strict=True)),
        max_log_likelihood=height,
        data_points=likelihood.data_points,
        likelihood_calls=likelihood.calls,
        solver_failures=likelihood.failures,
        approximation=likelihood.approximation,
        warnings=warnings,
        **found,
    )
    if method.in_sweep:
        kept = resample(arrays["weights"], method.draws or KEPT_IN_A_SWEEP, random)
        arrays = {name: arrays[name][kept] for name in ("samples", "log_likelihood")}
    return Outcome(findings, arrays)


def _sample(target: Target, method: Method, random: np.random.Generator) -> tuple[Weighted, NestedRun | None]:
    if not target.dimensions:
        height = target.log_likelihood(np.empty((1, 0)))
        if height[0] == -math.inf:
            raise SojournError("The likelihood is zero, and the model has no parameter to estimate.")
        return Weighted(np.empty((1, 0)), height, height, 0.0), None
    effort = default.IN_A_SWEEP if method.in_sweep else default.ONE_FIT
    if method.draws:
        effort = dataclasses.replace(effort, effective_size=max(method.draws, default.IN_A_SWEEP.effective_size))
    if method.sampler == "dynesty":
        run = run_dynesty(target, random)
        return default.refined(target, run, None, effort, random), run
    return default.sample(target, effort, random)


def _weighted(
    likelihood: Likelihood, target: Target, method: Method, random: np.random.Generator
) -> tuple[dict[str, Any], dict[str, np.ndarray], np.ndarray]:
    """Some of the findings, the arrays, and the draws of highest likelihood as z."""
    try:
        draws, run = _sample(target, method, random)
    except SojournError as error:
        failed = f" Solves failed: {likelihood.tally.report()}." * bool(likelihood.failures)
        raise SojournError(f"{likelihood.model.name}: {error}{failed}") from None
    kept = np.flatnonzero(draws.weights > 1e-12)
    samples = from_normal(list(likelihood.model.priors.values()), draws.z[kept])
    weights, heights = draws.weights[kept] / draws.weights[kept].sum(), draws.log_likelihood[kept]
    found = {
        "log_evidence": draws.log_evidence,
        "log_evidence_error": draws.error,
        "information": max(float(weights @ (heights - draws.log_evidence)), 0.0),
        "parameters": {name: describe(samples[:, i], weights) for i, name in enumerate(likelihood.parameters)},
    }
    if target.dimensions and draws.effective_size < default.TRUSTED_SIZE:
        found["warnings"] = [
            f"The posterior is hard to sample: it rests on {draws.effective_size:.0f} effective draws."
        ]
    arrays = {"samples": samples, "weights": weights, "log_likelihood": heights}
    if run:
        arrays |= {"nested_z": run.z, "nested_log_likelihood": run.log_likelihood, "nested_live": run.live}
    return found, arrays, draws.z[draws.log_likelihood.argmax(), None]


def _best_fit(
    likelihood: Likelihood, target: Target, arrays: dict[str, np.ndarray], starts: np.ndarray
) -> tuple[np.ndarray, float]:
    candidates = arrays["samples"][arrays["log_likelihood"].argmax(), None]
    if target.dimensions and target.residuals:
        summits = climb(target, starts, prior=0.0).z
        candidates = np.vstack([candidates, from_normal(list(likelihood.model.priors.values()), summits)])
    heights = likelihood.exact(candidates)[:, 0]
    return candidates[heights.argmax()], float(heights.max())
