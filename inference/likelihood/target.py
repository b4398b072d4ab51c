"""A likelihood as samplers and climbs take it: as a function of z, in which the prior is a standard normal."""

import dataclasses
import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...base.progress import Progress, Say
from ...compiler import graph
from ...compiler.network import Channel, Network
from ...runtime.evaluator import Evaluator
from ...runtime.priors import Prior, from_normal
from .function import Likelihood
from .multistart import maximize

MAX_MIRRORS = 24
COARSE_TOLERANCE = 1e-3  # for the search for modes
COARSE_SHIFT = 1.0  # the most that this tolerance may move a residual

RowFunction = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Target:
    priors: Sequence[Prior]
    of_parameters: RowFunction  # the log-likelihood; every weight comes from it
    coarse_residuals: RowFunction  # of parameters: the standardised residuals, then the log-likelihood
    exact_residuals: RowFunction
    mirrors: tuple[tuple[int, ...], ...]  # permutations of z that may turn one mode into another
    calls: Callable[[], int]  # how many evaluations there have been
    maxima: Callable[[np.random.Generator], np.ndarray]  # rows of parameters, from the optimiser
    progress: Progress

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


def target_of(likelihood: Likelihood, workers: int | None, say: Say = lambda news: None) -> Target:
    priors = list(likelihood.model.priors.values())
    coarse = likelihood.loosened(COARSE_TOLERANCE, COARSE_SHIFT)
    progress = Progress(say)

    def evaluate(evaluator: Evaluator, parameters: np.ndarray, *, residuals: bool = True) -> np.ndarray:
        progress.advance(len(parameters))
        return evaluator(parameters, workers, residuals=residuals)

    def maxima(random: np.random.Generator) -> np.ndarray:
        found = maximize(likelihood, None, workers, random, say)
        return found.landscape.box.parameters(found.found.x)

    return Target(
        priors=priors,
        of_parameters=lambda parameters: evaluate(likelihood.exact, parameters, residuals=False)[:, 0],
        coarse_residuals=functools.partial(evaluate, coarse),
        exact_residuals=functools.partial(evaluate, likelihood.exact),
        mirrors=_mirrors(likelihood.model.layer().network, len(priors)),
        calls=lambda: likelihood.calls,
        maxima=maxima,
        progress=progress,
    )


def _inputs(channel: Channel) -> tuple[int, ...]:
    clock = channel.clock
    rates = [*clock.exits.values(), *clock.moves[0].values()] if clock else [channel.rate or channel.propensity or 0.0]
    return tuple(graph.inputs_read(*rates))


def _mirrors(network: Network, size: int) -> tuple[tuple[int, ...], ...]:
    """Parallel channels can trade their parameters."""
    alike = defaultdict(list)
    for channel in network.channels:
        alike[repr((channel.reactants, channel.products))].append(_inputs(channel))
    found = set()
    for group in (group for group in alike.values() if len(group) > 1):
        own = [tuple(i for i in inputs if sum(i in other for other in group) == 1) for inputs in group]
        own = [inputs for inputs in own if inputs and len(inputs) == max(map(len, own))]
        for order in itertools.islice(itertools.permutations(own), 1, MAX_MIRRORS):
            moved = dict(zip(itertools.chain(*own), itertools.chain(*order), strict=True))
            found.add(tuple(moved.get(i, i) for i in range(size)))
    return tuple(sorted(found)[:MAX_MIRRORS])
