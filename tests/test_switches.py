"""`piecewise`, `when` and timed events, in every method and in gradients."""

import numpy as np
import pandas as pd
import pytest
from answers import assert_sampled
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import sojourn
from sojourn.runtime import solver
from sojourn.simulation.ensemble import Ensemble

METHODS = ("ode", "moments", "ssa")


def means(text, times, method, params=None):
    model = sojourn.parse(text)
    if method == "moments":
        return model.moments(times, params).query("statistic == 'mean' and variable == 'X'")["value"].to_numpy()
    return model.solve(times, params)["X"] if method == "ode" else model.simulate(times, params, seed=1)["X"][0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("lines", "times", "wanted"),
    [
        ("lag = 0.1\nat lag + 0.2: X = X + 100", [0.3], [100]),
        ("at 0.9: X = 1", np.linspace(0, 3, 11)[2:5], [0, 1, 1]),
        ("at 0.1 + 0.2: X = 5\nat 0.3: X = 2 * X", [0.3, 1], [10, 10]),
        ("at 2: X = X + 1\nat 1: X = 3\nat 2: X = 2 * X\nat 0: X = 9", [0, 1, 2], [9, 3, 8]),
        ("start at -0.3\nat 0.1 + 0.2 - 0.3: X = 1", [-0.1, 0], [0, 1]),
        ("next = 1\nat next: X = X + 1, next = next + 1", [0.5, 1, 5.5], [0, 1, 5]),
        ("d = 1\nat 1: d = 7, X = d\nat 1: X = X + d", [1], [8]),
        ("when t == 1: X = X + 1\nwhen t > 2 and t < 3: X = X + 10", [0, 1, 2.5, 5], [0, 1, 11, 11]),
        ("when t >= 0: X = 99\nwhen t > 0: X = X + 1", [1], [1]),
        ("when t > 1 and not (t > 2 and t <= 3): X = X + 1", [1.5, 2.5, 4], [1, 1, 2]),
        ("a = 0\nwhen a > 0: X = X + 1, a = 0\nat 1: a = 1\nat 2: a = 1", [1, 3], [1, 2]),
        ("at 2: X = piecewise(5, t < 1, 6, t == 2, 7)", [2], [6]),
    ],
)
def test_events_fire_at_their_times_and_in_the_order_written(method, lines, times, wanted):
    assert means(f"species X = 0\n{lines}", times, method) == pytest.approx(wanted)


@pytest.mark.parametrize("method", METHODS)
def test_a_long_list_of_doses_in_any_order(method):
    doses = "\n".join(f"at {day} * gap: X = X + {day}" for day in np.random.default_rng(0).permutation(300))
    found = means(f"species X = 0\ngap = 1\n{doses}\nwhen t > 299.5: X = 0", [100, 400], method, {"gap": 2})
    assert found == pytest.approx([sum(range(51)), sum(range(150, 201))])


def test_each_set_of_parameters_has_its_own_event_time():
    text, lags = "species X = 0\nlag = 1\nat lag: X = 10\nX -> 0 @ 0.5", np.linspace(0, 3, 20)
    wanted = np.where(lags <= 2, 10 * np.exp(-0.5 * (2 - lags)), 0)
    assert sojourn.parse(text).solve([2], {"lag": lags})["X"][:, 0] == pytest.approx(wanted)
    assert means(text, [2], "moments", {"lag": lags}) == pytest.approx(wanted, abs=1e-5)
    runs = sojourn.parse(text.replace("0.5", "0")).simulate([2], {"lag": lags}, seed=1)
    assert runs["X"][:, 0].tolist() == (10 * (lags <= 2)).tolist()


