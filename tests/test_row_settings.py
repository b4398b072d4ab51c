"""Columns that only `observe` lines read."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sojourn

MODEL = sojourn.parse("""
species X = dose
dose = 1
gain = 1
error = 1
k ~ uniform(0, 2)
X -> 0 @ k
observe y ~ normal(gain * X, error)
observe z ~ normal(X, 0.5)
""")


def table(rows=60):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"time": random.integers(4, size=rows), "dose": random.choice([5, 9], rows)})
    frame = frame.assign(gain=random.choice([1, 2], rows), error=random.uniform(0.1, 1, rows))
    curve = frame["dose"] * np.exp(-0.6 * frame["time"])
    return frame.assign(y=random.normal(frame["gain"] * curve, frame["error"]), z=random.normal(curve, 0.5))


def exact(frame, k):
    curve = frame["dose"] * np.exp(-k * frame["time"])
    of_y = stats.norm.logpdf(frame["y"], frame["gain"] * curve, frame["error"])
    return np.nansum(of_y) + stats.norm.logpdf(frame["z"], curve, 0.5).sum()


def test_they_cost_no_solve_and_may_be_blank_where_nothing_reads_them():
    frame = table()
    frame.loc[::3, ["y", "gain", "error"]] = np.nan
    loglik = MODEL.likelihood(frame)
    assert len(loglik.observations.conditions) == 2
    assert loglik([0.5]) == pytest.approx(exact(frame, 0.5), rel=1e-6)


def test_a_file_without_the_column_takes_the_models_value():
    frame = table()
    loglik = MODEL.likelihood([frame[:30], frame[30:].drop(columns="error")])
    assert loglik([0.5]) == pytest.approx(exact(frame[:30], 0.5) + exact(frame[30:].assign(error=1), 0.5), rel=1e-6)


@pytest.mark.parametrize(("value", "message"), [(np.nan, "row 7, column 'error': the cell is blank"), (0, "is 0")])
def test_a_bad_cell_is_refused(value, message):
    frame = table()
    frame.loc[7, "error"] = value
    with pytest.raises(sojourn.SojournError, match=message):
        MODEL.likelihood(frame)


def test_curves_are_told_apart_only_by_what_moves_them():
    fit = MODEL.fit(table(), seed=1)
    bands = fit.predict([0]).query("band == 'curve'")
    assert "error" not in bands and bands["variable"].value_counts().to_dict() == {"y": 4, "z": 2, "X": 2}
    assert bands["median"].to_numpy() == pytest.approx(bands["dose"] * bands["gain"].fillna(1))
    rows = fit.residuals()
    curve = rows["dose"] * rows["gain"].fillna(1) * np.exp(-fit.best_fit["k"] * rows["time"])
    assert rows["fitted"].to_numpy() == pytest.approx(curve, rel=1e-5)
    assert fit.goodness.fits


def test_the_verdict_sees_a_trend_in_one():
    doses = np.linspace(0.1, 10, 40)
    data = pd.DataFrame({"time": 0, "dose": doses, "y": np.random.default_rng(0).normal(doses / (2 + doses), 0.02)})
    model = sojourn.parse("dose = 1\na ~ uniform(0, 1)\ns ~ uniform(0, 1)\nobserve y ~ normal(a * dose, s)")
    assert "the residuals of y have a trend in dose" in model.fit(data, seed=1).goodness.causes


def test_a_column_may_be_blank_in_all_the_conditions_that_share_a_program():
    model = sojourn.parse(f"{MODEL.text}\nfirst = 0\nstart at first")
    frame = table().assign(first=0.0)
    frame.loc[:9, ["y", "gain", "error", "first"]] = [np.nan, np.nan, np.nan, -1.0]
    wanted = exact(frame.assign(time=frame["time"] - frame["first"]), 0.5)
    assert model.likelihood(frame)([0.5]) == pytest.approx(wanted, rel=1e-6)
