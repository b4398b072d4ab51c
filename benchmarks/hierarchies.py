"""Parameters by groups: evidences beside closed forms, calibration, false discoveries, and dye dilution."""

import functools
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import integrate, stats

import sojourn

from .measuring import Row, alone, duration, is_quick, judged, once, reference

LEVELS = """
mu ~ normal(0, 2)
tau ~ halfnormal(1)
sigma ~ halfnormal(1)
a ~ normal(mu, tau) by mouse
observe y ~ normal(a, sigma)
"""
READINGS = 4
UPTAKE = """
species A = 10, C = 0
m ~ normal(-1, 0.5)
s ~ halfnormal(0.5)
K ~ lognormal(1, 0.5)
noise ~ lognormal(-1.5, 0.3)
V ~ lognormal(m, s) by mouse
A -> C @ 1
C -> 0 @ propensity(5 * V * C / (K + C))
observe C ~ normal(C, noise)
"""
BLEEDS = """
vary differs in no, yes
species K = 0.1 * N0 * take, Q = 0.9 * N0 * take
ko = 0
N0 ~ loguniform(1e4, 1e6)
rho ~ loguniform(0.005, 0.5)
delta ~ loguniform(0.005, 0.5)
fold ~ lognormal(0, 0.7)
s1 ~ halfnormal(1)
s2 ~ halfnormal(1)
s_take ~ halfnormal(1)
s_pace ~ halfnormal(0.5)
take ~ lognormal(0, s_take) by mouse
pace ~ lognormal(0, s_pace) by mouse
R = rho * pace            if differs == no
R = rho * pace * fold^ko  if differs == yes
Q -> 2 K @ R
K -> 2 K @ R
K -> Q @ 1/3.5
K -> 0 @ delta
Q -> 0 @ delta
observe cells ~ lognormal(log(K + Q), s1)
observe ki67 ~ lognormal(log(100 * K / (K + Q)), s2)
"""
BLED = {"N0": 1e5, "rho": 0.04, "delta": 0.09, "s1": 0.1, "s2": 0.1}


def _closed_form(y):
    """Of readings as (mice, readings): normal integrals by hand, and the two spreads by quadrature."""
    mice = len(y)
    means = y.mean(axis=1)
    grid = np.linspace(1e-4, 4, 1500)
    tau, sigma = np.meshgrid(grid, grid, sparse=True)
    variance = tau**2 + sigma**2 / READINGS
    within = -np.square(y - means[:, None]).sum() / (2 * sigma**2) - mice * (READINGS - 1) / 2 * np.log(
        2 * np.pi * sigma**2
    )
    between = -mice * means.var() / (2 * variance) - (mice - 1) / 2 * np.log(2 * np.pi * variance)
    logs = within + between + stats.norm.logpdf(means.mean(), 0, np.sqrt(4 + variance / mice))
    logs += stats.halfnorm.logpdf(tau) + stats.halfnorm.logpdf(sigma) - mice / 2 * np.log(READINGS) - np.log(mice) / 2
    return logs.max() + np.log(integrate.trapezoid(integrate.trapezoid(np.exp(logs - logs.max()), grid), grid))


def linear():
    model = sojourn.parse(LEVELS)
    for mice in (3, 10, 50, 200):
        gaps = []
        seconds = []
        for seed in range(1 if is_quick() else 5):
            random = np.random.default_rng([mice, seed])
            y = random.normal(random.normal(1, 0.7, (mice, 1)), 0.5, (mice, READINGS))
            data = pd.DataFrame({"time": 0, "mouse": np.arange(mice).repeat(READINGS), "y": y.ravel()})
            taken, fit = once(functools.partial(model.fit, data, seed=seed, workers=1))
            gaps.append(fit.log_evidence - _closed_form(y))
            seconds.append(taken)
        worst = max(gaps, key=abs)
        yield Row(
            f"{mice} mice",
            duration(np.median(seconds)),
            target=judged("0.1", abs(worst) < 0.1),
            accuracy=f"worst {worst:+.3f}",
        )


