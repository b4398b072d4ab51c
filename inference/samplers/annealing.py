"""For a posterior that no mixture covers: sequential Monte Carlo from a mixture to it (Del Moral et al. 2006).

Each run gives an evidence of its own, and teaches the mixture that the next starts from. Runs find the far ends of
ridges one by one, so early evidences are too low, and only the later half count.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..likelihood.modes import Points
from ..likelihood.target import Target
from .agreement import APART
from .draws import Estimate, Weighted, log_sum_exp, resample
from .importance import around_modes, improved, missed
from .mixture import Mixture
from .particles import Stirrer

METHOD = "annealing"
PARTICLES = 256
KEPT_SHARE = 0.6  # of the effective particles, from one exponent to the next
FEWEST_MOVES = 8  # at each exponent; there is one more for every two dimensions
SNAPSHOTS = 4  # of the posterior that a run takes to learn from, each after half as many moves
WIDENING = 12  # over the dimensions: by so much the mixture is widened, so that runs reach beyond what it knows
WIDEST = 3.0
COMPONENTS_TIMES_DIMENSIONS = 600
FITTED_DRAWS = 8_000
MISSED_SHARE = 0.1  # for modes that the particles have lost
FEWEST_RUNS = 16
MOST_RUNS = 500
MOST_EVALUATIONS = 1_500_000
WANTED_ERROR = 0.04


@dataclass(frozen=True, eq=False)
class Annealed:
    draws: Weighted
    error: float

    @property
    def estimate(self) -> Estimate:
        return Estimate(METHOD, self.draws.log_evidence, self.error)


def anneal(
    target: Target, modes: Points, known: list[Weighted], least_draws: int, random: np.random.Generator
) -> Annealed:
    """The mixture learns from the `known` draws too, while their evidence is not far below that of the runs."""
    mixture = around_modes(target, modes)
    end = target.calls() + MOST_EVALUATIONS
    widening = min(1 + WIDENING / target.dimensions, WIDEST)
    most_components = COMPONENTS_TIMES_DIMENSIONS // target.dimensions
    runs: list[Weighted] = []
    lessons: list[Weighted] = []
    target.progress.begin("annealing", end - target.calls())
    while True:
        lessons.append(_run(target, mixture.widened(widening), random))
        runs.append(_last_snapshot(lessons[-1]))
        found = _pooled(runs)
        is_settled = found.error < WANTED_ERROR and len(found.draws) >= least_draws
        is_spent = target.calls() > end and math.isfinite(found.error)
        if is_spent or len(runs) == MOST_RUNS or (len(runs) >= FEWEST_RUNS and is_settled):
            return found
        target.progress.begin(f"annealing, ln Z = {found.draws.log_evidence:.1f} so far", end - target.calls())
        rivals = [draws for draws in known if draws.log_evidence > found.draws.log_evidence - 1]
        mixture = improved(
            target, mixture, [*rivals, *lessons[len(runs) // 2 :]], random, most_components, FITTED_DRAWS
        )
        lost = missed(mixture, modes, found.draws.log_evidence)
        if lost and len(mixture) + len(lost) < 2 * most_components:
            mixture = mixture.joined(around_modes(target, lost), MISSED_SHARE)


def _run(target: Target, mixture: Mixture, random: np.random.Generator) -> Weighted:
    """Its snapshots, one after another."""
    stirrer = Stirrer(target, mixture, random)
    moves = FEWEST_MOVES + target.dimensions // 2
    particles, inside = stirrer.drawn(PARTICLES)
    if not inside or particles.log_ratio.max() == -np.inf:
        return Weighted(particles.z, particles.log_likelihood, np.full(len(particles.z), -np.inf))
    log_evidence = math.log(inside)
    left = 1.0  # of the exponent
    while left:
        rise = _rise(particles.log_ratio, left)
        left -= rise
        log_weights = rise * particles.log_ratio
        log_total = log_sum_exp(log_weights)
        log_evidence += log_total - math.log(len(log_weights))
        particles = particles.taken(resample(np.exp(log_weights - log_total), PARTICLES, random))
        for _ in range(moves):
            stirrer.move(particles, 1 - left)
    log_weights = np.full(PARTICLES, log_evidence - math.log(SNAPSHOTS * PARTICLES))
    snapshots = []
    for _ in range(SNAPSHOTS):
        for _ in range(moves // 2):
            stirrer.move(particles, 1.0)
        snapshots.append(Weighted(particles.z.copy(), particles.log_likelihood.copy(), log_weights))
    return Weighted.joined(snapshots)


def _last_snapshot(snapshots: Weighted) -> Weighted:
    """The others are too like it to count as further draws."""
    return snapshots[np.arange(len(snapshots))[-PARTICLES:]].scaled(math.log(SNAPSHOTS))


def _rise(log_ratios: np.ndarray, most: float) -> float:
    """Of the exponent, by bisection of its logarithm, so that the weights keep enough effective particles."""
    gaps = log_ratios[log_ratios > -np.inf] - log_ratios.max()

    def keeps_enough(rise: float) -> bool:
        weights = np.exp(rise * gaps)
        return bool(weights.sum() ** 2 >= KEPT_SHARE * len(gaps) * (weights @ weights))

    if keeps_enough(most):
        return most
    low = 1e-300
    high = most
    while high > 1.01 * low:
        middle = math.sqrt(low) * math.sqrt(high)
        low, high = (middle, high) if keeps_enough(middle) else (low, middle)
    return low


def _pooled(runs: Sequence[Weighted]) -> Annealed:
    """Of the later half. The error is from their scatter, and from their drift since earlier runs."""
    half = len(runs) // 2
    later = runs[half:]
    draws = Weighted.joined(later).scaled(-math.log(len(later)))
    if len(later) < 2 or not draws.effective_size:
        return Annealed(draws, math.inf)
    scatter = np.exp([run.log_evidence - draws.log_evidence for run in later]).std(ddof=1) / math.sqrt(len(later))
    rise = _rise_since(runs[half // 2 : half], draws)
    # Any rise may be a discovery, but a fall counts only beyond chance.
    error = math.hypot(scatter, max(rise, -rise - APART * scatter, 0.0))
    # Runs learn by fits and starts, so a pause in one quarter says little.
    return Annealed(draws, max(error, _rise_since(runs[half // 4 : half // 2], draws)))


def _rise_since(earlier: Sequence[Weighted], later: Weighted) -> float:
    return later.log_evidence - Weighted.joined(earlier).log_evidence + math.log(len(earlier)) if earlier else 0.0
