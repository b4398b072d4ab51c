"""The verdict on a fit: it must be able to fail, name the cause, and spare a true model."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sojourn
from sojourn.inference.observations.patterns import Residuals

DECAY = "species X = x0\nx0 ~ uniform(0, 100)\nk ~ uniform(0, 2)\ns ~ loguniform(0.01, 10)\nX -> 0 @ k\n"
LOGNORMAL = DECAY + "observe X ~ lognormal(log(X), s)"


def one_pool(time):
    return 20 * np.exp(-0.2 * time)


def two_pools(time):
    return 15 * np.exp(-time) + 5 * np.exp(-0.05 * time)


def readings(curve, times, repeats=1, sd=0.05):
    time = np.tile(times, repeats)
    noise = np.exp(np.random.default_rng(1).normal(0, sd, len(time)))
    return pd.DataFrame({"replicate": np.arange(repeats).repeat(len(times)), "time": time, "X": curve(time) * noise})


def goodness(text, data, **options):
    return sojourn.parse(text).fit(data, seed=1, draws=500, **options).goodness


def test_the_true_model_is_consistent():
    found = goodness(LOGNORMAL, readings(one_pool, np.arange(8), 4).assign(plate=["a", "b"] * 16))
    assert found.fits is True and found.is_consistent and found.pattern_tests > 5


def test_noise_that_is_larger_than_the_scatter_of_replicates():
    found = goodness(LOGNORMAL, readings(two_pools, np.array([0, 3, 12]), 30))
    assert found.fits is False and found.p_value > 0.1 and "replicates scatter by 0.04" in str(found)


def test_a_trend_without_replicates():
    found = goodness(LOGNORMAL, readings(two_pools, np.arange(16)))
    assert found.fits is False and found.causes == ("the residuals of X have a trend in time",)


def test_a_text_column_of_any_name():
    data = pd.concat([readings(lambda t, k=k: 9 * np.exp(-k * t), np.arange(4)) for k in (0.1, 0.5)])
    fit = sojourn.parse(LOGNORMAL).fit(data.drop(columns="replicate").assign(diet=["lean"] * 4 + ["fat"] * 4), seed=1)
    assert "column 'diet'" in repr(fit) and fit.to_dict()["goodness_of_fit"]["fits"] is False


def test_animals_that_were_read_again_and_again():
    data = readings(one_pool, np.arange(6), 5)
    found = goodness(LOGNORMAL, data.assign(X=data["X"] * np.array([0.8, 1.3, 1, 0.9, 1.1])[data["replicate"]]))
    assert found.fits is False and "'replicate'" in found.causes[0]


@pytest.mark.parametrize("noise", ["poisson(X)", "negbinomial(X, 1 / s)", "student_t(4, X, s)"])
def test_other_laws_of_noise(noise):
    model = sojourn.parse(f"{DECAY}observe X ~ {noise}")

    def data(rate):
        return model.solve(np.arange(8), {"x0": 40, "k": rate, "s": 0.05}, noise=True, runs=4, seed=3).to_frame()

    assert model.fit(data(0.3), seed=1, draws=500).goodness.fits is True
    pooled = pd.concat([data(0.15).assign(site="skin"), data(0.5).assign(site="gut")])
    assert "'site'" in model.fit(pooled, seed=1, draws=500).goodness.causes[0]


def test_each_test_has_uniform_p_values_under_the_true_model():
    random = np.random.default_rng(0)
    time = np.tile(np.arange(10.0), 2)
    group = np.arange(2).repeat(10)
    fitted = np.linalg.qr(np.column_stack([np.exp(-time / 4), time * np.exp(-time / 4)]))[0]
    rows = []
    for _ in range(500):
        r = Residuals(3 * random.standard_normal(20) + fitted @ [5, -7], fitted)
        rows.append([*r.offsets(group), *r.separate_fits(group), *r.lack_of_fit(time), *r.trends(time)])
    assert len(rows[0]) == 5 and stats.kstest(rows, "uniform").pvalue.min() > 0.002


def test_groups_of_clones():
    model = sojourn.parse("species X = 1\nk ~ uniform(0, 2)\nX -> 2 X @ k")

    def clones(rate, seed):
        frame = model.simulate([1, 2, 3], {"k": rate}, runs=60, seed=seed).to_frame()
        return frame.assign(replicate=frame["replicate"] + 100 * seed, animal=f"number {seed}")

    assert model.fit(pd.concat([clones(0.5, 1), clones(0.5, 2)]), seed=1).goodness.fits is True
    assert "'animal'" in str(model.fit(pd.concat([clones(0.3, 1), clones(0.7, 2)]), seed=1).goodness)


@pytest.mark.parametrize("noise", ["lognormal(log(Y), 0.3)", "poisson(Y)", "negbinomial(Y, 3)"])
def test_a_reading_that_the_model_cannot_give_is_named(noise, tmp_path):
    model = sojourn.parse(f"species X = 9, Y = 0\nk ~ uniform(0, 1)\nX -> Y @ k\nobserve Y ~ {noise}")
    (path := tmp_path / "d.csv").write_text("time,Y\n2,4\n0,1\n1,2\n")
    assert model.likelihood(path)([0.3]) == -np.inf
    with pytest.raises(sojourn.SojournError, match=r"d\.csv, row 3: Y is 1 at time 0"):
        model.fit(path, seed=1)


def test_a_count_of_zero_is_certain_at_a_mean_of_zero():
    model = sojourn.parse("species X = 9, Y = 0\nk ~ uniform(0, 1)\nX -> Y @ k\nobserve Y ~ poisson(Y)")
    loglik = model.likelihood(pd.DataFrame({"time": [0, 1], "Y": [0, 2]}))
    mean = 9 - 9 * np.exp(-0.3)
    assert loglik([0.3]) == pytest.approx(stats.poisson.logpmf(2, mean))
    assert loglik.gradient([0.3]) == pytest.approx((2 / mean - 1) * (9 - mean), rel=1e-4)


def test_too_few_data_test_nothing():
    bursts = sojourn.parse(
        "species G = 1, M = 0\na ~ uniform(0, 50)\nb ~ uniform(0, 5)\nG -> G + M @ a\nM -> 0 @ b\nobserve M"
    )
    fit = bursts.fit(pd.DataFrame({"time": 1, "M": np.random.default_rng(1).poisson(9, 200)}), seed=1)
    assert fit.to_dict()["goodness_of_fit"]["fits"] is None and "nothing could be tested" in repr(fit)
    assert goodness(LOGNORMAL, readings(two_pools, np.array([0, 2, 5, 9]))).fits is None


@pytest.mark.parametrize(("start", "crowding", "holds"), [(1, 0.01, False), (200, 0.001, True)])
def test_a_closure_is_checked_against_gillespie_runs(start, crowding, holds):
    text = f"species X = {start}\nb ~ uniform(0, 2)\nX -> 2 X @ b\nX -> 0 @ 0.1\n2 X -> X @ {crowding}"
    data = sojourn.parse(text).simulate([2, 5, 8, 12], {"b": 0.7}, runs=60, seed=1).to_frame()
    found = goodness(text, data)
    assert found.fits is holds and ("Gillespie" in str(found)) is not holds


def test_one_verdict_alone_and_in_a_selection_and_no_evidence_passes_for_comparable(examples):
    data = examples / "tcell_counts.csv"
    ranking = sojourn.select(sojourn.load_space(examples / "tcell_space.sj").where(path="convert", m=8), data, seed=1)
    for member in ranking.fits[:3]:
        alone = member.model.fit(data, seed=2)
        assert member.goodness.p_value == pytest.approx(alone.goodness.p_value, rel=0.02)
        assert "not comparable" in repr(alone) and "not comparable" in alone.to_dict()["evidence"]


def test_a_posterior_that_presses_on_a_bound():
    data = readings(one_pool, np.arange(8))
    assert not sojourn.parse(LOGNORMAL).fit(data, seed=1).warnings
    (warning,) = sojourn.parse(LOGNORMAL.replace("uniform(0, 100)", "uniform(0, 19)")).fit(data, seed=1).warnings
    assert "x0 presses on its prior's upper bound, 19" in warning


@pytest.mark.parametrize(("value", "warns"), [(3.2, True), (1.5, False)])
def test_the_last_value_of_a_variable_and_a_table_that_adds_up(value, warns):
    space = sojourn.parse_space("vary n in 1..30\nspecies X = 0\nobserve y ~ normal(n / 10, 1)")
    ranking = sojourn.select(space, pd.DataFrame({"time": [0], "y": value}))
    assert any("n is the largest" in warning for warning in ranking.warnings) is warns
    shares = [float(word.removesuffix("%")) for word in ranking.marginal_table().rows[0][1].split() if "%" in word]
    assert sum(shares) == pytest.approx(100, abs=0.5)


def test_true_counts_near_one_are_not_rejected():
    model = sojourn.parse("rate ~ uniform(0, 9)\nobserve Y ~ poisson(rate)")
    goodness = model.fit(pd.DataFrame({"time": 1, "Y": np.random.default_rng(0).poisson(1, 2000)}), seed=1).goodness
    assert goodness.fits and goodness.chi_square == pytest.approx(2000, rel=0.1)
