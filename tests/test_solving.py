"""Solves that are right whatever the scales: stiffness, signs, pulses and deep dips."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, special, stats
from scipy.integrate import solve_ivp

import sojourn
from sojourn.runtime import solver
from sojourn.runtime.native.workspace import solver_workspace


@pytest.fixture
def steps(monkeypatch):
    """How many the first lane took, in each call of the compiled driver."""
    counts, run = [], solver._Driver.run

    def counting(driver, *arguments):
        run(driver, *arguments)
        counts.append(driver._memory.workspace[0][solver_workspace(driver.sizes)[1].steps_taken, 0])

    monkeypatch.setattr(solver._Driver, "run", counting)
    return counts


@pytest.mark.parametrize("large", [1e-9, 1, 1e6, 1e15])
def test_a_slow_state_of_any_size_hides_no_fast_one(large, steps):
    model = sojourn.parse(f"species D = 1, C = {large}\nk = 1\nD -> 0 @ k\nC -> 2 C @ 0.01")
    for k in np.geomspace(1e-3, 1e9, 25):
        assert model.solve([600], {"k": k})["C"] == pytest.approx(large * np.exp(6), rel=5e-6, abs=0)
        assert steps[-1] < 500


def test_a_lane_changes_method_where_it_stands_and_changes_back(steps):
    text = "species x = 1, v = 0, B = 0\nk = 1\nx' = v\nv' = -x\nB' = k * (x - B)"
    sojourn.parse(text).solve([300])
    never_stiff = steps[-1]
    found = sojourn.parse(f"{text}\nat 100: k = 1e9\nat 101: k = 1").solve([100.5, 300])
    assert found["B"] == pytest.approx([np.cos(100.5), (np.cos(300) + np.sin(300)) / 2], abs=1e-4)
    assert steps[-1] < 1.1 * never_stiff


@given(st.integers(0, 10**6))
def test_random_stiff_networks_agree_with_the_matrix_exponential(seed):
    random = np.random.default_rng(seed)
    pairs = [(i, j) for i in range(6) for j in range(6) if i != j and random.random() < 0.4] or [(0, 1)]
    rates, matrix = 10 ** random.uniform(-2, 5, len(pairs)), np.zeros((6, 6))
    for (i, j), rate in zip(pairs, rates, strict=True):
        matrix[[j, i], i] += rate, -rate
    lines = [f"species S{i} = {int(i == 0)}" for i in range(6)]
    lines += [f"S{i} -> S{j} @ {rate}" for (i, j), rate in zip(pairs, rates, strict=True)]
    times = np.geomspace(1e-5, 100, 30)
    found = np.array([*sojourn.parse("\n".join(lines)).solve(times).values()]).T
    assert found == pytest.approx(np.array([linalg.expm(matrix * t)[:, 0] for t in times]), rel=2e-5, abs=1e-9)


def test_errors_follow_the_tolerance_and_many_times_cost_no_steps(steps):
    model = sojourn.parse("species A = 1, B = 0, C = 0\nA -> B @ 0.04\n2 B -> B + C @ 6e7\nB + C -> A + C @ 1e4")

    def slope(t, y):
        return [1e4 * y[1] * y[2] - 0.04 * y[0], 0.04 * y[0] - 3e7 * y[1] ** 2 - 1e4 * y[1] * y[2], 3e7 * y[1] ** 2]

    times = np.geomspace(1, 1e5, 2000)
    exact = solve_ivp(slope, (0, 1e5), [1, 0, 0], "Radau", times, rtol=1e-12, atol=1e-18).y
    for tolerance in (1e-4, 1e-6, 1e-8):
        error = abs(np.array([*model.solve(times, tolerance=tolerance).values()]) / exact - 1).max()
        assert tolerance / 30 < error < 10 * tolerance
        assert steps[-1] < 600


def test_a_stiff_state_is_right_between_long_steps():
    times = np.linspace(1, 100, 200)
    found = sojourn.parse("species x = 0, z = 0\nx' = 1\nz' = 1e9 * (sin(x) - z)").solve(times)
    assert found["z"] == pytest.approx(np.sin(times), abs=2e-5)


@pytest.mark.parametrize("k", [1e4, 1e8])
def test_the_gradient_of_a_stiff_model_that_reads_the_time(k):
    text = "species A = 1, B = 0\nk ~ uniform(0, 1e9)\nc ~ uniform(0, 9)\nA <-> B @ k, k * (c + t)"
    loglik = sojourn.parse(f"{text}\nobserve A ~ normal(A, 0.1)").likelihood(pd.DataFrame({"time": [3], "A": [0.7]}))
    assert loglik.gradient([k, 1]) == pytest.approx([0, -100 * 0.1 / 25], abs=1e-4)


@pytest.mark.parametrize("half", [1e-2, 1e-5, 1e-12, 1e-30])
@pytest.mark.parametrize(
    "form", ["S -> P @ propensity({})", "S' = -{0}\nP' = {0}", "allow negative\nS -> P @ propensity({})"]
)
def test_a_saturated_law_stops_at_zero(form, half):
    model = sojourn.parse("species S = 100, P = 0\nK = 1\n" + form.format("10 * S / (K + S)"))
    for tolerance in (1e-4, 1e-6):
        found = model.solve([5, 20], {"K": half}, tolerance=tolerance)
        assert (
            found["S"] == pytest.approx([50 + half * np.log(2), 0], rel=tolerance, abs=1e-9) and found["S"].min() >= 0
        )
        assert found["P"][-1] == pytest.approx(100)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_constant_drain_takes_only_what_is_there(unit):
    text = f"species X = {3 * unit}, Y = 0\nb = 0\n0 -> X @ b\nX -> Y @ propensity({5 * unit})"
    found = sojourn.parse(text).solve([0.5, 10], {"b": [0, unit]})
    assert found["X"] / unit == pytest.approx(np.array([[0.5, 0], [1, 0]]), abs=1e-6) and found["X"].min() >= 0
    assert found["Y"][:, -1] / unit == pytest.approx([3, 13])
    assert sojourn.parse(f"allow negative\n{text}").solve([10])["X"] == pytest.approx(-47 * unit)


def test_a_negative_propensity_takes_no_product_below_zero_and_still_runs_back():
    found = sojourn.parse("species A = 0, B = 2\nA -> B @ propensity(A - 10)").solve([0.1, 5])
    assert found["A"] == pytest.approx([10 - 10 * np.exp(-0.1), 2]) and found["B"][1] == pytest.approx(0, abs=1e-8)


def test_an_equation_may_take_its_species_through_zero():
    found = sojourn.parse("species x = 0, v = 0, w = 3\nx' = v\nv' = -1\nw' = -5").solve([10])
    assert (found["x"], found["w"]) == pytest.approx((-50, -47))


PULSES = {
    "200 * max(0, min(1, 1000 * (t - 24))) * max(0, min(1, 1000 * (24.5 - t)))": 99.8,
    "797.885 * exp(-(t - 24.4)^2 / 0.005)": 797.885 * np.sqrt(0.005 * np.pi),
    "1 + exp(-((t - 300) / 0.01)^2)": 5000 + 0.01 * np.sqrt(np.pi),
    "1 / (1 + exp(-300 * (t - 24))) - 1 / (1 + exp(-300 * (t - 24.5)))": 0.5,
    "max(0, 1 - 100 * abs(t - 777))": 0.01,
    "piecewise(100, t > 24 and t < 24.01, 0)": 1,
    "(t / 3)^40 * exp(40 - 40 * t / 3)": 3 * np.exp(40 + special.gammaln(41) - 41 * np.log(40)),
    "max(0, sin(t * 0.01))^2000": 8 * 100 * special.beta(1000.5, 0.5),
}


@pytest.mark.parametrize("pulse", PULSES)
def test_no_pulse_is_stepped_over(pulse):
    model = sojourn.parse(f"species X = 0\n0 -> X @ {pulse}")
    assert model.solve([5000])["X"] == pytest.approx(PULSES[pulse], rel=1e-5 if PULSES[pulse] < 1000 else 3e-7)
    assert model.moments([5000])["value"].tolist() == pytest.approx([PULSES[pulse]] * 2, rel=1e-4, abs=2e-5)


def test_a_pulse_is_seen_across_terms_and_beside_a_stiff_state():
    rise = "1 / (1 + exp(-100 * (t - {})))"
    text = f"species X = 0, Y = 1, D = 1\nD' = 1e8 * (2 - D)\nX' = Y * {rise.format(24)} - Y * {rise.format(24.5)}"
    assert sojourn.parse(text).solve([672])["X"] == pytest.approx(0.5, rel=1e-5)


def test_an_infusion_does_not_depend_on_the_other_times():
    on = "max(0, min(1, 1000 * (t - 24))) * max(0, min(1, 1000 * (24.5 - t)))"
    model = sojourn.parse(f"species X = 0\nX' = 200 * {on} - 0.01 * X")
    assert [model.solve(times)["X"][0] for times in ([48], [48, 672])] == pytest.approx([78.702] * 2, rel=1e-5)


def dip(kill, times):
    return np.exp(np.asarray(times) - 10 * kill * (1 - np.exp(-0.1 * np.asarray(times))))


@pytest.mark.parametrize("kill", [3, 8, 40])
@pytest.mark.parametrize("bystander", [1, 1e7])
def test_what_dips_deep_grows_back(kill, bystander):
    text = "species X = 1, D = 1, Z = 1\nE = 1\nk = 1\nD' = -0.1 * D\nX' = (1 - E * D) * X\nZ' = k * (2 - Z)"
    times = [20, 10 * kill]
    assert sojourn.parse(text).solve(times, {"E": kill, "k": bystander})["X"] == pytest.approx(
        dip(kill, times), rel=1e-3, abs=0
    )


@pytest.mark.parametrize(
    ("death", "time", "wanted"),
    [("X -> 0 @ 8 * exp(-0.1 * t)", 80, dip(8, 80)), ("d = 5\nX -> 0 @ d\nat 10: d = 0", 50, 1)],
)
def test_a_mean_that_dips_deep_grows_back(death, time, wanted):
    moments = sojourn.parse(f"species X = 1\nX -> 2 X @ 1\n{death}").moments([time])
    assert moments["value"][0] == pytest.approx(wanted, rel=1e-4)


def test_a_double_mutant_grows_from_next_to_nothing():
    text = "species N = 1, A = 0, B = 0\nN -> N + A @ 1e-9\nA -> A + B @ 1e-9\nB -> 2 B @ 5"
    assert sojourn.parse(text).solve([9])["B"] == pytest.approx(1e-18 * (np.exp(45) - 46) / 25, rel=1e-4)


def test_two_species_grow_back_through_each_other():
    text = "species I = 1, V = 1\nb = 0\nV -> I @ b\nI -> I + V @ 50\nI -> 0 @ 2\nV -> 0 @ 1e4\nat 30: b = 800"
    before, after = (np.array([[-2, b], [50, -1e4 - b]]) for b in (0, 800))
    wanted = linalg.expm(36 * after) @ linalg.expm(30 * before) @ [1, 1]
    found = sojourn.parse(text).solve([66])
    assert [found["I"][0], found["V"][0]] == pytest.approx(wanted, rel=1e-3)


def test_a_reading_on_a_log_scale_is_right_at_the_bottom_of_a_dip():
    text = "species X = 1, D = 1\nE ~ uniform(0, 20)\nD' = -0.1 * D\nX' = (1 - E * D) * X"
    times = np.array([5.0, 20, 30])
    data = pd.DataFrame({"time": times, "X": dip(8.01, times)})
    loglik = sojourn.parse(f"{text}\nobserve X ~ lognormal(log(X), 0.1)").likelihood(data)

    def exact(kill):
        return stats.lognorm(0.1, scale=dip(kill, times)).logpdf(data["X"]).sum()

    assert loglik([8]) == pytest.approx(exact(8), abs=2e-3)
    assert loglik.gradient([8]) == pytest.approx((exact(8 + 1e-6) - exact(8 - 1e-6)) / 2e-6, rel=2e-3)


@pytest.mark.parametrize("noise", ["poisson(X)", "negbinomial(X, 1e9)"])
def test_a_count_is_right_where_its_mean_has_all_but_vanished(noise):
    model = sojourn.parse(f"species X = 100\nk ~ uniform(0, 20)\nX -> 0 @ k\nobserve X ~ {noise}")
    loglik = model.likelihood(pd.DataFrame({"time": [10], "X": [1]}))
    assert loglik([8]) == pytest.approx(np.log(100) - 80, abs=2e-3)


def test_a_compartment_that_is_refilled_needs_no_second_solve(steps):
    doses = "\n".join(f"at {24 * day}: A = A + 1" for day in range(5))
    found = sojourn.parse(f"species A = 0, C = 0\nA -> C @ 3\nC -> 0 @ 2\n{doses}").solve([97])
    assert found["C"] == pytest.approx(3 * (np.exp(-2) - np.exp(-3)), rel=1e-5)
    assert len(steps) == 1 or steps[-1] < 800


def test_a_damped_oscillation_dies_away_into_rounding():
    found = sojourn.parse("species x = 2, v = 0\nx' = v\nv' = 1 - x - 0.5 * v\nobserve L = log(v * v)").solve([400])
    assert found["x"] == pytest.approx(1)


def test_a_tiny_amount_elsewhere_does_not_make_rounding_count(steps):
    text = "species x = 2, v = 0, tiny = 1e-30\nx' = v\nv' = 0.3 - 0.1 * x - 0.2 * x - 0.5 * v\ntiny' = 0"
    assert sojourn.parse(text).solve([1e4])["x"] == pytest.approx(1) and steps[-1] < 30_000


def test_a_solve_that_meets_the_edge_of_what_is_defined_fails_quickly(steps):
    model = sojourn.parse("species X = 0.5, Y = 0\nn = 1e5\nX' = 1\nY' = X^n / (1 + X^n)")
    with pytest.raises(sojourn.SojournError, match="undefined"):
        model.solve([2])
    assert steps[-1] < 3000


def test_a_moment_that_overflows_is_a_failure():
    model = sojourn.parse("species X = 5\nX -> 0 @ t\nobserve y = 1e200 * X")
    with pytest.raises(sojourn.SojournError, match="overflows"):
        model.moments([1])


def test_an_output_may_be_undefined_where_the_solution_is_not():
    found = sojourn.parse("species A = 0, B = 0\n0 -> A @ 1\n0 -> B @ 3\nobserve share = A / (A + B)").solve([0, 1])
    assert np.isnan(found["share"][0]) and found["share"][1] == pytest.approx(0.25)


@pytest.mark.parametrize("nu", [1e9, 1e15, 1e30])
def test_student_t_tends_to_the_normal(nu):
    model = sojourn.parse(f"species X = 1\ns ~ uniform(0, 9)\nobserve X ~ student_t({nu}, X, s)")
    data = pd.DataFrame({"time": [0, 1, 2], "X": [0.3, 1.9, 4]})
    assert model.likelihood(data)([0.7]) == pytest.approx(stats.norm(1, 0.7).logpdf(data["X"]).sum(), abs=1e-6)


def test_lanes_do_not_depend_on_their_neighbours():
    text = """species X = 1, D = 1, S = 5\nE = 1\nk = 1\nlag = 1
    D' = -0.1 * D\nX' = (1 - E * D) * X\nS -> 0 @ propensity(k * (1 + sin(t)))\nat lag: S = 5\nwhen X > 3: X = 1"""
    random = np.random.default_rng(0)
    params = {"E": random.uniform(0, 9, 40), "k": 10 ** random.uniform(-2, 4, 40), "lag": random.uniform(0, 50, 40)}
    model, times = sojourn.parse(text), np.linspace(0, 80, 9)
    together = model.solve(times, params)
    for index in range(40):
        alone = model.solve(times, {name: values[index] for name, values in params.items()})
        assert all(np.array_equal(alone[name], together[name][index]) for name in alone)
