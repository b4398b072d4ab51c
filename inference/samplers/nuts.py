"""The No-U-Turn sampler, through nutpie."""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.errors import SojournError, require_extra
from ...compiler import graph
from ...compiler.graph import Value, apply, log
from ...runtime.evaluator import Evaluator, TermGroups
from ...runtime.priors import Prior, from_normal
from ...runtime.tally import Tally
from ..likelihood.function import Likelihood
from ..likelihood.target import RowFunction, Target
from ..observations.protocol import Parameterisation
from .draws import resample
from .effects import with_effects
from .effort import BUDGETS, Effort
from .evidence import sample

CHAINS = 4
CHAIN_DRAWS = 8_000
WARM_UP = 600
STARTS = 256
NUDGE = 1e-5

WithGradient = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True, eq=False)
class _Unbounded:
    """A posterior in coordinates that have no bounds."""

    log_density: WithGradient
    from_normal: RowFunction
    parameters: RowFunction


@dataclass(frozen=True, eq=False)
class Chains:
    samples: np.ndarray  # (chains × draws, parameters), chain after chain
    diverging: np.ndarray  # (chains, draws)


def _constrained(prior: Prior, free: Value) -> tuple[Value, Value]:
    """The parameter at an unbounded coordinate, and the log of its prior density there."""
    lower, upper = prior.support
    stretch: Value
    if math.isfinite(upper - lower):
        odds = 1.0 + apply("exp", -free)
        value = lower + (upper - lower) / odds
        stretch = -free - 2.0 * log(odds)
    elif math.isfinite(lower) or math.isfinite(upper):
        value = lower + apply("exp", free) if math.isfinite(lower) else upper - apply("exp", free)
        stretch = free
    else:
        value = prior.arguments[0] + prior.arguments[1] * free
        stretch = 0.0
    return value, stretch + prior.log_shape(value, log)


def _unconstrained(prior: Prior, value: np.ndarray) -> np.ndarray:
    gaps = [np.log(np.maximum(abs(value - end), 1e-300)) for end in prior.support if math.isfinite(end)]
    return (value - prior.arguments[0]) / prior.arguments[1] if not gaps else gaps[0] - sum(gaps[1:])


def run_nuts(likelihood: Likelihood, target: Target, draws: int | None, random: np.random.Generator) -> Chains:
    require_extra("nutpie", "nuts", "The sampler 'nuts'")
    # A failure on the way shows as a divergence, and one in the warm-up, which leaps far, is of no consequence.
    tally = Tally()
    joint = likelihood.model.joint_prior
    is_plain = not (joint.dependent or likelihood.model.groupings)
    posterior = (_compiled if is_plain else _in_z)(likelihood, tally)
    starts = posterior.from_normal(_starts(target, random))
    trace = _run(posterior.log_density, starts, math.ceil((draws or CHAIN_DRAWS) / CHAINS), int(random.integers(2**63)))
    likelihood.tally.calls += tally.calls // len(joint.priors)
    samples = posterior.parameters(trace.posterior["free"].values.reshape(-1, len(joint.priors)))
    return Chains(samples, trace.sample_stats["diverging"].values)


def _compiled(likelihood: Likelihood, tally: Tally) -> _Unbounded:
    """The change of variables and the prior are compiled in with the likelihood."""
    priors = likelihood.model.joint_prior.independent
    values, densities = zip(*(_constrained(p, graph.argument(i)) for i, p in enumerate(priors)), strict=True)
    parameterisation = dataclasses.replace(
        Parameterisation.of(likelihood.model, likelihood.parameters),
        values=dict(zip(likelihood.parameters, values, strict=True)),
        added=(graph.total(densities),),
    )
    terms = TermGroups(likelihood.observations.terms(parameterisation).by_condition)

    def free(z: np.ndarray) -> np.ndarray:
        return np.column_stack(list(map(_unconstrained, priors, from_normal(priors, z).T, strict=True)))

    evaluator = Evaluator(terms, likelihood.tolerance, tally, dual=True)
    return _Unbounded(evaluator.one_gradient, free, functools.partial(graph.evaluate, values))


def _in_z(likelihood: Likelihood, tally: Tally) -> _Unbounded:
    """For groups, and priors that read parameters. The slopes of the change of variables are central differences."""
    model = likelihood.model
    joint = model.joint_prior
    evaluator = likelihood.with_slopes(likelihood.tolerance, tally)[1]
    size = len(joint.priors)
    parents = {parent for read in model.definition.parents.values() for parent in read} & model.places.keys()
    alone = np.array([place for name in parents for place in range(size)[model.places[name]]], int)
    # Parameters that no prior reads move only themselves, so one difference serves them all.
    nudges = NUDGE * np.vstack([~np.isin(np.arange(size), alone), np.eye(size)[alone]])
    stencil = np.vstack([np.zeros(size), nudges, -nudges])

    def log_density(z: np.ndarray) -> tuple[float, np.ndarray]:
        vectors = stencil + z
        joint.fill(vectors, stencil + z, model.places)
        value, slopes = evaluator.one_gradient(vectors[0])
        with np.errstate(all="ignore"):
            changes = (vectors[1 : 1 + len(nudges)] - vectors[1 + len(nudges) :]) * slopes / (2 * NUDGE)
        gradient = changes[0]
        gradient[alone] = changes[1:].sum(axis=1)
        return value - 0.5 * float(z @ z), gradient - z

    return _Unbounded(log_density, lambda z: z, joint.from_normal)


def _starts(target: Target, random: np.random.Generator) -> np.ndarray:
    """Each chain starts in a mode with that mode's probability, so that R-hat can tell when there are several."""
    draws = with_effects(target, sample(target, BUDGETS[Effort.QUICK], random), STARTS, random).draws
    return draws.z[resample(draws.weights, STARTS, random)]


def _run(log_density: WithGradient, starts: np.ndarray, draws: int, seed: int) -> Any:
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    size = starts.shape[1]
    model = from_pyfunc(
        size,
        lambda: log_density,
        lambda *seeds: lambda free: {"free": free.copy()},
        [np.dtype(float)],
        [(size,)],
        ["free"],
        make_initial_point_fn=lambda seed: starts[seed % len(starts)].copy(),
    )
    # One core, because the chains would only queue for Python's lock. Blocking would swallow Ctrl-C.
    sampler = nutpie.sample(
        model,
        draws=draws,
        tune=WARM_UP,
        chains=CHAINS,
        cores=1,
        seed=seed,
        target_accept=0.9,
        adaptation="low_rank",
        mass_matrix_eigval_cutoff=2.0,
        save_warmup=False,
        progress_bar=False,
        blocking=False,
    )
    try:
        return sampler.wait()
    except RuntimeError as error:
        raise SojournError(f"NUTS gave up: {error}") from None
