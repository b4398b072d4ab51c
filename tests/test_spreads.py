"""Gamma and lognormal waits, against SciPy's laws; and the solver of long chains, against the matrix exponential."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, linalg, stats

import sojourn

SHARES = np.linspace(0.002, 0.998, 60)


def law(family, mean, cv):
    if family == "gamma":
        return stats.gamma(cv**-2, scale=mean * cv**2)
    return stats.lognorm(np.sqrt(np.log1p(cv**2)), scale=mean / np.sqrt(1 + cv**2))


def decay(family, prior, more=""):
    return sojourn.parse(f"species X = 1\nT = 3\nc ~ {prior}\nX -> 0 @ {family}(cv = c, mean = T)\n{more}")


@pytest.mark.parametrize(("family", "widest"), [("gamma", 2), ("lognormal", 1.5)])
def test_the_distribution_function_is_within_a_hundredth_over_the_whole_prior(family, widest):
    model = decay(family, f"uniform(0.1, {widest})")
    for cv in [0.1, 0.25, 0.5, 1, widest, *np.exp(np.random.default_rng(1).uniform(-2.3, np.log(widest), 25))]:
        left = model.solve(law(family, 3, cv).ppf(SHARES), {"c": [cv]})["X"][0]
        assert abs(1 - left - SHARES).max() < (0.001 if family == "lognormal" and cv < 0.8 else 0.01)


@pytest.mark.parametrize("family", ["gamma", "lognormal"])
@pytest.mark.parametrize("cv", [0.05, 0.2, 0.33, 0.8, 1, 1.3])
def test_the_mean_and_the_cv_are_exact(family, cv):
    wait = decay(family, "uniform(0.2, 0.3)").waits({"c": cv})["X"]
    assert (wait.mean, wait.cv) == pytest.approx((3, cv), rel=1e-8)


@pytest.mark.parametrize("start", ["synchronous", "uniform", "stationary"])
def test_a_whole_shape_is_erlangs_law_whatever_room_the_prior_makes(start):
    text = f"species X = 1\nstart {start}\nc ~ uniform(0.2, 1.4)\nX -> 0 @ 0.1\nX -> 2 X @ "
    expected = sojourn.parse(text + "erlang(0.5, 4)").moments([1, 5], {"c": 1})["value"]
    gamma = sojourn.parse(text + "gamma(mean = 2, cv = c)")
    assert gamma.moments([1, 5], {"c": 0.5})["value"].tolist() == pytest.approx(expected.tolist(), rel=1e-9)
    assert gamma.moments([1, 5], {"c": [0.5]})["value"].tolist() == pytest.approx(expected.tolist(), rel=1e-5)


def test_a_race_of_two_has_the_product_of_their_survivals():
    model = decay("lognormal", "uniform(0.2, 0.6)", "species Y = 0\nrace X\nX -> Y @ gamma(mean = 4, cv = c)")
    first, second = law("lognormal", 3, 0.4), law("gamma", 4, 0.4)
    solved = model.solve([2, 60], {"c": [0.4]})
    assert solved["X"][0, 0] == pytest.approx(first.sf(2) * second.sf(2), abs=2e-3)
    assert solved["Y"][0, 1] == pytest.approx(integrate.quad(lambda t: second.pdf(t) * first.sf(t), 0, 60)[0], abs=2e-3)


@pytest.mark.parametrize("family", ["gamma", "lognormal"])
def test_one_fit_finds_the_spread_and_its_gradient_is_right(family):
    model = decay(family, "uniform(0.15, 1.2)", "m ~ uniform(0.5, 2)\nobserve y ~ normal(m * X, 0.01)")
    times = np.linspace(0.5, 7, 30)
    data = pd.DataFrame(
        {"time": times, "y": law(family, 3, 0.37).sf(times) + np.random.default_rng(2).normal(0, 0.01, 30)}
    )
    summary = model.fit(data, seed=1, draws=500).parameters["c"]
    assert abs(summary["mean"] - 0.37) < 3 * summary["sd"] < 0.03
    likelihood = model.likelihood(data)
    for cv in (0.31, 0.5, 0.8, 1):  # at a whole shape, the slope is that towards a smaller CV
        difference = (likelihood([cv, 1]) - likelihood([cv - 1e-6, 1])) / 1e-6
        assert likelihood.gradient([cv, 1])[0] == pytest.approx(difference, rel=1e-3)


def test_a_cv_beyond_the_stages_of_its_prior_is_refused():
    with pytest.raises(sojourn.ModelError, match=r"stages for a CV from 0\.3 to 0\.6"):
        decay("gamma", "uniform(0.3, 0.6)").solve([1], {"c": [0.1]})


CHAIN = """
species A = 50, B = 0
k ~ uniform(0, 1e9)
0 -> A @ 3
A -> 2 B @ erlang(0.5, 30)
B -> A @ k
observe y ~ lognormal(log(B), 1)
"""


@pytest.mark.parametrize("k", [0.01, 2, 1e5])
def test_a_long_chain_has_the_solution_of_the_matrix_exponential(k):
    matrix = np.diag([*[-15.0] * 30, -k, 0]) + np.diag([*[15.0] * 29, 30, 0], -1)
    matrix[0, 30:] = k, 3
    times = [0, 1.5, 4, 9]
    expected = np.array([linalg.expm(matrix * time) @ np.r_[50, np.zeros(30), 1] for time in times])
    solved = sojourn.parse(CHAIN).solve(times, {"k": k})
    assert solved["A"] == pytest.approx(expected[:, :30].sum(axis=1), rel=1e-9 if k < 10 else 1e-4)
    assert solved["B"] == pytest.approx(expected[:, 30], rel=1e-9 if k < 10 else 1e-4)


def test_a_tiny_amount_keeps_its_digits_and_no_lane_depends_on_another():
    model = sojourn.parse("species A = 1, B = 0\nk = 1\nA -> B @ erlang(k, 40)")
    rates = [1, 30, 1e-2, 1e6]
    together = model.solve([0.05, 1], {"k": rates})["B"]
    assert together[0] == pytest.approx(stats.gamma(40, scale=1 / 40).cdf([0.05, 1]), rel=1e-9, abs=0)
    assert together.tolist() == [model.solve([0.05, 1], {"k": k})["B"].tolist() for k in rates]
