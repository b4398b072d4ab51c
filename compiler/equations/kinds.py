"""A right-hand side is a few kinds of loop, each run over its entries in a table.

The kinds are the structure: they alone decide the kernel. Step counts change only the number of entries. A column of an
entry is a row of the state or a coefficient, and the kind says which.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from ..graph import Value
from ..network import Event
from ..switches import Crossing

Statistic = tuple[int, ...]  # (a,) is the mean of observable a; (a, b) with a <= b is a covariance
# A tree of (op, *arguments). Its leaves take an entry's columns in order: "y" for a row, "c" for a coefficient, and "v"
# for one that varies, because it is stored by an earlier loop or is the time.
Shape = Any
Place = tuple[int, int]  # a column of the entry, and how many rows to go on from the one that it names


@dataclass(frozen=True)
class Formula:
    """Works out a shape for the entry's first column: a coefficient to store, or a derivative to set or add to."""

    phase: int  # loops run in order of phase
    action: Literal["store", "set", "add"]
    shape: Shape

    def is_row(self) -> list[bool]:
        """For each column."""
        return [self.action != "store", *(leaf == "y" for leaf in _leaves(self.shape))]

    def couplings(self) -> list[tuple[Place, Place]]:
        """Each place that is written, with each that it has a derivative by."""
        return [((0, 0), (column, 0)) for column, leaf in enumerate(_leaves(self.shape), 1) if leaf != "c"]


def _leaves(shape: Shape) -> list[str]:
    return [shape] if isinstance(shape, str) else [leaf for part in shape[1:] for leaf in _leaves(part)]


@dataclass(frozen=True)
class Descent:
    """A jump's terms in the backward equations. Its columns are the rate, the source's rows, then each product's."""

    phase: int
    action: Literal["set", "add"]
    source: tuple[Statistic, ...]
    written: tuple[Statistic, ...]
    products: tuple[tuple[int, tuple[Statistic, ...]], ...]  # how many, and the statistics that are not always zero
    adjacent: bool  # the rows of one state follow each other, so only the first has a column

    def is_row(self) -> list[bool]:
        """For each column."""
        states = [self.source, *(statistics for _, statistics in self.products)]
        count = len(states) if self.adjacent else sum(map(len, states))
        return [False, *(True for _ in range(count))]

    def places(self) -> list[dict[Statistic, Place]]:
        """Of the source's rows, then of each product's."""
        states = [self.source, *(statistics for _, statistics in self.products)]
        if self.adjacent:
            return [{s: (column, step) for step, s in enumerate(has)} for column, has in enumerate(states, 1)]
        columns = itertools.count(1)
        return [{s: (next(columns), 0) for s in has} for has in states]

    def couplings(self) -> list[tuple[Place, Place]]:
        """Each place that is written, with each that it has a derivative by: its own statistic and its means."""
        states = self.places()
        return [
            (states[0][written], place)
            for written in self.written
            for places in states
            for read, place in places.items()
            if read == written or (len(read) == 1 and read[0] in written)
        ]


@dataclass(frozen=True)
class Expectation:
    """An operation in a shape: the closed expectation of a rate law, or of its derivative by one variable.

    Its arguments are the variables' means, the law's coefficients and, for normal closure, the variables' covariances.
    The law's leaves are ("y", variable) and ("c", coefficient).
    """

    law: Shape
    variables: int
    coefficients: int
    derivative: int | None
    normal: bool


Kind = Formula | Descent
Loops = dict[Kind, list[tuple[Any, ...]]]

FIRST_PHASE = 0
LAST_PHASE = 1_000_000
ZERO = ("zero",)
CLEAR = Formula(FIRST_PHASE, "set", ZERO)
# Most terms of a network are one of these. The kernel adds them up row by row, in place of clearing the row.
LINEAR = (Formula(LAST_PHASE, "add", ("mul", "c", "y")), Formula(LAST_PHASE, "add", ("mul", "c", "v")))


@dataclass(frozen=True)
class Linear:
    """Each state of each pool has the row that it starts from, and the weights of the states in its derivative."""

    pools: list[list[tuple[int | None, dict[int, Value]]]]
    species: int  # the first pools; their totals are all that it gives
    speed: Value


@dataclass(frozen=True)
class Equations:
    size: int  # the last rows hold the parameters that events set
    loops: Loops
    initial: dict[int, Value]  # the rest start at zero
    floor: Value  # the size below which errors count absolutely
    label: Callable[[int], str]  # of a row
    form: str  # what kind of equations these are
    results: list[Value] = field(default_factory=list)  # the statistics that were asked for
    events: list[Event] = field(default_factory=list)  # their changes are by row, and their conditions read latches
    crossings: list[Crossing] = field(default_factory=list)  # one for each latch
    derivatives: list[Value] = field(default_factory=list)  # the terms that the loops work out, if they are formulas
    floor_follows_state: bool = False
    guarded: tuple[int, ...] = ()
    magnified: tuple[tuple[int, ...], ...] = ()
    linear: Linear | None = None
    approximation: str | None = None
