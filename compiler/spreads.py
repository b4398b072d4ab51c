"""Gamma and lognormal waits as chains of stages, with an exact mean and CV that may both be estimated.

A wait is a first stage, a body of equal stages, and a few that are each taken or skipped by chance. It enters the body
as far along as its CV asks, so the law depends on the CV alone, and not on how many stages there is room for.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from . import graph
from .clocks import MAX_PHASES, Clock, Phases
from .graph import Value, above, apply, choose, log

MOST_CV = {"gamma": 2.0, "lognormal": 1.5}
WHOLE = 1e-9  # a shape that is so near a whole number is one
LEAST_FRACTION = 1e-13  # so that a stage which is about to be taken has a duration, and a slope
BAND_RATIO = 6.0  # of the speeds at the two ends of a band
RESOLVED = 60.0  # the bands reach down to about this quantile, as 1 in so many, of a gamma law whose shape is below 1
# The long stages of a lognormal wait: how many, the logarithm of their mean, and the log-odds of taking each. Those are
# weights on 1, ln σ, σ and σ², from a least-squares fit to the distribution function that stresses its tails.
LOGNORMAL_TAIL = (
    (4, (-0.043, 1.485, -1.240, -0.287), (-0.092, -0.546, -0.914, 0.461)),
    (1, (0.264, 1.687, 0.152, -0.400), (-1.689, -1.230, 1.641, -0.369)),
    (1, (0.648, 1.964, 0.429, 0.213), (-4.817, -2.164, 2.120, -0.573)),
)


class _Stage(NamedTuple):
    """An exponential wait that is taken with this chance."""

    chance: Value
    duration: Value

    @classmethod
    def with_moments(cls, mean: Value, variance: Value) -> "_Stage":
        duration = (variance + mean * mean) / (2.0 * mean)
        return cls(mean / duration, duration)

    @property
    def mean(self) -> Value:
        return self.chance * self.duration

    @property
    def variance(self) -> Value:
        return self.chance * (2.0 - self.chance) * self.duration * self.duration


class _Parts(NamedTuple):
    """A wait of mean 1, as a gamma law and some further stages, whose durations are in units of its scale."""

    shape: Value
    scale: Value
    tail: list[_Stage]


def _parts(family: str, cv: Value) -> _Parts:
    if family == "gamma":
        return _Parts(1.0 / (cv * cv), cv * cv, [])
    sigma = apply("sqrt", log(1.0 + cv * cv))
    terms = (1.0, log(sigma), sigma, sigma * sigma)
    tail = []
    for count, *weights in LOGNORMAL_TAIL:
        log_mean, log_odds = (graph.total(w * term for w, term in zip(row, terms, strict=True)) for row in weights)
        tail += [_Stage(1.0 / (1.0 + apply("exp", -log_odds)), apply("exp", log_mean))] * count
    mean = 1.0 - graph.total(stage.mean for stage in tail)
    scale = (cv * cv - graph.total(stage.variance for stage in tail)) / mean
    return _Parts(mean / scale, scale, [_Stage(stage.chance, stage.duration / scale) for stage in tail])


def _shapes(family: str, cvs: tuple[float, float]) -> tuple[float, float]:
    """The least and the most over a range of CVs, with room for rounding."""
    shapes = graph.evaluate([_parts(family, graph.argument(0)).shape], np.geomspace(*cvs, 64)[:, None])
    return float(shapes.min()) * (1 - 4 * WHOLE), float(shapes.max()) * (1 + 4 * WHOLE)


@functools.cache
def least_cv(family: str) -> float:
    """For which there are stages enough."""
    cvs = np.geomspace(0.01, 0.1, 1_000)
    parts = _parts(family, graph.argument(0))
    sizes = graph.evaluate([parts.shape], cvs[:, None])[:, 0] + 1 + len(parts.tail)
    return float(cvs[sizes < MAX_PHASES][0])


def _fastest(shape: Value) -> Value:
    """The speed at which the bands end, in units of the gamma law's own."""
    of_a_small_shape = apply("power", RESOLVED * apply("max", 1.0 - shape, WHOLE), 1.0 / shape)
    return choose(above(2.0, shape), apply("max", of_a_small_shape, 2.0), 1.0)


