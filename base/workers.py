"""How many cores to use."""

import os

from .errors import SojournError


def worker_count(workers: int | None) -> int:
    """The number asked for, or every core that this process may use."""
    if workers is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if workers < 1:
        raise SojournError(f"The number of workers must be at least 1, not {workers}.")
    return workers
