"""The two ways in which a solve's outputs make a log-likelihood."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from .native.plan import Score


@dataclass(frozen=True, eq=False)
class Whitening:
    """A lower-triangular W with WᵀW the inverse covariance of some statistics.

    Row k ends on the diagonal and is weights[row_starts[k] : row_starts[k + 1]], so leading zeros cost nothing.
    """

    row_starts: np.ndarray
    weights: np.ndarray

    @classmethod
    def independent(cls, errors: np.ndarray) -> "Whitening":
        return cls(np.arange(len(errors) + 1), 1 / errors)

    @property
    def log_normaliser(self) -> float:
        diagonal = self.weights[self.row_starts[1:] - 1]
        return float(np.log(diagonal).sum()) - 0.5 * len(diagonal) * math.log(2 * math.pi)

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """W times each row."""
        spans = enumerate(itertools.pairwise(self.row_starts.tolist()), 1)
        return np.column_stack([rows[:, k - (end - first) : k] @ self.weights[first:end] for k, (first, end) in spans])

    def gain(self, values: np.ndarray) -> float:
        """About the most that a residual moves when the values err by their own size."""
        return float(np.abs(self.weights[self.row_starts[1:] - 1] * values).max())


def gaussian_score(picks: np.ndarray, values: np.ndarray, whitening: Whitening, terms: np.ndarray) -> Score:
    """The outputs `picks` are normal about `values`, and the outputs `terms` are added."""
    return Score(
        constant=whitening.log_normaliser,
        term_count=len(terms),
        terms=terms,
        squares=-0.5,
        residual_count=len(picks),
        picks=picks,
        values=values,
        row_starts=whitening.row_starts,
        weights=whitening.weights,
    )


def summed_score(terms: np.ndarray, residuals: np.ndarray) -> Score:
    """The outputs `terms` are added. The outputs `residuals` are only passed on."""
    count = len(residuals)
    unchanged = Whitening.independent(np.ones(count))
    return gaussian_score(residuals, np.zeros(count), unchanged, terms)._replace(constant=0.0, squares=0.0)
