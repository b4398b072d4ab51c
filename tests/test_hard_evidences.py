"""Shapes that mislead one sampler or another, against quadrature. Each must be right at the least effort too."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import solve_ivp
from scipy.special import logsumexp, wrightomega

import sojourn
from sojourn.base.options import SamplerOptions
from sojourn.inference.fitting.estimation import estimate
from sojourn.inference.samplers.effort import Effort


def grid(low, high, count):
    return low + (high - low) * (np.arange(count) + 0.5) / count


def log_mean(heights):
    return logsumexp(heights) - np.log(heights.size)


def noisy(times, curve, sd):
    return pd.DataFrame({"time": times, "X": curve + np.random.default_rng(5).normal(0, sd, len(times))})


def heights(data, curve, sd):
    return sum(stats.norm.logpdf(value, curve(time), sd) for time, value in data.to_numpy())


def oscillator():
    times = np.sort(np.random.default_rng(1).uniform(0, 25, 30))
    data = noisy(times, np.cos(6.1 * times), 0.2)
    text = "species X = 1, V = 0\nw ~ uniform(0.1, 9)\nX' = V\nV' = -w^2 * X\nobserve X ~ normal(X, 0.2)"
    return text, data, log_mean(heights(data, lambda t: np.cos(grid(0.1, 9, 50_000) * t), 0.2))


def predator():
    def prey(rate):
        def slopes(t, y):
            return [rate - 0.03 * np.exp(y[1]), 0.02 * np.exp(y[0]) - 1.6]

        return solve_ivp(slopes, (0, 30), np.log([25, 5]), "DOP853", times, rtol=1e-9, atol=1e-9).y[0]

    times = np.sort(np.random.default_rng(2).uniform(0, 30, 25))
    logs = noisy(times, prey(2.2), 0.2)["X"]
    text = "species X = 25, L = 5\na ~ uniform(0, 3)\nX' = a * X - 0.03 * X * L\nL' = 0.02 * X * L - 1.6 * L\n"
    near = np.array([stats.norm.logpdf(logs, prey(rate), 0.2).sum() for rate in grid(2.18, 2.22, 30)])
    data = pd.DataFrame({"time": times, "X": np.exp(logs)})
    return text + "observe X ~ lognormal(log(X), 0.2)", data, log_mean(near) + np.log(0.04 / 3) - logs.sum()


def decay(rate, priors, sd, log_density):
    times = np.arange(1.0, 13)
    data = noisy(times, 50 * np.exp(-0.2 * times), sd)
    rates = grid(0.15, 0.25, 50_000)
    found = log_mean(heights(data, lambda t: 50 * np.exp(-rates * t), sd) + log_density(rates)) + np.log(0.1)
    return f"species X = 50\n{priors}\nX' = -{rate} * X\nobserve X ~ normal(X, {sd})", data, found


def wide_prior():
    return decay("k", "k ~ uniform(0, 1e8)", 0.5, lambda k: -np.log(1e8))


def ridge(sd=0.5):
    return decay("a * b", "a ~ uniform(0, 8)\nb ~ uniform(0, 8)", sd, lambda k: np.log(np.log(64 / k) / 64))


def thin_ridge():
    return ridge(0.005)


def shelf():
    times = np.arange(1.0, 9)
    data = noisy(times, 60 * times / (8 + times), 2.5)
    top, half = np.ix_(grid(0, 1_000, 2_000), grid(0, 1_000, 2_000))
    text = "species S = 0\na ~ uniform(0, 1000)\nb ~ uniform(0, 1000)\nobserve X ~ normal(a * t / (b + t), 2.5)"
    return text, data, log_mean(heights(data, lambda t: top * t / (half + t), 2.5))


def many_modes():
    text = "species X = 0\na ~ uniform(0, 1)\nb ~ uniform(0, 1)\n"
    text += "observe y ~ normal(cos(33 * a), 0.01)\nobserve z ~ normal(cos(33 * b), 0.01)"
    one = log_mean(stats.norm.logpdf(0.4, np.cos(33 * grid(0, 1, 200_000)), 0.01))
    return text, pd.DataFrame({"time": [0], "y": 0.4, "z": 0.4}), 2 * one


def funnel():
    data = pd.DataFrame({"time": [1.0, 3.0], "X": [0.4, 1.7]})
    text = (
        "species S = 0\ns ~ loguniform(1e-6, 10)\na ~ normal(0, 1)\nb ~ normal(0, 1)\nobserve X ~ normal(a + b * t, s)"
    )
    shared = 1 + np.outer(data["time"], data["time"])
    spreads = np.exp(grid(np.log(1e-6), np.log(10), 300))
    each = [stats.multivariate_normal.logpdf(data["X"], cov=shared + s**2 * np.eye(2)) for s in spreads]
    return text, data, log_mean(np.array(each))


def exchangeable_decays():
    times = np.geomspace(0.05, 50, 20)
    data = noisy(times, 10 * np.exp(-np.outer(times, [3, 0.5, 0.1])).sum(axis=1), 0.6)
    lines = [f"species U{i} = 10\nk{i} ~ loguniform(0.01, 30)\nU{i} -> 0 @ k{i}" for i in range(3)]
    rates = np.ix_(*[np.exp(grid(np.log(0.01), np.log(30), 110))] * 3)
    found = log_mean(heights(data, lambda t: sum(10 * np.exp(-rate * t) for rate in rates), 0.6))
    return "\n".join([*lines, "observe X ~ normal(U0 + U1 + U2, 0.6)"]), data, found


def saturation():
    times = np.arange(1.0, 13)
    data = noisy(times, np.maximum(60 - 7 * times, 0), 1)
    speeds = grid(6, 8, 2_000)
    found = log_mean(heights(data, lambda t: 1e-5 * wrightomega(np.log(6e6) + (60 - speeds * t) / 1e-5), 1))
    text = "species X = 60\nV ~ uniform(0, 40)\nX -> 0 @ propensity(V * X / (1e-5 + X))\nobserve X ~ normal(X, 1)"
    return text, data, found + np.log(2 / 40)


def stiff_bystander():
    text = "species D = 1, X = 1e5\nk ~ loguniform(1e-2, 1e7)\nD -> 0 @ k\nX -> 2 X @ 0.02\n"
    data = pd.DataFrame({"time": [250], "X": 1.5e7})
    return text + "observe X ~ lognormal(log(X), 0.1)", data, stats.lognorm.logpdf(1.5e7, 0.1, scale=1e5 * np.exp(5))


CASES = [oscillator, predator, wide_prior, ridge, thin_ridge, shelf, many_modes, funnel, exchangeable_decays]


@pytest.mark.parametrize("case", [*CASES, saturation, stiff_bystander])
def test_the_evidence_is_right_at_each_effort(case):
    text, data, wanted = case()
    model = sojourn.parse(text)
    quick = [estimate(model.likelihood(data), SamplerOptions(seed=seed), Effort.QUICK).findings for seed in (1, 2)]
    alone = model.fit(data, seed=1)
    for found in (alone, *quick):
        assert abs(found.log_evidence - wanted) <= max(0.1, 4 * found.log_evidence_error)
        assert found.log_evidence_error <= 0.1 and not found.solver_failures
    assert [estimate.method for estimate in alone.methods] == ["importance sampling", "nested sampling"]


def test_a_posterior_that_no_mixture_covers_is_annealed():
    """The data fix only a sum of eight parameters, whose prior is that of Irwin and Hall."""
    names = [f"k{index}" for index in range(8)]
    priors = "".join(f"{name} ~ uniform(0, 1)\n" for name in names)
    model = sojourn.parse(f"{priors}observe X ~ normal({' + '.join(names)}, 0.0001)")
    wanted = stats.irwinhall(8).logpdf(3)
    likelihood = model.likelihood(pd.DataFrame({"time": [0], "X": [3]}))
    found = estimate(likelihood, SamplerOptions(seed=1), Effort.QUICK).findings
    assert found.methods[0].method == "annealing"
    assert found.log_evidence == pytest.approx(wanted, abs=0.1) and found.log_evidence_error < 0.05


def test_the_interval_along_a_thin_ridge_is_whole():
    text, data, _ = thin_ridge()
    found = sojourn.parse(text).fit(data, seed=2).parameters["a"]
    # Along a·b = 0.2, ln a is uniform between the bounds.
    assert np.log([found["lower"], found["upper"]]) == pytest.approx(
        np.log(0.025 * 320 ** np.array([0.025, 0.975])), abs=0.1
    )


def test_a_small_selection_fits_each_member_as_fit_does():
    text, data, _ = ridge()
    space = sojourn.parse_space(f"vary n in 1..3\n{text}\nspecies Z = 1\nZ -> 0 @ erlang(1, n)")
    ranking = sojourn.select(space, data, seed=5)
    assert ranking.probabilities == pytest.approx(np.full(3, 1 / 3), abs=0.015)
    assert ranking.best.log_evidence == ranking.best.model.fit(data, seed=5).log_evidence
