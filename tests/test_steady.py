"""`start steady`, and `inf` as a time."""

import numpy as np
import pandas as pd
import pytest
from answers import assert_sampled
from commands import run
from scipy import stats

import sojourn

INF = np.inf
TURNOVER = "species X = 0\nb = 2\nd ~ uniform(0, 9)\n0 -> X @ b\nX -> 0 @ d"


@pytest.mark.parametrize("speed", [1e-9, 1, 1e9])
@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        ("0 -> X @ 3 * k\nX -> 0 @ k", 3),
        ("X <-> Y @ 3 * k, k", 0.25),
        ("X <-> Y @ 3 * k, k\nY -> 0 @ 1e-8 * k", 0),
        ("X' = -k * X^2", 0),
        ("X' = k * X * (1 - X / 7)", 7),
        ("Y -> X @ k\nat 1 / k: Y = 4", 5),
        ("X' = k * Y\nY' = k * (2 - X - 0.1 * Y)", 2),
        ("0 -> X @ k * exp(-k * t)", 2),
        ("0 -> X @ k * exp(-(k * t - 300)^2)", 1 + np.sqrt(np.pi)),
        ("X' = k * piecewise(1, X < 5, 6 - X)", 6),
        ("X' = k * (3 * k * t / (1 + k * t) - X)", 3),
    ],
)
def test_steady_states_in_any_unit_of_time(lines, wanted, speed):
    found = sojourn.parse(f"species X = 1, Y = 0\nk = 1\n{lines}").solve([INF, 0], {"k": speed})
    assert found["X"] == pytest.approx([wanted, 1], rel=2e-5, abs=1e-9)


def test_a_rare_invader_is_not_taken_for_a_steady_state():
    assert sojourn.parse("species X = 1e-30\nX' = 1e-3 * X * (1 - X)").solve([INF])["X"] == pytest.approx(1)


@pytest.mark.parametrize(
    "lines", ["X' = X", "X' = 1e-12", "X' = Y\nY' = -X", "X' = sin(t)", "X' = 1\nwhen X > 2: X = 0"]
)
def test_no_steady_state_is_a_counted_failure(lines):
    text = f"species X = 1, Y = 0\ns ~ uniform(0, 1)\n{lines}\nobserve X ~ normal(X, s)"
    loglik = sojourn.parse(text).likelihood(pd.DataFrame({"time": [1, INF], "X": 1}))
    with pytest.warns(sojourn.SojournWarning, match="no steady state"):
        assert loglik([0.5]) == -INF and loglik.failures == 1


@pytest.mark.parametrize("step", ["b = 2\nat 5: b = 4", "b = piecewise(2, t < 5, 4)"])
def test_a_steady_start_comes_before_the_events_at_the_start(step):
    model = sojourn.parse(f"species X = 0\nstart steady at 5\n0 -> X @ b\nX -> 0 @ 0.5\n{step}")
    times = np.array([5, 6, INF])
    wanted = 8 - 4 * np.exp(-0.5 * (times - 5))
    assert model.solve(times)["X"] == pytest.approx(wanted)
    assert model.moments(times)["value"].to_numpy() == pytest.approx(wanted.repeat(2), rel=1e-5)
    runs = model.simulate(times[:2], runs=10_000, seed=1)["X"]
    for column in range(2):
        assert_sampled(runs[:, [column]], wanted[column], wanted[column])


def test_time_stands_still_until_a_steady_start():
    found = sojourn.parse("species X = 0\nstart steady\nX' = 2 + t - X").solve([0, 3])
    assert found["X"] == pytest.approx([2, 4 + np.exp(-3)])


def test_bursts_have_their_stationary_variance():
    model = sojourn.parse("species X = 0\n0 -> 5 X @ 2\nX -> 0 @ 0.5")
    assert model.moments([INF])["value"].tolist() == pytest.approx([20, 60], rel=1e-5)
    assert_sampled(model.simulate([INF], runs=10_000, seed=1)["X"], 20, 60)


def test_a_steady_reading_has_a_gradient_in_each_condition():
    model = sojourn.parse(f"{TURNOVER}\nobserve X ~ normal(X, 1)")
    loglik = model.likelihood(pd.DataFrame({"time": [INF, INF, 1], "b": [2, 3, 0], "X": [3, 7, 0]}))
    value, gradient = loglik.value_and_gradient([0.5])
    assert value == pytest.approx(stats.norm.logpdf([1, 1, 0]).sum()) and gradient == pytest.approx([8 - 12])


@pytest.mark.parametrize("noise", ["observe X ~ normal(X, 0.3)", ""])
def test_files_with_steady_readings_are_fitted_stored_and_drawn(tmp_path, noise):
    (tmp_path / "m.sj").write_text(f"{TURNOVER}\n{noise}")
    way = ["--noise", "--runs", "5"] if noise else ["--method", "ssa", "--runs", "100"]
    table = run("simulate", "m.sj", "--times", "1,3,inf", "--set", "d=0.5", "--seed", "1", *way, cwd=tmp_path)
    (tmp_path / "d.csv").write_text(table.replace("inf", "Inf", 1))
    fit = sojourn.load(tmp_path / "m.sj").fit(tmp_path / "d.csv", seed=1, out=tmp_path / "s.db")
    assert fit.parameters["d"]["mean"] == pytest.approx(0.5, abs=4 * fit.parameters["d"]["sd"])
    assert fit.predict([INF])["median"][0] == pytest.approx(2 / fit.parameters["d"]["mean"], rel=0.02)
    run("report", "s.db", cwd=tmp_path)
    ax = sojourn.plots.fit(fit)
    assert [text.get_text() for text in ax.texts] == ["steady"] and ax.get_xlim()[1] < 4


@pytest.mark.parametrize(
    ("lines", "times", "named"),
    [
        ("2 X -> 0 @ 1", [INF], "'inf'"),
        ("2 X -> 0 @ 1\nstart steady", [1], "'start steady'"),
        ("X -> 0 @ 1\nat 1: X = 0", [INF], "'inf'"),
        ("X -> 0 @ 1\nstart steady\nwhen X > 9: X = 0", [1], "'start steady'"),
        ("X -> 2 X @ 1", [INF], "no steady state"),
    ],
)
def test_runs_that_cannot_be_known_to_be_steady_are_refused(lines, times, named):
    with pytest.raises(sojourn.SojournError, match=named):
        sojourn.parse(f"species X = 1\n0 -> X @ 1\n{lines}").simulate(times)


def test_a_parameter_that_cancels_at_the_steady_state_has_a_gradient():
    model = sojourn.parse(
        "species X = 1, Y = 2, I = 0\nK ~ loguniform(1e-9, 1e6)\nstart steady\n0 -> X @ 0.7\nX <-> Y @ 3, 0.1\n"
        "X -> 0 @ propensity(7.3 * K * X * Y / (I + K))\nY -> 0 @ propensity(0.3 * K * Y / (I + K))\nat 0: I = K\n"
        "observe X ~ normal(X, 1)"
    )
    loglik = model.likelihood(pd.DataFrame({"time": [0, 2], "X": 1}))
    constants = np.geomspace(1e-9, 1e6, 400)[:, None]
    assert abs(loglik.gradient(constants) * constants).max() < 1e-9  # the inhibitor halves both rates at any K
