"""Quantile residuals (Dunn and Smyth 1996). For a count or a censored reading, chance picks one within its range."""

import numpy as np

from ...compiler.noise import COUNTING, TRANSFORMED, on_arrays

FARTHEST = 1e-16  # the least tail that counts
NODES = 12  # of a quadrature


@np.errstate(all="ignore")
def centre_and_spread(family: str, arguments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """On the scale on which the noise is added."""
    match family, tuple(arguments):
        case "poisson", (mean,):
            return mean, np.sqrt(mean)
        case "negbinomial", (mean, size):
            return mean, np.sqrt(mean + mean * mean / size)
        case "binomial", (trials, chance):
            return trials * chance, np.sqrt(trials * chance * (1 - chance))
        case "betabinomial", (trials, alpha, beta):
            both = alpha + beta
            return trials * alpha / both, np.sqrt(trials * alpha * beta * (both + trials) / (both + 1)) / both
    return arguments[-2], arguments[-1]


@np.errstate(all="ignore")
def quantile_residuals(
    family: str, values: np.ndarray, sides: np.ndarray, arguments: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """As (draws, readings)."""
    from scipy.special import ndtri

    if family in TRANSFORMED:
        values = on_arrays(TRANSFORMED[family].forward, values)
        family = TRANSFORMED[family].base
    if family in COUNTING:
        values = values.round()
        below = np.where(values > 0, _cdf(family, values - 1, arguments), 0)
        up_to = _cdf(family, values, arguments)
    else:
        below = up_to = _cdf(family, values, arguments)
    below = np.where(sides < 0, 0, below)
    up_to = np.where(sides > 0, 1, up_to)
    scores = ndtri((below + random.random(len(values)) * (up_to - below)).clip(FARTHEST, 1 - FARTHEST))
    return np.where(sides, scores, (values - arguments[0]) / arguments[1]) if family == "normal" else scores


def _cdf(family: str, values: np.ndarray, arguments: np.ndarray) -> np.ndarray:
    from scipy.special import betainc, gammaincc, ndtr, stdtr

    match family, tuple(arguments):
        case "normal", (mean, sd):
            return ndtr((values - mean) / sd)
        case "laplace", (centre, scale):
            return 0.5 - 0.5 * np.sign(values - centre) * np.expm1(-abs(values - centre) / scale)
        case "student_t", (nu, centre, scale):
            return stdtr(nu, (values - centre) / scale)
        case "poisson", (mean,):
            return gammaincc(values + 1, mean)
        case "negbinomial", (mean, size):
            return betainc(size, values + 1, size / (size + mean))
        case "binomial", (trials, chance):
            return np.where(values < trials, betainc(trials - values, values + 1, 1 - chance), 1)
        case "betabinomial", (trials, alpha, beta):
            return _betabinomial_cdf(values, trials, alpha, beta)
    raise AssertionError(family)


def _betabinomial_cdf(values: np.ndarray, trials: np.ndarray, alpha: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """A count is at most k if the chance lies below the (k + 1)th of the trials' uniform numbers, which has a beta law.

    That is an integral over the quantiles of the narrower of the two laws.
    """
    from scipy.special import betainc, betaincinv

    ranked = np.broadcast_arrays(values + 1, trials - values)
    is_narrower = alpha + beta > trials
    narrow = np.where(is_narrower, [alpha, beta], ranked)
    wide = np.where(is_narrower, ranked, [alpha, beta])
    nodes, weights = np.polynomial.legendre.leggauss(NODES)
    chance = sum(w / 2 * betainc(*wide, betaincinv(*narrow, (x + 1) / 2)) for x, w in zip(nodes, weights, strict=True))
    return np.where(values < trials, np.where(is_narrower, 1 - chance, chance), 1)
