"""Clones that stand in for the real ones: simulated from a pilot fit, and counted as the real ones were."""

import functools
from dataclasses import replace

import numpy as np

from ...base.errors import SojournError
from ...base.options import DEFAULT_TOLERANCE
from ...compiler import graph
from ...compiler.equations.moments import all_statistics
from ...compiler.hidden import HiddenLayer
from ...simulation.ensemble import Ensemble, Request
from ...simulation.solving import Batch, solve_moments
from ...simulation.stationary import finite_request
from ..data import Clones

MOST_CLONES = 4_000
FEWEST_CLONES = 400
SCOUTS = 16
MOST_JUMPS = 2e7  # over all the clones of all conditions
MOST_VALUES = 2e7

# The engine that runs from tables compiles nothing for a new model.
_ensemble = functools.lru_cache(maxsize=4)(functools.partial(Ensemble, unrolled=False))


def surrogate_counts(
    layer: HiddenLayer, theta: np.ndarray, real: Clones, closure: str, share: float, random: np.random.Generator
) -> np.ndarray:
    """As (clones, distinct times, observables). This condition may use `share` of the budget."""
    times = np.unique(real.time)
    counts = simulated_counts(layer, theta, times, real.observables, share, random)
    if counts is None:
        counts = _gaussian(layer, theta, real, closure, _most_clones(times, real.observables, share), random)
    if (real.fraction < 1).any():
        return random.binomial(np.rint(counts).clip(0, 2.0**62).astype(np.int64), real.fraction).astype(float)
    return counts


def simulated_counts(
    layer: HiddenLayer,
    theta: np.ndarray,
    times: np.ndarray,
    observables: tuple[str, ...],
    share: float,
    random: np.random.Generator,
) -> np.ndarray | None:
    """None if Gillespie's method refuses the model, or would take too long."""
    outputs = {name: layer.network.observables[name] for name in observables}
    request = Request(times, theta[None], 0, outputs, {}, random, None, MOST_JUMPS / FEWEST_CLONES * 100)
    try:
        request = finite_request(layer, request, _ensemble)
        runs = min(_most_clones(times, observables, share), int(share * MOST_JUMPS / (1 + _jumps(layer, request))))
        return _simulated(layer, replace(request, runs=runs)) if runs >= FEWEST_CLONES else None
    except SojournError:
        return None


def _most_clones(times: np.ndarray, observables: tuple[str, ...], share: float) -> int:
    return int(np.clip(share * MOST_VALUES / (len(times) * len(observables)), FEWEST_CLONES, MOST_CLONES))


def _simulated(layer: HiddenLayer, request: Request) -> np.ndarray:
    ensemble = _ensemble(layer)
    initial = _initial_counts(ensemble, request.inputs[0], request.runs, request.random)
    return np.concatenate([np.stack(block, axis=-1) for block in ensemble.samples(replace(request, initial=initial))])


def _jumps(layer: HiddenLayer, request: Request) -> float:
    """About how many one clone makes. It is counted and not timed, so that the result repeats."""
    pace = graph.total(flow.propensity(discrete=True) for flow in _ensemble(layer).system.flows)
    times = np.linspace(layer.network.start, request.times[-1], 25)
    duration = times[-1] - times[0] + (request.run_up[1] if request.run_up else 0.0)
    return float(_simulated(layer, replace(request, times=times, runs=SCOUTS, outputs={"": pace})).mean() * duration)


def _initial_counts(
    ensemble: Ensemble, theta: np.ndarray, runs: int, random: np.random.Generator
) -> dict[str, np.ndarray]:
    """Whole numbers with about the model's initial means and covariances, for the species that have no law."""
    network = ensemble.network
    counts = np.repeat(graph.evaluate(network.means, theta[None]), runs, axis=0)
    if spread := sorted({a for a, _ in network.covariances} - network.drawn):
        matrix = graph.evaluate([network.covariances.get((a, b), 0.0) for a in spread for b in spread], theta[None])
        counts[:, spread] += random.standard_normal((runs, len(spread))) @ _root(matrix.reshape(len(spread), -1)).T
    counted = sorted(ensemble.counted)
    counts[:, counted] = np.floor(counts[:, counted].clip(0) + random.random((runs, len(counted))))
    return {name: counts[:, s] for s, name in enumerate(network.species) if s not in network.drawn}


def _root(covariance: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.sqrt(values.clip(0))[..., None, :]) @ np.swapaxes(vectors, -1, -2)


def _gaussian(
    layer: HiddenLayer, theta: np.ndarray, real: Clones, closure: str, runs: int, random: np.random.Generator
) -> np.ndarray:
    """For populations too large to simulate: the pilot's moments, and the real clones' memory from time to time."""
    times = np.unique(real.time)
    names = real.observables
    statistics = tuple(all_statistics(names))
    moments = solve_moments(Batch(layer, times, theta[None], DEFAULT_TOLERANCE, 1), statistics, closure)[0]
    column = {frozenset(pair): index for index, pair in enumerate(statistics) if len(pair) == 2}
    covariances = moments[:, [[column[frozenset((a, b))] for b in names] for a in names]]
    noise = random.standard_normal((len(times), runs, len(names)))
    memory = _memory(real)
    for j in range(1, len(times)):
        noise[j] = memory[j] * noise[j - 1] + np.sqrt(1 - memory[j] ** 2) * noise[j]
    return (moments[:, None, : len(names)] + noise @ _root(covariances)).transpose(1, 0, 2)


def _memory(real: Clones) -> np.ndarray:
    """For each time, the correlation of a clone's counts with those at the time before. Few clones lean on the mean."""
    times, when = np.unique(real.time, return_inverse=True)

    def sums(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(rows, column, len(times)) for column in np.nan_to_num(values).T])

    with np.errstate(all="ignore"):
        present = sums(~np.isnan(real.counts), when)
        scores = real.counts - (sums(real.counts, when) / present)[when]
        scores /= np.sqrt(sums(scores**2, when) / present)[when]
    order = np.lexsort([when, real.clone])
    linked = (np.diff(real.clone[order]) == 0) & (np.diff(when[order]) == 1)
    before = order[:-1][linked]
    after = order[1:][linked]
    products = scores[before] * scores[after]
    totals, pairs = (sums(values, when[after]).sum(axis=1) for values in (products, ~np.isnan(products)))
    return ((totals + 20 * totals.sum() / max(pairs.sum(), 1)) / (pairs + 20)).clip(0, 0.999)
