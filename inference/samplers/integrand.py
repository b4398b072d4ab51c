"""What nested sampling integrates: a likelihood, over a density that it can draw from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..likelihood.target import Target, log_prior
from .coordinates import Coordinates, Located, Scale
from .draws import Weighted
from .mixture import Mixture


class Walkers(NamedTuple):
    z: np.ndarray
    log_likelihood: np.ndarray


@dataclass(frozen=True, eq=False)
class Integrand:
    """The likelihood over the whole prior."""

    target: Target

    def draw(self, count: int, random: np.random.Generator) -> Walkers:
        coordinates = Coordinates.all_on(Scale.NORMAL, self.target.priors)
        points = coordinates.locate(random.standard_normal((count, self.target.dimensions)))
        return Walkers(points.z, self.log_likelihood(points))

    def log_density(self, z: np.ndarray) -> np.ndarray:
        return log_prior(z)

    def log_likelihood(self, points: Located) -> np.ndarray:
        return self.target.of_parameters(points.parameters)

    def of_target(self, draws: Weighted) -> Weighted:
        """With the target's own log-likelihoods."""
        return draws


@dataclass(frozen=True, eq=False)
class Peaks(Integrand):
    """The likelihood above a floor, with a mixture in place of the prior (Chopin and Robert 2010).

    It reaches peaks that are too small for draws from the prior to find.
    """

    around: Mixture
    floor: float

    def draw(self, count: int, random: np.random.Generator) -> Walkers:
        points = self.around.draw(count, random)
        beyond_bounds = count - len(points.z)
        z = np.pad(points.z, ((0, beyond_bounds), (0, 0)))
        return Walkers(z, np.pad(self.log_likelihood(points), (0, beyond_bounds), constant_values=-np.inf))

    def log_density(self, z: np.ndarray) -> np.ndarray:
        return self.around.log_density(z)

    def log_likelihood(self, points: Located) -> np.ndarray:
        found = self.target.of_parameters(points.parameters)
        return np.where(found > self.floor, found + log_prior(points.z) - self.log_density(points.z), -np.inf)

    def of_target(self, draws: Weighted) -> Weighted:
        log_likelihoods = draws.log_likelihood - log_prior(draws.z) + self.log_density(draws.z)
        return Weighted(draws.z, log_likelihoods, draws.log_weight)