@pytest.mark.parametrize("rate", ["k = 10\nat 1: k = 0\nat 2: k = 4", "k = piecewise(10, t < 1, 0, t < 2, 4)"])
def test_a_rate_that_changes_gives_poisson_counts(rate):
    model, times, wanted = sojourn.parse(f"species X = 0\n0 -> X @ k\n{rate}"), [0.5, 1.5, 3], [5, 10, 14]
    solved = model.solve(times, outputs=["X", "k"])
    assert solved["X"] == pytest.approx(wanted) and solved["k"].tolist() == [10, 0, 4]
    assert model.moments(times)["value"].to_numpy() == pytest.approx(np.repeat(wanted, 2))
    runs = model.simulate(times, runs=10_000, seed=1, outputs=["X", "k"])
    assert (runs["k"] == [10, 0, 4]).all()
    assert_sampled(runs["X"][:, -1:], 14, 14)


def test_an_event_changes_the_rate_of_a_staged_wait():
    model = sojourn.parse("species X = 1\nk = 1\nX -> 0 @ erlang(k, 4)\nat 0.5: k = 3")
    alive = stats.gamma(4).sf(4 * (0.5 + 3 * 0.25))
    assert model.moments([0.75])["value"].tolist() == pytest.approx([alive, alive * (1 - alive)], rel=1e-5)


def test_a_threshold_resets_growth():
    times = np.linspace(0, 20, 37)
    found = sojourn.parse("species X = 1\nX' = X\nwhen X > 10: X = 1").solve(times)
    assert found["X"] == pytest.approx(np.exp(times % np.log(10)), rel=2e-5)


@pytest.mark.parametrize("stiffness", [1, 1e7])
@pytest.mark.parametrize("level", [0.5, 0.999, 0.99999])
def test_every_brief_crossing_is_counted(level, stiffness):
    text = (
        f"species x = 0, v = 1, z = 0, n = 0\nx' = v\nv' = -x\nz' = {stiffness} * (x - z)\nwhen x > {level}: n = n + 1"
    )
    assert sojourn.parse(text).solve([20 * np.pi], tolerance=1e-7)["n"] == 10


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        ("X' = 1\nwhen X == 2: X = 0", 1),
        ("X' = piecewise(1, t - floor(t) < 0.01, 0)", 0.05),
        ("X' = floor(t)", 10),
        ("X' = piecewise(1, sin(2 * 3.141592653589793 * t) > 0.99, 0)", 5 * np.arccos(0.99) / np.pi),
        ("X' = piecewise(1, t < 2, 2, X > 2.5, 5)", 8.3),
        ("species Y = 2\nY' = -1\nX' = piecewise(sqrt(Y - 1), Y > 1, 0)", 2 / 3),
        ("species Y = 3\nY -> 0 @ propensity(5)\nwhen Y <= 0: Y = 3, X = X + 1", 8),
        ("species Y = 3\n0 -> Y @ 1\nY -> X @ propensity(piecewise(5, Y > 0, 0))", 8),
    ],
)
def test_switches_that_only_the_solution_shows(lines, wanted):
    assert sojourn.parse(f"species X = 0\n{lines}").solve([5])["X"] == pytest.approx(wanted, rel=1e-5)


@given(st.lists(st.floats(0.01, 9.99), min_size=3, max_size=3), st.sampled_from(["and", "or"]), st.booleans())
def test_random_conditions_hold_for_as_long_as_they_should(edges, joint, is_negated):
    (a, b, c), negation = edges, "not" if is_negated else ""
    text = f"species X = 0, Y = 0\nY' = 1\nX' = piecewise(1, t > {a} {joint} {negation} Y <= {b}, 2, t >= {c}, 0)"
    cuts = np.sort([0, *edges, 10])
    t = (cuts[1:] + cuts[:-1]) / 2
    holds = getattr(np, f"logical_{joint}")(t > a, (t <= b) != is_negated)
    assert sojourn.parse(text).solve([10])["X"] == pytest.approx(
        np.diff(cuts) @ np.select([holds, t >= c], [1, 2]), abs=1e-8
    )


