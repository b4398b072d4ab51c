"""The noise families: the centre, log-density and standardised residual of a measurement, and draws of it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import graph
from .graph import Node, Value, above, apply, log
from .language.diagnostics import ModelError
from .network import Noise
from .special import HALF_LOG_TWO_PI, TINY, log1p, log_rising, times_log


class Transformed(NamedTuple):
    """A family whose readings have another's law on some scale."""

    base: str
    forward: Callable[[Value], Value]
    back: Callable[[Value], Value]


def logit(share: Value) -> Value:
    return log(apply("div", share, apply("sub", 1.0, share)))


POSITIVE_ARGUMENTS = {
    "normal": (1,),
    "lognormal": (1,),
    "logitnormal": (1,),
    "laplace": (1,),
    "loglaplace": (1,),
    "student_t": (0, 2),
    "poisson": (),
    "negbinomial": (1,),
    "binomial": (),
    "betabinomial": (1, 2),
}
TRANSFORMED = {
    "lognormal": Transformed("normal", log, lambda x: apply("exp", x)),
    "loglaplace": Transformed("laplace", log, lambda x: apply("exp", x)),
    "logitnormal": Transformed("normal", logit, lambda x: 1.0 / (1.0 + apply("exp", -x))),
}
LOGARITHMIC = ("lognormal", "loglaplace")
OUT_OF_TRIALS = ("binomial", "betabinomial")
COUNTING = ("poisson", "negbinomial", *OUT_OF_TRIALS)
_HUGE_COUNT = 1e18  # NumPy draws no larger Poisson numbers, and their noise is below rounding in any use
_OVERSHOOT = 1e-5  # by which a solver may take a share past 1


def on_arrays(transform: Callable[[Value], Value], values: np.ndarray) -> np.ndarray:
    return graph.compute([transform(graph.argument(0))], inputs=[values])[0]


def centre(noise: Noise) -> Value:
    """The model's curve: the mean of a measurement, or its median on another scale and for `student_t`."""
    first = noise.arguments[0]
    if noise.family in LOGARITHMIC and isinstance(first, Node) and first.op == "log":
        return first.arguments[0]
    if noise.family in TRANSFORMED:
        return TRANSFORMED[noise.family].back(first)
    if noise.family in OUT_OF_TRIALS:
        return first * _chance(noise.family, noise.arguments)
    return noise.arguments[1] if noise.family == "student_t" else first


def _chance(family: str, arguments: tuple[Value, ...]) -> Value:
    return arguments[1] if family == "binomial" else apply("div", arguments[1], arguments[1] + arguments[2])


def guarded_arguments(noise: Noise) -> tuple[Value, ...]:
    """A solver may take a vanishing species just below zero."""
    first, *others = noise.arguments
    if noise.family in COUNTING:
        first = apply("max", first, 0.0)
    elif noise.family in TRANSFORMED and isinstance(first, Node) and first.op == "log":
        first = log(apply("max", first.arguments[0], 0.0))
    if noise.family == "binomial":
        is_a_chance = apply("nonnegative", 1.0 + _OVERSHOOT - others[0])
        others = [apply("min", apply("max", others[0], 0.0), 1.0 + apply("mul", 0.0, is_a_chance))]
    elif noise.family == "betabinomial":
        others = [apply("max", shape, TINY) for shape in others]
    return first, *others


def density_and_residual(noise: Noise, measured: Value) -> tuple[Value, Value]:
    """The residual has about unit variance. It guides the search for modes and never enters the likelihood."""
    if noise.family not in TRANSFORMED:
        return _density_and_residual(noise.family, guarded_arguments(noise), measured)
    base, forward, _ = TRANSFORMED[noise.family]
    density, residual = _density_and_residual(base, guarded_arguments(noise), forward(measured))
    return density - log(measured if noise.family in LOGARITHMIC else measured * (1.0 - measured)), residual


