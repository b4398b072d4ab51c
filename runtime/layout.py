"""What Python and compiled code agree on: the width of a row, and records passed as arrays of machine words."""

import functools
import itertools
import struct
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

LANES = 8  # one AVX-512 register; LLVM splits it on narrower machines
ROW_BYTES = 8 * LANES

# Compiled code sees these fields as pointers.
Integers = Annotated[Any, "int32"]
Addresses = Annotated[Any, "int64"]
Reals = Annotated[Any, "float64"]


class Packed:
    """A record laid out for compiled code, with any records inside it laid out in place.

    It keeps alive the arrays that it points to. Whoever passes on its address must keep it alive in turn.
    """

    def __init__(self, record: NamedTuple) -> None:
        self._arrays: list[np.ndarray] = []
        self._words = np.array(self._words_of(record), dtype=np.int64)
        self.address = address(self._words)

    def _words_of(self, record: Any) -> list[int]:
        kinds = _field_kinds(record.__class__)
        if not kinds:
            return list(record)
        words = []
        for value, kind in zip(record, kinds, strict=True):
            if kind is int:
                words.append(value)
            elif kind is float:
                words.append(struct.unpack("q", struct.pack("d", value))[0])
            elif isinstance(kind, type):
                words += self._words_of(value)
            elif len(value):
                self._arrays.append(np.ascontiguousarray(value, dtype=kind))
                words.append(address(self._arrays[-1]))
            else:
                words.append(0)
        return words


@functools.cache
def _field_kinds(record: Any) -> list[Any]:
    """A type, or for an array its dtype. Empty if all are integers."""
    kinds = [
        kind if isinstance(kind, type) else np.dtype(kind.__metadata__[0]) for kind in record.__annotations__.values()
    ]
    return [] if all(kind is int for kind in kinds) else kinds


def address(array: np.ndarray) -> int:
    return array.ctypes.data


def aligned_rows(count: int) -> tuple[np.ndarray, int]:
    """Zeroed rows of lanes, aligned as vector loads need, and their address."""
    memory = np.zeros((count + 1) * LANES)
    start = address(memory)
    skip = -start % ROW_BYTES
    return memory[skip // 8 :][: count * LANES].reshape(count, LANES), start + skip


def flattened(groups: Sequence[Sequence[int]], width: int = 1) -> tuple[list[int], list[int]]:
    """Where each group of entries starts, for entries of `width` words, and all the words."""
    starts = itertools.accumulate((len(group) // width for group in groups), initial=0)
    return list(starts), [word for group in groups for word in group]
