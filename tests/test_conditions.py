"""Conditions are inputs of one program: they share the lanes, and each keeps its own times, data and failures."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import sojourn
from sojourn.compiler.assembly import assemble
from sojourn.compiler.equations.deterministic import rate_equations
from sojourn.runtime import schedule
from sojourn.runtime.schedule import Schedule, Timeline
from sojourn.runtime.solver import Solver

EXCHANGE = """
species A = dose, B = 0
dose = 1
lag = 2
k ~ loguniform(0.01, 1e7)
s ~ uniform(0.1, 1)
A <-> B @ k, k
at lag: A = A + dose / 2
observe A ~ normal(A, s)
observe B ~ normal(B, s)
"""
READINGS = st.tuples(
    st.sampled_from([0, 0.25, 1, 2, 3, 7]) | st.floats(0.01, 9),
    st.integers(1, 12),
    st.sampled_from([2, 2, 2, 5]),
    st.sampled_from([(1.0, 0.5), (np.nan, 2.0), (0.3, np.nan)]),
)


def exchange(data, k):
    def spread(amount, elapsed):
        return (elapsed >= 0) * amount * (1 + np.array([[1], [-1]]) * np.exp(-2 * k * elapsed.clip(0))) / 2

    time, dose, lag = (data[name].to_numpy(float) for name in ("time", "dose", "lag"))
    return (spread(dose, time) + spread(dose / 2, time - lag)).T


def exact(data, k, s):
    return np.nansum(stats.norm.logpdf(data[["A", "B"]], exchange(data, k), s))


@settings(max_examples=30)
@given(st.lists(READINGS, min_size=1, max_size=60))
def test_any_design_agrees_with_the_closed_form(readings):
    rows = [(9, 1, 2, 1, 1), *((time, dose, lag, *values) for time, dose, lag, values in readings)]
    data = pd.DataFrame(rows, columns=["time", "dose", "lag", "A", "B"])
    loglik = sojourn.parse(EXCHANGE).likelihood(data, tolerance=1e-9)
    vectors = np.column_stack([np.geomspace(0.01, 1e6, 11), np.linspace(0.5, 1, 11)])
    batch = loglik(vectors)
    assert batch == pytest.approx([exact(data, *vector) for vector in vectors], rel=1e-7)
    assert batch.tolist() == [loglik(vector) for vector in vectors]
    theta = np.array([0.4, 0.7])
    differences = [(exact(data, *theta + h) - exact(data, *theta - h)) / 2e-6 for h in 1e-6 * np.eye(2)]
    assert loglik.gradient(theta) == pytest.approx(differences, rel=1e-5, abs=1e-5)


def test_residuals_keep_to_their_rows_when_conditions_fall_into_groups():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"time": random.uniform(0, 6, 90), "dose": np.arange(90) % 9 + 1.0})
    data["lag"] = np.where(data["dose"] % 2, 2, 5)
    data[["A", "B"]] = exchange(data, 0.5) + random.normal(0, 0.3, (90, 2))
    fit = sojourn.parse(EXCHANGE).fit(data, {"k": 0.5, "s": 0.3})
    table = fit.residuals()
    assert len(table) == 180
    assert table["residual"].to_numpy() == pytest.approx((table["value"] - table["fitted"]) / 0.3, abs=1e-4)


def test_hundreds_of_conditions_and_long_time_courses(monkeypatch):
    monkeypatch.setattr(schedule, "SAMPLE_ROWS", 1)  # a segment then ends after 16 times
    random = np.random.default_rng(1)
    doses = np.append(np.arange(600), random.integers(12, size=600)) + 1.0
    data = pd.DataFrame({"time": random.uniform(2, 9, 1200), "dose": doses, "lag": 2})
    data[["A", "B"]] = exchange(data, 0.5) + random.normal(0, 1, (1200, 2))
    loglik = sojourn.parse(EXCHANGE).likelihood(data, tolerance=1e-11)
    assert loglik([[0.5, 1], [3e4, 0.9]]) == pytest.approx([exact(data, 0.5, 1), exact(data, 3e4, 0.9)], rel=1e-7)


def test_a_condition_is_solved_only_as_far_as_it_is_read():
    model = sojourn.parse("species X = x0\nx0 = 1\nk ~ uniform(0, 2)\nX' = k * X^2\nobserve X ~ normal(X, 1)")
    data = pd.DataFrame({"time": [0.05, 5], "x0": [10, 0.1], "X": [20, 0.2]})  # the first blows up at t = 0.1
    assert model.likelihood(data)([1]) == pytest.approx(2 * stats.norm.logpdf(0), abs=1e-6)


def test_a_failure_in_one_condition_fails_the_vector_once():
    model = sojourn.parse("species X = 1\ndose = 0\nk ~ uniform(0, 9)\nX -> 0 @ k - dose\nobserve X ~ normal(X, 1)")
    loglik = model.likelihood(pd.DataFrame({"time": 1, "dose": np.arange(20) / 4, "X": 0.5}))
    with pytest.warns(sojourn.SojournWarning, match="outside its range"):
        assert np.isfinite(loglik([[5], [4.7], [1]])).tolist() == [True, False, False]
    assert loglik.failures == 2


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("species X = 1\nX -> 0 @ c - 1\nobserve X ~ normal(X, 1)", "The rate 'c - 1' is -1"),
        ("species X = 1\nX -> 0 @ 1\nobserve X ~ normal(X, c)", "argument of 'normal' is 0"),
        ("species X = 1 / c\nX' = -X\nobserve X ~ normal(X, 1)", "initial amount of 'X' is inf"),
    ],
)
def test_a_setting_that_breaks_the_model_is_refused_with_its_place(lines, message):
    with pytest.raises(sojourn.ModelError, match=message):
        sojourn.parse(f"c = 2\n{lines}").likelihood(pd.DataFrame({"time": 1, "c": [0, 1, 2], "X": 1}))


def test_a_dose_of_zero_has_a_gradient():
    model = sojourn.parse("species X = k * exp(2 * log(c))\nc = 1\nk ~ uniform(0, 2)\nobserve X ~ normal(X, 1)")
    assert model.likelihood(pd.DataFrame({"time": 1, "c": [0, 2], "X": 5})).gradient([1]) == pytest.approx(4)


def test_moments_in_many_conditions_and_the_approximation_of_any():
    doses = np.arange(1, 31)
    model = sojourn.parse("species X = 0\ndose = 1\nk ~ uniform(0, 2)\nX -> 0 @ k\nat 0: X = X + dose")
    parts = [{"statistic": kind, "time": 1 + doses / 10, "dose": doses} for kind in ("mean", "variance")]
    data = pd.concat(map(pd.DataFrame, parts)).assign(variable="X", value=3, error=2)
    alive = np.exp(-0.6 * (1 + doses / 10))
    wanted = stats.norm.logpdf(3, [doses * alive, doses * alive * (1 - alive)], 2).sum()
    assert model.likelihood(data)([0.6]) == pytest.approx(wanted, abs=1e-4)
    assert model.likelihood(data).approximation is None
    assert "without rounding" in model.likelihood(data.assign(dose=data["dose"] / 2)).approximation


def test_an_integer_is_a_coefficient_and_not_a_row():
    layer = sojourn.parse("species X = 1, Y = 5\nk = 0.5\nX' = -k * X").layer()
    equations = rate_equations(layer)
    for entries in equations.loops.values():
        entries[:] = [tuple(-2 if column == -0.5 else column for column in entry) for entry in entries]
    program = assemble(layer.network, equations, [layer.network.observables["X"]], 0)
    found, _ = Solver(Schedule.of([Timeline(program, [1])]), 1e-8).outputs(np.empty((1, 0)))
    assert found.item() == pytest.approx(np.exp(-2))
