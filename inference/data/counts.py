"""Count tables as clones and their statistics."""

import warnings
from dataclasses import replace

import numpy as np

from ...base.errors import SojournError, SojournWarning
from .binding import Circumstances, stack
from .counting import Counting
from .moments import statistics
from .names import shortened
from .origins import Origins
from .records import Clones, Statistics
from .sheet import Sheet

_MAX_COUNT = 1e30
_MEASUREMENTS = "Measurements need a model with noisy observe lines; a condition needs a fixed parameter of its name."


def check_counts(part: Sheet, observables: tuple[str, ...]) -> None:
    """For the rows of one condition."""
    for name in (name for name in part.names if name in observables):
        counts = part.column(name)
        part.refuse(counts < 0, name, "a count cannot be negative. Leave the cell empty if it is missing.")
        part.refuse(counts > _MAX_COUNT, name, f"the count is above the limit of {_MAX_COUNT:g}.")
        part.refuse(part.side(name) != 0, name, f"a count cannot be censored. {_MEASUREMENTS}")
    if part.replicate is not None:
        part.refuse_repeats([part.replicate], "replicate")


def refuse_a_lone_fraction(sheet: Sheet, observables: tuple[str, ...]) -> None:
    """Counts that were scaled by beads have many fractions. One among whole numbers is a slip."""
    counts = {name: sheet.column(name) for name in sheet.names if name in observables}
    fractions = {name: np.abs(column - column.round()) > 1e-6 for name, column in counts.items()}
    if sum(map(np.count_nonzero, fractions.values())) == 1:
        for name, flags in fractions.items():
            sheet.refuse(flags, name, f"a count must be a whole number, unless all were scaled. {_MEASUREMENTS}")


def count_statistics(groups: dict[Circumstances, list[Sheet]], counting: Counting) -> list[Statistics]:
    """One record for each condition that has any statistic."""
    results = []
    for circumstances, parts in groups.items():
        clones = _pool(parts, counting)
        if clones.observables:
            found = statistics(clones, settings=dict(circumstances.settings), means_only=counting.means_only)
            results.append(replace(found, groups=dict(circumstances.groups)))
    sources = ", ".join(dict.fromkeys(part.source for parts in groups.values() for part in parts))
    if groups and not any(result.variables for result in results):
        raise SojournError(
            f"{sources}: no time has counts of two clones, so there are no standard errors. {_MEASUREMENTS}"
        )
    if lone := sorted({time for result in results if result.clones for time in _lone_times(result.clones)}):
        shown = shortened([f"{time:g}" for time in lone], 5)
        message = f"{sources}: a single count has no standard error, so it is left out at time {shown}."
        warnings.warn(message, SojournWarning, stacklevel=2)
    return [result for result in results if result.variables]


def _pool(parts: list[Sheet], counting: Counting) -> Clones:
    ids = []
    offset = 0
    for part in parts:
        check_counts(part, counting.observables)
        ids.append(offset + (np.arange(len(part.time)) if part.replicate is None else part.replicate))
        offset = int(ids[-1].max()) + 1
    observables, time, counts = stack(parts, counting.observables)
    rows = np.flatnonzero(~np.isnan(counts).all(axis=1))
    rows = rows[np.argsort(time[rows], kind="stable")]
    _, clone = np.unique(np.concatenate(ids)[rows], return_inverse=True)
    fraction = np.array([counting.fractions[counting.observables.index(name)] for name in observables])
    return Clones(observables, clone, time[rows], counts[rows], fraction, counting.min_error, Origins(parts, rows))


def _lone_times(clones: Clones) -> list[float]:
    times, starts = np.unique(clones.time, return_index=True)
    n = np.add.reduceat(~np.isnan(clones.counts), starts, dtype=int)
    return times[(n == 1).any(axis=1)].tolist()
