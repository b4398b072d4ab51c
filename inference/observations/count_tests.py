"""Whether the clones of one condition differ between groups that the model knows nothing of."""

from collections.abc import Sequence

import numpy as np

from ..data import Clones, groupings
from ..data.records import column_or_gaps
from .goodness import Pattern
from .patterns import Residuals, crossed


def count_patterns(conditions: Sequence[Clones]) -> list[Pattern]:
    """By ranks (van der Waerden 1952), so that no law of the counts is assumed. A clone counts once."""
    groups = groupings([clones.origins for clones in conditions], with_replicates=False)
    if not groups:
        return []
    condition = np.repeat(np.arange(len(conditions)), [len(clones.time) for clones in conditions])
    clone = crossed(condition, np.concatenate([clones.clone for clones in conditions]))
    occasion = crossed(condition, np.concatenate([clones.time for clones in conditions]))
    random = np.random.default_rng(0)
    patterns = []
    for name in dict.fromkeys(name for clones in conditions for name in clones.observables):
        counts = np.concatenate([column_or_gaps(clones.observables, clones.counts, name) for clones in conditions])
        rows = np.flatnonzero(~np.isnan(counts))
        _, firsts, unit, visits = np.unique(clone[rows], return_index=True, return_inverse=True, return_counts=True)
        totals = np.bincount(unit, _normal_scores(counts[rows], occasion[rows], random))
        designs = crossed(occasion[rows][firsts], visits)
        residuals = Residuals(_normal_scores(totals, designs, random), np.empty((len(totals), 0)))
        for what, group in groups.items():
            of_clone = group[rows][firsts]
            if np.ptp(of_clone) and np.array_equal(of_clone[unit], group[rows]):
                p_values = [*residuals.offsets(of_clone), *residuals.offsets(crossed(of_clone, designs))]
                patterns += [Pattern(p_value, f"{name} differs between {what}") for p_value in p_values]
    return sorted(patterns)


def _normal_scores(values: np.ndarray, strata: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """By rank within each stratum. Chance breaks ties."""
    from scipy.special import ndtri

    order = np.lexsort([random.random(len(values)), values, strata])
    ranks = np.empty(len(values))
    ranks[order] = np.arange(len(values)) - np.searchsorted(strata[order], strata[order])
    return ndtri((ranks + 1) / (np.bincount(strata)[strata] + 1))
