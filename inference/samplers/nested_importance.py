"""The default sampler: nested sampling and a search for modes find the posterior, importance sampling weighs it."""

import math
from dataclasses import dataclass

import numpy as np

from ...base.errors import SojournError
from ..likelihood.modes import Points, find_modes, knocked_out, spread_starts
from ..likelihood.target import Target
from .draws import NestedRun, Weighted, resample
from .importance import Refiner, around_draws, around_modes
from .nested import run_nested, weigh

TRUSTED_SIZE = 300  # with fewer effective draws, importance weights understate their own error
NESTED_DIMENSIONS = 10  # with more, nested sampling is so slow that it is a last resort


@dataclass(frozen=True)
class Effort:
    starts: int  # for each dimension
    mirror_factor: int  # on the starts, where parallel channels may hide narrow modes
    effective_size: int
    always_nest: bool  # else nested sampling is kept for posteriors that resist importance sampling


ONE_FIT = Effort(starts=24, mirror_factor=1, effective_size=8_000, always_nest=True)
IN_A_SWEEP = Effort(starts=5, mirror_factor=2, effective_size=500, always_nest=False)


def sample(target: Target, effort: Effort, random: np.random.Generator) -> tuple[Weighted, NestedRun | None]:
    size, run = target.dimensions, None
    modes = _search(target, effort, random) if target.residuals else None
    draws = None
    if modes and (size > NESTED_DIMENSIONS or not effort.always_nest):
        refiner = Refiner(target, around_modes(modes), random, is_last_resort=size > NESTED_DIMENSIONS)
        draws = refiner.run(effort.effective_size)
    if draws is None or draws.effective_size < TRUSTED_SIZE:
        run = run_nested(target.rough, size, max(300, 40 * size), random)
        draws = _refine(target, weigh(run), modes, effort, random)
    if draws.effective_size < TRUSTED_SIZE:
        run = run_nested(target.log_likelihood, size, max(2_000, 150 * size), random, mixing=3.0)
        draws = refined(target, run, modes, effort, random)
    return draws, run


def refined(
    target: Target, run: NestedRun, modes: Points | None, effort: Effort, random: np.random.Generator
) -> Weighted:
    """Importance sampling around a nested run, or the run itself if that fails."""
    nested = weigh(run)
    draws = _refine(target, nested, modes, effort, random)
    # Importance sampling errs low when it fails, so a higher value than the nested one is a mode that that missed.
    trusted = draws.effective_size >= TRUSTED_SIZE or draws.log_evidence > nested.log_evidence + 1 + 4 * nested.error
    return draws if trusted else nested


def _search(target: Target, effort: Effort, random: np.random.Generator) -> Points:
    """A rugged posterior gets more starts."""
    # Each start costs more in many dimensions.
    count = effort.starts * min(target.dimensions, max(64 // target.dimensions, 2))
    if target.mirrors:
        count *= effort.mirror_factor
    modes = find_modes(target, spread_starts(count, target.dimensions, random))
    for _ in range(3):
        if np.count_nonzero(modes.log_posterior > modes.log_posterior.max(initial=-np.inf) - 100) < 2:
            break
        best = modes.log_posterior[0]
        modes = find_modes(target, spread_starts(2 * count, target.dimensions, random), modes)
        if modes.log_posterior[0] < best + 0.5:
            break
    return find_modes(target, knocked_out(modes.z[0]), modes) if modes else modes


def _refine(
    target: Target, nested: Weighted, modes: Points | None, effort: Effort, random: np.random.Generator
) -> Weighted:
    if nested.log_evidence == -math.inf:
        if not modes:
            raise SojournError(f"The likelihood is zero for each of {len(nested.z):,} draws from the prior.")
        proposal = around_modes(modes)
    else:
        if target.residuals:
            modes = find_modes(target, nested.z[resample(nested.weights, 8, random)], modes)
        proposal = around_draws(nested, around_modes(modes) if modes else None, random)
    return Refiner(target, proposal, random, is_last_resort=True).run(effort.effective_size)
