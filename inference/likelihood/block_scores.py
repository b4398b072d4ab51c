"""The log-posterior of each block's own parameters, given the shared ones. One solve tries a point in every block."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...runtime.evaluator import Evaluator, TermGroups
from ...runtime.priors import from_normal
from .blocks import Blocks
from .function import Likelihood


class Scored(NamedTuple):
    log_likelihood: np.ndarray  # (rows, blocks)
    residuals: np.ndarray  # (rows, residuals), block after block


Scorer = Callable[[np.ndarray, np.ndarray], Scored]  # of rows of the shared parameters, and u as (rows, blocks, own)


class BlockScores:
    """A block's parameters are given as u, in which their prior is a standard normal."""

    def __init__(self, likelihood: Likelihood, blocks: Blocks, workers: int | None) -> None:
        self.blocks = blocks
        self.joint = likelihood.model.joint_prior
        self._workers = workers
        self._medians = from_normal(self.joint.independent, np.zeros((1, len(self.joint.priors))))
        self._rescoring = likelihood.observations.rescoring(blocks.names, likelihood.tolerance)
        terms = self._rescoring.terms if self._rescoring else likelihood.by_condition
        conditions = self._rescoring.conditions if self._rescoring else likelihood.observations.conditions
        groups = TermGroups(terms, keeps_totals=True)
        self._evaluator = Evaluator(groups, likelihood.tolerance, likelihood.tally)
        position = {label: index for index, label in enumerate(blocks.labels)}
        owners = np.array([position[condition.groups[blocks.column]] for condition in conditions])
        counts = np.array([term.score.residual_count for term in terms])
        totals = np.cumsum(counts + 1) - 1
        self._totals = _ByBlock(totals, owners, len(position))
        self._residuals = _ByBlock(np.setdiff1d(np.arange(totals[-1]), totals), owners.repeat(counts), len(position))
        self.owners = np.sort(owners.repeat(counts))  # the block of each residual
        self.summed = self._residuals.summed

    def normals(self, u: np.ndarray) -> np.ndarray:
        """As rows of z for all the parameters, in which the shared ones are zero."""
        z = np.zeros((len(u), len(self.joint.priors) + 1))
        z[:, self.blocks.local] = u
        return z[:, :-1]

    def shared_vectors(self, values: np.ndarray) -> np.ndarray:
        """From values of the shared parameters as samplers draw them. Those of the blocks are at their medians."""
        independent = self._medians.repeat(len(values), axis=0)
        independent[:, self.blocks.shared] = values
        return self.joint.from_independent(independent)

    def filled(self, vectors: np.ndarray, u: np.ndarray) -> np.ndarray:
        """In place."""
        self.joint.fill(vectors, self.normals(u), self.blocks.names)
        return vectors

    def given(self, vectors: np.ndarray) -> Scorer:
        if self._rescoring:
            vectors = np.hstack([vectors, self._rescoring.solved(vectors, self._workers)])

        def score(rows: np.ndarray, u: np.ndarray) -> Scored:
            results = self._evaluator.by_term(self.filled(vectors[rows], u), self._workers)
            totals = self._totals.summed(results[:, self._totals.columns])
            return Scored(np.where(np.isnan(totals), -np.inf, totals), results[:, self._residuals.columns])

        return score


class _ByBlock:
    """Columns of results, in the order of their blocks."""

    def __init__(self, columns: np.ndarray, owners: np.ndarray, blocks: int) -> None:
        order = owners.argsort(kind="stable")
        self.columns = columns[order]
        self._present, self._starts = np.unique(owners[order], return_index=True)
        self._blocks = blocks

    def summed(self, values: np.ndarray) -> np.ndarray:
        """Over each block, along the last axis."""
        if len(self.columns) == len(self._present) == self._blocks:
            return values
        sums = np.zeros((*values.shape[:-1], self._blocks))
        sums[..., self._present] = np.add.reduceat(values, self._starts, axis=-1)
        return sums
