"""dynesty's own sampler, and our nested runs in its format."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...base.errors import SojournError
from ..likelihood.target import Target
from .draws import NestedRun


def run_dynesty(target: Target, random: np.random.Generator) -> NestedRun:
    import dynesty
    from scipy.special import ndtri

    size = target.dimensions
    try:
        # Beyond two dimensions, ellipsoids around a curved posterior waste nearly every draw.
        sampler = dynesty.NestedSampler(
            lambda z: target.log_likelihood(z[None])[0],
            ndtri,
            size,
            nlive=max(300, 40 * size),
            sample="unif" if size <= 2 else "rwalk",
            rstate=random,
        )
        sampler.run_nested(dlogz=0.1, print_progress=False)
    except RuntimeError as error:
        raise SojournError(f"dynesty gave up: {error}") from error
    results = sampler.results
    # The live points that are left at the end die one by one.
    live = np.minimum(results.nlive, np.arange(len(results.logl), 0, -1))
    return NestedRun(results.samples, results.logl, live)


def as_results(run: NestedRun, to_parameters: Callable[[np.ndarray], np.ndarray]) -> Any:
    """A `dynesty.results.Results`, for dynesty's utilities and plots."""
    from dynesty.utils import Results, compute_integrals
    from scipy.special import ndtr

    log_likelihoods = np.maximum(run.log_likelihood, -1e300)
    volumes = np.cumsum(np.log(run.live / (run.live + 1)))
    weights, evidence, variance, information = compute_integrals(logl=log_likelihoods, logvol=volumes)
    count = len(log_likelihoods)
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
            "logl": log_likelihoods,
            "logvol": volumes,
            "logwt": weights,
            "logz": evidence,
            "logzerr": np.sqrt(np.abs(variance)),
            "information": information,
        }
    )
