"""Refuses work that cannot fit in memory, before the system kills the process."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from ..base.errors import SojournError

ALWAYS_FITS = 1 << 27
GROUPS_OF_THE_PROCESS = Path("/proc/self/cgroup")
CONTROL_GROUPS = Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # in version 2, and in version 1


def require_memory(size: float, what: str, remedy: str = "Ask for less at a time.") -> None:
    if size > ALWAYS_FITS:
        free = max(min(_free_amounts()), 0)
        if size > 0.8 * free:
            raise SojournError(
                f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {remedy}"
            )


def _free_amounts() -> Iterator[float]:
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    yield psutil.virtual_memory().available
    yield from (limit - used.rss for limit in (*_control_group_limits(), *_slurm_limits()))
    if hasattr(psutil, "RLIMIT_AS"):
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if limit != psutil.RLIM_INFINITY:
            yield limit - used.vms


def _control_group_limits() -> Iterator[int]:
    """Docker and SLURM set them, on the process's own group or on one above it."""
    for line in GROUPS_OF_THE_PROCESS.read_text().splitlines() if GROUPS_OF_THE_PROCESS.exists() else ():
        _, controller, group = line.split(":", 2)
        own = PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents) if controller in _LIMIT_FILES else ():
            with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
                yield int((CONTROL_GROUPS / controller / folder / _LIMIT_FILES[controller]).read_text())


def _slurm_limits() -> Iterator[int]:
    """For clusters that watch a job's memory without control groups. They are in megabytes, and zero is no limit."""
    for_a_node, for_a_core, cores = (
        int(text) if text.isdecimal() else 0
        for text in (os.environ.get(f"SLURM_{name}", "") for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"))
    )
    yield from (megabytes << 20 for megabytes in (for_a_node, for_a_core * cores) if megabytes)
