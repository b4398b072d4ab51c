"""Refuses work that cannot fit in memory, before the system kills the process."""

from ..base.errors import SojournError

ALWAYS_FITS = 1 << 27


def require_memory(size: float, what: str, remedy: str = "Ask for less at a time.") -> None:
    if size > ALWAYS_FITS:
        import psutil

        free = psutil.virtual_memory().available
        if size > 0.8 * free:
            raise SojournError(
                f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {remedy}"
            )
