"""The search for the highest likelihood: ascents from many starts, and then basin hopping (Wales and Doye 1997).

A hop changes some parameters of one start's best point, and ascends again. It counts for that start if it ends higher.
"""

import functools
from dataclasses import dataclass

import numpy as np

from ...base.progress import Say
from ...runtime.tally import Tally
from .ascent import Heights, ascend
from .box import Box, Landscape
from .function import Likelihood

STARTS_FOR_A_DIMENSION = 6
FEWEST_STARTS = 32
MOST_STARTS = 96
MOST_REDRAWS = 10  # rounds, for starts at which the model cannot be solved
ROUGH_TOLERANCE = 1e-4
ROUGH_SHIFT = 0.1  # the most that it may move a residual
ROUGH_STEPS = 5_000  # of a solve; far from the data, a few solves would take more than all the others
ROUGH_GAIN = 3e-3  # in ln L for an iteration
FINE_GAIN = 1e-5
POLISHED = 16  # of the starts, at the most
AS_GOOD = 1.92  # in ln L: the data cannot tell a fit so far below the best from it, at the level of 95%
REACHED = 0.1
CONFIRMATIONS = 8  # starts that reach the best, after which no hop is tried
HOPS_IN_A_ROUND = 24
IDLE_ROUNDS = 8  # that raise the best no further, after which the search ends
MOST_ROUNDS = 60
CHANGED_SHARES = (0.1, 0.6)  # of the parameters, in a hop
JITTER = 0.2  # of a prior's width, in the box
MIDDLE = (0.25, 0.75)  # of each prior; at the ends of wide ones most parameters have no effect, and no slope


@dataclass(frozen=True, eq=False)
class Maxima:
    """The best point of each start, highest first, with its log-likelihood at the full tolerance."""

    landscape: Landscape  # at that tolerance
    found: Heights
    hops: int

    def count_within(self, drop: float) -> int:
        heights = self.found.log_likelihood
        return int(np.count_nonzero(heights > heights[0] - drop))


def maximize(
    likelihood: Likelihood, starts: int | None, workers: int | None, random: np.random.Generator, say: Say
) -> Maxima:
    box = Box(likelihood.model.joint_prior.at_the_medians)
    landscape = functools.partial(Landscape, box, readings=likelihood.data_points, workers=workers)
    fine = landscape(*likelihood.with_slopes(likelihood.tolerance, likelihood.tally))
    tolerance = likelihood.looser(ROUGH_TOLERANCE, ROUGH_SHIFT)
    rough = landscape(*likelihood.with_slopes(tolerance, Tally(), ROUGH_STEPS))
    count = starts or int(np.clip(STARTS_FOR_A_DIMENSION * len(box.priors), FEWEST_STARTS, MOST_STARTS))
    x, failed = _starts(rough, count, random)
    if failed:  # the model needs many steps nearly everywhere, or is seldom possible
        rough = landscape(*likelihood.with_slopes(tolerance, Tally()))
        x, _ = _starts(rough, count, random)
    x = ascend(rough, x, ROUGH_GAIN, rival=-np.inf, tick=lambda: say(f"ascending from {count:,} starts")).x
    maxima = Maxima(fine, _sorted(x, fine.heights(x)), 0)
    return polished(_hopped(maxima, rough, random, say), say)


def _sorted(x: np.ndarray, heights: np.ndarray) -> Heights:
    order = np.argsort(-heights, kind="stable")
    return Heights(x[order], heights[order])


def _draws(box: Box, count: int, random: np.random.Generator) -> np.ndarray:
    """Half are from the middle of the priors, a quarter from all of them, and a quarter even over the box."""
    kinds = np.arange(count)[:, None] % 4
    shares = random.random((count, len(box.priors)))
    of_priors = box.of(box.quantiles(np.where(kinds % 2, shares, MIDDLE[0] + (MIDDLE[1] - MIDDLE[0]) * shares)))
    lower, upper = box.finite_bounds
    return np.where(kinds == 3, lower + (upper - lower) * shares, of_priors)


def _starts(landscape: Landscape, count: int, random: np.random.Generator) -> tuple[np.ndarray, bool]:
    """They are drawn again where the likelihood is zero. Also gives whether it still is at most of them."""
    x = np.empty((count, len(landscape.box.priors)))
    failed = np.arange(count)
    for _ in range(MOST_REDRAWS):
        x[failed] = _draws(landscape.box, count, random)[failed]
        failed = failed[landscape.heights(x[failed]) == -np.inf]
    return x, 2 * len(failed) > count


def _hopped(maxima: Maxima, rough: Landscape, random: np.random.Generator, say: Say) -> Maxima:
    idle = 0
    for _ in range(MOST_ROUNDS):
        x, heights = (array.copy() for array in maxima.found)
        if idle == IDLE_ROUNDS or heights[0] == -np.inf or maxima.count_within(REACHED) >= CONFIRMATIONS:
            break
        news = f"ln L = {heights[0]:.2f} after {maxima.hops:,} hops; {IDLE_ROUNDS - idle} rounds left unless it rises"
        parents, changed = _hops(rough.box, x, random)
        rival = float(np.median(heights[parents]))
        ends = ascend(rough, changed, ROUGH_GAIN, rival=rival, tick=functools.partial(say, news)).x
        for parent, end, height in zip(parents, ends, maxima.landscape.heights(ends), strict=True):
            if height > heights[parent]:
                x[parent] = end
                heights[parent] = height
        idle = 0 if heights.max() > maxima.found.log_likelihood[0] + REACHED else idle + 1
        maxima = Maxima(maxima.landscape, _sorted(x, heights), maxima.hops + len(parents))
    return maxima


def _hops(box: Box, x: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A start's chance of a hop is inverse to its rank. New values are fresh, nearby, or those of another start."""
    chances = 1 / np.arange(1, len(x) + 1)
    parents, others = random.choice(len(x), (2, HOPS_IN_A_ROUND), p=chances / chances.sum())
    shape = (HOPS_IN_A_ROUND, x.shape[1])
    nearby = x[parents] + JITTER * np.ptp(box.finite_bounds, axis=0) * random.standard_normal(shape)
    fresh = _draws(box, HOPS_IN_A_ROUND, random)
    kinds = random.integers(3, size=(HOPS_IN_A_ROUND, 1))
    new = np.choose(np.where((kinds == 2) & (parents == others)[:, None], 0, kinds), [fresh, nearby, x[others]])
    lots = random.random(shape)
    is_changed = lots <= np.maximum(random.uniform(*CHANGED_SHARES, HOPS_IN_A_ROUND), lots.min(axis=1))[:, None]
    return parents, box.clipped(np.where(is_changed, new, x[parents]))


def polished(maxima: Maxima, say: Say) -> Maxima:
    x, heights = (array.copy() for array in maxima.found)
    best = slice(min(maxima.count_within(AS_GOOD), POLISHED))
    tick = functools.partial(say, f"ln L = {heights[0]:.2f}; polishing at the full tolerance")
    x[best], heights[best] = ascend(maxima.landscape, x[best], FINE_GAIN, rival=-np.inf, tick=tick)
    return Maxima(maxima.landscape, _sorted(x, heights), maxima.hops)
