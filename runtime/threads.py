"""Spreads a batch over threads, in pieces short enough for Ctrl-C. Compiled code runs without the GIL."""

import functools
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from ..base.workers import worker_count
from .layout import LANES

PIECE_SECONDS = 0.02
WORTH_A_THREAD = 4e-4


@functools.cache
def _pool(process: int, size: int) -> ThreadPoolExecutor:
    """Keyed by process, because threads do not survive a fork."""
    return ThreadPoolExecutor(size, thread_name_prefix="sojourn")


class Spreader:
    """Learns what one item costs, and sizes pieces by it. Results must not depend on where the cuts fall."""

    def __init__(self, tasks_an_item: int = 1) -> None:
        self._item_seconds = tasks_an_item * PIECE_SECONDS / (4 * LANES)

    def run(self, work: Callable[[int, int], None], count: int, workers: int | None) -> None:
        """Call work(first, end) on pieces that cover range(count)."""
        threads = worker_count(workers) if count * self._item_seconds > WORTH_A_THREAD else 1
        cursor = 0
        lock = threading.Lock()

        def drain() -> None:
            nonlocal cursor
            try:
                while cursor < count:
                    with lock:
                        size = min(PIECE_SECONDS / self._item_seconds, (count - 1) // threads)
                        first = cursor
                        cursor = min(count, cursor + LANES * (int(size) // LANES + 1))
                        end = cursor
                    if end > first:
                        began = time.perf_counter()
                        work(first, end)
                        # A cheap piece raises the size only fourfold, in case the next is dear.
                        seconds = (time.perf_counter() - began) / (end - first)
                        self._item_seconds = max(seconds, self._item_seconds / 4)
            finally:
                cursor = count  # after an error or Ctrl-C, the other threads stop too

        helpers = [_pool(os.getpid(), threads - 1).submit(drain) for _ in range(threads - 1)]
        try:
            drain()
        finally:
            for helper in helpers:  # they write into the caller's arrays
                helper.result()
