"""When followed clones first changed, converted and divided."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.errors import SojournError, SojournWarning
from .binding import Circumstances, by_condition, stack
from .counts import check_counts
from .gamma import GammaFit, fit_gamma
from .layout import replicate_labels
from .reading import DataSource
from .sheet import Sheet
from .summary import named_counts

if TYPE_CHECKING:
    import pandas as pd

_EVENT = re.compile(r"change|conversion|division(?: ([1-9]\d{0,8}))?")


@dataclass(frozen=True, eq=False, repr=False)
class EventTimes:
    """For each clone, the observations between which its wait began, and those between which the event came."""

    event: str
    since: str | None
    replicate: np.ndarray  # (clones,)
    start: np.ndarray  # (clones, 2); both the first observation, unless the wait began at another event
    end: np.ndarray  # (clones, 2); if the event never came, when the clone was last seen alive, and inf

    @property
    def observed(self) -> np.ndarray:
        return np.isfinite(self.end[:, 1])

    def to_frame(self) -> "pd.DataFrame":
        """One row a clone: the event came in (`after`, `by`], and `wait` is as the observations show it."""
        import pandas as pd

        wait = np.where(self.observed, self.end[:, 1] - self.start[:, 1], np.nan)
        columns = {"start": self.start[:, 1], "after": self.end[:, 0], "by": self.end[:, 1], "wait": wait}
        return pd.DataFrame({"replicate": self.replicate, **columns})

    def fit_gamma(self) -> GammaFit:
        """The gamma law of the wait, by maximum likelihood for binned and censored times."""
        return fit_gamma(self.start, self.end)

    def __repr__(self) -> str:
        since = f" since {self.since}" if self.since else ""
        return f"Times of {self.event}{since}: seen in {self.observed.sum():,} of {len(self.end):,} clones"


def event_times(
    counts: DataSource, event: str, *, since: str | None = None, where: Mapping[str, Any] | None = None
) -> EventTimes:
    """When each followed clone had its first "change" or "conversion", or its "division", "division 2" and so on.

    The wait runs from the clone's first observation, or from the event `since`, in the clones that had it.
    `where` picks one condition by the values of its columns; every other column is a kind of cell.
    """
    chosen = dict(where or {})
    sheets, observables, parameters, columns = named_counts(counts, chosen)
    groups = tuple((column, chosen[column]) for column in columns)
    numbers = (value for name, value in chosen.items() if name not in columns)
    wanted = Circumstances(tuple(sorted(zip(parameters, numbers, strict=False))), groups)
    parts = by_condition(sheets, parameters, columns).get(wanted)
    if parts is None:
        raise SojournError(
            f"No row of the counts has {', '.join(f'{name} = {value}' for name, value in chosen.items())}."
        )
    tracks = [_Tracks(part, observables) for part in parts]
    replicate = np.concatenate([track.labels for track in tracks])
    start, end = (np.concatenate([track.bracket(name) for track in tracks]) for name in (since, event))
    began = np.isfinite(start[:, 1])
    if early := np.count_nonzero(began & (end[:, 1] < start[:, 1])):
        message = f"In {early} of the clones the {event} came before the {since}, so they are left out."
        warnings.warn(message, SojournWarning, stacklevel=2)
    kept = began & (end[:, 1] >= start[:, 1])
    return EventTimes(event, since, replicate[kept], start[kept], end[kept])


class _Tracks:
    """One file's complete observations, clone after clone in order of time."""

    def __init__(self, part: Sheet, observables: tuple[str, ...]) -> None:
        check_counts(part, observables)
        _, time, counts = stack([part], observables)
        clone = np.arange(len(time)) if part.replicate is None else part.replicate
        rows = np.lexsort([time, clone])
        rows = rows[~np.isnan(counts[rows]).any(axis=1)]
        self.time = time[rows]
        counts = counts[rows]
        ids, self.first, self.clone = np.unique(clone[rows], return_index=True, return_inverse=True)
        if len(ids) == len(rows):
            raise SojournError(
                f"{part.source}: event times need followed clones: a 'replicate' id with all its counts at two times."
            )
        self.labels = replicate_labels(part)[ids]
        self.steps = np.diff(counts, axis=0, prepend=0)
        self.steps[self.first] = 0
        self.is_alive = counts.any(axis=1)

    def bracket(self, event: str | None) -> np.ndarray:
        """For each clone, the last observation without the event and the first with it. None is the start."""
        if event is None:
            return np.column_stack([self.time[self.first]] * 2)
        last = np.append(self.first[1:], len(self.time)) - 1
        if event != "change":  # a clone that has died is no longer waiting
            last = np.maximum.reduceat(np.where(self.is_alive, np.arange(len(self.time)), 0), self.first).clip(
                self.first
            )
        bracket = np.column_stack([self.time[last], np.full(len(last), np.inf)])
        rows = np.flatnonzero(self._shows(event))
        clones, firsts = np.unique(self.clone[rows], return_index=True)
        bracket[clones] = np.column_stack([self.time[rows[firsts] - 1], self.time[rows[firsts]]])
        return bracket

    def _shows(self, event: str) -> np.ndarray:
        parsed = _EVENT.fullmatch(str(event))
        if parsed is None:
            raise SojournError(f"{event!r} is not an event. Choose 'change', 'conversion', 'division' or 'division N'.")
        if event == "change":
            return (self.steps != 0).any(axis=1)
        if event == "conversion":
            return (self.steps < 0).any(axis=1) & (self.steps > 0).any(axis=1)
        births = np.cumsum(np.maximum(self.steps.sum(axis=1), 0))
        return births - births[self.first][self.clone] >= int(parsed[1] or 1)
