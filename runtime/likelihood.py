"""A log-likelihood over one or more conditions, which counts its calls and its failed solves."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .parts import Kernel
from .plan import REASONS, Score, Status
from .program import Program
from .solver import Solver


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


def gaussian_score(picks: np.ndarray, values: np.ndarray, whitening: Whitening, terms: Sequence[int] = ()) -> Score:
    constant, starts = whitening.log_normaliser, whitening.row_starts
    return Score(constant, len(terms), terms, -0.5, len(picks), picks, values, starts, whitening.weights)


def summed_score(terms: Sequence[int], residuals: np.ndarray) -> Score:
    count = len(residuals)
    return Score(0.0, len(terms), terms, 0.0, count, residuals, np.zeros(count), np.arange(count + 1), np.ones(count))


@dataclass(frozen=True, eq=False)
class Term:
    """One condition's share of the likelihood."""

    program: Program
    kernel: Kernel
    times: np.ndarray
    score: Score
    data: np.ndarray | None = None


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


@functools.cache
def _seeds(size: int) -> np.ndarray:
    """Dual inputs, as (direction, parameter, 2), with their values still to be filled in."""
    return np.stack([np.zeros((size, size)), np.eye(size)], axis=-1)


class Evaluator:
    """A failed solve is tallied and gets minus infinity: whatever numbers it left behind are never used."""

    def __init__(self, terms: Sequence[Term], tolerance: float, tally: Tally, *, dual: bool = False) -> None:
        self._tally, self._width = tally, 1 + dual
        self._solvers = [
            Solver(t.program, t.kernel, t.times, data=t.data, score=t.score, tolerance=tolerance, dual=dual)
            for t in terms
        ]

    def __call__(
        self, inputs: np.ndarray, workers: int | None = 1, *, residuals: bool = False, failed: float = -math.inf
    ) -> np.ndarray:
        """A row for each vector: its residuals if asked for, its log-likelihood, and with duals that one's slope."""
        results, statuses = self._solvers[0].scores(inputs, workers, residuals=residuals)
        if len(self._solvers) > 1:
            total, parts = results[:, -self._width :], [results[:, : -self._width]]
            for solver in self._solvers[1:]:
                results, outcome = solver.scores(inputs, workers, residuals=residuals)
                with np.errstate(all="ignore"):
                    total = total + results[:, -self._width :]
                parts.append(results[:, : -self._width].copy())
                statuses = np.maximum(statuses, outcome)
            results = np.hstack([*parts, total])
        self._tally.calls += len(inputs)
        if np.count_nonzero(statuses):
            self._tally.record_failures(statuses)
            results[statuses > 0] = np.nan
            results[statuses > 0, -self._width] = failed
        return results

    def one(self, vector: np.ndarray) -> float:
        """The log-likelihood of one vector, with the least work in Python."""
        total = 0.0
        for solver in self._solvers:
            results, statuses = solver.few_scores(vector, 1)
            if statuses[0]:
                return float(self(vector[None])[0, 0])
            total += results.item(0)
        self._tally.calls += 1
        return total

    def one_gradient(self, vector: np.ndarray) -> tuple[float, np.ndarray]:
        """The same for a value and a gradient."""
        total, size = None, len(vector)
        seeded = _seeds(size).copy()
        seeded[..., 0] = vector
        for solver in self._solvers:
            results, statuses = solver.few_scores(seeded, size)
            if np.count_nonzero(statuses):
                values, gradients = self.gradient(vector[None])
                return float(values[0]), gradients[0].copy()
            total = results if total is None else total + results
        self._tally.calls += size
        assert total is not None
        return total.item(0), total[:, 1].copy()

    def gradient(self, thetas: np.ndarray, workers: int | None = 1) -> tuple[np.ndarray, np.ndarray]:
        """Values and gradients. Each lane carries the sensitivities along one parameter."""
        count, size = thetas.shape
        seeded = np.tile(_seeds(size), (count, 1, 1, 1))
        seeded[..., 0] = thetas[:, None, :]
        results = self(seeded.reshape(count * size, 2 * size), workers).reshape(count, size, 2)
        return results[:, 0, 0], results[:, :, 1]
