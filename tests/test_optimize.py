import json

import numpy as np
import pandas as pd
import pytest
from commands import run
from scipy import optimize, stats

import sojourn

TIMES = np.arange(1.0, 13)
LINE = pd.DataFrame({"time": TIMES, "y": 2 + 0.5 * TIMES + np.random.default_rng(0).normal(0, 0.3, 12)})


@pytest.mark.parametrize("prior", ["uniform(-9, 9)", "uniform(0, 1e6)", "normal(-30, 1)", "lognormal(0, 1)"])
def test_a_line_has_its_closed_forms_under_any_prior(prior):
    model = sojourn.parse(f"a ~ {prior}\nb ~ {prior}\ns ~ halfnormal(1)\nobserve y ~ normal(a + b * t, s)")
    found = model.optimize(LINE, seed=1, profile=["b"])
    line = stats.linregress(TIMES, LINE["y"])
    spread = np.std(LINE["y"] - line.intercept - line.slope * TIMES)
    assert found.best_fit == pytest.approx({"a": line.intercept, "b": line.slope, "s": spread}, rel=2e-3)
    assert found.aic == pytest.approx(6 + 12 * np.log(2 * np.pi * np.e * spread**2), abs=1e-3)
    reach = line.stderr * np.sqrt(10 * np.expm1(2 * 1.92 / 12))
    ends = found.summary().loc["b", ["lower", "upper"]].to_numpy(float)
    assert ends == pytest.approx([line.slope - reach, line.slope + reach], abs=0.01 * reach)


def test_profiles_say_what_the_data_do_not_determine():
    priors = "".join(f"{name} ~ loguniform(0.001, 1000)\n" for name in ("a", "b", "k"))
    model = sojourn.parse(f"{priors}observe y ~ normal(2 * (1 - exp(-k * t)) + a * b * t, 0.3)")
    found = model.optimize(LINE, seed=1, profile="all")
    remarks = found.summary()["remark"]
    assert remarks["a"].startswith("no lower limit") and remarks["k"].startswith("no upper limit")
    unused = sojourn.parse(f"{priors}observe y ~ normal(a + b * t, 0.3)").optimize(LINE, seed=1, profile="k")
    assert unused.summary()["remark"]["k"] == "not determined: the data allow both 0.001 and 1e+03"

    def drop(k):
        rest = LINE["y"] - 2 * (1 - np.exp(-k * TIMES))
        height = stats.norm.logpdf(rest, TIMES * (rest @ TIMES) / (TIMES @ TIMES), 0.3).sum()
        return found.max_log_likelihood - height - 1.92

    assert found.profiles["k"].lower == pytest.approx(optimize.brentq(drop, 0.3, 9), rel=0.02)


def test_an_interval_spans_maxima_that_are_as_good():
    model = sojourn.parse("a ~ uniform(-9, 9)\nobserve y ~ normal(a^2, 0.1)")
    profile = model.optimize(pd.DataFrame({"time": [0], "y": [4]}), seed=1, profile="a").profiles["a"]
    assert [profile.lower, profile.upper] == pytest.approx([-(4.196**0.5), 4.196**0.5], rel=1e-3)


def test_a_maximum_on_a_bound_is_named():
    model = sojourn.parse("a ~ uniform(-9, 9)\nb ~ uniform(0.1, 0.4)\nobserve y ~ normal(a + b * t, 0.3)")
    found = model.optimize(LINE, seed=1)
    assert found.best_fit == pytest.approx({"a": (LINE["y"] - 0.4 * TIMES).mean(), "b": 0.4})
    assert "at its upper bound" in str(found)


def test_a_rhythm_among_many_maxima_is_found_alike_on_any_workers():
    text = "species X = 1, V = 0\nw ~ uniform(0.1, 9)\nX' = V\nV' = -w^2 * X\nobserve X ~ normal(X, 0.1)"
    times = np.random.default_rng(0).uniform(0, 20, 30)
    data = pd.DataFrame({"time": times, "X": np.cos(5.3 * times)})
    one, two = (sojourn.parse(text).optimize(data, seed=1, workers=workers) for workers in (1, 2))
    assert one.best_fit["w"] == pytest.approx(5.3, rel=1e-5)
    assert one.to_dict() == two.to_dict()


def test_counts_through_the_command(examples, tmp_path):
    given = ["--data", examples / "tcell_counts.csv", "--errors", "independent", "--starts", 10, "--profile", "d,l"]
    found = json.loads(run("optimize", examples / "tcell.sj", *given, "--json", "--plot", tmp_path / "p.png"))
    loglik = sojourn.load(examples / "tcell.sj").likelihood(examples / "tcell_counts.csv", errors="independent")
    wanted = optimize.minimize(lambda theta: -loglik(theta), [0.04, 0.07], method="Nelder-Mead", tol=1e-8)
    assert found["max_log_likelihood"] == pytest.approx(-wanted.fun, abs=1e-3)
    assert found["starts"] == 10 and found["profiles"]["l"]["lower"] < wanted.x[1] < found["profiles"]["l"]["upper"]
    assert (tmp_path / "p.png").stat().st_size


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("rate ~ uniform(0, 1)\nobserve y ~ normal(rate, 1)", {"profile": "rat"}, "Did you mean 'rate'"),
        ("a ~ uniform(0, 1)\nobserve y ~ normal(a, 1)", {"starts": 0}, "number of starts"),
        ("observe y ~ normal(1, 1)", {}, "no parameter to estimate"),
        ("a ~ uniform(0, 1)\nobserve y ~ lognormal(log(0 * a), 1)", {}, "where the model gives 0"),
    ],
)
def test_mistakes(text, options, message):
    with pytest.raises(sojourn.SojournError, match=message):
        sojourn.parse(text).optimize(LINE, **options)
