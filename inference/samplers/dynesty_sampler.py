"""dynesty's own sampler, and nested runs in its format."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...base.errors import SojournError
from ..likelihood.target import Target
from .draws import Estimate, NestedRun

METHOD = "dynesty"
FEWEST_LIVE_POINTS = 300
LIVE_POINTS_FOR_A_DIMENSION = 40
LEFT_INSIDE = 0.1  # in ln Z


def run_dynesty(target: Target, random: np.random.Generator) -> tuple[NestedRun, Estimate]:
    import dynesty
    from scipy.special import ndtri

    size = target.dimensions
    try:
        # Beyond two dimensions, ellipsoids around a curved posterior waste nearly every draw.
        sampler = dynesty.NestedSampler(
            lambda z: target.log_likelihood(z[None])[0],
            ndtri,
            size,
            nlive=max(FEWEST_LIVE_POINTS, LIVE_POINTS_FOR_A_DIMENSION * size),
            sample="unif" if size <= 2 else "rwalk",
            rstate=random,
        )
        sampler.run_nested(dlogz=LEFT_INSIDE, print_progress=False)
    except RuntimeError as error:
        raise SojournError(f"dynesty gave up: {error}") from error
    results = sampler.results
    # Each shrinkage is by n / (n + 1), also on a plateau and at the end, where n falls.
    live = np.rint(1 / np.expm1(-np.diff(results.logvol, prepend=results.logvol_init))).astype(int)
    run = NestedRun(results.samples, results.logl, live, float(results.logvol_init), results.samples_id)
    return run, Estimate(METHOD, float(results.logz[-1]), float(results.logzerr[-1]))


def as_results(run: NestedRun, to_parameters: Callable[[np.ndarray], np.ndarray]) -> Any:
    """A `dynesty.results.Results`, for dynesty's utilities and plots."""
    from dynesty.utils import Results, compute_integrals
    from scipy.special import ndtr

    # Impossible points go into the starting volume, since the utilities would take their ties for ordinary points.
    impossible = int(np.count_nonzero(run.log_likelihood <= -1e300))
    volumes = run.log_start_volume + np.cumsum(np.append(0.0, np.log(run.live / (run.live + 1))))
    z, log_likelihoods, live = (array[impossible:] for array in (run.z, run.log_likelihood, run.live))
    strands, batches, floors = _strands(live, log_likelihoods)
    weights, evidence, variance, information = compute_integrals(
        logl=log_likelihoods, logvol=volumes[impossible + 1 :], logvol_init=volumes[impossible]
    )
    count = len(live)
    return Results(
        {
            "niter": count,
            "ncall": np.ones(count, int),
            "eff": 100.0,
            "blob": np.full(count, None),
            "samples": to_parameters(z),
            "samples_u": ndtr(z),
            "samples_id": strands if run.strands is None else run.strands[impossible:],
            "samples_it": np.arange(count),
            "samples_n": live,
            "samples_batch": batches,
            "batch_logl_bounds": np.column_stack([floors, np.full(len(floors), np.inf)]),
            "logl": log_likelihoods,
            "logvol": volumes[impossible + 1 :],
            "logvol_init": volumes[impossible],
            "logwt": weights,
            "logz": evidence,
            "logzerr": np.sqrt(np.abs(variance)),
            "information": information,
        }
    )


def _strands(live: np.ndarray, log_likelihoods: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """Each point's strand and batch, and the likelihood above which each batch was born.

    Any live point is as likely as another to die next, so strands drawn by chance have the right law.
    """
    random = np.random.default_rng(0)
    alive = [(strand, 0) for strand in range(live[0])]
    strand_count = len(alive)
    floors = [-np.inf]
    owners = []
    for index, share in enumerate(random.random(len(live))):
        place = int(share * len(alive))
        alive[place], alive[-1] = alive[-1], alive[place]
        owners.append(alive[-1])
        following = live[index + 1] if index + 1 < len(live) else 0
        if following > len(alive):
            born = range(strand_count, strand_count + following - len(alive))
            alive += [(strand, len(floors)) for strand in born]
            strand_count = born.stop
            floors.append(log_likelihoods[index])
        del alive[following:]
    strands, batches = np.transpose(owners)
    return strands, batches, floors
