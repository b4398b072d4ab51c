"""The patterns that are sought in the residuals of measurements."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiler.noise import LOGARITHMIC
from ..data import Measurements, groupings
from .goodness import Pattern
from .patterns import Residuals, crossed, fitted_directions

FARTHEST = 1e-16  # the least tail that counts


class _Scatter(NamedTuple):
    spread: np.ndarray
    scores: np.ndarray  # quantile residuals (Dunn and Smyth 1996)


@dataclass(frozen=True, eq=False)
class Noisy:
    """One observable, in the rows of all the conditions."""

    name: str
    family: str
    values: np.ndarray  # NaN where it was not read
    arguments: np.ndarray  # of its noise, as (arguments, draws, rows); the first draw is the best fit
    settings: dict[str, np.ndarray]  # those that move its curve from row to row, within a condition


def measurement_patterns(conditions: Sequence[Measurements], observables: Sequence[Noisy]) -> list[Pattern]:
    """The most telling causes come first."""
    sizes = [len(record.time) for record in conditions]
    names = dict.fromkeys(name for record in conditions for name in record.settings)
    settings = {name: np.repeat([record.settings.get(name, np.inf) for record in conditions], sizes) for name in names}
    time = np.concatenate([record.time for record in conditions])
    condition = np.repeat(np.arange(len(conditions)), sizes)
    groups = groupings([record.origins for record in conditions], with_replicates=True)
    random = np.random.default_rng(0)
    of_groups: list[Pattern] = []
    of_curves: list[Pattern] = []
    for noisy in observables:
        rows = ~np.isnan(noisy.values)
        residuals, spread = _residuals(noisy.family, noisy.values[rows], noisy.arguments[..., rows], random)
        for what, group in groups.items():
            cause = f"{noisy.name} differs between {what}"
            of_groups += [Pattern(p, cause) for p in _between(residuals, group[rows], condition[rows])]
        repeats = functools.reduce(crossed, [column[rows] for column in (condition, time, *noisy.settings.values())])
        of_curves += _against_replicates(noisy, residuals, repeats, spread)
        for name, places in {"time": time, **settings, **noisy.settings}.items():
            cause = f"the residuals of {noisy.name} have a trend in {name}"
            of_curves += [Pattern(p, cause) for p in residuals.trends(places[rows])]
        cause = f"the residuals of {noisy.name} differ between the conditions"
        of_curves += [Pattern(p, cause) for p in _between(residuals, condition[rows], condition[rows])]
    return sorted(of_groups) + of_curves


def _between(residuals: Residuals, groups: np.ndarray, conditions: np.ndarray) -> Iterator[float]:
    """One label in two conditions may be one animal, or two."""
    nested = crossed(groups, conditions)
    count = len(np.unique(groups))
    if count > 1:
        for tested in [groups, nested] if nested.max() + 1 > count else [groups]:
            yield from residuals.offsets(tested)
            yield from residuals.separate_fits(tested)


def _against_replicates(noisy: Noisy, residuals: Residuals, repeats: np.ndarray, spread: float) -> Iterator[Pattern]:
    for p_value in residuals.lack_of_fit(repeats):
        misfit = spread * residuals.unexplained.spread
        scatter = spread * residuals.within(repeats).spread
        scale = " on the log scale" if noisy.family in LOGARITHMIC else ""
        yield Pattern(
            p_value, f"it misses {noisy.name} by {misfit:.2g}{scale}, where replicates scatter by {scatter:.2g}"
        )


def misfits(observables: Sequence[Noisy]) -> np.ndarray:
    """χ² for each draw. It is of quantile residuals, so it has its law whatever the noise and however low a count."""
    total = np.zeros(observables[0].arguments.shape[1])
    random = np.random.default_rng(0)
    for noisy in observables:
        rows = ~np.isnan(noisy.values)
        total += np.square(_scatter(noisy.family, noisy.values[rows], noisy.arguments[..., rows], random).scores).sum(1)
    return total


def _residuals(
    family: str, values: np.ndarray, arguments: np.ndarray, random: np.random.Generator
) -> tuple[Residuals, float]:
    """At the best fit, and the typical size of their unit."""
    best = _scatter(family, values, arguments[:, :1], random)
    centres = arguments[1 if family == "student_t" else 0]
    with np.errstate(all="ignore"):
        shifts = np.nan_to_num((centres[1:] - centres[0]) / best.spread, posinf=0, neginf=0)
    return Residuals(best.scores[0], fitted_directions(shifts)), float(np.median(best.spread))


@np.errstate(all="ignore")
def _scatter(family: str, values: np.ndarray, arguments: np.ndarray, random: np.random.Generator) -> _Scatter:
    """For each draw."""
    from scipy.special import betainc, gammaincc, ndtri, stdtr

    def normal_scores(below: np.ndarray, up_to: np.ndarray) -> np.ndarray:
        return ndtri((below + random.random(len(values)) * (up_to - below)).clip(FARTHEST, 1 - FARTHEST))

    if family in LOGARITHMIC:
        return _scatter(LOGARITHMIC[family], np.log(values), arguments, random)
    match family, tuple(arguments):
        case "normal", (mean, sd):
            return _Scatter(sd, (values - mean) / sd)
        case "laplace", (mean, scale):
            tail = np.maximum(0.5 * np.exp(-abs(values - mean) / scale), FARTHEST)
            return _Scatter(scale, np.copysign(ndtri(tail), values - mean))
        case "student_t", (nu, mean, scale):
            share = stdtr(nu, (values - mean) / scale)
            return _Scatter(scale, normal_scores(share, share))
        case "poisson", (mean,):
            below = np.where(values > 0, gammaincc(values, mean), 0)
            return _Scatter(np.sqrt(mean), normal_scores(below, gammaincc(values + 1, mean)))
        case "negbinomial", (mean, size):
            chance = size / (size + mean)
            below = np.where(values > 0, betainc(size, values, chance), 0)
            return _Scatter(np.sqrt(mean / chance), normal_scores(below, betainc(size, values + 1, chance)))
    raise AssertionError(family)
