"""The public calls on inputs about ten times the usual size: the first call on a new model, then a repeat."""

import functools

import numpy as np
import pandas as pd

import sojourn

from .measuring import Row, duration, once, peak_memory


def chain(species, steps, estimated):
    """Each species divides, and converts to the next. The first `estimated` rates have priors."""
    channels = [(i, f"2 S{i}", 0.2) for i in range(species)] + [(i, f"S{i + 1}", 0.5) for i in range(species - 1)]
    channels = [*channels, (species - 1, "0", 0.1)]
    lines = ["dose = 1", *(f"species S{i} = {5 * (i == 0) + 1}" for i in range(species))]
    for k, (source, products, rate) in enumerate(channels):
        lines += [f"k{k} = {rate}", f"S{source} -> {products} @ erlang(k{k}{' * dose' * (k == 0)}, {steps})"]
        lines += [f"k{k} ~ lognormal(-1, 1)"] * (k < estimated)
    return sojourn.parse("\n".join(lines))


# The model, and how many times and conditions.
SIZES = {
    "usual": ((2, 4, 3), 10, 1),
    "10 species": ((10, 3, 4), 10, 1),
    "200 hidden states": ((2, 50, 3), 10, 1),
    "1,000 times": ((2, 4, 3), 1000, 1),
    "20 parameters": ((10, 2, 20), 10, 1),
    "50 conditions": ((2, 4, 3), 10, 50),
}


def calls(name):
    shape, count, conditions = SIZES[name]
    model, times, cells = chain(*shape), np.linspace(0, 10, count + 1)[1:], []

    def timed(label, work):
        (cold, _), (warm, result) = once(work), once(work)
        cells.append(f"{label} {duration(warm)}" + f" (first {duration(cold)})" * (cold > warm + 0.3))
        return result

    timed("moments", lambda: model.moments(times))
    timed("solve", lambda: model.solve(times))
    timed("1,000 runs", lambda: model.simulate(times, runs=1000, seed=1))
    doses = np.linspace(1, 2, conditions)
    runs = [model.simulate(times, {"dose": d}, runs=100, seed=i).to_frame().assign(dose=d) for i, d in enumerate(doses)]
    data = sojourn.read_data(pd.concat(runs))
    loglik = timed("calibrating", lambda: model.likelihood(data))
    truth = np.array([model.evaluate(k) for k in model.parameters])
    timed("1,000 likelihoods", lambda: loglik(truth * np.random.default_rng(0).uniform(0.5, 2, (1000, len(truth)))))
    timed("gradient", lambda: loglik.gradient(truth))
    seconds, fit = once(lambda: model.fit(data, errors=loglik.comparison.errors, seed=1))
    cells.append(f"fit {duration(seconds)}")
    timed("predict", lambda: fit.predict(times))
    worst = (abs(fit.summary()["mean"] - truth) / fit.summary()["sd"]).max()
    yield Row(name.capitalize(), ", ".join(cells), accuracy=f"truth within {worst:.1f} sd", memory=peak_memory())


CASES = {name.split()[-1]: functools.partial(calls, name) for name in SIZES}
