"""The noise families: the centre, log-density and standardised residual of a measurement, and draws of it."""

import math

import numpy as np

from .graph import Node, Value, apply, fold, log
from .language.diagnostics import ModelError
from .network import Noise

POSITIVE_ARGUMENTS = {
    "normal": (1,),
    "lognormal": (1,),
    "laplace": (1,),
    "loglaplace": (1,),
    "student_t": (0, 2),
    "poisson": (),
    "negbinomial": (1,),
}
LOGARITHMIC = {"lognormal": "normal", "loglaplace": "laplace"}  # each with the law of the reading's logarithm
COUNTING = ("poisson", "negbinomial")
_HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)
_HUGE_COUNT = 1e18  # NumPy draws no larger Poisson numbers, and their noise is below rounding in any use
_TINY = 1e-300  # keeps the slope of a square root finite


def centre(noise: Noise) -> Value:
    """The model's curve: the mean of a measurement, or its median on a log scale and for `student_t`."""
    first = noise.arguments[0]
    if noise.family in LOGARITHMIC:
        return first.arguments[0] if isinstance(first, Node) and first.op == "log" else apply("exp", first)
    return noise.arguments[1] if noise.family == "student_t" else first


def guarded_arguments(noise: Noise) -> tuple[Value, ...]:
    """A solver may take a vanishing species just below zero."""
    first, *others = noise.arguments
    if noise.family in COUNTING:
        first = apply("max", first, 0.0)
    elif noise.family in LOGARITHMIC and isinstance(first, Node) and first.op == "log":
        first = log(apply("max", first.arguments[0], 0.0))
    return first, *others


def density_and_residual(noise: Noise, measured: Value) -> tuple[Value, Value]:
    """The residual has about unit variance. It guides the search for modes and never enters the likelihood."""
    if noise.family in LOGARITHMIC:
        density, residual = _density_and_residual(LOGARITHMIC[noise.family], guarded_arguments(noise), log(measured))
        return density - log(measured), residual
    return _density_and_residual(noise.family, guarded_arguments(noise), measured)


def _density_and_residual(family: str, arguments: tuple[Value, ...], measured: Value) -> tuple[Value, Value]:
    match family, arguments:
        case "normal", (mean, sd):
            z = (measured - mean) / sd
            return -0.5 * z * z - (log(sd) + _HALF_LOG_TWO_PI), z
        case "laplace", (mean, scale):
            z = (measured - mean) / scale
            return -abs(z) - log(2.0 * scale), z / apply("sqrt", apply("sqrt", 0.5 + 0.5 * z * z))
        case "student_t", (nu, mean, scale):
            z = (measured - mean) / scale
            spread = 1.0 + z * z / nu
            constant = _log_rising(0.5 * nu, 0.5) - 0.5 * log(math.pi * nu) - log(scale)
            return constant - 0.5 * (nu + 1.0) * _log1p(z * z / nu), z / apply("sqrt", apply("sqrt", spread))
        case "poisson", (mean,):
            residual = 2.0 * (apply("sqrt", measured) - apply("sqrt", mean + _TINY))
            return _times_log(measured, mean) - mean - _log_rising(1.0, measured), residual
        case "negbinomial", (mean, size):
            ways = _log_rising(size, measured) - _log_rising(1.0, measured)
            density = ways - size * _log1p(mean / size) + _times_log(measured, mean / (size + mean))
            middle = 0.5 * (measured + mean) + 0.25
            return density, (measured - mean) / apply("sqrt", middle * (1.0 + middle / size))
    raise AssertionError(family)


def _times_log(count: Value, x: Value) -> Value:
    """count × ln x, which for a count of zero is zero at any x."""
    return count * log(apply("max", x, 1.0 - count))


def _log1p(x: Value) -> Value:
    """Keeps what rounding 1 + x would lose."""
    rounded = apply("add", 1.0, x)
    return log(rounded) + (x - (rounded - 1.0)) / rounded


def _log_rising(x: Value, n: Value) -> Value:
    """ln Γ(x + n) − ln Γ(x), by Stirling's series eight steps up, arranged so that a huge x loses no digits."""
    low = x + 8.0
    high = x + n + 8.0
    steps = log(fold("mul", [(x + float(k)) / (x + n + float(k)) for k in range(8)]))
    return (low - 0.5) * _log1p(n / low) + n * (log(high) - 1.0) + _stirling(high) - _stirling(low) + steps


def _stirling(x: Value) -> Value:
    square = 1.0 / (x * x)
    return (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680 - square / 1188)))) / x


def draw_all(
    noises: dict[str, Noise], arguments: np.ndarray, random: np.random.Generator, *, smooth: bool = False
) -> dict[str, np.ndarray]:
    """Measurements, from the guarded arguments of each noise in turn; NaN where those are.

    With `smooth`, random numbers are shared along the last axis where the family allows it, so that bands over time
    do not jitter.
    """
    rows = iter(arguments)
    return {name: _draw(noise, [next(rows) for _ in noise.arguments], random, smooth) for name, noise in noises.items()}


def _draw(noise: Noise, arguments: list[np.ndarray], random: np.random.Generator, smooth: bool) -> np.ndarray:
    known = ~np.isnan(arguments[0])
    given = [np.where(known, values, 1.0) for values in arguments]
    if any((given[position] <= 0).any() for position in POSITIVE_ARGUMENTS[noise.family]):
        raise ModelError(noise.span, "The spread of this noise is not positive.", "Check its parameters.")

    def shared(shape_parameter: np.ndarray) -> np.ndarray:
        first = shape_parameter[..., :1]
        return first if smooth and (shape_parameter == first).all() else shape_parameter

    shape = (*known.shape[:-1], 1) if smooth else known.shape
    match LOGARITHMIC.get(noise.family, noise.family), given:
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
        case _:
            raise AssertionError(noise.family)
    return np.where(known, np.exp(drawn) if noise.family in LOGARITHMIC else drawn, np.nan)


def _poisson(mean: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.where(mean < _HUGE_COUNT, random.poisson(np.minimum(mean, _HUGE_COUNT)), np.rint(mean))
