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
from .quantiles import centre_and_spread, quantile_residuals


class _Scatter(NamedTuple):
    spread: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True, eq=False)
class Noisy:
    """One observable, in the rows of all the conditions."""

    name: str
    family: str
    values: np.ndarray  # NaN where it was not read
    sides: np.ndarray  # −1 for a reading below its value, and 1 for one above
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
        residuals, spread = _residuals(noisy, random)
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
    random = np.random.default_rng(0)
    return sum(
        (np.square(_scatter(noisy, slice(None), random).scores).sum(axis=1) for noisy in observables), np.zeros(1)
    )


def _residuals(noisy: Noisy, random: np.random.Generator) -> tuple[Residuals, float]:
    """At the best fit, and the typical size of their unit."""
    best = _scatter(noisy, slice(1), random)
    centres = centre_and_spread(noisy.family, noisy.arguments[..., ~np.isnan(noisy.values)])[0]
    with np.errstate(all="ignore"):
        shifts = np.nan_to_num((centres[1:] - centres[0]) / best.spread, posinf=0, neginf=0)
    return Residuals(best.scores[0], fitted_directions(shifts)), float(np.median(best.spread))


def _scatter(noisy: Noisy, draws: slice, random: np.random.Generator) -> _Scatter:
    rows = ~np.isnan(noisy.values)
    arguments = noisy.arguments[:, draws][..., rows]
    scores = quantile_residuals(noisy.family, noisy.values[rows], noisy.sides[rows], arguments, random)
    return _Scatter(centre_and_spread(noisy.family, arguments)[1], scores)
