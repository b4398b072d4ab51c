import numpy as np
import pandas as pd
import pytest
from answers import error, master_equation, network_moments, network_text, networks, statistic
from hypothesis import given, settings
from scipy import stats
from scipy.linalg import expm

import sojourn


def test_solved_networks(solved_network):
    path = solved_network
    wanted, model = pd.read_csv(path.with_suffix(".csv"), keep_default_na=False), sojourn.load(path)
    for options, limit in (({}, 1e-5), ({"tolerance": 1e-10}, 1e-9)):
        both = model.moments(wanted["time"].unique(), **options).merge(wanted, on=[*wanted.columns[:4]])
        assert len(both) == len(wanted)
        assert error(both["value_x"], both["value_y"]) < limit


@settings(max_examples=25)
@given(networks())
def test_random_networks_agree_with_the_matrix_exponential(network):
    found, (means, covariance) = sojourn.parse(network_text(*network)).moments([2.5]), network_moments(*network, 2.5)
    for row in found.itertuples():
        a, b = int(row.variable[1:]), int((row.other or row.variable)[1:])
        assert error(row.value, means[a] if row.statistic == "mean" else covariance[a, b]) < 1e-5


def test_twelve_rates_and_twelve_species_stay_apart():
    rates = 0.2 + 0.1 * np.arange(12)
    lines = [f"species S{i} = {7 * (i == 0)}\nk{i} = {k}\nS{i} -> S{(i + 1) % 12} @ k{i}" for i, k in enumerate(rates)]
    shares = expm(9 * (np.roll(np.diag(rates), 1, axis=1) - np.diag(rates)))[0]
    found = sojourn.parse("\n".join(lines)).moments([9])
    covariance = 7 * (np.diag(shares) - np.outer(shares, shares))
    assert error(found["value"], [*7 * shares, *covariance.diagonal(), *covariance[np.triu_indices(12, 1)]]) < 1e-5


def test_variance_of_a_billion_dying_cells():
    times = np.array([0.01, 0.3, 1, 4, 9])
    alive, found = stats.gamma.sf(times, 3, scale=1 / 3), sojourn.parse("species X = 1e9\nX -> 0 @ erlang(1, 3)")
    assert error(statistic(found.moments(times), "variance", "X"), 1e9 * alive * (1 - alive)) < 1e-5


@pytest.mark.parametrize("method", ["moments", "solve", "simulate"])
def test_times_keep_their_order_and_the_clock_starts_at_zero(method):
    model, times = sojourn.parse("species X = 1e6\nX -> 0 @ 0.5"), np.array([2, 0, 1, 1])
    found = getattr(model, method)(times)
    means = statistic(found, "mean", "X") if method == "moments" else found["X"].ravel()
    assert means == pytest.approx(1e6 * np.exp(-times / 2), rel=0.01)
    assert model.solve([10])["X"] == pytest.approx(1e6 * np.exp(-5), rel=1e-5)


def test_stiff_moments():
    found = sojourn.parse("species A = 10, B = 0\nA <-> B @ 1e7, 1e7\nB -> 0 @ 1").moments([2])
    assert found["value"].tolist()[::2][:2] == pytest.approx([5 / np.e, 5 / np.e * (1 - 0.5 / np.e)], rel=1e-5)


def test_time_dependent_rates_and_events_are_exact():
    found = sojourn.parse("species X = 0\n0 -> X @ 2 * t\nat 3: X = X + 5").moments([2, 3, 4])
    assert found["value"].tolist() == pytest.approx([4, 4, 14, 9, 21, 16])
    assert found.attrs["approximation"] is None


@pytest.mark.parametrize("closure", ["normal", "lna"])
def test_closures_are_near_the_master_equation_and_say_so(closure):
    with pytest.warns(sojourn.SojournWarning, match="approximate"):
        found = sojourn.parse("species X = 20\n0 -> X @ 50\n2 X -> 0 @ 0.02").moments([2], closure=closure)
    wanted = master_equation(20, 150, [(1, lambda n: 50), (-2, lambda n: 0.01 * n * (n - 1))], 2)
    assert found["value"].tolist() == pytest.approx(wanted, rel=1 / 50)  # a closure errs by about one over the count


def test_a_closure_that_turns_negative_fails():
    model = sojourn.parse("species X = 1\nvar(X) = 30\n2 X -> 0 @ 5")
    with pytest.raises(sojourn.SojournError, match="negative"):
        model.moments([5])


def test_a_stationary_culture_grows_exponentially_from_the_start():
    times, rate = np.array([0.1, 0.7, 3]), 6 * (2 ** (1 / 6) - 1)
    model = sojourn.parse("species X = 100\nstart stationary\nX -> 2 X @ erlang(1, 6)")
    assert statistic(model.moments(times), "mean", "X") == pytest.approx(100 * np.exp(rate * times), rel=1e-5)


def test_a_stationary_influx_has_its_long_run_flux():
    model = sojourn.parse("species X = 0\nstart stationary\n0 -> X @ erlang(3, 5)")
    assert statistic(model.moments([0.1, 2]), "mean", "X") == pytest.approx([0.3, 6], rel=1e-5)


def test_only_the_needed_equations_are_made():
    model = sojourn.parse("species X = 1\nX -> 2 X @ erlang(1, 4)")
    assert set(model.moments([1], means_only=True)["statistic"]) == {"mean"}
    assert "8 backward" in repr(model.compile())
