import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import sojourn
from sojourn.base.progress import Progress
from sojourn.inference.likelihood.target import Target
from sojourn.inference.samplers.effort import BUDGETS, Effort
from sojourn.inference.samplers.evidence import sample
from sojourn.runtime.priors import Prior

CUBE = {
    "constant": (2, lambda u: np.full(len(u), -3.0), -3.0),
    "disc": (2, lambda u: np.log(10) * (np.square(u - 0.5).sum(axis=1) < 1 / 36), 0.580),
    "sliver": (1, lambda u: np.where(u[:, 0] < 0.01, 0, -np.inf), -4.605),
    "needle": (1, lambda u: stats.norm.logpdf(u[:, 0], 0.3, 1e-8), 0.0),
    "corner": (2, lambda u: -100 * u.sum(axis=1), -9.210),
}


@pytest.mark.parametrize("effort", Effort)
@pytest.mark.parametrize("name", CUBE)
def test_known_integrals(name, effort):
    size, function, wanted = CUBE[name]

    def residuals(u):
        return np.column_stack([(u - 0.3) * 1e8 if name == "needle" else 0 * u, function(u)])

    unused = dict.fromkeys(["vectors", "normals", "maxima"])
    priors = [Prior("uniform", (0.0, 1.0))] * size
    target = Target(priors, function, residuals, residuals, mirrors=(), calls=int, progress=Progress(print), **unused)
    found = sample(target, BUDGETS[effort], np.random.default_rng(1))
    assert abs(found.draws.log_evidence - wanted) < 4 * found.error + 1e-3 < 0.2


@pytest.mark.parametrize(
    "formulas",
    [["a * b"], ["a + b", "4 * (a - b)^2"], ["sin(20 * a)", "a * b"]],
    ids=["ridge", "mirror images", "many modes"],
)
def test_hard_shapes_agree_with_quadrature(formulas):
    lines = [f"observe y{i} ~ normal({formula}, 0.01)" for i, formula in enumerate(formulas)]
    model = sojourn.parse("\n".join(["species X = 0\na ~ uniform(0, 1)\nb ~ uniform(0, 1)", *lines]))
    data = pd.DataFrame({"time": [0], **{f"y{i}": 0.6 - 0.3 * i for i in range(len(formulas))}})
    names = {"a": (np.arange(4000)[:, None] + 0.5) / 4000, "b": (np.arange(1000) + 0.5) / 1000, "sin": np.sin}
    heights = sum(
        stats.norm.logpdf(eval(f.replace("^", "**"), names), 0.6 - 0.3 * i, 0.01) for i, f in enumerate(formulas)
    )
    for fit in (model.fit(data, seed=1), sojourn.select(model, data, seed=1).best):
        assert abs(fit.log_evidence - logsumexp(heights) + np.log(heights.size)) < 4 * fit.log_evidence_error < 0.2


def test_division_models_by_both_samplers(reference):
    folder = reference / "division"
    wanted = pd.read_csv(folder / "evidence.csv", index_col="model")["log_evidence"]
    ranking = sojourn.select(sorted(folder.glob("*.sj")), folder / "summary.csv", seed=1)
    assert [fit.name for fit in ranking] == list(wanted.sort_values(ascending=False).index)
    assert [fit.log_evidence for fit in ranking] == pytest.approx([wanted[fit.name] for fit in ranking], abs=0.05)
    other = ranking.best.model.fit(folder / "summary.csv", sampler="dynesty", seed=1)
    assert abs(other.log_evidence - wanted["erlang15"]) < 0.03
    unrefined = other.to_dynesty()
    assert abs(unrefined.logz[-1] - wanted["erlang15"]) < 3 * unrefined.logzerr[-1] < 0.6
    assert f"dynesty {unrefined.logz[-1]:.3f}" in " ".join(repr(other).split())


@pytest.mark.parametrize("sampler", ["auto", "dynesty"])
def test_dynestys_utilities_take_a_run_in_which_most_of_the_prior_fails(sampler):
    from dynesty.utils import jitter_run, merge_runs, resample_run

    model = sojourn.parse("species X = 1\nk ~ uniform(-19, 1)\nX -> 0 @ k\nobserve X ~ normal(X, 0.1)")
    rates = np.linspace(0, 1, 10_001)
    wanted = np.log(stats.norm.pdf(0.6, np.exp(-rates), 0.1).mean() / 20)
    runs = [
        model.fit(pd.DataFrame({"time": [1], "X": 0.6}), sampler=sampler, seed=seed).to_dynesty() for seed in (1, 2)
    ]
    random = np.random.default_rng(0)
    for run in (runs[0], resample_run(runs[0], rstate=random), jitter_run(runs[0], rstate=random), merge_runs(runs)):
        assert run.logz[-1] == pytest.approx(wanted, abs=0.5)


def test_the_reported_error_matches_the_scatter_over_seeds(examples):
    model, data = sojourn.load(examples / "tcell.sj"), sojourn.summarize(examples / "tcell_counts.csv")
    fits = [sojourn.select(model, data, seed=seed).best for seed in range(30)]
    scatter = np.std([fit.log_evidence for fit in fits], ddof=1)
    assert 0.5 < scatter / np.mean([fit.log_evidence_error for fit in fits]) < 1.5


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("cd44/single/steps_1_1", -238.80),
        ("cd44/single/steps_3_20", 208.84),
        ("cd44/single/steps_6_6_6_14", 233.76),
        ("cd44/single/steps_6_18_18_10", 229.60),
        ("lineage/single/chain_42513", 238.23),
        ("lineage/single/chain_42514", 240.69),
        ("lineage/single/chain_11111", -598.88),
    ],
)
def test_reference_evidences(reference, name, wanted):
    model, data = sojourn.load(reference / f"{name}.sj"), reference / name.split("/")[0] / "summary.csv"
    for fit in (model.fit(data, seed=1), sojourn.select(model, data, seed=1).best):
        assert abs(fit.log_evidence - wanted) < 0.1 and fit.log_evidence_error <= 0.05


def test_a_mode_in_a_corner_of_the_prior(reference):
    choices = {"path": "swapped", "na": 4, "nb": 2, "nx": 5, "ny": 1, "nz": 3}
    model = sojourn.load(reference / "lineage/space.sj", choices=choices)
    fit = sojourn.select(model, reference / "lineage/summary.csv", seed=1).best
    assert fit.log_evidence == pytest.approx(-5190.37, abs=0.15)


def test_twenty_parameters():
    lines = [
        f"species X{i} = a{i}\na{i} ~ normal(0, 1)\nobserve y{i} ~ normal(X{i} + X{(i + 1) % 20} / 2, 0.1)"
        for i in range(20)
    ]
    design, values = np.eye(20) + np.roll(np.eye(20), 1, axis=1) / 2, np.sin(np.arange(20))
    data = pd.DataFrame({"time": [0], **{f"y{i}": value for i, value in enumerate(values)}})
    fit, marginal = sojourn.parse("\n".join(lines)).fit(data, seed=1), design @ design.T + 0.01 * np.eye(20)
    assert fit.log_evidence == pytest.approx(stats.multivariate_normal.logpdf(values, cov=marginal), abs=0.05)
    covariance = np.linalg.inv(np.eye(20) + design.T @ design / 0.01)
    assert fit.summary()["mean"].to_numpy() == pytest.approx(covariance @ design.T @ values / 0.01, abs=0.01)
    assert fit.summary()["sd"].to_numpy() == pytest.approx(np.sqrt(covariance.diagonal()), rel=0.05)
