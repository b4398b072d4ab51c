"""Censored readings, shares and the laws of counts out of so many, against SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import sojourn


def likelihood(noise, cells, **columns):
    model = sojourn.parse(f"a ~ uniform(0, 1e9)\nb ~ uniform(0, 1e9)\nn = 40\nobserve y ~ {noise}")
    return model.likelihood(pd.DataFrame({"time": 1, "y": cells, **columns}))


CONTINUOUS = {
    "normal(a, b)": stats.norm,
    "lognormal(log(a), b)": lambda a, b: stats.lognorm(b, scale=a),
    "laplace(a, b)": stats.laplace,
    "loglaplace(log(a), b)": lambda a, b: stats.loglaplace(1 / b, scale=a),
    "student_t(3, a, b)": lambda a, b: stats.t(3, a, b),
    "student_t(0.5, a, b)": lambda a, b: stats.t(0.5, a, b),
    "student_t(500, a, b)": lambda a, b: stats.t(500, a, b),
}


def assert_gradient(function, theta):
    steps = 1e-6 * np.diag(theta)
    differences = (function(theta + steps) - function(theta - steps)) / (2e-6 * np.array(theta))
    assert function.gradient(theta) == pytest.approx(differences, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("noise", CONTINUOUS)
def test_a_censored_number_has_the_chance_of_its_tail(noise):
    function = likelihood(noise, ["<0.5", "> 4", "1.5", "≤0,8"])
    for theta in ([0.5, 1], [1, 0.3], [0.3, 0.2], [6, 0.25], [2, 30]):
        law = CONTINUOUS[noise](*theta)
        expected = law.logcdf(0.5) + law.logsf(4) + law.logpdf(1.5) + law.logcdf(0.8)
        assert function(theta) == pytest.approx(expected, abs=1e-6)
    assert_gradient(function, [1.0, 0.7])


def test_a_limit_far_out_keeps_its_tiny_chance_and_a_model_of_zero_lies_below_any():
    assert likelihood("normal(a, b)", ["<1"])([101, 1]) == pytest.approx(special.log_ndtr(-100), rel=1e-10)
    assert likelihood("lognormal(log(a), b)", ["<1"])([0, 1]) == 0


COUNTS = {
    "poisson(a + 0 * b)": (lambda a, b: stats.poisson(a), [[0.01, 1], [5, 1], [12, 1], [90, 1]]),
    "negbinomial(a, b)": (lambda a, b: stats.nbinom(b, b / (a + b)), [[5, 2], [300, 0.05], [0.2, 0.3], [20, 1e6]]),
    "binomial(n, a + 0 * b)": (lambda a, b: stats.binom(40, a), [[0.01, 1], [0.12, 1], [0.5, 1], [0.93, 1]]),
}


@pytest.mark.parametrize("noise", COUNTS)
def test_a_censored_count_leaves_out_its_limit_unless_it_says_otherwise(noise):
    family, thetas = COUNTS[noise]
    function = likelihood(noise, ["<5", "<=5", ">20", ">=20", "<0.5", "7"])
    for theta in thetas:
        law = family(*theta)
        expected = law.logcdf([4, 5, 0]).sum() + law.logsf([20, 19]).sum() + law.logpmf(7)
        assert function(theta) == pytest.approx(expected, abs=1e-5)
    assert_gradient(function, thetas[1])


def test_large_censored_counts():
    assert likelihood("poisson(a + 0 * b)", [">1000000"])([1e6 - 900, 1]) == pytest.approx(
        stats.poisson(1e6 - 900).logsf(1e6), abs=1e-6
    )


def test_counts_out_of_so_many():
    hits, trials = np.array([0, 3, 12, 7]), np.array([10, 9, 12, 2000])
    binomial = likelihood("binomial(n, a + 0 * b)", hits, n=trials)
    assert binomial([0.3, 1]) == pytest.approx(stats.binom(trials, 0.3).logpmf(hits).sum())
    beta = likelihood("betabinomial(n, a, b)", hits, n=trials)
    assert beta([0.7, 2.5]) == pytest.approx(stats.betabinom(trials, 0.7, 2.5).logpmf(hits).sum())
    assert_gradient(beta, [0.7, 2.5])
    assert likelihood("binomial(n, a + 0 * b)", [41])([0.5, 1]) == -np.inf


def test_percentages_under_the_logit_normal_law():
    shares = np.array([0.0204, 0.5, 0.997])
    expected = stats.norm(special.logit(0.3), 0.8).logpdf(special.logit(shares)) - np.log(shares * (1 - shares))
    below = stats.norm(special.logit(0.3), 0.8).logcdf(special.logit(0.01))
    function = likelihood("logitnormal(logit(a), b)", ["2.04%", "50 %", "99,7%", "<1%"])
    assert function([0.3, 0.8]) == pytest.approx(expected.sum() + below)


def test_counts_that_were_scaled_by_beads():
    counts = np.array([0.4, 12.7, 0])
    expected = special.xlogy(counts, 0.3) - 0.3 - special.gammaln(counts + 1)
    assert likelihood("poisson(a + 0 * b)", counts)([0.3, 1]) == pytest.approx(expected.sum())
    assert sojourn.summarize(pd.DataFrame({"time": 1, "X": counts}))["value"][0] == pytest.approx(counts.mean())


@pytest.mark.parametrize(
    "noise",
    ["binomial(50, X)", "betabinomial(50, 20 * X, 20 * (1 - X))", "logitnormal(logit(X), 0.3)", "poisson(9 * X)"],
)
def test_simulated_readings_are_fitted_and_judged(noise):
    model = sojourn.parse(f"species X = 0.9\nk ~ uniform(0, 2)\nX -> 0 @ k\nobserve y ~ {noise}")
    data = model.solve(np.linspace(0, 5, 12), {"k": 0.5}, noise=True, runs=5, seed=3).to_frame()[["time", "y"]]
    if "beta" not in noise:
        limit = data["y"].quantile(0.3, interpolation="higher")
        data["y"] = [f"<{limit}" if value < limit else value for value in data["y"]]
    fit = model.fit(data, seed=1, draws=500)
    assert abs(fit.parameters["k"]["mean"] - 0.5) < 3 * fit.parameters["k"]["sd"] < 0.2
    assert fit.goodness.fits
    wrong = sojourn.parse(model.text.replace("X = 0.9", "X = 0.3")).fit(data, seed=1, draws=500)
    assert wrong.goodness.fits is False


@pytest.mark.parametrize(
    ("noise", "cells", "columns", "message"),
    [
        ("normal(a, b)", ["5%", "7"], {}, "row 1, column 'y': '7' has no % sign"),
        ("logitnormal(a, b)", ["25"], {}, "shares between 0 and 1"),
        ("betabinomial(n, a, b)", ["<3"], {}, "no censored readings"),
        ("poisson(a + b)", ["<0"], {}, "counts from 0"),
        ("binomial(n, a * b)", [1], {"n": ["<5"]}, "only a measurement can be censored"),
    ],
)
def test_readings_that_cannot_be_are_refused(noise, cells, columns, message):
    with pytest.raises(sojourn.SojournError, match=message):
        likelihood(noise, cells, **columns)
