"""Plans the sparse factorisation of the implicit method, as lists of products."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ..base.errors import SojournError
from .native.plan import END_OF_LIST, Elimination
from .program import Jacobian

MAX_UPDATES = 20_000_000

Product = tuple[int, int, int]


def plan_elimination(jacobian: Jacobian, size: int, width: int) -> tuple[Elimination, int]:
    """The plan for numbers of that width, and the rows of its matrix."""
    slot = {(i, i): i for i in range(size)} | jacobian.entries
    fill = itertools.count(jacobian.slots)
    columns: list[set[int]] = [set() for _ in range(size)]
    for row, column in jacobian.entries:
        columns[column].add(row)
    order = []
    pivots = []
    multipliers: list[int] = []
    updates: list[Product] = []
    lower: dict[int, list[int]] = defaultdict(list)  # the columns of each row
    upper: dict[int, list[int]] = {}
    for pivot, below, beside in _markowitz_order(columns):
        for row, column in itertools.product(below, beside):
            if (row, column) not in slot:
                slot[row, column] = next(fill)
            updates.append((slot[row, column], slot[row, pivot], slot[pivot, column]))
        if len(updates) > MAX_UPDATES:
            raise SojournError(
                f"The equations are stiff, and {size:,} of them are too densely coupled for the implicit method. "
                "Narrow the range of the rates, or use fewer stages."
            )
        for row in below:
            lower[row].append(pivot)
        upper[pivot] = beside
        multipliers += [slot[row, pivot] for row in below]
        pivots.append((width * pivot, len(multipliers), len(updates)))
        order.append(pivot)
    forward = _by_depth({row: lower[row] for row in order if row in lower})
    back = _by_depth({row: upper[row] for row in reversed(order)})
    read: dict[int, list[int]] = defaultdict(list)  # a slope's row has the slopes of the Jacobian's own entries
    for row, column in jacobian.entries if width == 2 else ():
        read[row].append(column)
    sums: list[int] = []
    places = []
    for rows, part in ((forward, 0), (back, 0), (list(read.items()), 1)):
        for row, terms in rows:
            sums += [width * row + part, *(width * column for column in terms), END_OF_LIST]
            places += [width * slot[row, column] + part for column in terms]
        sums.append(END_OF_LIST)
    entries = _rows([(place, row, column) for (row, column), place in jacobian.entries.items()], width)
    chain = _rows(jacobian.chain, width)
    if width == 2:  # by the product rule
        entries = np.concatenate([entries, np.add(entries, (0, 1, 1)), np.add(entries, (1, 1, 0))])
        chain = (chain[:, None] + [(0, 0, 0), (1, 1, 0), (1, 0, 1)]).reshape(-1, 3)
    elimination = Elimination(
        table=jacobian.table,
        kernel_rows=width * jacobian.slots,
        entry_count=len(entries),
        entries=entries,
        chain_count=len(chain),
        chain=chain,
        pivots=pivots,
        multipliers=width * np.array(multipliers, int),
        updates=_rows(updates, width),
        factor_count=len(places),
        factor_places=places,
        sums=sums,
    )
    return elimination, width * next(fill) + len(places)


def _rows(products: Sequence[Product], width: int) -> np.ndarray:
    return width * np.array(products, int).reshape(-1, 3)


def _by_depth(columns_of: dict[int, list[int]]) -> list[tuple[int, list[int]]]:
    """Each row still after those that it reads, but so that a sum seldom waits for the one just before it."""
    depth: dict[int, int] = defaultdict(int)
    for row, columns in columns_of.items():
        depth[row] = 1 + max((depth[column] for column in columns), default=0)
    return [(row, sorted(columns_of[row], key=depth.__getitem__)) for row in sorted(columns_of, key=depth.__getitem__)]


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