def _density_and_residual(family: str, arguments: tuple[Value, ...], measured: Value) -> tuple[Value, Value]:
    match family, arguments:
        case "normal", (mean, sd):
            z = (measured - mean) / sd
            return -0.5 * z * z - (log(sd) + HALF_LOG_TWO_PI), z
        case "laplace", (mean, scale):
            z = (measured - mean) / scale
            return -abs(z) - log(2.0 * scale), z / apply("sqrt", apply("sqrt", 0.5 + 0.5 * z * z))
        case "student_t", (nu, mean, scale):
            z = (measured - mean) / scale
            spread = 1.0 + z * z / nu
            constant = log_rising(0.5 * nu, 0.5) - 0.5 * log(math.pi * nu) - log(scale)
            return constant - 0.5 * (nu + 1.0) * log1p(z * z / nu), z / apply("sqrt", apply("sqrt", spread))
        case "poisson", (mean,):
            residual = 2.0 * (apply("sqrt", measured) - apply("sqrt", mean + TINY))
            return times_log(measured, mean) - mean - log_rising(1.0, measured), residual
        case "negbinomial", (mean, size):
            ways = log_rising(size, measured) - log_rising(1.0, measured)
            density = ways - size * log1p(mean / size) + times_log(measured, mean / (size + mean))
            middle = 0.5 * (measured + mean) + 0.25
            return density, (measured - mean) / apply("sqrt", middle * (1.0 + middle / size))
        case (("binomial" | "betabinomial"), (trials, *_)):
            return _out_of_trials(family, arguments, measured, apply("max", trials - measured, 0.0))
    raise AssertionError(family)


def _out_of_trials(family: str, arguments: tuple[Value, ...], hits: Value, misses: Value) -> tuple[Value, Value]:
    trials = arguments[0]
    chance = _chance(family, arguments)
    ways = log_rising(misses + 1.0, hits) - log_rising(1.0, hits) + log(1.0 - above(hits, trials * (1 + 1e-12)))
    residual = 2.0 * (apply("sqrt", hits * (1.0 - chance) + TINY) - apply("sqrt", misses * chance + TINY))
    if family == "binomial":
        return ways + times_log(hits, chance) + times_log(misses, 1.0 - chance), residual
    _, alpha, beta = arguments
    density = ways + log_rising(alpha, hits) + log_rising(beta, misses) - log_rising(alpha + beta, trials)
    return density, residual / apply("sqrt", (alpha + beta + trials) / (alpha + beta + 1.0))


def draw_all(
    noises: dict[str, Noise], arguments: np.ndarray, random: np.random.Generator, *, smooth: bool = False
) -> dict[str, np.ndarray]:
    """Measurements, from the guarded arguments of each noise in turn; NaN where those are.

    With `smooth`, random numbers are shared along the last axis where the family allows it, so that bands over time
    do not jitter.
    """
    rows = iter(arguments)
    return {
        name: draw(noise, [next(rows) for _ in noise.arguments], random, smooth=smooth)
        for name, noise in noises.items()
    }


def draw(noise: Noise, arguments: list[np.ndarray], random: np.random.Generator, *, smooth: bool = False) -> np.ndarray:
    known = ~np.isnan(arguments).any(axis=0)
    given = [np.where(known, values, 1.0) for values in arguments]
    if any((given[position] <= 0).any() for position in POSITIVE_ARGUMENTS[noise.family]):
        raise ModelError(noise.span, "The spread of this noise is not positive.", "Check its parameters.")

    def shared(shape_parameter: np.ndarray) -> np.ndarray:
        first = shape_parameter[..., :1]
        return first if smooth and (shape_parameter == first).all() else shape_parameter

    shape = (*known.shape[:-1], 1) if smooth else known.shape
    transformed = TRANSFORMED.get(noise.family)
    match transformed.base if transformed else noise.family, given:
        case "normal", (mean, sd):
            drawn = mean + sd * random.standard_normal(shape)
        case "laplace", (mean, scale):
            drawn = mean + scale * random.laplace(size=shape)
        case "student_t", (nu, mean, scale):
            drawn = mean + scale * random.standard_t(shared(nu))
        case "poisson", (mean,):
            drawn = _poisson(mean, random)
        case "negbinomial", (mean, size):
            drawn = _poisson(random.standard_gamma(shared(size)) * (mean / size), random)
        case "binomial", (trials, chance):
            drawn = _binomial(trials, chance, random)
        case "betabinomial", (trials, alpha, beta):
            drawn = _binomial(trials, random.beta(alpha, beta), random)
        case _:
            raise AssertionError(noise.family)
    return np.where(known, on_arrays(transformed.back, drawn) if transformed else drawn, np.nan)


def _poisson(mean: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.where(mean < _HUGE_COUNT, random.poisson(np.minimum(mean, _HUGE_COUNT)), np.rint(mean))


def _binomial(trials: np.ndarray, chance: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A fraction of a trial is a whole one with that chance, which keeps the mean."""
    whole = np.floor(np.minimum(trials, _HUGE_COUNT).round(9) + random.random(trials.shape))
    return random.binomial(whole.astype(np.int64), chance.clip(0, 1))
