"""A likelihood as samplers and climbs take it: as a function of z, in which the prior is a standard normal."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...base.progress import Progress
from ...runtime.priors import Prior, from_normal
from .marginal import Marginal

RowFunction = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Target:
    priors: Sequence[Prior]
    of_parameters: RowFunction  # the log-likelihood; every weight comes from it
    coarse_residuals: RowFunction  # of parameters: the standardised residuals, then the log-likelihood
    exact_residuals: RowFunction
    vectors: RowFunction  # from z, all the likelihood's parameters
    normals: RowFunction  # and back
    mirrors: tuple[tuple[int, ...], ...]  # permutations of z that may turn one mode into another
    calls: Callable[[], int]  # how many evaluations there have been
    maxima: Callable[[np.random.Generator], np.ndarray]  # rows of z, from the optimiser
    progress: Progress
    marginal: Marginal | None = None  # then it has only the shared parameters, and is approximate

    @property
    def dimensions(self) -> int:
        return len(self.priors)

    def log_likelihood(self, z: np.ndarray) -> np.ndarray:
        return self.of_parameters(from_normal(self.priors, z))

    def residuals(self, z: np.ndarray) -> np.ndarray:
        return self.coarse_residuals(from_normal(self.priors, z))

    def without_shortcuts(self) -> "Target":
        return dataclasses.replace(self, coarse_residuals=self.exact_residuals)


def log_prior(z: np.ndarray) -> np.ndarray:
    return -0.5 * (np.einsum("...i,...i->...", z, z) + z.shape[-1] * math.log(2 * math.pi))
