"""Seeds."""

import numbers
import secrets

from .errors import SojournError


def checked_seed(seed: int | None) -> int:
    """The user's seed, or a fresh one that is short enough to type."""
    if seed is None:
        return secrets.randbits(48)
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise SojournError(f"The seed must be a whole number from 0, not {seed!r}.")
    return int(seed)
