"""Linear equations with constant rates, as the table that uniformization runs over."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class ChainState(NamedTuple):
    row: int | None  # that holds its initial value; None for the one individual that times an influx
    terms: list[tuple[int, int]]  # of its derivative: the register of a coefficient, and a state


@dataclass(frozen=True, eq=False)
class Chain:
    pools: list[list[ChainState]]  # the species come first, and their totals are the first rows of the state
    speed_register: int  # faster than any state is left

    @property
    def size(self) -> int:
        return sum(map(len, self.pools))

    def table(self, width: int) -> np.ndarray:
        """Over dual numbers, the slopes are further states of a linear system twice the size."""
        words = []
        first = 0
        for pool, states in enumerate(self.pools):
            for part in range(width):
                words += [width * pool + part, len(states)]
                for place, (row, terms) in enumerate(states, first):
                    pairs = [(width * register, width * source + part) for register, source in terms]
                    pairs += [(width * register + 1, width * source) for register, source in terms if part]
                    start = (-1 - part) if row is None else width * row + part
                    words += [width * place + part, start, len(pairs), *(word for pair in pairs for word in pair)]
            first += len(states)
        return np.array(words, np.int32)
