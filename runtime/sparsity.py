"""Finds a kernel's Jacobian pattern, and plans its factorisation for the implicit method."""

import heapq
import itertools
from collections.abc import Iterator

import numpy as np

from ..base.errors import SojournError
from .cache import MachineCode
from .layout import LANES, address, aligned_rows, flattened
from .native.plan import Sparsity

MAX_UPDATES = 20_000_000


def probe(kernel: MachineCode, table: np.ndarray, registers: int, size: int) -> list[set[int]]:
    """For each column, the rows that depend on it: those that a NaN in it reaches."""
    (y, y_at), (coefficients, coefficients_at), (slope, slope_at) = map(aligned_rows, (size, registers, size))
    y[:] = coefficients[:] = 1.0
    rhs = kernel.callable(4)
    columns = []
    for first in range(0, size, LANES):
        lanes = np.arange(min(LANES, size - first))
        y[first + lanes, lanes] = np.nan
        rhs(y_at, coefficients_at, address(table), slope_at)
        y[first + lanes, lanes] = 1.0
        columns += [set(np.flatnonzero(reached).tolist()) for reached in np.isnan(slope).T[: len(lanes)]]
    return columns


def with_slopes(columns: list[set[int]]) -> list[set[int]]:
    """The pattern over dual numbers: a value affects values and slopes, a slope only slopes."""
    return [{2 * row + part for row in rows for part in parts} for rows in columns for parts in ((0, 1), (1,))]


def plan_elimination(columns: list[set[int]]) -> Sparsity:
    size = len(columns)
    slot = {(i, i): i for i in range(size)}
    colour = _colour(columns)
    by_colour: list[list[int]] = [[] for _ in range(max(colour) + 1)]
    for column, rows in enumerate(columns):
        for row in sorted(rows):
            by_colour[colour[column]] += slot.setdefault((row, column), len(slot)), row, column
    pivots = []
    lower = []
    upper = []
    updated = []
    for pivot, below, beside in _markowitz_order(columns):
        pivots.append(pivot)
        lower.append([word for row in below for word in (slot[row, pivot], row)])
        upper.append([word for column in beside for word in (slot[pivot, column], column)])
        updated += [slot.setdefault(entry, len(slot)) for entry in itertools.product(below, beside)]
        if len(updated) > MAX_UPDATES:
            raise SojournError(
                f"The equations are stiff, and {size:,} of them are too densely coupled for the implicit method. "
                "Narrow the range of the rates, or use fewer stages."
            )
    flat = (*flattened(by_colour, 3), pivots, *flattened(lower, 2), *flattened(upper, 2), updated)
    return Sparsity(len(slot), len(by_colour), colour, *flat)


def _colour(columns: list[set[int]]) -> list[int]:
    taken = [0] * len(columns)  # for each row, a bit for each colour that touches it
    colours = []
    for rows in columns:
        used = 0
        for row in rows:
            used |= taken[row]
        free = ~used & (used + 1)
        for row in rows:
            taken[row] |= free
        colours.append(free.bit_length() - 1)
    return colours


def _markowitz_order(columns: list[set[int]]) -> Iterator[tuple[int, list[int], list[int]]]:
    """Pivots on the diagonal, each the one that can cause least fill, with the rows below and the columns beside it."""
    below = [rows - {column} for column, rows in enumerate(columns)]
    beside: list[set[int]] = [set() for _ in columns]
    for column, rows in enumerate(below):
        for row in rows:
            beside[row].add(column)
    queue = sorted((len(below[i]) * len(beside[i]), i) for i in range(len(columns)))
    done = set()
    while queue:
        cost, pivot = heapq.heappop(queue)
        if pivot in done or cost != len(below[pivot]) * len(beside[pivot]):
            continue
        done.add(pivot)
        yield pivot, sorted(below[pivot]), sorted(beside[pivot])
        for these, those in ((below, beside), (beside, below)):
            for i in these[pivot]:
                those[i] |= those[pivot]
                those[i] -= {i, pivot}
        for i in below[pivot] | beside[pivot]:
            heapq.heappush(queue, (len(below[i]) * len(beside[i]), i))
