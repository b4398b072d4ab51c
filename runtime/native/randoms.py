"""Random numbers on lanes: xoshiro256+ (Blackman and Vigna), seeded through SplitMix64. Each run has its stream."""

from typing import Any

from numba import int64, uint64

from .lanes import as_real
from .pointers import inlined
from .vector import ONE_BITS


@inlined
def scrambled(word: int) -> int:
    z = uint64(word) + uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return int64(z ^ (z >> uint64(31)))


@inlined
def uniform(state: Any) -> Any:
    """A number strictly between 0 and 1, and the next state."""
    a, b, c, d = state
    number = as_real(((a + d) >> 12) | (ONE_BITS | 1)) - 1.0
    c = c ^ a
    d = d ^ b
    return number, (a ^ d, b ^ c, c ^ (b << 17), (d << 45) | (d >> 19))
