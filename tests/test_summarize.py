"""Statistics of counts, against hand values, exhaustive bootstraps and the reference data."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from sojourn.base.errors import SojournError
from sojourn.base.frames import summary_frame
from sojourn.base.options import CountOptions
from sojourn.inference.data import Clones, read_data, statistics, summarize

KEY = ["time", "statistic", "variable", "other"]


def stored(path):
    return pd.read_csv(path, keep_default_na=False, dtype={"time": float})


def test_fraction_by_hand():
    summary = summarize(pd.DataFrame({"time": 1, "X": [7, 11, 4]}), fraction=0.2)
    np.testing.assert_allclose(summary["value"], [110 / 3, 485 / 3])


@pytest.mark.parametrize("fraction", [(1, 1), (0.2, 0.2), (0.3, 1)])
def test_errors_are_those_of_every_possible_resample(fraction):
    counts = np.array([[7, 0], [11, 3], [4, 1], [30, 2], [4, 9]])
    g = np.array(fraction)

    def corrected(sample):
        mean, cov = (sample / g).mean(axis=0), np.cov(sample / g, rowvar=False)
        return [*mean, *(np.diag(cov) - (1 - g) / g * mean), cov[0, 1]]

    resamples = [corrected(counts[list(rows)]) for rows in product(range(5), repeat=5)]
    table = pd.DataFrame(counts, columns=["X", "Y"]).assign(time=1)
    summary = summarize(table, fraction={"X": fraction[0], "y": fraction[1]}, min_error=0)
    np.testing.assert_allclose(summary["value"], corrected(counts), rtol=1e-12)
    np.testing.assert_allclose(summary["error"], np.std(resamples, axis=0), rtol=1e-10)


def test_correction_recovers_the_moments_before_thinning():
    rng = np.random.default_rng(2)
    counted = rng.binomial(rng.negative_binomial(5, 0.2, 50_000), 0.1)
    summary = summarize(pd.DataFrame({"time": 1, "X": counted}), fraction=0.1)
    assert (abs(summary["value"] - [20, 100]) < 3 * summary["error"]).all()
    assert (summary["error"] < [0.1, 3]).all()


def test_missing_cells_and_unequal_numbers_agree_with_pandas():
    rng = np.random.default_rng(3)
    time, counts = rng.choice([3.0, 0.5, 1.0], 200), rng.poisson(5, (200, 3)).astype(float)
    counts[rng.random(counts.shape) < 0.2] = np.nan
    result = statistics(Clones(("X", "Y", "Z"), np.arange(200), time, counts, np.ones(3), None))
    table = pd.DataFrame(counts, columns=["X", "Y", "Z"])
    assert len(result.value) == 27
    for at, entry, value in zip(result.time, result.variables, result.value, strict=True):
        rows = table[time == at]
        assert value == pytest.approx(rows[entry[0]].mean() if len(entry) == 1 else rows.cov().loc[entry])


def test_floor_is_one_over_the_clones_behind_each_entry():
    table = pd.DataFrame({"time": 0, "X": [1, 1, 1, 1, None], "Y": [None, None, 0, 0, 0]})
    np.testing.assert_allclose(summarize(table)["error"], [1 / 4, 1 / 3, 1 / 4, 1 / 3, 1 / 2])
    assert summarize(table, min_error=0.01, means_only=True)["error"].tolist() == [0.01, 0.01]


def test_large_counts_keep_a_small_variance():
    summary = summarize(pd.DataFrame({"time": 0, "X": 10**12 + np.array([1, 2, 3])}))
    assert summary["value"][1] == 1


def test_summary_by_condition_fits_as_the_counts_do(tmp_path):
    table = pd.DataFrame({"time": 1, "Dose": [2, 2, 2, 1, 1], "X": [1, 5, 6, 2, 4], "Y": [0, 3, 1, 2, 9]})
    summarize(table, by=["dose"]).to_csv(tmp_path / "summary.csv", index=False)
    model = ("Y", "X"), ("dose",), CountOptions()
    pairs = zip(
        read_data(table).statistics(*model), read_data(tmp_path / "summary.csv").statistics(*model), strict=True
    )
    for direct, via_file in pairs:
        assert (direct.settings, direct.variables) == (via_file.settings, via_file.variables)
        np.testing.assert_allclose([direct.value, direct.error], [via_file.value, via_file.error], rtol=1e-14)
    with pytest.raises(SojournError, match="summary already"):
        summarize(tmp_path / "summary.csv")
    with pytest.raises(SojournError, match="Did you mean 'Dose'"):
        summarize(table, by="dos")


def test_layout():
    frame = summary_frame([1, 1, 1], [("X",), ("X", "X"), ("X", "Y")], [2, 3, 4])
    lines = ["time,statistic,variable,other,value", "1.0,mean,X,,2.0", "1.0,variance,X,,3.0", "1.0,covariance,X,Y,4.0"]
    assert frame.to_csv(index=False).splitlines() == lines


def test_lineage_gives_its_summary(reference):
    summary = summarize(reference / "lineage" / "counts.csv")
    pd.testing.assert_frame_equal(summary, stored(reference / "lineage" / "summary.csv"), rtol=1e-10, atol=1e-14)


def test_cd44_agrees_with_its_bootstrap(reference):
    summary = summarize(reference / "cd44" / "counts.csv", min_error=0.022)
    both = summary.merge(stored(reference / "cd44" / "summary.csv"), on=KEY)
    assert len(both) == len(summary) == 140
    np.testing.assert_allclose(both["value_x"], both["value_y"], atol=1e-12)
    np.testing.assert_allclose(both["error_x"], both["error_y"], rtol=0.02)
