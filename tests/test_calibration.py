import numpy as np
import pandas as pd
import pytest

import sojourn

DEATH = "species X = 20\nk ~ uniform(0, 1)\nX -> 0 @ erlang(k, {})"
TIMES = np.arange(1, 13) / 2


def counts(seed, steps=2, runs=60):
    return sojourn.parse(DEATH.format(steps)).simulate(TIMES, {"k": 0.3}, runs=runs, seed=seed).to_frame()


def test_calibrated_intervals_hold_the_truth_and_independent_ones_do_not():
    model, held = sojourn.parse(DEATH.format(2)), {"calibrated": 0, "independent": 0}
    for seed in range(40):
        for errors in held:
            found = sojourn.select(model, counts(seed), errors=errors, seed=seed).best.parameters["k"]
            held[errors] += found["lower"] <= 0.3 <= found["upper"]
    assert held["calibrated"] >= 35 and held["independent"] <= 28


def test_counts_are_calibrated_by_default_and_a_summary_cannot_be():
    model, data = sojourn.parse(DEATH.format(2)), counts(1)
    assert model.fit(data, seed=1).to_dict()["errors"] == "calibrated"
    independent = model.likelihood(data, errors="independent")
    assert independent([0.3]) == model.likelihood(sojourn.summarize(data))([0.3])
    with pytest.raises(sojourn.SojournError, match="need counts"):
        model.fit(sojourn.summarize(data), errors="calibrated")


def test_a_wrong_model_is_said_not_to_fit():
    data = counts(2, runs=200)
    assert sojourn.parse(DEATH.format(2)).fit(data, seed=1).goodness.fits
    assert "does not fit" in repr(sojourn.parse(DEATH.format(5)).fit(data, seed=1))


def test_gaps_fractions_and_unequal_numbers():
    data, random = counts(3, runs=300), np.random.default_rng(0)
    data["X"] = np.where(random.random(len(data)) < 0.2, np.nan, random.binomial(data["X"], 0.4))
    fit = sojourn.parse(DEATH.format(2)).fit(data[data["replicate"] < 50 * data["time"]], fraction=0.4, seed=1)
    assert abs(fit.parameters["k"]["mean"] - 0.3) < 3 * fit.parameters["k"]["sd"] < 0.03 and fit.goodness.fits


def test_conditions_share_one_fit():
    model = sojourn.parse("species X = 20\ndose = 1\nk ~ uniform(0, 1)\nX -> 0 @ erlang(k * dose, 2)")
    parts = [model.simulate(TIMES, {"k": 0.3, "dose": d}, runs=50, seed=d).to_frame().assign(dose=d) for d in (1, 3)]
    fit = model.fit(pd.concat(parts), seed=1)
    assert abs(fit.parameters["k"]["mean"] - 0.3) < 3 * fit.parameters["k"]["sd"] < 0.03
    assert set(fit.predict([1])["dose"]) == {1, 3}


@pytest.mark.parametrize(("errors", "held"), [("calibrated", 4), ("independent", 1)])
def test_intervals_of_the_true_lineage_model(reference, errors, held):
    model, truth = sojourn.load(reference / "lineage/single/chain_42513.sj"), [0.4, 0.15, 0.2, 0.3, 0.4]
    found = model.fit(reference / "lineage/counts.csv", errors=errors, seed=1).summary()
    assert ((found["lower"] < truth) & (found["upper"] > truth)).sum() == held
