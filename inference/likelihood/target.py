"""A likelihood as samplers and climbs take it: as a function of z, in which the prior is a standard normal."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...compiler import graph
from ...compiler.network import Channel, Network
from ...runtime.priors import from_normal, relative_curvature
from .function import Likelihood

MAX_MIRRORS = 24
# Tolerances for sampling and for the search for modes, each with the most that it may move a residual.
ROUGH = (1e-4, 0.1)
COARSE = (1e-3, 1.0)

RowFunction = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Target:
    dimensions: int
    log_likelihood: RowFunction  # (n, d) -> (n,)
    rough: RowFunction  # the same at a looser tolerance
    residuals: RowFunction | None = None  # (n, d) -> standardised residuals, then the log-likelihood, looser still
    relative_curvature: RowFunction = (
        np.zeros_like
    )  # (n, d) -> the second derivative of each parameter by its z, over the first
    mirrors: tuple[tuple[int, ...], ...] = ()  # permutations of z that may turn one mode into another


def log_prior(z: np.ndarray) -> np.ndarray:
    return -0.5 * (np.einsum("...i,...i->...", z, z) + z.shape[-1] * math.log(2 * math.pi))


def target_of(likelihood: Likelihood, workers: int | None) -> Target:
    priors = list(likelihood.model.priors.values())
    rough = likelihood.loosened(*ROUGH)
    coarse = likelihood.loosened(*COARSE)
    return Target(
        dimensions=len(priors),
        log_likelihood=lambda z: likelihood.exact(from_normal(priors, z), workers)[:, 0],
        rough=lambda z: rough(from_normal(priors, z), workers)[:, 0],
        residuals=lambda z: coarse(from_normal(priors, z), workers, residuals=True),
        relative_curvature=lambda z: relative_curvature(priors, z),
        mirrors=_mirrors(likelihood.model.layer().network, len(priors)),
    )


def _inputs(channel: Channel) -> tuple[int, ...]:
    clock = channel.clock
    rates = [*clock.exits.values(), *clock.moves[0].values()] if clock else [channel.rate or channel.propensity or 0.0]
    return tuple(node.detail for node in graph.ordered(rates) if node.op == "input")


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
