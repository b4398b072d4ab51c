"""The evidence from two routes, and whether they agree.

The posterior is split in two. Importance sampling weighs the part that its proposal covers. Nested runs which that
proposal has never seen weigh the rest, so what it misses is measured and not assumed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .draws import Estimate, Weighted
from .importance import Weighing
from .nested import Exploration

METHOD = "nested sampling"
APART = 3.5  # standard errors, which sound estimates exceed once in 2,000 times
TOP = 0.02  # of the nested posterior, by likelihood
MOST_ABOVE_TOP = 0.15  # of the whole posterior
VAGUE = 1.0  # a nested run with a larger error descends from one or two first draws, and confirms nothing


@dataclass(frozen=True, eq=False)
class Agreement:
    draws: Weighted  # of both parts
    error: float
    uncovered_share: float
    nested_draws: Weighted  # of the nested runs alone
    nested: Estimate

    @property
    def gap(self) -> float:
        return self.nested.log_evidence - self.draws.log_evidence

    @property
    def holds(self) -> bool:
        """The routes must agree on the evidence, and on how high the posterior reaches."""
        if are_apart(self.nested, Estimate("", self.draws.log_evidence, self.error)):
            return False
        nested = self.nested_draws
        height = np.quantile(nested.log_likelihood, 1 - TOP, weights=nested.weights, method="inverted_cdf")
        return self.draws.share_above(height) < MOST_ABOVE_TOP

    @property
    def is_vague(self) -> bool:
        return self.nested.error > VAGUE


def are_apart(first: Estimate, second: Estimate) -> bool:
    return not abs(first.log_evidence - second.log_evidence) <= APART * math.hypot(first.error, second.error)


def compare(weighing: Weighing, explorations: Sequence[Exploration]) -> Agreement:
    """Each exploration has its own part of the integral."""
    nested, nested_error = _total([(found.draws, found.error) for found in explorations])
    uncovered = [weighing.uncovered(found.draws) for found in explorations]
    errors = [found.relative_error(part) for found, part in zip(explorations, uncovered, strict=True)]
    draws, error = _total([(weighing.covered, weighing.error), *zip(uncovered, errors, strict=True)])
    uncovered_share = float(draws.weights[len(weighing.covered) :].sum())
    return Agreement(draws, error, uncovered_share, nested, Estimate(METHOD, nested.log_evidence, nested_error))


def _total(parts: Sequence[tuple[Weighted, float]]) -> tuple[Weighted, float]:
    """Of independent parts, each with the error of its logarithm."""
    whole = Weighted.joined([part for part, _ in parts])
    counted = [(part, error) for part, error in parts if part.effective_size]
    return whole, math.hypot(*(math.exp(part.log_evidence - whole.log_evidence) * error for part, error in counted))
