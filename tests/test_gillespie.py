import numpy as np
import pytest
from answers import assert_sampled, master_equation, network_moments, network_text, networks, statistic
from hypothesis import given, settings
from scipy import stats

import sojourn


def final(text, time=1e3, runs=50, **options):
    return {k: v[:, 0] for k, v in sojourn.parse(text).simulate([time], runs=runs, seed=1, **options).items()}


@settings(max_examples=15)
@given(networks())
def test_random_networks_agree_with_the_exact_moments(network):
    found, (means, covariance) = final(network_text(*network), 2.0, 5000), network_moments(*network, 2.0)
    assert_sampled(np.column_stack([*found.values()]), means, covariance.diagonal())


def test_solved_networks_agree_with_their_moments(solved_network):
    path = solved_network
    lines = [line for line in path.read_text().splitlines() if not line.startswith(("var(", "cov("))]
    model = sojourn.parse("\n".join(lines))
    times = model.layer().network.start + np.array([0, 1.5, 4])
    runs, exact = model.simulate(times, runs=4000, seed=int(path.name[:2])), model.moments(times)
    for name in model.observables:
        assert_sampled(runs[name], statistic(exact, "mean", name), statistic(exact, "variance", name))


def test_interactions_agree_with_the_master_equation():
    found = final("species X = 9\n0 -> X @ propensity(8 / (1 + X))\nX + X -> 0 @ 0.3", 2, 20_000)
    assert_sampled(
        found["X"], *master_equation(9, 60, [(1, lambda n: 8 / (1 + n)), (-2, lambda n: 0.15 * n * (n - 1))], 2)
    )


def test_a_large_network_runs_from_tables():
    size = 400
    lines = [f"species S{i} = {50 * (i == 0)}\nS{i} -> S{(i + 1) % size} @ 1" for i in range(size)]
    found, share = final("\n".join(lines), 6, 2000), stats.poisson.pmf(np.arange(2, 10), 6)
    assert_sampled(np.column_stack([found[f"S{i}"] for i in range(2, 10)]), 50 * share, 50 * share * (1 - share))


def test_an_interaction_takes_individuals_evenly_from_the_stages():
    found = final("species X = 30, K = 2, Y = 0\nX -> Y @ erlang(1, 4)\nX + K -> K @ 0.25", 1, 5000)
    alive = stats.gamma.sf(1, 4, scale=0.25) * np.exp(-0.5)
    assert_sampled(found["X"], 30 * alive, 30 * alive * (1 - alive))


def test_counts_end_where_they_must():
    pairs = final("species X = 9, Y = 0\n2 X -> Y @ 1")
    assert set(zip(pairs["X"], pairs["Y"], strict=True)) == {(1, 4)}
    assert set(final("species X = 3\nX -> 0 @ propensity(5)")["X"]) == {0}
    assert set(final("species X = 24.999999999999996\nX -> 0 @ 0")["X"]) == {25}
    both = final("species X = 9, Y = 9\nX -> 0 @ 1e8\nY -> 0 @ 1e-8", 1e11)
    assert not both["X"].any() and not both["Y"].any()


def test_a_large_third_order_propensity_does_not_overflow():
    lost = 3e6 - final("species X = 3e6\n3 X -> 0 @ 1e-17", 1, 2000)["X"]
    assert_sampled(lost / 3, 45 * (1 - 45 * 9 / 6e6), 45)


@pytest.mark.parametrize("count", ["0.5", "-1"])
def test_initial_counts_are_whole(count):
    with pytest.raises(sojourn.ModelError, match=f"'X' is {count}"):
        final(f"species X = {count}\nX -> 0 @ 1")


def test_time_dependent_rates_are_exact():
    assert_sampled(final("species X = 0\n0 -> X @ 2*t", 3, 20_000)["X"], 9, 9)
    pulse = 30 * np.sqrt(np.pi) / 10
    assert_sampled(final("species X = 0\n0 -> X @ 30 * exp(-100 * (t - 5)^2)", 20, 5000)["X"], pulse, pulse)


@pytest.mark.parametrize(
    ("line", "cause"), [("X -> 2 X @ 1", "runs away"), ("X -> 2 X @ propensity(exp(1000 * X))", "propensity .* is inf")]
)
def test_runaways_are_refused(line, cause):
    with pytest.raises(sojourn.SojournError, match=cause):
        final(f"species X = 1\n{line}", 100, 8)


def test_a_request_too_large_for_memory_is_refused():
    with pytest.raises(sojourn.SojournError, match="memory"):
        sojourn.parse("species X = 1\nX -> 0 @ 1").simulate(np.arange(1000), runs=10**10)


def test_a_seed_gives_the_same_runs_on_any_number_of_workers():
    model = sojourn.parse("species X = 50\nstart uniform\nX -> 2 X @ erlang(1, 3)\nX -> 0 @ 1")
    one, two = (model.simulate([1, 2], runs=3000, seed=5, workers=workers) for workers in (1, 2))
    assert one == two and len(set(one["X"][:, 1])) > 20
    assert one != model.simulate([1, 2], runs=3000, seed=6)


def test_each_run_may_have_its_own_parameters_and_counts():
    model = sojourn.parse("species X = 5\nvar(X) = 2\nk = 1\nX -> 0 @ k")
    with pytest.raises(sojourn.ModelError, match="no distribution"):
        model.simulate([1])
    found = model.simulate([1], {"k": [0, 1e9, 0]}, initial={"X": [3, 4, 7]})
    assert found["X"].ravel().tolist() == [3, 0, 7]


def test_paths_hold_every_event():
    paths = sojourn.parse("species X = 6\nX -> 0 @ erlang(1, 2)\nat 50: X = 2").simulate_paths(50, runs=3, seed=1)
    for _, run in paths.groupby("replicate"):
        assert run["X"].tolist() == [6, 5, 4, 3, 2, 1, 0, 2] and run["time"].is_monotonic_increasing


def test_hidden_states_add_up_and_running_moments_match_the_runs():
    model = sojourn.parse("species X = 6\nX -> 2 X @ erlang(1, 3)")
    runs = model.simulate([2], runs=500, seed=1, hidden=True)
    assert len(runs) == 4 and (sum(runs[name] for name in runs if name != "X") == runs["X"]).all()
    running = model.simulate_moments([2], runs=500, seed=1)["value"]
    assert running.tolist() == pytest.approx([runs["X"].mean(), runs["X"].var(ddof=1)])
