"""What a sampler finds, as plain numbers that cross processes and go into a store."""

from dataclasses import dataclass, field

import numpy as np

from ..observations.goodness import Goodness
from ..samplers.draws import Estimate, NestedRun, resample
from ..samplers.effort import Effort
from .summaries import ParameterSummary


@dataclass(frozen=True)
class Findings:
    """It is stored as JSON, so a change of its fields needs a new store format."""

    sampler: str
    seed: int
    draws: int | None  # as asked for
    log_evidence: float | None
    log_evidence_error: float | None
    information: float | None  # the gain from prior to posterior, in nats
    parameters: dict[str, ParameterSummary]
    best_fit: dict[str, float]  # the highest likelihood within the priors' bounds
    max_log_likelihood: float
    data_points: int
    likelihood_calls: int
    solver_failures: int
    approximation: str | None
    divergences: int | None
    warnings: list[str]
    goodness: Goodness | None = None  # it is worked out for a fit alone, and for the best of a selection
    effort: Effort | None = None  # None in stores of formats 1 and 2, whose sampler had one route
    methods: list[Estimate] = field(default_factory=list)  # that gave the evidence, each with its own value


@dataclass(frozen=True, eq=False)
class Draws:
    samples: np.ndarray  # (draws, parameters)
    log_likelihood: np.ndarray
    unequal_weights: np.ndarray | None = None
    nested_run: NestedRun | None = None
    diverging: np.ndarray | None = None  # from NUTS, as (chains, draws)

    @property
    def weights(self) -> np.ndarray:
        if self.unequal_weights is None:
            return np.full(len(self.samples), 1 / len(self.samples))
        return self.unequal_weights

    def resampled(self, count: int, random: np.random.Generator) -> "Draws":
        """With equal weights."""
        chosen = resample(self.weights, count, random)
        return Draws(self.samples[chosen], self.log_likelihood[chosen])


@dataclass(frozen=True, eq=False)
class Outcome:
    findings: Findings
    draws: Draws
