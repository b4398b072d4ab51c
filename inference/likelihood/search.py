"""The search for modes. It goes on until its best one has been reached from several starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .modes import Points, climb
from .target import Target

FEWEST_STARTS = 16
MOST_STARTS = 1_024  # in one wave
MOST_DOUBLINGS = 4
CONFIRMATIONS = 8  # a higher mode whose basin is as large is then missed with a chance of e^-8
AS_HIGH = 3.0  # in ln of the posterior
WEIGHTY = 7.0  # many modes this far below the best may still hold mass together
RARE = 0.25
POOR = 6.0  # standard deviations of χ², above the number of residuals
SCREENED = 64  # a quarter as many starts again are each the best of so many points
DEPTH = 4.0  # starts go down to e^-4 of a prior's mass from zero, or half as far below the best mode
SWITCHED_OFF = 6.0  # the depth at which a channel has all but stopped
SCANNED_DEPTHS = np.linspace(0.1, 36, 32)  # to where the quantiles lose their digits
MIRRORED_MODES = 4
FLAT = 1e-3
MOVED = 0.5  # standard deviations
MISLEADING = 0.1  # a relative error in ln L


@dataclass(frozen=True, eq=False)
class Search:
    modes: Points
    reached: np.ndarray  # the log-posterior that each random start led to
    trail: Points  # as in `Climbs`

    @property
    def best(self) -> float:
        return float(self.modes.log_posterior.max(initial=-np.inf))

    @property
    def confirmations(self) -> int:
        return int(np.count_nonzero(self.reached > self.best - AS_HIGH))

    @property
    def ends_on_a_plateau(self) -> bool:
        """Whether the data say nothing at the best mode, where only the prior curves. Climbs are then blind."""
        return bool(self.modes) and self.modes.curvature[0].diagonal().max() < 1 + FLAT

    @property
    def is_rugged(self) -> bool:
        """Whether few starts reach the best mode, or so few reach each weighty one that others must be left."""
        weighty_modes = np.count_nonzero(self.modes.log_posterior > self.best - WEIGHTY)
        weighty_hits = np.count_nonzero(self.reached > self.best - WEIGHTY)
        return bool(self.confirmations < RARE * len(self.reached) or weighty_modes > RARE * weighty_hits)


def search_modes(
    target: Target, starts_for_a_dimension: int, random: np.random.Generator, hints: Sequence[np.ndarray] = ()
) -> Search:
    """Each wave of starts doubles their number. A mode that fits the data poorly must be reached twice as often."""
    size = target.dimensions
    count = max(FEWEST_STARTS, starts_for_a_dimension * min(size, max(64 // size, 2)))  # each costs more in many
    search = _wave(target, None, count, np.reshape(hints, (-1, size)), random)
    for _ in range(MOST_DOUBLINGS):
        if search.confirmations >= CONFIRMATIONS * (2 if search.modes and _fits_poorly(target, search.modes) else 1):
            break
        search = search_further(target, search, random)
    return search


def search_further(target: Target, search: Search, random: np.random.Generator) -> Search:
    """With one more wave."""
    return _wave(target, search, min(len(search.reached), MOST_STARTS), search.modes.z[:0], random)


def exact_modes(target: Target, search: Search) -> Points:
    """The modes that matter, climbed again if the coarse tolerance has moved them."""
    modes = search.modes.near(search.best)
    exact = target.without_shortcuts()
    if modes and not np.linalg.norm((exact.residuals(modes.z[:1]) - target.residuals(modes.z[:1]))[0, :-1]) < MOVED:
        return climb(exact, modes.z).summits
    return modes


def with_maxima(target: Target, search: Search, random: np.random.Generator) -> Points:
    """The modes that matter, with those that the optimiser's maxima lead to."""
    starts = np.vstack([target.maxima(random), search.modes.near(search.best).z])
    modes = climb(target.without_shortcuts(), starts).summits
    return modes.near(modes.log_posterior[0]) if modes else search.modes


