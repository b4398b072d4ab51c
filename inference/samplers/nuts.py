"""The No-U-Turn sampler, through nutpie. The change of variables and the prior are compiled in with the likelihood."""

import inspect
import math
import warnings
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
from ..likelihood.target import Target
from ..observations.protocol import Parameterisation
from .draws import resample
from .effort import BUDGETS, Effort
from .evidence import sample

CHAINS = 4
CHAIN_DRAWS = 8_000
WARM_UP = 600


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
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # ArviZ announces its next version
        require_extra("nutpie", "nuts", "The sampler 'nuts'")
    priors = list(likelihood.model.priors.values())
    values, densities = zip(*(_constrained(p, graph.argument(i)) for i, p in enumerate(priors)), strict=True)
    by_name = dict(zip(likelihood.parameters, values, strict=True))
    terms = likelihood.observations.terms(Parameterisation(by_name, len(priors), added=(graph.total(densities),)))
    # A failure on the way shows as a divergence, and one in the warm-up, which leaps far, is of no consequence.
    tally = Tally()
    posterior = Evaluator(TermGroups(terms.by_condition), likelihood.tolerance, tally, dual=True)
    starts = from_normal(priors, _starts(target, random))
    starts = np.column_stack([_unconstrained(prior, column) for prior, column in zip(priors, starts.T, strict=True)])
    trace = _run(posterior, starts, math.ceil((draws or CHAIN_DRAWS) / CHAINS), int(random.integers(2**63)))
    likelihood.tally.calls += tally.calls // len(priors)
    samples = graph.evaluate(values, trace.posterior["free"].values.reshape(-1, len(priors)))
    return Chains(samples, trace.sample_stats["diverging"].values)


def _starts(target: Target, random: np.random.Generator) -> np.ndarray:
    """Each chain starts in a mode with that mode's probability, so that R-hat can tell when there are several."""
    draws = sample(target, BUDGETS[Effort.QUICK], random).draws
    return draws.z[resample(draws.weights, 256, random)]


def _run(posterior: Evaluator, starts: np.ndarray, draws: int, seed: int) -> Any:
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    size = starts.shape[1]
    model = from_pyfunc(
        size,
        lambda: posterior.one_gradient,
        lambda *seeds: lambda free: {"free": free.copy()},
        [np.dtype(float)],
        [(size,)],
        ["free"],
        make_initial_point_fn=lambda seed: starts[seed % len(starts)].copy(),
    )
    renamed = "adaptation" in inspect.signature(nutpie.sample).parameters  # in versions that Python 3.11 cannot have
    low_rank: dict[str, Any] = {"adaptation": "low_rank"} if renamed else {"low_rank_modified_mass_matrix": True}
    # One core, because the chains would only queue for Python's lock. Blocking would swallow Ctrl-C.
    sampler = nutpie.sample(
        model,
        draws=draws,
        tune=WARM_UP,
        chains=CHAINS,
        cores=1,
        seed=seed,
        target_accept=0.9,
        **low_rank,
        mass_matrix_eigval_cutoff=2.0,
        save_warmup=False,
        progress_bar=False,
        blocking=False,
    )
    try:
        return sampler.wait()
    except RuntimeError as error:
        raise SojournError(f"NUTS gave up: {error}") from None
