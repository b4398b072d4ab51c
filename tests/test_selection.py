import sqlite3

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sojourn

SPACE = """
vary n in 1..{}
vary end in plain, extra
species X = 20
k ~ uniform(0, 1)
x ~ uniform(0, 0.1)
X -> 0 @ erlang(k, n)  if end == plain
X -> 0 @ erlang(k, 2)  if end == extra
X -> 0 @ x  if end == extra
"""


def space(most=4):
    return sojourn.parse_space(SPACE.format(most), name="s")


@pytest.fixture(scope="module")
def data():
    return space().where(n=2)[0].simulate([1, 3, 5], {"k": 0.3}, runs=8, seed=1).to_frame()


@pytest.fixture(scope="module")
def ranking(data):
    return sojourn.select(space(), data, seed=1)


def evidences(selection):
    return {fit.name: fit.log_evidence for fit in selection}


def test_probabilities_marginals_and_the_95_set(ranking):
    weights = np.exp([fit.log_evidence for fit in ranking])
    assert ranking.probabilities == pytest.approx(weights / weights.sum())
    extra = ranking.to_frame().set_index("name").loc["s[end=extra]", "probability"]
    assert ranking.marginals["end"] == pytest.approx({"extra": extra, "plain": 1 - extra})
    likely = len(ranking.credible_set())
    assert ranking.probabilities[: likely - 1].sum() < 0.95 <= ranking.probabilities[:likely].sum()


def test_probability_errors_follow_from_those_of_the_evidences(ranking):
    table = ranking.to_frame()
    shaken = np.exp(np.random.default_rng(0).normal(table["log_evidence"], table["log_evidence_error"], (20_000, 5)))
    assert ranking.probability_errors == pytest.approx((shaken.T / shaken.sum(axis=1)).std(axis=1), rel=0.05)


def test_model_priors(ranking, data):
    priors = sojourn.select(space(), data, seed=1, balance="end").to_frame().set_index("name")["prior_probability"]
    assert (priors["s[end=extra]"], priors["s[n=1, end=plain]"]) == pytest.approx((1 / 2, 1 / 8))
    assert ranking.reweighted(weights=lambda model: model.choices.get("n") == 4).probabilities[0] == 1


def test_models_that_differ_in_names_are_tied(data):
    twins = [sojourn.parse(f"species X = 20\n{k} ~ uniform(0, 1)\nX -> 0 @ {k}", name=k) for k in "ab"]
    assert sojourn.select(twins, data, seed=1).ranks.tolist() == [1, 1]


def test_a_failing_model_is_listed_and_the_rest_go_on(data):
    broken = sojourn.parse("species X = 20\nk ~ uniform(-2, -1)\nX -> 0 @ k", name="broken")
    found = sojourn.select([broken, space(2)], data, seed=1)
    assert len(found) == 3 and "zero" in found.failures["broken"] and "broken" in repr(found)


def test_averages_weigh_the_models(ranking):
    means = np.array([fit.parameters["k"]["mean"] for fit in ranking])
    assert ranking.average(lambda model, p: p["k"], draws=4000).mean == pytest.approx(
        ranking.probabilities @ means, 0.01
    )
    assert ranking.rates().loc["x", "probability"] == pytest.approx(ranking.marginals["end"]["extra"], abs=1e-3)
    assert set(ranking.draws(500)) == {"model", "k", "x"}
    fit = ranking["s[n=2, end=plain]"]
    law = stats.gamma(2, scale=0.5 / fit.draws(4000)["k"])
    assert fit.waiting_density("X", [2.0])["mean"][0] == pytest.approx(law.pdf(2).mean(), rel=0.01)
    assert fit.predict([2.0]).iloc[0]["mean"] == pytest.approx(20 * law.sf(2).mean(), rel=0.01)


def test_models_join_a_store_without_a_refit_while_the_pilot_stays(tmp_path, data):
    first = sojourn.select(space(2), data, seed=1, out=tmp_path / "r.db")
    wider = sojourn.select(space(4), data, seed=2, out=tmp_path / "r.db")
    assert len(wider) == 5 and evidences(first).items() <= evidences(wider).items()
    assert wider.best.errors.to_bytes() == first.best.errors.to_bytes()
    assert sojourn.load_result(tmp_path / "r.db").to_dict() == wider.to_dict()


@pytest.mark.parametrize("change", [{"errors": "independent"}, {"fraction": 0.5}, {"means_only": True}, {"data": 1}])
def test_a_store_refuses_another_likelihood(tmp_path, data, change):
    sojourn.select(space(1), data, out=tmp_path / "r.db")
    before, options = (tmp_path / "r.db").read_bytes(), dict(change)
    with pytest.raises(sojourn.SojournError, match="cannot be ranked together"):
        sojourn.select(space(2), data.iloc[options.pop("data", 0) :], out=tmp_path / "r.db", **options)
    assert (tmp_path / "r.db").read_bytes() == before


def test_other_files_and_later_formats_are_left_alone(tmp_path, data):
    data.to_csv(tmp_path / "counts.csv")
    with pytest.raises(sojourn.SojournError, match="result store"):
        space()[0].fit(data, out=tmp_path / "counts.csv")
    assert len(pd.read_csv(tmp_path / "counts.csv")) == len(data)
    fit = space()[0].fit(data, out=tmp_path / "f.db")
    assert sojourn.load_result(tmp_path / "f.db").to_dict() == fit.to_dict()
    sqlite3.connect(tmp_path / "f.db").execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(sojourn.SojournError, match="format 99"):
        sojourn.load_result(tmp_path / "f.db")


def test_exported_names_are_not_formulas(tmp_path, data):
    model = sojourn.parse("species X = 20\nX -> 0 @ 0.3", name="=1+1")
    sojourn.select(model, data).to_csv(tmp_path / "r.csv")
    assert pd.read_csv(tmp_path / "r.csv")["name"].tolist() == ["'=1+1"]
