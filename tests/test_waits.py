import numpy as np
import pytest
from answers import assert_sampled, statistic
from scipy import stats

import sojourn

TIMES = np.array([0.2, 1.0, 2.5])
A, B = stats.gamma(3, scale=1 / 3), stats.gamma(2, scale=1 / 1.6)
DISTRIBUTIONS = {
    "erlang(1, 3)": A.cdf(TIMES),
    "first(erlang(1, 3), erlang(0.8, 2))": 1 - A.sf(TIMES) * B.sf(TIMES),
    "last(erlang(1, 3), erlang(0.8, 2))": A.cdf(TIMES) * B.cdf(TIMES),
    "last(first(1, 2), erlang(0.8, 2))": stats.expon.cdf(3 * TIMES) * B.cdf(TIMES),
    "phasetype([0.3, 0.7], [[-1, 0], [0, -4]])": 1 - 0.3 * np.exp(-TIMES) - 0.7 * np.exp(-4 * TIMES),
}


@pytest.mark.parametrize("law", DISTRIBUTIONS)
def test_every_back_end_follows_the_law(law):
    model, ended = sojourn.parse(f"species X = 20\ngo: X -> 0 @ {law}"), DISTRIBUTIONS[law]
    mean, variance, wait = 20 * (1 - ended), 20 * ended * (1 - ended), model.waits()["go"]
    assert wait.cdf(TIMES) == pytest.approx(ended)
    assert model.moments(TIMES)["value"].tolist() == pytest.approx(np.ravel([mean, variance], "F"), abs=2e-5)
    assert model.solve(TIMES)["X"] == pytest.approx(mean, abs=2e-5)
    assert_sampled(model.simulate(TIMES, runs=4000, seed=1)["X"], mean, variance)
    assert_sampled(wait.draw(4000, seed=1), wait.mean, wait.variance)


def test_density_and_moments_of_an_erlang_wait():
    wait = sojourn.parse("species X = 1\nX -> 0 @ erlang(1, 3)").waits()["X"]
    assert wait.pdf(TIMES) == pytest.approx(A.pdf(TIMES))
    assert (wait.mean, wait.variance, wait.cv) == pytest.approx((1, 1 / 3, 3**-0.5))


@pytest.mark.parametrize(("race", "dies"), [("", 1 / 16), ("race X", 1 - (15 / 16) ** 15)])
def test_fates_with_and_without_a_race(race, dies):
    model = sojourn.parse(f"species X = 1, D = 0, Y = 0\n{race}\nX -> Y @ erlang(0.1, 15)\ndie: X -> D @ 0.1")
    assert model.waits()["X"].fates["die"] == pytest.approx(dies)
    assert f"{dies:.1%}" in repr(model.compile())
    assert statistic(model.moments([200]), "mean", "D") == pytest.approx(dies, abs=1e-5)
    assert_sampled(model.simulate([200], runs=4000, seed=2)["D"], dies, dies * (1 - dies))


def test_a_source_that_lives_on_keeps_its_other_clocks():
    model = sojourn.parse("species X = 1, Y = 0\nrace X\nX -> X + Y @ 5\nX -> 0 @ erlang(1, 3)")
    assert statistic(model.moments(TIMES), "mean", "X") == pytest.approx(A.sf(TIMES), abs=1e-5)


def test_newborns_draw_their_phase():
    model = sojourn.parse("species X = 2\nX -> 2 X @ phasetype([0.4, 0.6], [[-3, 1], [0.2, -0.5]])")
    exact = model.moments(TIMES)
    assert_sampled(model.simulate(TIMES, runs=8000, seed=3)["X"], *exact["value"].to_numpy().reshape(-1, 2).T)
