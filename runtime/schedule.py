"""When a program is read in each of its conditions, laid out so that those conditions can share the lanes."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import SojournError
from .native.plan import HORIZON
from .program import Program

SAMPLE_ROWS = 1 << 16  # a segment ends when its samples fill this many rows
FEW_READINGS = 32  # padding a condition up to this many costs less than a solver of its own


def checked_times(times: ArrayLike, start: float) -> np.ndarray:
    try:
        values = np.atleast_1d(np.asarray(times, dtype=float))
    except TypeError, ValueError:
        raise SojournError("The times must be numbers.") from None
    if values.ndim != 1 or not values.size or np.isnan(values).any():
        raise SojournError("The times must be a list of one or more numbers.")
    if values.min() < start:
        raise SojournError(
            f"Time {values.min():g} is before the model's start, {start:g}. Move the start with 'start at'."
        )
    return values


class Sources(NamedTuple):
    """Where a condition finds the program's inputs, in a vector that may hold those of other groups too."""

    places: np.ndarray
    vector_size: int


class Timeline:
    """The readings of one condition. Its solve runs in segments, cut before the samples overflow."""

    def __init__(
        self,
        program: Program,
        times: ArrayLike,
        condition: int = 0,
        data: np.ndarray | None = None,
        sources: Sources | None = None,
    ) -> None:
        """`condition` is an index into the program's settings, and `data` has a row for each of `times`."""
        requested = np.minimum(checked_times(times, program.start), HORIZON)
        self.program = program
        self.condition = condition
        self.sources = sources or Sources(np.arange(program.inputs), program.inputs)
        self.data = np.empty((len(requested), 0)) if data is None else data
        self.order = requested.argsort(kind="stable")
        in_order = requested[self.order]
        self.times = in_order[np.concatenate([[True], in_order[1:] > in_order[:-1]])]
        self.repeats = np.bincount(self.times.searchsorted(in_order))
        most = max(16, SAMPLE_ROWS // max(1, len(program.tapes.watched)))
        starts = [program.start, *self.times[most:-1:most].tolist()]
        if self.times[-1] == HORIZON:  # the way to the steady state starts from the last finite time
            starts.append(self.times[-2] if len(self.times) > 1 else program.start)
        self.bounds = [*starts, self.times[-1]]
        # A time on a cut belongs to the segment after it.
        firsts = [*self.times.searchsorted(starts).tolist(), len(self.times)]
        self.segment_lengths = [end - first for first, end in itertools.pairwise(firsts)]

    @property
    def shape(self) -> tuple[object, ...]:
        """Timelines of one shape can share a schedule, with little padding."""
        return (
            self.program,
            len(self.bounds),
            self.bounds[-1] == HORIZON,
            ((len(self.order) - 1) // FEW_READINGS).bit_length(),
        )


@dataclass(frozen=True, eq=False)
class Schedule:
    """Timelines of one shape. Each segment has room for the most times, and each time for the most readings."""

    program: Program
    conditions: list[int]  # among those of the program
    first_times: np.ndarray  # those of segment s are first_times[s] to first_times[s + 1]
    first_reading: np.ndarray  # those at time j are first_reading[j] to first_reading[j + 1]
    vector_size: int
    sources: np.ndarray  # (conditions, inputs), into a vector
    settings: np.ndarray  # (conditions, settings)
    bounds: np.ndarray  # (conditions, segments + 1)
    times: np.ndarray  # (conditions, times); infinite where they are padding
    data: np.ndarray  # (conditions, readings, data width)
    places: list[np.ndarray]  # for each condition, where each of its readings stands

    @classmethod
    def of(cls, timelines: Sequence[Timeline]) -> "Schedule":
        program = timelines[0].program
        lengths = np.array([timeline.segment_lengths for timeline in timelines])
        first_times = _starts(lengths.max(axis=0))
        times = np.full((len(timelines), first_times[-1]), np.inf)
        repeats = np.zeros(times.shape, int)
        for row, timeline in enumerate(timelines):
            columns = _spread(first_times, lengths[row])
            times[row, columns] = timeline.times
            repeats[row, columns] = timeline.repeats
        first_reading = _starts(repeats.max(axis=0))
        data = np.ones((len(timelines), first_reading[-1], program.data_width))
        places = []
        for row, timeline in enumerate(timelines):
            places.append(np.empty_like(timeline.order))
            places[row][timeline.order] = _spread(first_reading, repeats[row])
            data[row, places[row]] = timeline.data
        return cls(
            program=program,
            conditions=[timeline.condition for timeline in timelines],
            first_times=first_times,
            first_reading=first_reading,
            vector_size=timelines[0].sources.vector_size,
            sources=np.array([timeline.sources.places for timeline in timelines]),
            settings=np.array([[values[t.condition] for values in program.tapes.settings] for t in timelines]),
            bounds=np.array([timeline.bounds for timeline in timelines]),
            times=times,
            data=data,
            places=places,
        )


def _starts(counts: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], counts.cumsum()])


def _spread(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The first counts[i] indexes from each starts[i]."""
    ends = counts.cumsum()
    return np.arange(ends[-1]) + (starts[:-1] - (ends - counts)).repeat(counts)
