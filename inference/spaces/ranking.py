"""The probabilities of models, from their evidences."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...compiler.language.space import Choice, Choices
from ..fitting.outcome import Findings
from .entries import Entry

TIE = 3.0  # standard errors of the difference


class Probability(NamedTuple):
    value: float
    error: float


class Ranking:
    """Every array is in order of probability, and `order` says which of the given models stands where."""

    def __init__(self, names: Sequence[str], findings: Sequence[Findings], priors: np.ndarray) -> None:
        log_evidences = np.array([found.log_evidence for found in findings], float)
        with np.errstate(divide="ignore"):
            scores = log_evidences + np.log(priors / priors.max())
        self.order = sorted(range(len(names)), key=lambda index: (-scores[index], names[index]))
        self.log_evidences = log_evidences[self.order]
        self.errors = np.array([found.log_evidence_error for found in findings], float)[self.order]
        self.priors = priors[self.order] / priors.sum()
        self._scores = scores[self.order]
        odds = np.exp(self._scores - self._scores[0])
        self.probabilities = odds / odds.sum()
        self._variances = np.square(self.probabilities * self.errors)

    def _uncertainty(self, probability: float | np.ndarray, variance: np.ndarray) -> np.ndarray:
        """Of a group's probability, to first order in the evidences' errors. `variance` is the group's Σ (p error)²."""
        others = np.maximum(self._variances.sum() - variance, 0)
        return np.sqrt(np.square(1 - probability) * variance + np.square(probability) * others)

    @property
    def probability_errors(self) -> np.ndarray:
        return self._uncertainty(self.probabilities, self._variances)

    @functools.cached_property
    def ranks(self) -> np.ndarray:
        """From 1. Models that the errors cannot tell from the first of their group share its rank."""
        scores = self._scores.tolist()
        errors = self.errors.tolist()
        ranks = np.empty(len(scores), int)
        first = 0
        for index, (score, error) in enumerate(zip(scores, errors, strict=True)):
            if scores[first] - score > TIE * math.hypot(errors[first], error):
                first = index
            ranks[index] = first + 1
        return ranks

    def credible_count(self, level: float) -> int:
        """The fewest models that hold this much probability."""
        return min(int(np.searchsorted(np.cumsum(self.probabilities), level - 1e-12)) + 1, len(self.order))

    def grouped(self, labels: Iterable[Choice | None]) -> dict[Choice, Probability]:
        """Of each label's models together, numbers first. Models labelled None are left out."""
        members = defaultdict(list)
        for index, label in enumerate(labels):
            if label is not None:
                members[label].append(index)
        groups = {}
        for label in sorted(members, key=lambda label: (isinstance(label, str), label)):
            total = min(float(self.probabilities[members[label]].sum()), 1.0)
            groups[label] = Probability(total, float(self._uncertainty(total, self._variances[members[label]].sum())))
        return groups

    def marginals(self, choices: Sequence[Choices]) -> dict[str, dict[Choice, Probability]]:
        """For each `vary` variable, from each model's choices."""
        variables = dict.fromkeys(name for made in sorted(choices, key=len, reverse=True) for name in made)
        return {name: self.grouped(made.get(name) for made in choices) for name in variables}


def most_probable(entries: Sequence[Entry]) -> Entry | None:
    fitted = [entry for entry in entries if entry.has_evidence and entry.prior]
    findings = [entry.findings for entry in fitted if entry.findings]
    if not fitted:
        return None
    priors = np.array([entry.prior for entry in fitted])
    return fitted[Ranking([entry.model.name for entry in fitted], findings, priors).order[0]]
