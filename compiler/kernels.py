"""Loops -> the kernel of a right-hand side or of its Jacobian, with the table that it runs over."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

import numpy as np

from ..runtime.native.plan import END_OF_LIST
from ..runtime.parts import Kernel
from ..runtime.program import Jacobian
from .equations.kinds import CLEAR, LAST_PHASE, LINEAR, Kind, Loops
from .graph import TIME, Value

RegisterOf = Callable[[Value], int]


@functools.lru_cache(maxsize=1024)
def _kernel(kinds: frozenset[Kind], is_jacobian: bool) -> tuple[tuple[Kind | None, ...], Kernel]:
    """The loops in their order, with None for the sums of the rows."""
    order: list[Kind | None] = [*sorted(kinds, key=lambda kind: (kind.phase, repr(kind)))]
    if not is_jacobian and kinds.issuperset(LINEAR):
        order = [kind for kind in order if kind != CLEAR and kind not in LINEAR]
        order.insert(sum(kind is not None and kind.phase < LAST_PHASE for kind in order), None)

    def source() -> str:
        from .codegen.rendering import rhs_source

        return rhs_source(order, is_jacobian=is_jacobian)

    return tuple(order), Kernel(f"Jacobian of {order!r}" if is_jacobian else repr(tuple(order)), source)


def kernel_of(loops: Loops) -> Kernel:
    return _kernel(frozenset(loops), is_jacobian=False)[1]


def _columns(loops: Loops, kind: Kind, register_of: RegisterOf) -> Iterator[list[int]]:
    is_row = kind.is_row()
    for entry in loops[kind]:
        yield [column if row else register_of(column) for column, row in zip(entry, is_row, strict=True)]


def _sums(loops: Loops, register_of: RegisterOf) -> list[list[int]]:
    """For each row: the row, then for each linear kind its pairs of a coefficient and a factor, and their end."""
    sums = {row: [row] for (row,) in loops[CLEAR]}
    for kind in LINEAR:
        for row, *pair in _columns(loops, kind, register_of):
            sums[row] += pair
        for words in sums.values():
            words.append(END_OF_LIST)
    return list(sums.values())


def table_of(loops: Loops, register_of: RegisterOf) -> np.ndarray:
    order, _ = _kernel(frozenset(loops), is_jacobian=False)
    entries = [list(_columns(loops, kind, register_of)) if kind else _sums(loops, register_of) for kind in order]
    return np.array([*map(len, entries), *(word for loop in entries for entry in loop for word in entry)], np.int32)


def jacobian_of(loops: Loops, size: int, register_of: RegisterOf) -> Jacobian:
    """A stored value has a sparse row of its own, through which the chain rule reaches the states."""
    kinds = frozenset(kind for kind in loops if kind.couplings() or kind.action == "store")
    loop_order, kernel = _kernel(kinds, is_jacobian=True)
    order = list(filter(None, loop_order))
    new_slots = itertools.count(2 * size)
    slots: dict[Hashable, dict[Hashable, int]] = defaultdict(lambda: defaultdict(new_slots.__next__))
    for row in range(size):
        slots[row].update({row: row, TIME: size + row})
    table = [len(loops[kind]) for kind in order]
    chain = []
    for kind in order:
        is_row = kind.is_row()
        couplings = kind.couplings()
        for entry, columns in zip(loops[kind], _columns(loops, kind, register_of), strict=True):
            table += columns
            for places in couplings:
                written, read = (entry[column] + step if is_row[column] else entry[column] for column, step in places)
                if isinstance(read, int) or read is TIME:
                    table.append(slots[written][read])
                else:
                    table.append(next(new_slots))
                    chain += [(slots[written][column], table[-1], slot) for column, slot in slots[read].items()]
    entries = {(row, c): slot for row in range(size) for c, slot in slots[row].items() if isinstance(c, int)}
    return Jacobian(kernel, np.array(table, np.int32), next(new_slots), entries, chain)
