"""Parameters by a column, and priors that read other parameters."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from commands import run
from scipy import integrate, stats

import sojourn
from sojourn import plots

LEVELS = "mu ~ normal(0, 2)\ntau ~ halfnormal(1)\na ~ normal(mu, tau) by mouse\nobserve y ~ normal(a, 0.5)"


def levels(groups, seed=1):
    random = np.random.default_rng(seed)
    mouse = np.repeat(np.arange(groups), 3)
    y = random.normal(1, 0.7, groups)[mouse] + random.normal(0, 0.5, len(mouse))
    return pd.DataFrame({"time": np.tile([0, 1, 2], groups), "mouse": [f"m{i}" for i in mouse], "y": y})


def over_tau(data, covariance):
    """The evidence and the posterior mean of tau, which has a half-normal prior."""
    taus = np.linspace(0, 5, 401)
    logs = np.array([stats.multivariate_normal(cov=covariance(tau)).logpdf(data["y"]) for tau in taus])
    weights = np.exp(logs - logs.max()) * stats.halfnorm.pdf(taus)
    total = integrate.trapezoid(weights, taus)
    return np.log(total) + logs.max(), integrate.trapezoid(taus * weights, taus) / total


def same(column):
    return np.equal.outer(column.to_numpy(object), column.to_numpy(object)).astype(float)


def of_levels(data):
    return over_tau(data, lambda tau: 4 + tau**2 * same(data["mouse"]) + 0.25 * np.eye(len(data)))


@pytest.mark.parametrize(("groups", "sampler"), [(2, "auto"), (10, "auto"), (40, "auto"), (6, "dynesty"), (6, "nuts")])
def test_a_linear_hierarchy_has_its_closed_form(groups, sampler):
    data = levels(groups)
    log_evidence, tau = of_levels(data)
    fit = sojourn.parse(LEVELS).fit(data, seed=1, sampler=sampler, draws=2000)
    assert list(fit.parameters)[:4] == ["mu", "tau", "a[m0]", "a[m1]"]
    assert fit.parameters["tau"]["mean"] == pytest.approx(tau, abs=0.2 * fit.parameters["tau"]["sd"])
    if sampler != "nuts":
        assert fit.log_evidence == pytest.approx(log_evidence, abs=0.07)
        assert fit.to_dynesty().samples.shape[1] == (4 if groups == 2 else 2)


def test_nested_groups_of_unequal_sizes_with_slopes_and_a_dose():
    data = levels(9).iloc[:-2]
    data["litter"] = data["mouse"].str[1].astype(int) // 2
    data["dose"] = data["litter"] % 2
    data["y"] += 0.3 * data["dose"] + 0.2 * data["time"]
    model = sojourn.parse(
        """
        dose = 0
        effect ~ normal(0, 1)
        tau ~ halfnormal(1)
        a ~ normal(b + effect * dose, tau) by mouse
        b ~ normal(0, 2) by litter
        slope ~ normal(0, 0.3) by mouse
        observe y ~ normal(a + slope * t, 0.5)
        """
    )
    fixed = np.outer(data["dose"], data["dose"]) + 4 * same(data["litter"]) + 0.25 * np.eye(len(data))
    fixed += 0.09 * same(data["mouse"]) * np.outer(data["time"], data["time"])
    log_evidence, _ = over_tau(data, lambda tau: fixed + tau**2 * same(data["mouse"]))
    assert model.fit(data, seed=1, draws=1000).log_evidence == pytest.approx(log_evidence, abs=0.1)


def by_quadrature(data, grid, density, log_likelihood):
    """Of groups that share nothing."""
    terms = (np.exp(log_likelihood(rows, grid[:, None]).sum(axis=1)) for _, rows in data.groupby("mouse"))
    return sum(np.log(integrate.trapezoid(term * density, grid)) for term in terms)


def test_rates_that_hide_in_a_corner_of_a_wide_prior():
    random = np.random.default_rng(1)
    data = pd.DataFrame({"mouse": np.repeat(range(8), 3), "time": np.tile([2, 4, 8], 8)})
    data["X"] = 10 * np.exp(-random.uniform(0.1, 0.4, 8)[data["mouse"]] * data["time"]) + random.normal(0, 0.3, 24)
    model = sojourn.parse("species X = 10\nk ~ uniform(0, 100) by mouse\nX -> 0 @ k\nobserve X ~ normal(X, 0.3)")

    def log_likelihood(rows, k):
        return stats.norm.logpdf(rows["X"].to_numpy(), 10 * np.exp(-k * rows["time"].to_numpy()), 0.3)

    expected = by_quadrature(data, np.linspace(0, 3, 6000), 0.01, log_likelihood)
    assert model.fit(data, seed=1).log_evidence == pytest.approx(expected, abs=0.05)


def test_a_noise_for_each_group_and_sparse_counts():
    random = np.random.default_rng(2)
    data = levels(12).assign(y=random.normal(0, 1, 36), n=random.poisson(0.6, 36))
    grid = np.geomspace(1e-5, 300, 6000)
    noise = sojourn.parse("s ~ lognormal(0, 1) by mouse\nobserve y ~ normal(0, s)").fit(data.drop(columns="n"), seed=1)
    expected = by_quadrature(
        data, grid, stats.lognorm(1).pdf(grid), lambda r, s: stats.norm.logpdf(r["y"].to_numpy(), 0, s)
    )
    assert noise.log_evidence == pytest.approx(expected, abs=0.05)
    counts = sojourn.parse("m ~ gamma(1.5, 1) by mouse\nobserve n ~ poisson(m)").fit(data.drop(columns="y"), seed=1)
    expected = by_quadrature(
        data, grid, stats.gamma(1.5).pdf(grid), lambda r, m: stats.poisson.logpmf(r["n"].to_numpy(), m)
    )
    assert counts.log_evidence == pytest.approx(expected, abs=0.05)
    assert counts.parameters["m[m0]"]["mean"] == pytest.approx((1.5 + data["n"][:3].sum()) / 4, rel=0.05)


WELLS = """
species A = 2 * {start}, B = 3
dose = 0
k ~ uniform(0.1, 2) by line
s ~ halfnormal(0.5)
w ~ lognormal(0, s) by well
A -> B @ {rate}
observe y ~ lognormal(log({seen} * (A + 2 * B)), 0.05)
"""


@pytest.mark.parametrize(("start", "seen"), [("w", "1"), ("1", "w"), ("piecewise(w, dose > 0, 0)", "1")])
def test_an_effect_that_needs_no_solve_gives_what_solving_would(start, seen):
    data = pd.DataFrame({"well": np.repeat(range(6), 2), "time": np.tile([1, 3], 6), "line": np.repeat(["a", "b"], 6)})
    data["dose"] = 1
    data["y"] = np.random.default_rng(1).normal(9, 0.6, 12)
    shared, solved = (
        sojourn.parse(WELLS.format(start=start, seen=seen, rate=rate)).fit(data, seed=1, draws=1000)
        for rate in ("k", "k + 0 * w")
    )
    assert shared.log_evidence == pytest.approx(solved.log_evidence, abs=0.1)
    assert shared.max_log_likelihood == pytest.approx(solved.max_log_likelihood, abs=0.1)


GENOTYPES = """
vary differs in no, yes
species X = 1
k ~ uniform(0.1, 2) if differs == no
k ~ uniform(0.1, 2) by genotype if differs == yes
X -> 2 X @ erlang(k, 3)
report cycle = 1 / k
report fold = k[KO] / k[WT] if differs == yes
"""


@pytest.fixture(scope="module")
def clones():
    model = sojourn.parse(GENOTYPES, choices={"differs": "yes"})
    runs = {
        "WT": model.simulate([1, 2, 3], {"k": 0.5}, runs=150, seed=1),
        "KO": model.simulate([1, 2, 3], {"k": 0.8}, runs=150, seed=2),
    }
    return pd.concat(found.to_frame().assign(genotype=label) for label, found in runs.items())


def test_the_likelihood_is_the_sum_over_the_groups(clones):
    model = sojourn.parse(GENOTYPES.partition("report")[0], choices={"differs": "yes"})
    likelihood = pickle.loads(pickle.dumps(model.likelihood(clones, errors="independent")))
    alone = [model.likelihood(rows, errors="independent") for _, rows in clones.groupby("genotype")]
    assert likelihood({"k[WT]": 0.4, "k[KO]": 0.9}) == pytest.approx(alone[0]([0.9]) + alone[1]([0.4]))
    assert likelihood.gradient([0.9, 0.4]) == pytest.approx([alone[0].gradient([0.9])[0], alone[1].gradient([0.4])[0]])
    assert model.optimize(clones, seed=1).best_fit == pytest.approx({"k[KO]": 0.8, "k[WT]": 0.5}, rel=0.1)


def test_groups_of_counts_are_ranked_stored_predicted_and_drawn(clones, tmp_path):
    (tmp_path / "m.sj").write_text(GENOTYPES)
    sojourn.select(tmp_path / "m.sj", clones, seed=1, out=tmp_path / "s.db", workers=1)
    selection = sojourn.load_result(tmp_path / "s.db")
    assert selection.marginals["differs"]["yes"] > 0.99
    reports = selection.best.reports
    assert list(reports) == ["cycle[KO]", "cycle[WT]", "fold"]
    assert abs(reports["fold"]["mean"] - 1.6) < 3 * reports["fold"]["sd"] < 0.3
    bands = pd.read_csv(io.StringIO(run("predict", tmp_path / "s.db", "--times", "3", "--set", "genotype=KO")))
    mean = bands.query("statistic == 'mean' and band == 'curve'")
    assert mean["genotype"].tolist() == ["KO"]
    assert mean["median"].item() == pytest.approx(clones.query("genotype == 'KO' and time == 3")["X"].mean(), rel=0.1)
    assert "cycle[WT]" in sojourn.report(selection.best, tmp_path / "r.html").read_text()
    with pytest.raises(sojourn.SojournError, match="in other groups"):
        swapped = clones.assign(genotype=clones["genotype"].map({"WT": "KO", "KO": "WT"}))
        sojourn.select(tmp_path / "m.sj", swapped, out=tmp_path / "s.db")


def test_a_pooled_model_counts_towards_the_average_of_each_group():
    text = "vary own in no, yes\na ~ normal(0, 1) if own == no\na ~ normal(0, 1) by mouse if own == yes\n"
    data = pd.DataFrame({"time": 0, "mouse": ["m1", "m2"], "y": [0.0, 2.0]})
    space = sojourn.parse_space(text + "observe y ~ normal(a, 1)\nreport twice = 2 * a")
    selection = sojourn.select(space, data, seed=1, workers=1)
    pooled = selection.marginals["own"]["no"]
    found = selection.reports["twice[m1]"]
    assert (found["probability"], found["mean"]) == pytest.approx((1, 2 * pooled * 2 / 3), abs=0.08)


def test_a_random_effect_for_counts():
    model = sojourn.parse(
        "species X = 4\nm ~ normal(0, 1)\ns ~ halfnormal(1)\nk ~ lognormal(m, s) by mouse\nX -> 0 @ k"
    )
    rates = np.exp(np.random.default_rng(1).normal(-0.5, 0.4, 8))
    runs = (
        model.simulate([0.5, 1.5], {"k": k}, runs=60, seed=i).to_frame().assign(mouse=i) for i, k in enumerate(rates)
    )
    fit = model.fit(pd.concat(runs), seed=1, draws=1000)
    found = fit.summary().iloc[2:]
    assert (abs(found["mean"] - rates) < 3 * found["sd"]).all() and (found["sd"] < 0.15 * rates).all()
    assert fit.goodness.fits


def test_a_new_group_has_the_spread_of_the_groups():
    fit = sojourn.parse(LEVELS).fit(levels(12), seed=1, draws=2000)
    draws = fit.draws()
    new = np.random.default_rng(1).normal(draws["mu"], draws["tau"])
    curve = fit.predict([1], {"mouse": "new"}).query("band == 'curve'")
    assert curve[["lower_75", "upper_75"]].to_numpy()[0] == pytest.approx(np.quantile(new, [0.125, 0.875]), abs=0.08)
    own = fit.predict([1], {"mouse": "m3"}).query("band == 'curve'")
    assert own["mean"].item() == pytest.approx(fit.parameters["a[m3]"]["mean"], abs=0.02)
    assert [text.get_text() for text in plots.fit(fit, groups={"mouse": "new"}).get_legend().texts] == [
        "y (mouse = new)"
    ]
    with pytest.raises(sojourn.SojournError, match="no mouse 'm33'"):
        fit.predict([1], {"mouse": "m33"})


def test_loglik_reads_a_column_for_each_group(tmp_path):
    (tmp_path / "m.sj").write_text(LEVELS)
    data = levels(2)
    data.to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "p.csv").write_text("a[m1],mu,tau,a[m0]\n0.5,0,1,2\n")
    printed = run("loglik", tmp_path / "m.sj", "--data", tmp_path / "d.csv", "--params", tmp_path / "p.csv")
    assert float(printed.split(",")[-1]) == pytest.approx(
        stats.norm.logpdf(data["y"], np.repeat([2, 0.5], 3), 0.5).sum()
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.rename(columns={"mouse": "mice"}), "by 'mouse', but there is no such column"),
        (lambda data: data.replace("m1", ""), "row 3, column 'mouse': the group is missing"),
        (lambda data: data.replace("m1", "M0"), "both 'M0' and 'm0'"),
    ],
)
def test_groups_that_are_unclear_are_refused(change, message):
    with pytest.raises(sojourn.SojournError, match=message):
        sojourn.parse(LEVELS).likelihood(change(levels(3)))