@pytest.mark.parametrize(
    "lines", ["X' = piecewise(-1, X > 0, 1)", "when X > 0: X = -1\nwhen X < 0: X = 1\nat 1: X = -1"]
)
def test_endless_switching_is_a_named_failure(lines):
    with pytest.raises(sojourn.SojournError, match="without end"):
        sojourn.parse(f"species X = 1\n{lines}").solve([5])


GRADIENTS = [
    "X' = -a * X\nat b: X = X + c * t",
    "species Z = 0\nX' = -a * X\nat 1.3: Z = 1\nat b: X = X + c\nat b: X = 0.5 * X",
    "k = 1\nX' = -k * X\nat b + 0.2: k = a * X, X = c",
    "X' = piecewise(a, t < b, -c * X)",
    "X' = piecewise(a, t < b, 0) + piecewise(-c * X, t >= b, 0)",
    "X' = piecewise(a * X, X < 1 + b, c)",
    "X' = a * X\nwhen X > 1 + b: X = c * X / 3, Y = Y + t",
    "k = 1\nX' = piecewise(a * X, k > 0, -c)\nwhen X > 1 + b: k = 0",
    "X' = a * floor(b * t) - c * X",
    "X' = a * X * exp(-((t - b) / 0.02)^2) + c",
    "X -> 0 @ propensity(a)\nat b + 1: X = X + c",
    "start steady\nk = 1\nX' = k * a - c * X^2\nat b: k = 3",
]


@pytest.mark.parametrize("speed", [1, 1e6])
@pytest.mark.parametrize("lines", GRADIENTS)
def test_gradients_agree_with_differences(lines, speed):
    priors = "\n".join(f"{name} ~ uniform(0, 9)" for name in "abc")
    text = f"species X = 1, Y = 1\n{priors}\n{lines}\nY' = {speed} * (X - Y)\nobserve Y ~ normal(Y, 1)"
    data, theta = pd.DataFrame({"time": [0.5, 1.7, 2.6, 4], "Y": [1, 3, 0, 2]}), np.array([0.7, 1.3, 0.9])
    tight = sojourn.parse(text).likelihood(data, tolerance=1e-11)
    differences = (tight(theta + 1e-5 * np.eye(3)) - tight(theta - 1e-5 * np.eye(3))) / 2e-5
    value, gradient = sojourn.parse(text).likelihood(data).value_and_gradient(theta)
    assert value == pytest.approx(tight(theta), rel=1e-4) and gradient == pytest.approx(differences, rel=3e-4, abs=2e-5)


def test_the_gradient_of_moments_by_an_event_time():
    text = "species X = 0\nlag ~ uniform(0, 2)\nk = 0\n0 -> X @ k\nat lag: k = 10"
    data = pd.DataFrame({"time": [3], "statistic": "mean", "variable": "X", "value": 15.0, "error": 1.0})
    assert sojourn.parse(text).likelihood(data).gradient([1]) == pytest.approx([50], rel=1e-5)


def test_a_gradient_solves_only_for_what_each_condition_reads(monkeypatch):
    rates = " + ".join(f"piecewise(k{i}, drug == {i}, 0)" for i in range(4))
    priors = "\n".join(f"k{i} ~ uniform(0, 1)" for i in range(4))
    model = sojourn.parse(f"species X = 1\ndrug = 0\n{priors}\nX -> 0 @ {rates}\nobserve X ~ normal(X, 1)")
    seen, inputs_read = [], solver._inputs_read
    monkeypatch.setattr(solver, "_inputs_read", lambda *given: seen.append(inputs_read(*given)) or seen[-1])
    theta = np.array([0.1, 0.2, 0.3, 0.4])
    value, gradient = model.likelihood(pd.DataFrame({"time": 1, "drug": range(4), "X": 0})).value_and_gradient(theta)
    assert value == pytest.approx(stats.norm.logpdf(np.exp(-theta)).sum()) and gradient == pytest.approx(
        np.exp(-2 * theta)
    )
    assert seen[0].sum() == 4  # of 16: each condition's own rate


