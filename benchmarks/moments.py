"""Moment likelihoods and an evidence, beside MemoCell."""

import functools
import os
import tempfile
import time

import numpy as np
import pandas as pd

import sojourn

from . import memocell_peer
from .measuring import Row, alone, best, error, is_quick, judged, once, peak_memory, peer, reference, versus

TIMES = np.linspace(6, 54, 9)
STEPS = {8: (4, 2, 3), 27: (10, 6, 12)}


def activation(states):
    """Two parallel activations, then division: the model, its channels and simulated data."""
    channels = list(zip("XXY", "YYY", "abl", STEPS[states], strict=True))
    lines = [f"{k} ~ uniform(0.01, 0.1)\n{a} -> {1 + (a == b)} {b} @ erlang({k}, {n})" for a, b, k, n in channels]
    model = sojourn.parse("\n".join(["species X = 1, Y = 0", *lines]))
    counts = model.simulate(TIMES, {"a": 0.03, "b": 0.05, "l": 0.07}, runs=100, seed=1)
    return model, channels, sojourn.summarize(counts.to_frame())


def vectors(count):
    return np.random.default_rng(0).uniform(0.01, 0.1, (count, 3))


def likelihoods(states):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SOJOURN_CACHE_DIR"] = folder
        sojourn.parse("species X = 1\nX -> 0 @ 1").moments([1])  # the imports, and the solver that all models share
        (model, channels, data), thetas = activation(states), vectors(20_000)
        ready, loglik = once(lambda: model.likelihood(data))
        batch, values = best(lambda: loglik(thetas, workers=1))
        single, _ = best(lambda: [loglik(theta) for theta in thetas[:500]])
        given = dict(zip("abl", thetas[:500].T, strict=True))
        solved = [model.moments(TIMES, given, tolerance=t)["value"] for t in (loglik.tolerance, 1e-12)]
    memory, name = peak_memory(), f"{states} hidden states"
    if is_quick() and states > 8:
        yield alone(f"Likelihood in a batch, {name}", batch / len(thetas), None, f"{error(*solved):.0e}", memory)
        return
    peer("memocell")
    setup, found = once(lambda: memocell_peer.estimation(model, data, channels))
    setup += once(lambda: memocell_peer.log_likelihood(found, thetas[0]))[0]
    each, theirs = best(lambda: [memocell_peer.log_likelihood(found, theta) for theta in thetas[:50]])
    accuracy = f"moments {error(*solved):.0e}; ln L {error(values[:50], theirs):.0e} from the peer's"
    yield versus(f"Likelihood in a batch, {name}", batch / len(thetas), "MemoCell", each / 50, 200, accuracy, memory)
    yield versus(f"One likelihood call, {name}", single / 500, "MemoCell", each / 50, 10)
    yield versus(f"A new topology, {name}", ready, "MemoCell", setup, 50 if states > 8 else None)


def million():
    model, _, data = activation(8)
    loglik, thetas = model.likelihood(data), vectors(1_000_000)
    one, two = (best(functools.partial(loglik, thetas, workers=n), time.perf_counter)[0] for n in (1, 2))
    yield versus("A million likelihoods on two cores", two, "one core", one, 1.8, memory=peak_memory())


def evidence():
    model, data = sojourn.load(reference("division/erlang15.sj")), pd.read_csv(reference("division/summary.csv"))
    seconds, fit = best(lambda: model.fit(data, seed=1, workers=1))
    exact = pd.read_csv(reference("division/evidence.csv"), index_col="model").loc["erlang15", "log_evidence"]
    name, accuracy, memory = (
        "Evidence of a 15-step division",
        f"ln Z off by {fit.log_evidence - exact:.3f}",
        peak_memory(),
    )
    if is_quick():
        yield alone(name, seconds, None, accuracy, memory)
        return
    found = memocell_peer.estimation(model, data, [("X", "X", "l", 15)])
    memocell_peer.log_likelihood(found, np.array([0.1]))
    theirs, _ = once(found.run_estimation)
    accuracy += f"; the peer's by {found.bay_est_log_evidence - exact:.3f}"
    yield versus(name, seconds, "MemoCell", theirs, 500, accuracy, memory)


def narrow_mode():
    model, seeds = sojourn.load(reference("cd44/single/steps_6_18_18_10.sj")), range(3 if is_quick() else 20)
    seconds, fits = once(lambda: [model.fit(reference("cd44/summary.csv"), seed=seed) for seed in seeds])
    found, stated = np.array([(fit.log_evidence, fit.log_evidence_error) for fit in fits]).T
    worst = abs(found - 229.60).max()
    accuracy = f"worst {worst:.3f}; scatter {found.std(ddof=1):.3f}, reported {stated.mean():.3f}"
    row = alone(f"Evidence with a narrow mode and a decoy, {len(seeds)} seeds", seconds / len(seeds))
    yield Row(row.feature, row.ours, target=judged("within 0.1", worst < 0.1), accuracy=accuracy, memory=peak_memory())


CASES = {
    "8": functools.partial(likelihoods, 8),
    "27": functools.partial(likelihoods, 27),
    "million": million,
    "evidence": evidence,
    "narrow": narrow_mode,
}
