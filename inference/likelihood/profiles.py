"""Profile likelihoods (Raue et al. 2009): one parameter is moved and held, and the others are fitted again.

Each parameter has a walk in each direction, and all the walks share one batch.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...base.progress import Say
from .ascent import Heights, ascend
from .box import Landscape
from .multistart import AS_GOOD, Maxima

FIRST_STRIDE = 0.003  # in the box
LONGEST_STRIDE = 0.1  # where there is a bound to walk to
SHORTEST_STRIDE = 1e-9
WANTED_RISE = 0.35  # in each stride, of the root of twice the drop in ln L, which counts standard deviations
LAST_DEVIATION = 2.3  # a little beyond the 1.96 of the interval
MOST_STRIDES = 80
FARTHEST = 10.0  # in the box, where there is no bound
LEAST_GAIN = 1e-3


@dataclass(frozen=True, eq=False)
class Profile:
    """An end of the 95% interval is None if the data allow the last of the values that way."""

    values: np.ndarray
    log_likelihood: np.ndarray
    lower: float | None
    upper: float | None


@dataclass(eq=False)
class _Walk:
    coordinate: int
    sign: int
    points: list[np.ndarray]
    heights: list[float]
    stride: float = FIRST_STRIDE
    is_over: bool = False
    others: list[tuple[np.ndarray, float]] = field(default_factory=list)  # maxima as good as the best, farthest last

    def ahead(self, point: np.ndarray) -> float:
        return self.sign * float(point[self.coordinate] - self.points[-1][self.coordinate])

    def guesses(self) -> np.ndarray:
        """For the next point: straight on, and with the other parameters where they are."""
        still = self.points[-1].copy()
        still[self.coordinate] += self.sign * self.stride
        before = self.points[-2:][0]
        gone = -self.ahead(before)
        return np.array([self.points[-1] + (self.points[-1] - before) * self.stride / gone if gone else still, still])

    def take(self, point: np.ndarray, height: float, best: float, bound: float) -> None:
        rise = _deviation(best, height) - _deviation(best, self.heights[-1])
        if rise > 2 * WANTED_RISE and self.stride > SHORTEST_STRIDE:
            self.stride = self.ahead(point) * max(WANTED_RISE / rise, 0.1)
            return
        self.points.append(point)
        self.heights.append(height)
        self.stride *= WANTED_RISE / max(rise, WANTED_RISE / 3)
        self.stride = min(self.stride, LONGEST_STRIDE if np.isfinite(bound) else FARTHEST)
        is_at_the_end = point[self.coordinate] == bound or -self.ahead(self.points[0]) > FARTHEST
        self.is_over = bool(is_at_the_end or _deviation(best, height) > LAST_DEVIATION)
        # Beyond a valley, another maximum may be as good.
        if self.is_over and self.others and self.ahead(self.others[-1][0]) > 0:
            point, height = self.others.pop()
            self.points.append(point)
            self.heights.append(height)
            self.stride = FIRST_STRIDE
            self.is_over = False


def _deviation(best: float, height: float | np.ndarray) -> np.ndarray:
    return np.sqrt(2 * np.clip(best - height, 0, 1e6))


def profiles(maxima: Maxima, coordinates: Sequence[int], say: Say) -> tuple[list[Profile], Heights]:
    """Also gives the highest point that they met, which may be better than the one they started from."""
    x, heights = maxima.found
    good = maxima.count_within(AS_GOOD)
    walks = [_Walk(coordinate, sign, [x[0]], [heights[0]]) for coordinate in coordinates for sign in (-1, 1)]
    for walk in walks:
        walk.others = sorted(zip(x[:good], heights[:good], strict=True), key=lambda other: walk.ahead(other[0]))[-1:]
    for _ in range(MOST_STRIDES):
        walking = [walk for walk in walks if not walk.is_over]
        if walking:
            news = f"profiles, {len(walks) - len(walking)} of {len(walks)} ends found"
            _stride(maxima.landscape, walking, heights[0], functools.partial(say, news))
    met = Heights(np.vstack([walk.points for walk in walks]), np.concatenate([walk.heights for walk in walks]))
    highest = met.log_likelihood.argmax(axis=0, keepdims=True)
    best = float(met.log_likelihood.max())
    found = [_profile(maxima.landscape, down, up, best) for down, up in zip(walks[::2], walks[1::2], strict=True)]
    return found, Heights(met.x[highest], met.log_likelihood[highest])


def _stride(landscape: Landscape, walks: list[_Walk], best: float, tick: Callable[[], None]) -> None:
    box = landscape.box
    guesses = box.clipped(np.array([walk.guesses() for walk in walks]))
    rows = np.arange(len(walks))
    coordinates = np.array([walk.coordinate for walk in walks])
    guesses[rows, 0, coordinates] = guesses[rows, 1, coordinates]
    starts = guesses[rows, landscape.results(guesses)[..., -1].argmax(axis=1)]
    ends = ascend(landscape, starts, LEAST_GAIN, held=coordinates[:, None] == np.arange(starts.shape[1]), tick=tick)
    for walk, point, height in zip(walks, *ends, strict=True):
        walk.take(point, height, best, (box.lower if walk.sign < 0 else box.upper)[walk.coordinate])


def _profile(landscape: Landscape, down: _Walk, up: _Walk, best: float) -> Profile:
    def values(points: list[np.ndarray]) -> np.ndarray:
        return landscape.box.parameters(np.array(points))[:, up.coordinate]

    def end(walk: _Walk) -> float | None:
        deviations = _deviation(best, np.array(walk.heights))
        limit = _deviation(AS_GOOD, 0.0)
        last = max(np.flatnonzero(deviations <= limit), default=0)
        if last == len(deviations) - 1:
            return None
        share = np.interp(limit, deviations[last : last + 2], [0, 1])
        return float(values([(1 - share) * walk.points[last] + share * walk.points[last + 1]])[0])

    heights = np.array([*down.heights[:0:-1], *up.heights])
    return Profile(values([*down.points[:0:-1], *up.points]), heights, end(down), end(up))
