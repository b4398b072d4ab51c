"""Plans the sparse factorisation of the implicit method, as lists of products."""

import heapq
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from ..base.errors import SojournError
from .native.plan import Elimination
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
    above: list[list[int]] = [[] for _ in range(size)]
    pivots = []
    scaled: list[int] = []
    updates: list[Product] = []
    forward: list[Product] = []
    back: list[Product] = []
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
        for column in beside:
            above[column].append(pivot)
        scaled += [slot[row, pivot] for row in (*above[pivot], *below)]
        pivots.append((width * pivot, len(scaled), len(updates)))
        forward += [(row, slot[row, pivot], pivot) for row in below]
        back += [(row, slot[row, pivot], pivot) for row in above[pivot]]
    substitutions = _interleaved([*forward, *reversed(back)])
    entries = _rows([(place, row, column) for (row, column), place in jacobian.entries.items()], width)
    couplings = entries[:, [1, 0, 2]] + (1, 1, 0) if width == 2 else entries[:0]
    chain = _rows(jacobian.chain, width)
    if width == 2:  # a slope's row also holds the slopes of the entries, and a product has the product rule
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
        columns=width * np.array(scaled, int),
        updates=_rows(updates, width),
        substitution_count=len(substitutions),
        substitutions=_rows(substitutions, width),
        coupling_count=len(couplings),
        couplings=couplings,
    )
    return elimination, width * next(fill)


def _rows(products: Sequence[Product], width: int) -> np.ndarray:
    return width * np.array(products, int).reshape(-1, 3)


def _interleaved(substitutions: list[Product]) -> list[Product]:
    """In an order with the same result, in which neighbours seldom wait for each other."""
    written: dict[int, int] = {}  # by row, the last turn that changed it
    read: dict[int, int] = {}
    turns = []
    for target, _, source in substitutions:
        turn = 1 + max(written.get(target, 0), written.get(source, 0), read.get(target, 0))
        written[target] = turn
        read[source] = max(turn, read.get(source, 0))
        turns.append(turn)
    return [substitutions[index] for index in np.argsort(turns, kind="stable")]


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
