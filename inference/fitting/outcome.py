"""What a sampler finds, as plain numbers that cross processes and go into a store."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Findings:
    """It is stored as JSON, so a change of its fields needs a new store format."""

    sampler: str
    seed: int
    draws: int | None  # as asked for
    log_evidence: float | None
    log_evidence_error: float | None
    information: float | None  # the gain from prior to posterior, in nats
    parameters: dict[str, dict[str, Any]]
    best_fit: dict[str, float]  # the highest likelihood within the priors' bounds
    max_log_likelihood: float
    data_points: int
    likelihood_calls: int
    solver_failures: int
    approximation: str | None
    divergences: int | None = None
    warnings: list[str] = field(default_factory=list)


# "samples", "weights" and "log_likelihood"; then "nested_z", "nested_log_likelihood" and "nested_live" from a nested
# run, or "diverging", as (chains, draws), from NUTS.
Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Outcome:
    findings: Findings
    arrays: Arrays
