"""Batch solves beside libRoadRunner, and posterior draws beside Stan."""

import functools
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import sojourn

from .measuring import EXAMPLES, Row, Skipped, best, is_quick, once, peak_memory, peer, versus

_CASCADE = [f"(k * S{i - 1} / (1 + S{i - 1}) - d * S{i} - 0.1 * S{i} * S{(i + 7) % 50})" for i in range(1, 50)]
# Initial values, slopes, the parameters' ranges, times and the target.
SYSTEMS = {
    "yeast": (
        {"g": 100, "X": 0.2},
        ["-mu * X * g / (1 + g) / Y", "mu * X * g / (1 + g)"],
        {"mu": (0.3, 0.6), "Y": (0.05, 0.1)},
        [0, 5, 6, 7, 8],
        20,
    ),
    "Robertson (stiff)": (
        {"A": 1, "B": 0, "C": 0},
        ["-k * A + d * B * C", "k * A - d * B * C - 3e7 * B * B", "3e7 * B * B"],
        {"k": (0.02, 0.08), "d": (5e3, 2e4)},
        [0, *np.logspace(-2, 5, 8)],
        2,
    ),
    "50 species": (
        {f"S{i}": 10 * (i == 0) for i in range(50)},
        ["-0.1 * S0", *_CASCADE],
        {"k": (1, 3), "d": (0.3, 1)},
        np.linspace(0, 50, 26),
        2,
    ),
}


def roadrunner(text):
    antimony = peer("antimony")
    assert antimony.loadAntimonyString(text) >= 0, antimony.getLastError()
    return peer("roadrunner").RoadRunner(antimony.getSBMLString())


def system(name):
    initial, slopes, ranges, times, target = SYSTEMS[name]
    lines = [f"{k} = 1" for k in ranges] + [f"{s}' = {slope}" for s, slope in zip(initial, slopes, strict=True)]
    starts, random = [f"{s} = {value}" for s, value in initial.items()], np.random.default_rng(0)
    params = {k: random.uniform(*bounds, 2000) for k, bounds in ranges.items()}
    return sojourn.parse("\n".join([*(f"species {s}" for s in starts), *lines])), params, times, starts + lines, target


def solves(name):
    model, params, times, lines, target = system(name)
    seconds, found = best(lambda: model.solve(times, params, workers=1))
    exact, memory = np.stack([*model.solve(times, params, tolerance=1e-12).values()], -1)[:100], peak_memory()
    runner = roadrunner("\n".join(lines))
    runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = 1e-6, 1e-8
    runner.timeCourseSelections = list(model.species)

    def theirs(index):
        runner.reset()
        for k, values in params.items():
            runner[k] = values[index]
        return runner.simulate(times=times)

    each, solved = best(lambda: [theirs(index) for index in range(100)])
    scale = abs(exact).max(axis=1, keepdims=True)
    errors = [np.max(abs(values - exact) / scale) for values in (np.stack([*found.values()], -1)[:100], solved)]
    accuracy = f"{errors[0]:.0e} of each curve's height; the peer {errors[1]:.0e}"
    yield versus(f"ODE solve in a batch, {name}", seconds / 2000, "libRoadRunner", each / 100, target, accuracy, memory)


def draws():
    model, data, found = sojourn.load(EXAMPLES / "yeast.sj"), pd.read_csv(EXAMPLES / "yeast.csv"), {}
    for sampler in ("auto", "nuts"):
        model.fit(data, sampler=sampler, draws=400)
        seconds, fits = once(lambda s=sampler: [model.fit(data, sampler=s, seed=seed, workers=1) for seed in range(3)])
        size = sum(fit.summary()["ess"].min() for fit in fits)
        found[sampler] = 1000 * seconds / size, fits[0].parameters["X0"]["mean"], peak_memory()
    failures = sum(model.fit(data, seed=seed).solver_failures for seed in range(20))
    yield Row("Solver failures on yeast, 20 seeds", str(failures), target="0")
    cmdstanpy, arviz = peer("cmdstanpy"), peer("arviz")
    try:
        cmdstanpy.cmdstan_path()
    except ValueError:
        raise Skipped("CmdStan is not installed; CMDSTAN names its folder") from None
    with tempfile.TemporaryDirectory() as folder:
        stan = cmdstanpy.CmdStanModel(stan_file=shutil.copy(Path(__file__).with_name("yeast.stan"), folder))
        given = {"rows": len(data), "time": data["time"], "measured": data[["glc", "X"]].to_numpy()}
        # Stan's default starts are far from these priors, so it gets good ones.
        start = {"glc0": 100, "X0": 0.3, "mu": 0.32, "Yxs": 0.1, "sigma": [1, 0.5]}
        options = {"iter_sampling": 1000 if is_quick() else 4000, "parallel_chains": 1, "show_progress": False}
        trials = []
        for seed in (2, 3, 4):  # a chain may stray into a stiff corner, so Stan gets the best of three
            seconds, run = once(lambda s=seed: stan.sample(given, chains=4, seed=s, inits=start, **options))
            trials.append(seconds / min(float(arviz.ess(chains)) for chains in run.draws()[..., -6:].T))
        mean = run.stan_variable("X0").mean()
    for (sampler, (ours, x0, memory)), target in zip(found.items(), (200, 2), strict=True):
        feature, accuracy = f"1,000 effective draws on yeast, `{sampler}`", f"mean X0 {x0:.3f}; the peer {mean:.3f}"
        yield versus(feature, ours, "Stan", 1000 * min(trials), target, accuracy, memory)


CASES = {name.split()[0].lower(): functools.partial(solves, name) for name in SYSTEMS} | {"draws": draws}
