"""The errors and warnings that users see. Any other exception is a fault of ours."""

import difflib
from collections.abc import Iterable


class SojournError(ValueError):
    """A mistake in the user's input, or a request that cannot be met. The message names the place and the cause."""


class SojournWarning(UserWarning):
    """A result that stands, but with a caveat."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing."""
    by_case = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_case, n=1, cutoff=0.5)
    return f"Did you mean '{by_case[nearest[0]]}'?" if nearest else ""
