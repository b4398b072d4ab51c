import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import solve_ivp

import sojourn


@pytest.mark.parametrize("k", 10.0 ** np.arange(-3, 8))
def test_exchange_at_any_speed(k):
    times = np.array([1e-6, 0.01, 1, 100])
    found = sojourn.parse("species A = 1, B = 0\nk = 1\nA <-> B @ k, k").solve(times, {"k": k})
    assert found["A"] == pytest.approx((1 + np.exp(-2 * k * times)) / 2, abs=2e-6)


@given(st.floats(0.01, 20), st.floats(1e-6, 10), st.lists(st.floats(0, 30), min_size=1, max_size=6))
def test_logistic_growth(rate, start, times):
    model = sojourn.parse("species X = x0\nr = 1\nx0 = 1\nX' = r * X * (1 - X)")
    wanted = 1 / (1 + (1 / start - 1) * np.exp(-rate * np.array(times)))
    assert model.solve(times, {"r": rate, "x0": start})["X"] == pytest.approx(wanted, rel=2e-5)


def test_dimerisation_has_half_the_rate():
    assert sojourn.parse("species A = 4\n2 A -> 0 @ 0.5").solve([3])["A"] == pytest.approx(4 / (1 + 0.5 * 4 * 3))


def test_a_hill_term_stays_finite_as_its_species_vanishes():
    found = sojourn.parse("species S = 1, P = 0\nS' = -5 * S\nP' = S^2.5 / (1 + S^2.5)").solve([1e4])
    assert found["P"] == pytest.approx(np.log(2) / 12.5, rel=1e-5)


def test_doses_give_one_trajectory_on_any_grid():
    model = sojourn.parse("species X = 0\nX' = -X\nat 0: X = X + 1\nat 1: X = X + 2\nat 1.5: X = X + 4")
    for times in (np.array([0, 1, 2.0]), np.array([2.0]), np.linspace(0, 2, 41)):
        wanted = sum(dose * np.exp(at - times) * (times >= at) for at, dose in ((0, 1), (1, 2), (1.5, 4)))
        assert model.solve(times)["X"] == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize("tolerance", [1e-6, 1e-12])
def test_robertson(tolerance):
    model = sojourn.parse("species A = 1, B = 0, C = 0\nA -> B @ 0.04\n2 B -> B + C @ 6e7\nB + C -> A + C @ 1e4")

    def slope(t, y):
        flows = 0.04 * y[0], 3e7 * y[1] ** 2, 1e4 * y[1] * y[2]
        return [flows[2] - flows[0], flows[0] - flows[1] - flows[2], flows[1]]

    times = np.logspace(-3, 6, 10)
    wanted = solve_ivp(slope, (0, 1e6), [1, 0, 0], "Radau", times, rtol=1e-9, atol=1e-14).y
    assert np.array([*model.solve(times, tolerance=tolerance).values()]) == pytest.approx(wanted, rel=1e-5, abs=1e-12)


def test_van_der_pol():
    times, model = [500, 1000, 2000], sojourn.parse("species x = 2, v = 0\nx' = v\nv' = 1000 * (1 - x^2) * v - x")
    wanted = solve_ivp(
        lambda t, y: [y[1], 1e3 * (1 - y[0] ** 2) * y[1] - y[0]],
        (0, 2000),
        [2, 0],
        "Radau",
        times,
        rtol=1e-8,
        atol=1e-10,
    )
    assert model.solve(times)["x"] == pytest.approx(wanted.y[0], rel=1e-4)


NOISES = {
    "normal(X, s)": lambda x, s: stats.norm(x, s),
    "lognormal(log(X), s)": lambda x, s: stats.lognorm(s, scale=x),
    "laplace(X, s)": lambda x, s: stats.laplace(x, s),
    "loglaplace(log(X), s)": lambda x, s: stats.loglaplace(1 / s, scale=x),
    "student_t(3, X, s)": lambda x, s: stats.t(3, x, s),
    "poisson(s * X)": lambda x, s: stats.poisson(s * x),
    "negbinomial(X, s)": lambda x, s: stats.nbinom(s, s / (s + x)),
}


@pytest.mark.parametrize("noise", NOISES)
def test_noise_densities_gradients_and_draws(noise):
    priors = "x0 ~ uniform(1, 50)\nk ~ uniform(0, 1)\ns ~ uniform(0, 3)"
    model = sojourn.parse(f"species X = x0\n{priors}\nX' = -k * X\nobserve X ~ {noise}")
    data, theta = pd.DataFrame({"time": [2, 1, 1, 3, 0], "X": [11, 13, 17, np.nan, 19]}), np.array([20, 0.3, 0.8])

    def exact(x0, k, s):
        law = NOISES[noise](x0 * np.exp(-k * data["time"]), s)
        return np.nansum(getattr(law, "logpmf" if hasattr(law.dist, "pmf") else "logpdf")(data["X"]))

    loglik = model.likelihood(data, tolerance=1e-10)
    assert loglik(theta) == pytest.approx(exact(*theta), abs=1e-7)
    differences = [(exact(*theta + step) - exact(*theta - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    assert loglik.gradient(theta) == pytest.approx(differences, rel=1e-5, abs=1e-8)
    draws = model.solve([0], {"x0": 20, "k": 0.3, "s": 0.8}, noise=True, runs=4000, seed=1)["X"]
    assert np.mean(draws <= 19) == pytest.approx(NOISES[noise](20, 0.8).cdf(19), abs=0.035)


def test_yeast_log_likelihoods_and_a_stiff_gradient(examples):
    loglik = sojourn.load(examples / "yeast.sj").likelihood(examples / "yeast.csv")
    thetas = np.array([[100, 0.2, 0.35, 0.09, 2, 0.5], [99.5, 0.9, 0.85, 0.004, 1, 1]])
    assert loglik(thetas) == pytest.approx([-10.30274, -13163.634], abs=2e-3, rel=0)
    for theta in thetas:
        steps = np.diag(1e-4 * theta)
        differences = (loglik(theta + steps) - loglik(theta - steps)) / (2 * steps.diagonal())
        assert loglik.gradient(theta) == pytest.approx(differences, rel=2e-3, abs=0.05)
    assert loglik.failures == 0
