"""How many cores to use."""

import functools
import os

from .errors import SojournError


def worker_count(workers: int | None) -> int:
    """The number asked for, or every core that this process may use."""
    if workers is None:
        granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
        return min(_cores(), max(int(granted), 1)) if granted.isdecimal() else _cores()
    if workers < 1:
        raise SojournError(f"The number of workers must be at least 1, not {workers}.")
    return workers


@functools.cache
def _cores() -> int:
    """Within the process's affinity and its container's quota."""
    import loky

    return loky.cpu_count()
