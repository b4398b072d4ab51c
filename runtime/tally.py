"""Counts of solves, and of those that failed."""

from collections import Counter

import numpy as np

from .native.plan import REASONS, Status


class Tally:
    def __init__(self) -> None:
        self.calls = 0
        self.failures: Counter[str] = Counter()  # by reason

    def record_failures(self, statuses: np.ndarray) -> None:
        for status, count in enumerate(np.bincount(statuses).tolist()):
            if status and count:
                self.failures[REASONS[Status(status)]] += count

    def report(self) -> str:
        return "; ".join(f"{count:,} because {reason}" for reason, count in self.failures.most_common())
