"""dynesty's own sampler, and our nested runs in its format."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import SojournError
from .target import NestedRun, Target, Weighted

WANTED_ERROR = 0.04
FIRST_LIVE, MAX_LIVE = 500, 8_000


def sample_with_dynesty(target: Target, random: np.random.Generator) -> tuple[Weighted, NestedRun]:
    """A first run shows how many live points the wanted error needs; a second adds them."""
    import dynesty
    from scipy.special import ndtri

    def run(live: int) -> Any:
        try:
            sampler = dynesty.NestedSampler(
                lambda z: target.log_likelihood(z[None])[0], ndtri, target.dimensions, nlive=live, rstate=random
            )
            sampler.run_nested(dlogz=0.1, print_progress=False)
        except RuntimeError as error:
            raise SojournError(f"dynesty gave up: {error}") from error
        return sampler.results

    results = run(FIRST_LIVE)
    more = min(MAX_LIVE, math.ceil(FIRST_LIVE * (results.logzerr[-1] / WANTED_ERROR) ** 2)) - FIRST_LIVE
    results = dynesty.utils.merge_runs([results, run(max(more, FIRST_LIVE))], print_progress=False)
    draws = Weighted(results.samples, results.logl, results.logwt, float(results.logzerr[-1]))
    return draws, NestedRun(results.samples, results.logl, results.samples_n)


def as_results(run: NestedRun, to_parameters: Callable[[np.ndarray], np.ndarray]) -> Any:
    """A `dynesty.results.Results`, for dynesty's utilities and plots."""
    from dynesty.utils import Results, compute_integrals
    from scipy.special import ndtr

    heights = np.maximum(run.log_likelihood, -1e300)
    volumes = np.cumsum(np.log(run.live / (run.live + 1)))
    weights, evidence, variance, information = compute_integrals(logl=heights, logvol=volumes)
    count = len(heights)
    return Results(
        {
            "niter": count,
            "ncall": np.ones(count, int),
            "eff": 100.0,
            "samples": to_parameters(run.z),
            "samples_u": ndtr(run.z),
            "samples_id": np.arange(count),
            "samples_it": np.arange(count),
            "samples_n": run.live,
            "logl": heights,
            "logvol": volumes,
            "logwt": weights,
            "logz": evidence,
            "logzerr": np.sqrt(np.abs(variance)),
            "information": information,
        }
    )