def _fraction(shape: Value, fraction: Value, least_shape: float) -> tuple[Value, list[_Stage]]:
    """The duration of the first stage, and the stages that stand for a gamma law whose shape is below 1.

    Such a law is a sum over all speeds from its own upwards (Bondesson 1992). A band of them becomes one stage, with
    the band's mean and its chance of adding no time. The slowest band makes the variance exact.
    """
    fastest = _fastest(shape)
    rest = _Stage(2.0 * fraction / (1.0 + fraction), (1.0 + fraction) / (2.0 * fastest))
    if least_shape >= 2.0:
        return 1.0, [rest]
    has_body = 1.0 - above(1.0, shape)
    first = choose(has_body, 1.0, fraction / fastest)
    highest = _fastest(least_shape)
    assert isinstance(highest, float)
    count = math.ceil(math.log(max(highest / 2, 1), BAND_RATIO))
    edges = [1.0 / apply("min", 2.0 * BAND_RATIO**band, fastest) for band in range(count + 1)]
    stages = [_Stage(has_body * rest.chance, rest.duration)]
    for slow, fast in itertools.pairwise(edges):
        chance = 1.0 - apply("power", fast / slow, fraction)
        stages.append(_Stage(chance, apply("max", graph.share(fraction * (slow - fast), chance), fast)))
    variance = fraction - graph.total(stage.variance for stage in stages) - (1.0 - has_body) * first * first
    mean = fraction * (1.0 - edges[0])
    is_needed = above(mean, 0.0)
    slowest = _Stage.with_moments(choose(is_needed, mean, 1.0), choose(is_needed, variance, 1.0))
    return first, [*stages, _Stage(is_needed * slowest.chance, slowest.duration)]


def clock(family: str, rate: Value, cv: Value, cvs: tuple[float, float]) -> Clock:
    """A wait of mean 1 / `rate`, with room for any CV in that range."""
    shape, scale, tail = _parts(family, cv)
    if isinstance(shape, float) and abs(shape - round(shape)) < WHOLE:  # it is Erlang's law, with no further stage
        shape = float(round(shape))
    least_shape, most_shape = (shape, shape) if isinstance(shape, float) else _shapes(family, cvs)
    whole = apply("floor", shape)
    fraction = shape - whole if isinstance(shape, float) else shape - whole + LEAST_FRACTION
    first, stages = _fraction(shape, fraction, least_shape)
    stages = [stage for stage in (*stages, *tail) if stage.chance != 0]
    body = max(math.floor(most_shape) - 1, 0)
    size = 1 + body + len(stages)
    # is_passed[j] is whether the wait has stage j of the body.
    is_passed = [0.0, *(above(whole, float(body - j + 1)) for j in range(1, body + 1)), 1.0]
    entering: Phases = {j: is_passed[j] - is_passed[j - 1] for j in range(1, body + 2)}
    onward: dict[int, Phases] = {size: {size: 1.0}}  # where a wait goes that comes to each of the last stages
    for phase, stage in reversed(list(enumerate(stages, 1 + body))):
        onward[phase] = {phase: stage.chance} | _scaled(onward[phase + 1], 1.0 - stage.chance)
    after_the_first = {j: entering[j] for j in range(1, body + 1)} | _scaled(onward[body + 1], entering[body + 1])
    ways = [after_the_first, *(onward.get(phase, {phase: 1.0}) for phase in range(2, size + 1))]
    durations = [first, *(1.0 for _ in range(body)), *(stage.duration for stage in stages)]
    rates = [_scaled(way, rate / (scale * duration)) for way, duration in zip(ways, durations, strict=True)]
    exits = {phase: row.pop(size) for phase, row in enumerate(rates) if size in row}
    dwell = dict(enumerate([first, *is_passed[1:-1], *(stage.mean for stage in stages)]))
    return Clock(size, {0: 1.0}, tuple(rates), exits, has_first_step=True, dwell=dwell)


def _scaled(ways: Phases, factor: Value) -> Phases:
    return {phase: weight * factor for phase, weight in ways.items() if weight != 0 and factor != 0}
