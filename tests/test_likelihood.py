import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sojourn
from sojourn.runtime.priors import Prior

DEATH = "species X = n0\nn0 = 10\nk ~ uniform(0, 2)\nX -> 0 @ k"
SUMMARY = pd.DataFrame(
    {"time": [1, 1, 2], "statistic": ["mean", "variance", "mean"], "variable": "X", "value": [6, 2, 3], "error": 0.5}
)


def exact(k, n0=10):
    alive = np.exp(-k)
    return stats.norm.logpdf([6, 2, 3], [n0 * alive, n0 * alive * (1 - alive), n0 * alive**2], 0.5).sum()


def test_one_vector_a_batch_and_a_pickled_copy_agree_with_the_closed_form():
    loglik, rates = sojourn.parse(DEATH).likelihood(SUMMARY), np.linspace(0.1, 2, 300)
    batch = loglik(rates[:, None], workers=2)
    assert loglik.parameters == ("k",)
    assert batch == pytest.approx([exact(k) for k in rates], abs=1e-3)
    assert batch.tolist() == [pickle.loads(pickle.dumps(loglik))([k]) for k in rates[:3]] + [*map(loglik, rates[3:])]
    assert loglik.gradient([0.5]) == pytest.approx((exact(0.5 + 1e-6) - exact(0.5 - 1e-6)) / 2e-6, rel=1e-4)


def test_a_column_sets_a_parameter_for_its_rows():
    loglik = sojourn.parse(DEATH).likelihood(pd.concat([SUMMARY.assign(n0=10), SUMMARY.assign(n0=12)]))
    assert loglik([0.5]) == pytest.approx(exact(0.5) + exact(0.5, 12), abs=1e-4)


def test_a_failed_solve_is_counted_and_never_a_number():
    loglik = sojourn.parse(DEATH).likelihood(SUMMARY)
    with pytest.warns(sojourn.SojournWarning, match="failed"):
        found = loglik([[0.5], [-1], [np.nan], [0.6]])
    assert found.tolist() == pytest.approx([exact(0.5), -np.inf, -np.inf, exact(0.6)], abs=1e-4)
    assert loglik.failures == 2


def test_reference_log_likelihoods(reference):
    for name, rows in pd.read_csv(reference / "division/loglik.csv").groupby("model"):
        loglik = sojourn.load(reference / f"division/{name}.sj").likelihood(reference / "division/summary.csv")
        assert loglik(rows[["l"]]) == pytest.approx(rows["loglik"].to_numpy(), rel=2e-5, abs=1e-3)


PRIORS = {
    Prior("uniform", (1, 3)): stats.uniform(1, 2),
    Prior("loguniform", (0.1, 10)): stats.loguniform(0.1, 10),
    Prior("normal", (1, 2)): stats.norm(1, 2),
    Prior("normal", (0, 1), (8, np.inf)): stats.truncnorm(8, np.inf),
    Prior("halfnormal", (2,)): stats.halfnorm(scale=2),
    Prior("lognormal", (1, 0.5)): stats.lognorm(0.5, scale=np.e),
    Prior("beta", (2, 5)): stats.beta(2, 5),
    Prior("gamma", (3, 2)): stats.gamma(3, scale=0.5),
    Prior("exponential", (4,)): stats.expon(scale=0.25),
    Prior("laplace", (1, 2)): stats.laplace(1, 2),
    Prior("loglaplace", (1, 0.5)): stats.loglaplace(2, scale=np.e),
    Prior("cauchy", (1, 2)): stats.cauchy(1, 2),
    Prior("rayleigh", (2,)): stats.rayleigh(scale=2),
}


@pytest.mark.parametrize("prior", PRIORS, ids=str)
def test_priors_have_stans_arguments(prior):
    z = np.linspace(-4, 4, 9)
    values = prior.from_normal(z)
    assert values == pytest.approx(PRIORS[prior].ppf(stats.norm.cdf(z)))
    assert prior.cdf(values) == pytest.approx(stats.norm.cdf(z))
    assert np.ptp(prior.log_shape(values, np.log) - PRIORS[prior].logpdf(values)) < 1e-8
