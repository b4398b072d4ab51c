"""The chance that a reading lies beyond a limit."""

from .graph import Value, above, apply, choose, log
from .network import Noise
from .noise import COUNTING, TRANSFORMED, density_and_residual, guarded_arguments
from .special import TINY, either_tail, log_beta_tail, log_normal_cdf

FAMILIES_WITHOUT = ("betabinomial",)
_AS_GOOD_AS_POISSON = 1e20  # a size of the negative binomial law


def censored_density_and_residual(noise: Noise, reading: Value, side: Value) -> tuple[Value, Value]:
    """`side` is −1 below the reading, 1 above it, and else 0. A censored count may equal the reading."""
    family = noise.family
    limit = reading
    if family in TRANSFORMED:
        family, forward, _ = TRANSFORMED[family]
        limit = forward(reading)
    is_below = above(0.0, side)
    if family in COUNTING:
        log_chance = _of_a_count(family, guarded_arguments(noise), limit + is_below, is_below)
    else:
        log_chance = _of_a_number(family, guarded_arguments(noise), limit, side)
    miss = apply("sqrt", apply("max", -2.0 * log_chance, TINY))
    density, residual = density_and_residual(noise, reading)
    return choose(abs(side), log_chance, density), choose(abs(side), side * miss, residual)


def _of_a_number(family: str, arguments: tuple[Value, ...], limit: Value, side: Value) -> Value:
    *shape, centre, scale = arguments
    lead = apply("min", apply("max", side * (centre - limit) / scale, -1e100), 1e100)  # a median may be zero
    if family == "normal":
        return log_normal_cdf(lead)
    log_two_tails = -abs(lead)
    if family == "student_t":
        (nu,) = shape
        whole = nu + lead * lead
        log_two_tails = log_beta_tail(0.5 * nu, 0.5, nu / whole, lead * lead / whole, 1.0)
    return either_tail(log_two_tails + log(0.5), 1.0 - above(lead, 0.0))


def _of_a_count(family: str, arguments: tuple[Value, ...], threshold: Value, is_below: Value) -> Value:
    """Of a count below the threshold, or else of one that reaches it."""
    if family == "binomial":
        trials, chance = arguments
        failures = apply("max", trials - threshold + 1.0, 1e-100)
        return log_beta_tail(threshold, failures, chance, 1.0 - chance, 1.0 - is_below)
    mean, size = arguments if family == "negbinomial" else (arguments[0], _AS_GOOD_AS_POISSON)
    return log_beta_tail(threshold, size, mean / (size + mean), size / (size + mean), 1.0 - is_below)
