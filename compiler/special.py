"""Special functions as plain arithmetic, so that they run on a tape and have slopes."""

import math
from collections.abc import Callable

import numpy as np

from . import graph
from .graph import Value, above, apply, choose, fold, log

HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)
TINY = 1e-300
_STEP = 0.14  # of the double-exponential rule (Takahasi and Mori 1974), for an integral from zero to infinity
_KNOTS = np.arange(-3.2, 8, _STEP)
_NODES = np.exp(_KNOTS - np.exp(-_KNOTS))
_WEIGHTS = _STEP * _NODES * (1 + np.exp(-_KNOTS))
_NO_OVERFLOW = 600.0  # of an exponent


def times_log(count: Value, x: Value) -> Value:
    """count × ln x, which for a count of zero is zero at any x."""
    return count * log(apply("max", x, 1.0 - above(count, 0.0)))


def log1p(x: Value) -> Value:
    """Keeps what rounding 1 + x would lose."""
    rounded = apply("add", 1.0, x)
    return log(rounded) + (x - (rounded - 1.0)) / rounded


def log_rising(x: Value, n: Value) -> Value:
    """ln Γ(x + n) − ln Γ(x), by Stirling's series eight steps up, arranged so that a huge x loses no digits."""
    low = x + 8.0
    high = x + n + 8.0
    steps = log(fold("mul", [(x + float(k)) / (x + n + float(k)) for k in range(8)]))
    return (low - 0.5) * log1p(n / low) + n * (log(high) - 1.0) + _stirling(high) - _stirling(low) + steps


def _stirling(x: Value) -> Value:
    square = 1.0 / (x * x)
    return (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680 - square / 1188)))) / x


def _log_downhill(log_fall: Callable[[Value], Value], slope: Value, curvature: Value) -> Value:
    """ln of the integral of exp(log_fall) from zero upwards. It is concave, and starts at zero with these."""
    width = 1.0 / (slope + apply("sqrt", curvature) + 0.3)
    terms = (w * apply("exp", log_fall(width * v)) for v, w in zip(_NODES.tolist(), _WEIGHTS.tolist(), strict=True))
    return log(width * graph.total(terms))


def either_tail(log_tail: Value, is_wanted: Value) -> Value:
    """The logarithm of a tail, or of the rest."""
    return choose(is_wanted, log_tail, log1p(-apply("exp", log_tail)))


def log_normal_cdf(z: Value) -> Value:
    far = abs(z)
    log_tail = _log_downhill(lambda s: -s * (far + 0.5 * s), far, 1.0) - 0.5 * z * z - HALF_LOG_TWO_PI
    return either_tail(log_tail, 1.0 - above(z, 0.0))


def log_beta_tail(a: Value, b: Value, x: Value, rest: Value, is_lower: Value) -> Value:
    """Of the beta law, below x or above it. `rest` is 1 − x, with its own digits. It integrates over the log-odds."""
    is_mirrored = above(x, rest)
    a, b = choose(is_mirrored, b, a), choose(is_mirrored, a, b)
    x = apply("max", apply("min", x, rest), TINY)
    slope = a * (1.0 - x) - b * x
    falls_below = above(slope, 0.0)

    def log_fall(distance: Value) -> Value:
        s = apply("min", (1.0 - 2.0 * falls_below) * distance, _NO_OVERFLOW)
        return a * s - (a + b) * log1p(x * (apply("exp", s) - 1.0))

    is_a_larger = above(a, b)
    least = choose(is_a_larger, b, a)
    log_beta = log_rising(1.0, least) - log(least) - log_rising(choose(is_a_larger, a, b), least)
    log_tail = a * log(x) + b * log1p(-x) - log_beta + _log_downhill(log_fall, abs(slope), (a + b) * x * (1.0 - x))
    return either_tail(log_tail, abs(abs(is_lower - is_mirrored) - (1.0 - falls_below)))
