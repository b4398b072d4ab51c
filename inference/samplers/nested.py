"""Nested sampling (Skilling 2006) in batches, with one kernel call for each move.

Each round keeps the best eighth of the live points. Each of those starts a chain, whose states are the next live points
(Au and Beck 2001; Dau and Chopin 2022).
"""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .draws import NestedRun, Weighted, log_sum_exp
from .integrand import Integrand, Walkers
from .moves import ChainPlan, Mover

STATES_OF_A_CHAIN = 8
FIRST_DRAWS = 1_024  # at the least; they are what finds a small basin
MOST_FIRST_DRAWS = 200_000  # where few are possible
LEFT_INSIDE = 0.02  # a run ends when its survivors can hold no more than this share of the evidence so far
MOST_ROUNDS = 500
ONE_ANCESTOR = 0.999  # the most that counts as one ancestor's share, for an error that is large but finite


@dataclass(frozen=True, eq=False)
class Exploration:
    """A run and its weighted points, with what it takes to find the error of any sum over them."""

    run: NestedRun
    draws: Weighted
    ancestors: np.ndarray  # the first draw that each point descends from
    shrinkage_error: float  # what the error would be, were the points independent

    def relative_error(self, part: Weighted) -> float:
        """Of a part of the evidence: the same points, with less weight. It is 1 if they have one ancestor.

        The descendants of different first draws are independent, however badly chains mix (Chan and Lai 2013).
        """
        shares = np.bincount(self.ancestors, part.weights)
        return math.sqrt(max(float(shares @ shares) - 1 / len(shares), 0))

    @property
    def error(self) -> float:
        """Of the logarithm of the evidence."""
        variance = -math.log1p(-min(self.relative_error(self.draws) ** 2, ONE_ANCESTOR))
        return max(math.sqrt(variance), self.shrinkage_error)


def explore(integrand: Integrand, plan: ChainPlan, random: np.random.Generator) -> Exploration:
    chains = plan.count
    live = integrand.draw(max(chains * STATES_OF_A_CHAIN, FIRST_DRAWS), random)
    while np.count_nonzero(live.log_likelihood > -np.inf) < chains // 2 and len(live.z) < MOST_FIRST_DRAWS:
        live = _joined([live, integrand.draw(len(live.z), random)])
    run, ancestors = _shrink(live, Mover(integrand, plan, random), chains, random)
    draws = weigh(run)
    # Each shrinkage errs by 1/live, which moves the mass inside it against the mass that its shell would have had.
    inside = 1 - np.cumsum(draws.weights)
    error = math.sqrt(np.square(inside / run.live - draws.weights).sum())
    return Exploration(run, integrand.of_target(draws), ancestors, error)


def expected_calls(plan: ChainPlan, posterior: Weighted) -> int:
    """Roughly. A run shrinks the prior by the information in the posterior, and then crosses that."""
    possible = posterior.weights > 0
    information = float(posterior.weights[possible] @ (posterior.log_likelihood[possible] - posterior.log_evidence))
    rounds = (max(information, 0) - math.log(LEFT_INSIDE)) / math.log(STATES_OF_A_CHAIN)
    return round(rounds * STATES_OF_A_CHAIN * plan.count * plan.moves)


def _joined(parts: Iterable[Walkers]) -> Walkers:
    return Walkers(*map(np.concatenate, zip(*parts, strict=True)))


def _shrink(live: Walkers, mover: Mover, chains: int, random: np.random.Generator) -> tuple[NestedRun, np.ndarray]:
    """The run, and the ancestor of each of its points."""
    ancestors = np.arange(len(live.z))
    dead: list[tuple[np.ndarray, ...]] = []
    log_volume = 0.0
    log_evidence = -math.inf
    while True:
        order = np.argsort(live.log_likelihood, kind="stable")
        heights = live.log_likelihood[order]
        count = _dying(heights, chains)
        log_evidence = np.logaddexp(log_evidence, log_sum_exp(heights[:count]) + log_volume - math.log(len(order)))
        log_volume += math.log1p(-count / len(order))
        is_last = not count or heights[-1] + log_volume < log_evidence + math.log(LEFT_INSIDE)
        dying = order if is_last or len(dead) == MOST_ROUNDS else order[:count]
        dead.append((live.z[dying], live.log_likelihood[dying], len(order) - np.arange(len(dying)), ancestors[dying]))
        if len(dying) == len(order):
            z, log_likelihoods, alive, ancestors = map(np.concatenate, zip(*dead, strict=True))
            return NestedRun(z, log_likelihoods, alive), ancestors
        seeds = np.resize(random.permutation(order[count:]), chains)
        seeds = seeds[np.argsort(seeds % chains, kind="stable")]  # in order of the chains that they came from
        states = mover.states(Walkers(live.z[seeds], live.log_likelihood[seeds]), heights[count - 1])
        live = _joined(itertools.islice(states, STATES_OF_A_CHAIN))
        ancestors = np.tile(ancestors[seeds], STATES_OF_A_CHAIN)


def _dying(ordered: np.ndarray, survivors: int) -> int:
    """Points on a plateau die together (Fowlie et al. 2021). None die if all are on one."""
    below_top = int(np.searchsorted(ordered, ordered[-1]))
    if not below_top:
        return 0
    return int(np.searchsorted(ordered, ordered[min(len(ordered) - survivors, below_top) - 1], side="right"))


def weigh(run: NestedRun) -> Weighted:
    volumes = run.log_start_volume + np.cumsum(np.append(0.0, np.log1p(-1 / run.live[:-1])))
    return Weighted(run.z, run.log_likelihood, run.log_likelihood + volumes - np.log(run.live))