def calibration():
    """The rank of the truth among the draws is uniform if the posterior is right (Talts et al. 2018)."""
    model = sojourn.parse(UPTAKE)
    ranks = []
    for seed in range(10 if is_quick() else 100):
        random = np.random.default_rng(seed)
        truth = {"m": random.normal(-1, 0.5), "s": abs(random.normal(0, 0.5))}
        truth |= {"K": random.lognormal(1, 0.5), "noise": random.lognormal(-1.5, 0.3)}
        speeds = random.lognormal(truth["m"], truth["s"], 8)
        data = model.solve([1, 3, 8], truth | {"V": speeds}, noise=True, seed=seed).to_frame()
        fit = model.fit(data.rename(columns={"replicate": "mouse"}), seed=seed, draws=500, workers=1)
        ranks.append(fit.weights @ (fit.samples[:, :5] < [*truth.values(), speeds[0]]))
    for name, column in zip(fit.parameters, np.transpose(ranks), strict=False):
        p_value = stats.kstest(column, "uniform").pvalue
        covered = np.mean(abs(column - 0.5) < 0.475)
        yield Row(
            f"Ranks of {name}",
            f"{covered:.0%} in the 95% interval",
            target=judged("uniform", p_value > 0.01),
            accuracy=f"p = {p_value:.2f}",
        )


def _no_difference(fold, seed):
    space = sojourn.parse_space(BLEEDS)
    random = np.random.default_rng([seed, round(10 * fold)])
    ko = np.repeat([0, 1], 5)
    mice = {"ko": ko, "take": random.lognormal(0, 0.5, 10), "pace": random.lognormal(0, 0.15, 10), "fold": fold}
    data = space[1].solve([0, 3, 7, 14, 21, 28], BLED | mice, noise=True, seed=seed).to_frame()
    data = data.rename(columns={"replicate": "mouse"}).assign(ko=ko.repeat(6))
    return sojourn.select(space, data, seed=seed, draws=500, workers=1).marginals["differs"]["no"]


def bleeds(fold, count):
    """Five mice in each group, each bled six times. They differ in their cells by 50%, and in their pace by 15%."""
    seconds, found = once(lambda: np.array([_no_difference(fold, seed) for seed in range(3 if is_quick() else count)]))
    claims = np.count_nonzero(found < 0.05)
    target = judged("at most 5%", claims <= 0.05 * len(found)) if fold == 1 else ""
    accuracy = f"P(no difference) < 0.05 in {claims} of {len(found)}; median {np.median(found):.2g}"
    yield Row(f"A {fold:g}-fold effect", duration(seconds / len(found)), target=target, accuracy=accuracy)


def generations():
    """The data were simulated cell by cell, with exact lognormal waits."""
    truth = {
        "N0": 1e4,
        "s": 0.1,
        "T0": 40,
        "Tb": 10,
        "X0": 70,
        "XQ": 40,
        "c0": 0.25,
        "cb": 0.2,
        "cx": 0.5,
        "k": 0.01,
        "p": 0.25,
    }
    data = pd.read_csv(reference("../faults/generations/data.csv")).rename_axis("well").reset_index()
    model = sojourn.load(Path(__file__).parents[1] / "examples/generations.sj")
    model.likelihood(data)
    seconds, fit = once(lambda: model.fit(data, seed=1, workers=1))
    missed = [
        name
        for name, value in truth.items()
        if not fit.parameters[name]["lower"] < value < fit.parameters[name]["upper"]
    ]
    yield alone("Dye dilution, with 15 wells", seconds, 30, f"outside their intervals: {', '.join(missed) or 'none'}")


CASES = {
    "linear": linear,
    "calibration": calibration,
    "null": functools.partial(bleeds, 1, 100),
    "effect": functools.partial(bleeds, 1.5, 10),
    "generations": generations,
}
