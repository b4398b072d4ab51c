"""The errors and warnings that users see. Any other exception is a fault of ours."""

import difflib
import importlib
from collections.abc import Collection, Iterable
from typing import Any


class SojournError(ValueError):
    """A mistake in the user's input, or a request that cannot be met. The message names the place and the cause."""


class SojournWarning(UserWarning):
    """A result that stands, but with a caveat."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing."""
    by_case = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_case, n=1, cutoff=0.5)
    return f"Did you mean '{by_case[nearest[0]]}'?" if nearest else ""


def check_choice(choice: object, known: Collection[str], what: str) -> None:
    if not isinstance(choice, str) or choice not in known:
        raise SojournError(f"Unknown {what} {choice!r:.40}. Choose from: {', '.join(known)}.")


def require_extra(module: str, extra: str, what: str) -> Any:
    """A library that only one of the package's extras installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        remedy = f'In a copy of Sojourn, run: pip install ".[{extra}]"'
        raise SojournError(f"{what} needs the library '{module}', which is not installed. {remedy}") from None