def _wave(target: Target, before: Search | None, count: int, hints: np.ndarray, random: np.random.Generator) -> Search:
    modes = before.modes if before else None
    starts = _spread_starts(target, count, modes, random)
    if _is_misled(target, starts[:: math.ceil(count / FEWEST_STARTS)]):
        target = target.without_shortcuts()
    groups = _spread_starts(target, SCREENED * FEWEST_STARTS // 4, modes, random)
    groups = random.permutation(groups).reshape(-1, SCREENED, target.dimensions)
    modes, reached, trail = climb(target, np.vstack([starts, _best_of_each(target, groups), hints]), modes)
    looked_around = before.best if before else -np.inf
    while modes and modes.log_posterior[0] > looked_around + 1:
        looked_around = modes.log_posterior[0]
        around = climb(target, np.vstack([_scanned(target, modes.z[0]), _mirror_images(target, modes)]), modes)
        modes = around.summits
        trail = trail.joined(around.trail)
    if before:
        return Search(modes, np.append(before.reached, reached[:count]), before.trail.joined(trail))
    return Search(modes, reached[:count], trail)


def _best_of_each(target: Target, groups: np.ndarray) -> np.ndarray:
    heights = target.residuals(groups.reshape(-1, target.dimensions))[:, -1].reshape(len(groups), -1)
    return groups[np.arange(len(groups)), heights.argmax(axis=1)]


def _fits_poorly(target: Target, modes: Points) -> bool:
    residuals = target.residuals(modes.z[:1])[0, :-1]
    return bool(residuals @ residuals > len(residuals) + POOR * math.sqrt(2 * len(residuals)))


def _is_misled(target: Target, z: np.ndarray) -> bool:
    """Whether the coarse tolerance gives another landscape."""
    exact = target.log_likelihood(z)
    coarse = target.residuals(z)[:, -1]
    possible = exact > -np.inf
    return bool((abs(coarse[possible] - exact[possible]) > AS_HIGH + MISLEADING * abs(exact[possible])).any())


def _zero_quantiles(target: Target) -> np.ndarray:
    return np.array([prior.cdf(0.0) for prior in target.priors])


def _from_quantiles(quantiles: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri

    return ndtri(quantiles.clip(1e-300, 1 - 1e-15))


def _spread_starts(target: Target, count: int, modes: Points | None, random: np.random.Generator) -> np.ndarray:
    """Two in three are spread by the logarithm of their distance from zero, because narrow modes hide at low rates."""
    from scipy.special import ndtr

    def latin_hypercube(rows: int) -> np.ndarray:
        shape = (rows, target.dimensions)
        return (random.random(shape).argsort(axis=0) + random.random(shape)) / rows

    zero = _zero_quantiles(target)
    depths = np.full(target.dimensions, DEPTH)
    if modes:
        depths = np.maximum(DEPTH, DEPTH / 2 - np.log(np.maximum(abs(ndtr(modes.z[0]) - zero), 1e-16)))
    spread = np.exp(-depths * latin_hypercube(count - count // 3))
    ends = random.random(spread.shape) > zero
    return _from_quantiles(np.vstack([zero + (ends - zero) * spread, latin_hypercube(count // 3)]))


def _scanned(target: Target, mode: np.ndarray) -> np.ndarray:
    """Starts from lines through a mode, on which each parameter, or all at once, cross every order of magnitude.

    A climb cannot leave a plateau, and most of a prior that is far too wide is one.
    """
    zero = _zero_quantiles(target)
    size = target.dimensions
    values = _from_quantiles(zero + ((zero < 1) - zero) * np.exp(-SCANNED_DEPTHS)[:, None])
    is_moved = np.vstack([np.eye(size, dtype=bool), np.ones(size, bool)])
    lines = np.where(is_moved[:, None], values, mode)
    return np.vstack([_best_of_each(target, lines), lines[:size, np.searchsorted(SCANNED_DEPTHS, SWITCHED_OFF)]])


def _mirror_images(target: Target, modes: Points) -> np.ndarray:
    best = modes.near(modes.log_posterior[0]).z[:MIRRORED_MODES]
    return best[:, target.mirrors].reshape(-1, target.dimensions) if target.mirrors else best[:0]
