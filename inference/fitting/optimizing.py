"""Finds a model's best fit, and the profiles about it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...base.blas import one_blas_thread
from ...base.errors import SojournError, suggestion
from ...base.options import OptimizerOptions
from ...base.progress import Say
from ...base.seeds import checked_seed
from ..likelihood.ascent import Heights
from ..likelihood.function import Likelihood
from ..likelihood.multistart import REACHED, Maxima, maximize, polished
from ..likelihood.profiles import Profile, profiles
from .estimation import explained

MOST_PROFILINGS = 4  # each but the last met a better fit than it started from


@dataclass(frozen=True, eq=False)
class BestFit:
    seed: int
    values: np.ndarray
    log_likelihoods: np.ndarray  # that each start reached, highest first
    hops: int
    profiles: dict[str, Profile]


def find_best_fit(likelihood: Likelihood, options: OptimizerOptions, say: Say) -> BestFit:
    seed = checked_seed(options.seed)
    profiled = _profiled(likelihood.parameters, options.profile)
    if not likelihood.parameters:
        raise SojournError(f"{likelihood.model.name} has no parameter to estimate. Give one a prior.")
    random = np.random.default_rng(seed)
    found: list[Profile] = []
    with one_blas_thread():
        maxima = maximize(likelihood, options.starts, options.workers, random, say)
        if maxima.found.log_likelihood[0] == -np.inf:
            error = SojournError("The likelihood is zero at every start.")
            raise SojournError(f"{likelihood.model.name}: {explained(error, likelihood, random)}")
        for _ in range(MOST_PROFILINGS if profiled else 0):
            found, highest = profiles(maxima, list(map(likelihood.parameters.index, profiled)), say)
            gain = highest.log_likelihood[0] - maxima.found.log_likelihood[0]
            maxima = _with_best(maxima, highest)
            if gain < REACHED:
                break
            maxima = polished(maxima, say)
    x, heights = maxima.found
    values = maxima.landscape.box.parameters(x[:1])[0]
    return BestFit(seed, values, heights, maxima.hops, dict(zip(profiled, found, strict=True)))


def _with_best(maxima: Maxima, best: Heights) -> Maxima:
    found = Heights(*(np.concatenate([new, old[1:]]) for new, old in zip(best, maxima.found, strict=True)))
    return Maxima(maxima.landscape, found, maxima.hops)


def _profiled(parameters: tuple[str, ...], asked: str | Sequence[str] | None) -> list[str]:
    names = [asked] if isinstance(asked, str) else list(asked or ())
    if "all" in names and "all" not in parameters:
        return list(parameters)
    for name in names:
        if name not in parameters:
            remedy = suggestion(str(name), parameters) or f"Choose 'all', or from: {', '.join(parameters):.300}."
            raise SojournError(f"{name!r:.60} is not an estimated parameter, so it has no profile. {remedy}")
    return list(dict.fromkeys(names))
