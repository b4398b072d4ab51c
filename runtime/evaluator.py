"""A log-likelihood summed over conditions, which counts its calls and its failed solves."""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .native.plan import MAX_STEPS, Score
from .schedule import Schedule, Timeline
from .solver import Scores, Solver
from .tally import Tally

MOST_IN_A_GROUP = 256  # Python runs between groups, and can see Ctrl-C


@dataclass(frozen=True, eq=False)
class Term:
    """One condition's share of the likelihood."""

    timeline: Timeline
    score: Score


class TermGroups:
    """Terms, gathered into groups that can share the lanes."""

    def __init__(self, terms: Sequence[Term], *, keeps_totals: bool = False) -> None:
        members = defaultdict(list)
        for index, term in enumerate(terms):
            members[term.timeline.shape].append(index)
        groups = [
            indexes[first : first + MOST_IN_A_GROUP]
            for indexes in members.values()
            for first in range(0, len(indexes), MOST_IN_A_GROUP)
        ]
        self.groups = []
        for indexes in groups:
            schedule = Schedule.of([terms[index].timeline for index in indexes])
            self.groups.append(
                (schedule, Scores(schedule, [terms[index].score for index in indexes], keeps_totals=keeps_totals))
            )
        owners = [np.full(terms[i].score.residual_count + keeps_totals, i) for indexes in groups for i in indexes]
        # It takes residuals from the order of the groups back to that of the terms.
        self.residual_order = np.argsort(np.concatenate(owners), kind="stable")


@functools.cache
def _directions(size: int) -> np.ndarray:
    """Dual inputs, as (direction, parameter, 2), with their values still to be filled in."""
    return np.stack([np.zeros((size, size)), np.eye(size)], axis=-1)


class Evaluator:
    """A failed solve is tallied and gets minus infinity: whatever numbers it left behind are never used."""

    def __init__(
        self, terms: TermGroups, tolerance: float, tally: Tally, *, dual: bool = False, most_steps: int = MAX_STEPS
    ) -> None:
        self._tally = tally
        self._width = 2 if dual else 1
        self._residual_order = (self._width * terms.residual_order[:, None] + np.arange(self._width)).ravel()
        self._solvers = [
            Solver(schedule, tolerance, scores, dual=dual, most_steps=most_steps) for schedule, scores in terms.groups
        ]

    def __call__(
        self, inputs: np.ndarray, workers: int | None = 1, *, residuals: bool = False, failed: float = -math.inf
    ) -> np.ndarray:
        """A row for each vector: its residuals if asked for, its log-likelihood, and with duals that one's slope."""
        results, statuses = self._solvers[0].scores(inputs, workers, residuals=residuals)
        if len(self._solvers) > 1:
            parts = [results[:, : -self._width]]
            total = results[:, -self._width :]
            for solver in self._solvers[1:]:
                results, outcome = solver.scores(inputs, workers, residuals=residuals)
                with np.errstate(all="ignore"):
                    total = total + results[:, -self._width :]
                parts.append(results[:, : -self._width])
                statuses = np.maximum(statuses, outcome)
            results = np.hstack([np.hstack(parts)[:, self._residual_order], total]) if residuals else total
        self._tally.calls += len(inputs)
        if np.count_nonzero(statuses):
            self._tally.record_failures(statuses)
            results[statuses > 0] = np.nan
            results[statuses > 0, -self._width] = failed
        return results

    def by_term(self, inputs: np.ndarray, workers: int | None) -> np.ndarray:
        """For terms that keep their totals: each one's residuals and total. A failure spoils only its own."""
        parts, outcomes = zip(
            *(solver.scores(inputs, workers, residuals=True) for solver in self._solvers), strict=True
        )
        self._tally.calls += len(inputs)
        self._tally.record_failures(np.max(outcomes, axis=0))
        return (
            parts[0][:, :-1]
            if len(parts) == 1
            else np.hstack([part[:, :-1] for part in parts])[:, self._residual_order]
        )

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
        total = None
        size = len(vector)
        seeded = _directions(size).copy()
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
        """Values and gradients."""
        values, slopes = self.slopes(thetas, workers)
        return values[:, 0], slopes[..., 0]

    def slopes(
        self, thetas: np.ndarray, workers: int | None = 1, *, residuals: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The results as (vectors, results), and their slopes as (vectors, parameters, results).

        Each lane carries the sensitivities along one parameter.
        """
        count, size = thetas.shape
        seeded = np.tile(_directions(size), (count, 1, 1, 1))
        seeded[..., 0] = thetas[:, None, :]
        results = self(seeded.reshape(count * size, 2 * size), workers, residuals=residuals)
        results = results.reshape(count, size, -1, 2)
        return results[:, 0, :, 0], results[..., 1]
