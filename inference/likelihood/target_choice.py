"""Poses a likelihood as a target: in all its parameters, or in the shared ones with the blocks integrated out."""

import functools
import itertools
from collections import defaultdict

import numpy as np

from ...base.progress import Progress, Say
from ...compiler import graph
from ...compiler.network import Channel
from ...runtime.evaluator import Evaluator
from ...runtime.priors import from_normal
from ...simulation.specification import Specification
from .block_scores import BlockScores
from .blocks import blocks_of
from .function import Likelihood
from .marginal import Marginal
from .modes import climb
from .multistart import maximize
from .target import Target

MAX_MIRRORS = 24
COARSE_TOLERANCE = 1e-3  # for the search for modes
COARSE_SHIFT = 1.0  # the most that this tolerance may move a residual
OFF_A_BOUND = 4.0  # in z, for a point that lies on one
ROWS_AT_ONCE = 2_000
SCOUTING_STARTS = 8  # of the shared parameters
MOST_SCOUTINGS = 5
SCOUTED_GAIN = 0.5  # in ln L, below which the blocks have no other modes to find


def target_of(likelihood: Likelihood, workers: int | None, say: Say = lambda news: None) -> Target:
    blocks = blocks_of(likelihood.model, likelihood.observations.conditions)
    if blocks is None:
        return _in_all_parameters(likelihood, workers, say)
    target = _in_the_shared(likelihood.model, Marginal(BlockScores(likelihood, blocks, workers)), say)
    _scout(target)
    return target


def _in_all_parameters(likelihood: Likelihood, workers: int | None, say: Say) -> Target:
    model = likelihood.model
    joint = model.joint_prior
    coarse = likelihood.loosened(COARSE_TOLERANCE, COARSE_SHIFT)
    progress = Progress(say)

    def evaluate(evaluator: Evaluator, values: np.ndarray, *, residuals: bool = True) -> np.ndarray:
        progress.advance(len(values))
        return evaluator(joint.from_independent(values), workers, residuals=residuals)

    def maxima(random: np.random.Generator) -> np.ndarray:
        found = maximize(likelihood, None, workers, random, say)
        return _normals(model, found.landscape.box.parameters(found.found.x))

    return Target(
        priors=joint.independent,
        of_parameters=lambda values: evaluate(likelihood.exact, values, residuals=False)[:, 0],
        coarse_residuals=functools.partial(evaluate, coarse),
        exact_residuals=functools.partial(evaluate, likelihood.exact),
        vectors=joint.from_normal,
        normals=functools.partial(_normals, model),
        mirrors=_mirrors(model, list(range(len(joint.priors)))),
        calls=lambda: likelihood.calls,
        maxima=maxima,
        progress=progress,
    )


def _in_the_shared(model: Specification, marginal: Marginal, say: Say) -> Target:
    shared = marginal.blocks.shared.tolist()
    priors = [model.joint_prior.independent[place] for place in shared]
    progress = Progress(say)

    def residuals(values: np.ndarray) -> np.ndarray:
        progress.advance(len(values))
        return marginal.residuals(values)

    return Target(
        priors=priors,
        of_parameters=lambda values: np.concatenate([residuals(part)[:, -1] for part in _in_parts(values)]),
        coarse_residuals=residuals,
        exact_residuals=residuals,
        vectors=lambda z: marginal.vectors(from_normal(priors, z)),
        normals=lambda vectors: _normals(model, vectors)[:, shared],
        mirrors=_mirrors(model, shared),
        calls=lambda: marginal.calls,
        maxima=lambda random: np.empty((0, len(shared))),
        progress=progress,
        marginal=marginal,
    )


def _in_parts(values: np.ndarray) -> list[np.ndarray]:
    """Few enough for their residuals to fit in memory."""
    return np.array_split(values, 1 + len(values) // ROWS_AT_ONCE)


def _scout(target: Target) -> None:
    """The blocks and the shared parameters take turns, until the blocks find no better modes."""
    assert target.marginal
    random = np.random.default_rng(0)
    z = np.zeros((1, target.dimensions))
    for turn in range(MOST_SCOUTINGS):
        gain = target.marginal.scout(from_normal(target.priors, z)[0], random)
        if not target.dimensions or (turn and gain < SCOUTED_GAIN):
            break
        starts = np.vstack([z, random.standard_normal((0 if turn else SCOUTING_STARTS, target.dimensions))])
        z = np.vstack([climb(target, starts).summits.z, z])[:1]


def _normals(model: Specification, vectors: np.ndarray) -> np.ndarray:
    return np.nan_to_num(model.joint_prior.to_normal(vectors), posinf=OFF_A_BOUND, neginf=-OFF_A_BOUND)


def _inputs(channel: Channel) -> tuple[int, ...]:
    clock = channel.clock
    rates = [*clock.exits.values(), *clock.moves[0].values()] if clock else [channel.rate or channel.propensity or 0.0]
    return tuple(graph.inputs_read(*rates))


def _mirrors(model: Specification, sampled: list[int]) -> tuple[tuple[int, ...], ...]:
    """Parallel channels can trade their parameters."""
    places = {index: own.start for index, own in enumerate(model.places.values()) if own.stop == own.start + 1}
    dimension = {index: sampled.index(place) for index, place in places.items() if place in sampled}
    alike = defaultdict(list)
    for channel in model.layer().network.channels:
        own_inputs = tuple(dimension[index] for index in _inputs(channel) if index in dimension)
        alike[repr((channel.reactants, [products for _, products in channel.outcomes]))].append(own_inputs)
    found = set()
    for group in (group for group in alike.values() if len(group) > 1):
        own = [tuple(i for i in inputs if sum(i in other for other in group) == 1) for inputs in group]
        own = [inputs for inputs in own if inputs and len(inputs) == max(map(len, own))]
        for order in itertools.islice(itertools.permutations(own), 1, MAX_MIRRORS):
            moved = dict(zip(itertools.chain(*own), itertools.chain(*order), strict=True))
            found.add(tuple(moved.get(i, i) for i in range(len(sampled))))
    return tuple(sorted(found)[:MAX_MIRRORS])
