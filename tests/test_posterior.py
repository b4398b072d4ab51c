import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sojourn

MEANS = np.array([100.055, 0.2895, 0.3201, 0.1064, 1.007, 0.4685])
SDS = np.array([0.494, 0.076, 0.034, 0.0114, 0.406, 0.267])


@pytest.mark.parametrize("sampler", ["nested", "nuts", "dynesty"])
def test_yeast(examples, sampler):
    # X0 has a long flat tail: at the default number of draws, its upper bound scatters by 0.007 over seeds.
    fit = sojourn.load(examples / "yeast.sj").fit(examples / "yeast.csv", sampler=sampler, seed=1, draws=40_000)
    summary = fit.summary()
    assert (abs(summary["mean"] - MEANS) < 0.1 * SDS).all() and fit.solver_failures == 0
    assert summary.loc["X0", ["lower", "upper"]].tolist() == pytest.approx([0.166, 0.464], abs=0.015)
    assert fit.parameters["X0"]["hpd"] == pytest.approx([0.15, 0.44], abs=0.02)
    assert fit.correlations().loc["mu", ["X0", "Yxs"]].tolist() == pytest.approx([-0.91, 0.41], abs=0.07)
    posterior = fit.to_arviz().posterior["mu"]
    assert float(posterior.mean()) == pytest.approx(0.3201, abs=0.0034)
    if sampler == "nuts":
        assert fit.log_evidence is None and posterior.shape[0] == 4 and (summary["r_hat"] < 1.01).all()
    else:
        assert fit.log_evidence == pytest.approx(-15.045, abs=0.1)
        assert fit.to_dynesty().logz[-1] == pytest.approx(-15.045, abs=0.8)


def test_nuts_says_when_its_chains_disagree():
    model = sojourn.parse("species X = a\na ~ normal(0, 1)\nobserve y ~ normal(X^2, 0.01)")
    fits = (model.fit(pd.DataFrame({"time": [0], "y": [1]}), sampler="nuts", seed=s, draws=400) for s in range(3))
    assert any("chains disagree" in note for fit in fits for note in fit.warnings)


def test_a_conjugate_model_gives_its_closed_forms():
    model = sojourn.parse("species X = 0\nv ~ normal(0, 1)\nX' = v\nobserve X ~ normal(X, 1)")
    fit = model.fit(pd.DataFrame({"time": [1, 1, 1], "X": [1, 2, 3]}), seed=1)
    assert (fit.parameters["v"]["mean"], fit.parameters["v"]["sd"]) == pytest.approx((1.5, 0.5), abs=0.02)
    assert fit.information == pytest.approx(np.log(2) + (0.25 + 2.25 - 1) / 2, abs=0.03)
    top = stats.norm.logpdf([1, 2, 3], 2).sum()
    assert (fit.best_fit["v"], fit.aic, fit.bic) == pytest.approx((2, 2 - 2 * top, np.log(3) - 2 * top), abs=2e-3)
    assert fit.residuals()["residual"].tolist() == pytest.approx([-1, 0, 1], abs=2e-3)
    for prior, mean, variance in ((False, 3, 1), (True, 0, 4)):
        bands = fit.predict([2], prior=prior, draws=40_000).set_index("band")
        for band, sd in (("curve", np.sqrt(variance)), ("measurement", np.sqrt(variance + 1))):
            wanted = stats.norm.ppf([0.025, 0.125, 0.25, 0.5, 0.75, 0.875, 0.975], mean, sd)
            assert bands.loc[band, "lower_95":"upper_95"].tolist() == pytest.approx(wanted, abs=0.1)


def test_simulation_based_calibration_gives_uniform_ranks():
    priors = "x0 ~ lognormal(-2, 0.5)\nr ~ gamma(4, 4)\ns ~ halfnormal(0.2) in [0.02, 1]"
    model = sojourn.parse(f"species X = x0\n{priors}\nX' = r * X * (1 - X)\nobserve X ~ normal(X, s)")
    random, ranks = np.random.default_rng(0), []
    for seed in range(120):
        truth = {name: float(prior.quantile([random.random()])[0]) for name, prior in model.priors.items()}
        data = model.solve(np.arange(1, 7), truth, noise=True, seed=seed).to_frame()
        fit = model.fit(data, seed=seed, draws=1000, workers=1)
        ranks.append(fit.weights @ (fit.samples < [*truth.values()]))
    assert min(stats.kstest(column, "uniform").pvalue for column in np.transpose(ranks)) > 0.005


def test_a_seed_gives_the_same_fit_on_any_number_of_workers(examples):
    model = sojourn.load(examples / "tcell.sj")
    one, two = (model.fit(examples / "tcell_counts.csv", seed=3, workers=workers) for workers in (1, 2))
    assert one.to_dict() == two.to_dict()