def test_an_event_before_the_start_is_a_counted_failure():
    model = sojourn.parse("species X = 0\nlag ~ normal(0, 1)\nat lag: X = 1\nobserve X ~ normal(X, 1)")
    loglik = model.likelihood(pd.DataFrame({"time": [1], "X": [1]}))
    with pytest.warns(sojourn.SojournWarning, match="event's time"):
        assert np.isfinite(loglik([[0.5], [-0.5]])).tolist() == [True, False] and loglik.failures == 1
    with pytest.raises(sojourn.SojournError, match="before the start"):
        model.solve([1], {"lag": -1})


@pytest.mark.parametrize("unrolled", [True, False])
def test_runs_that_reset_at_a_count(unrolled, monkeypatch):
    monkeypatch.setattr("sojourn.simulation.runs.ensemble_of", lambda layer: Ensemble(layer, unrolled=unrolled))
    model = sojourn.parse("species X = 0, N = 0\n0 -> X @ 10\nwhen X >= 5 and t < 9: X = 0, N = N + 1")
    runs = model.simulate([0.7, 2], runs=10_000, seed=1)
    assert runs["X"].max() == 4
    for column, mean in enumerate([7, 20]):
        assert_sampled(5 * runs["N"][:, [column]] + runs["X"][:, [column]], mean, mean)
    assert runs == model.simulate([0.7, 2], runs=10_000, seed=1, workers=1)
    path = model.simulate_paths(2, seed=1)
    assert path["X"].max() == 5 and (path["time"].diff()[path["N"].diff() > 0] == 0).all()


def test_a_piecewise_propensity_caps_a_count():
    runs = sojourn.parse("species X = 0\n0 -> X @ propensity(piecewise(3, X < 4, 0))").simulate(
        [1], runs=10_000, seed=1
    )
    capped, chances = np.minimum(np.arange(60), 4), stats.poisson(3).pmf(np.arange(60))
    assert_sampled(runs["X"], capped @ chances, capped**2 @ chances - (capped @ chances) ** 2)


@pytest.mark.parametrize(
    ("method", "lines", "named"),
    [
        ("moments", "when X > 3: X = 0", "'when'"),
        ("moments", "X -> 0 @ propensity(piecewise(X, X > 3, 0))", "'piecewise'"),
        ("moments", "k = 1\nat 1: k = X", "set from the species"),
        ("ssa", "when sin(t) > 0: X = 0", "'when'"),
        ("ssa", "when X > 0: X = 0\nwhen X < 1: X = 1\nat 1: X = 0", "without end"),
        ("ode", "when X: X = 0", "true or false"),
        ("ode", "at X: X = 0", "cannot depend on a species"),
        ("ode", "k = 2 * t\nat 1: k = 0", "named expression"),
        ("ode", "n = 2\nX -> 0 @ erlang(1, n)\nat 1: n = 3", "which an event sets"),
        ("ode", "X' = piecewise(1, t < 1, 2, t < 3)", "last value"),
        ("ode", "X' = piecewise(1, 2, 3)", "true or false"),
        ("ode", "X' = piecewise(1, (t < 1) * 2 > 1, 3)", "not a number"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(method, lines, named):
    with pytest.raises(sojourn.SojournError, match=named):
        means(f"species X = 1\n{lines}", [2], method)


@pytest.mark.parametrize("method", METHODS)
def test_equations_with_switches_can_be_listed(method):
    text = "species X = 9\nk = 1\n0 -> X @ piecewise(2, t < k, 0)\nX -> 0 @ propensity(k)\nat 1: k = 3"
    build = sojourn.parse(text).compile(method=method)
    assert "above(k, t)" in build.equations and "above" in build.latex


def test_the_new_words_are_still_ordinary_names():
    text = "species when = 1\nsteady = 2\nallow = 3\npiecewise = 4\nwhen -> 0 @ steady * allow / piecewise"
    assert sojourn.parse(text).solve([1])["when"] == pytest.approx(np.exp(-1.5))
