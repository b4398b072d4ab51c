"""What a model's likelihood is given."""

import numpy as np
import pandas as pd
import pytest

import sojourn
from sojourn.base.errors import SojournError, SojournWarning
from sojourn.base.options import CountOptions
from sojourn.inference.data import Measurements, read_data

SUMMARY = "time,statistic,variable,other,value,error"


def frame(text):
    header, *rows = (line.split(",") for line in text.split())
    return pd.DataFrame(rows, columns=header, index=range(2, len(rows) + 2))


def conditions(*texts, observables=("X", "Y"), parameters=("dose",), noisy=False, **options):
    data = read_data([frame(text) for text in texts])
    if noisy:
        return data.measurements(observables, parameters)
    return data.statistics(observables, parameters, CountOptions(**options))


def test_a_parameter_column_splits_counts():
    low, high = conditions("replicate,time,x,Dose 1,1,10,5 2,1,20,5 1,1,1,0.5 2,1,3,0.5")
    assert (low.settings, high.settings) == ({"dose": 0.5}, {"dose": 5})
    assert low.variables == (("X",), ("X", "X"))
    assert (low.value.tolist(), high.value.tolist()) == ([2, 2], [15, 50])


def test_files_are_pooled_but_their_clones_stay_apart():
    first, second = "replicate,time,X 1,0,1 1,1,2 2,0,1 2,1,4", "replicate,time,Y,X 1,1,5,6 2,1,7,8"
    (record,) = conditions(first, second)
    assert sorted(np.bincount(record.clones.clone)) == [1, 1, 2, 2]
    entries = dict(zip(zip(record.time, record.variables, strict=True), record.value, strict=True))
    assert (entries[1, ("X",)], entries[1, ("Y",)], entries[1, ("X", "Y")]) == (5, 6, 2)
    np.testing.assert_array_equal(conditions(second, first)[0].clones.counts, record.clones.counts)


@pytest.mark.parametrize("columns", [["replicate", "time", "X", "Y"], ["time", "X", "Y"]])
def test_order_of_rows_and_columns_changes_nothing(columns):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"replicate": np.repeat(range(30), 3), "time": [0, 1, 2] * 30})
    table[["X", "Y"]] = rng.poisson(2, (90, 2))
    records = [
        read_data(copy).statistics(("Y", "X"), (), CountOptions())[0]
        for copy in (table[columns], table[columns[::-1]].sample(frac=1, random_state=1))
    ]
    assert records[0].variables[:5] == (("Y",), ("X",), ("Y", "Y"), ("X", "X"), ("Y", "X"))
    np.testing.assert_array_equal(records[0].error, records[1].error)
    np.testing.assert_array_equal(records[0].clones.clone, records[1].clones.clone)
    np.testing.assert_array_equal(records[0].clones.counts, records[1].clones.counts)


def test_exact_names_come_first():
    (record,) = conditions("time,X(cells),x 0,1,2", observables=("x", "X"), noisy=True)
    assert (record.observables, record.values.tolist()) == (("x", "X"), [[2, 1]])
    with pytest.raises(SojournError, match="could mean any of 'ab', 'AB'"):
        conditions("time,Ab 0,1", observables=("ab", "AB"), noisy=True)


def test_summary_takes_the_models_spelling_and_order():
    text = f"{SUMMARY},dose 2,mean,x,NA,1,0.1,1 1,Covariance,x,y,2,0.2,1 1,mean,Y,,3,0,1 1,mean,X,,,,1 1,mean,X,,4,1,2"
    one, two = conditions(text, observables=("Y", "X"), min_error=0.15)
    assert (one.settings, two.settings, one.clones) == ({"dose": 1}, {"dose": 2}, None)
    assert one.variables == (("Y",), ("Y", "X"), ("X",))
    assert (one.time.tolist(), one.value.tolist(), one.error.tolist()) == ([1, 1, 2], [3, 2, 1], [0.15, 0.2, 0.15])
    assert conditions(text, min_error=1, means_only=True)[0].variables == (("Y",), ("X",))


def test_measurements_may_repeat_and_have_gaps():
    (record,) = conditions("replicate,time,Y,X a,2,,-0.5 a,1,3,1.5 a,1,3,1.5 b,3,,", noisy=True)
    assert isinstance(record, Measurements)
    assert record.time.tolist() == [1, 1, 2]
    np.testing.assert_array_equal(record.values, [[1.5, 3], [1.5, 3], [-0.5, np.nan]])


def test_a_single_count_is_left_out():
    with pytest.warns(SojournWarning, match="left out at time 2"):
        (record,) = conditions("time,X 1,1 1,3 2,500")
    assert record.time.tolist() == [1, 1]


def test_models_of_a_sweep_share_read_only_records():
    data = read_data(frame("time,X,dose 1,1,1 1,3,1"))
    records = data.statistics(("X",), ("dose", "a"), CountOptions())
    assert data.statistics(("X",), ("b", "dose"), CountOptions()) is records
    assert data.statistics(("X",), ("dose",), CountOptions(fraction=0.5))[0].value[0] == 4
    with pytest.raises(SojournError, match="'dose' is not"):
        data.statistics(("X",), (), CountOptions())
    with pytest.raises(ValueError, match="read-only"):
        records[0].clones.counts[0] = 0


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("time,X 1,1 1,-2", {}, "row 3, column 'X': a count cannot be negative"),
        ("time,X 1,1.5 1,2", {}, "row 2, column 'X': a count must be a whole number"),
        ("replicate,time,X a,1,1 b,1,1 a,1,2", {}, "row 4: a duplicate of row 2"),
        ("time,X,dos 1,1,1", {}, "column 'dos'.*Did you mean 'dose'"),
        ("time,X,x 1,1,1", {}, "both mean 'X'"),
        ("time,X,Y 1,1,many 1,2,few", {}, "row 2, column 'Y': 'many' is not a number"),
        ("time,X,dose 1,1,1 1,2,", {"noisy": True}, "row 3, column 'dose'.*blank"),
        ("time,X,dose 1,1, 1,2,", {}, "'dose' sets a parameter, but is empty"),
        ("time,dose 1,1", {}, "none is an observable"),
        ("time,X 1,1 2,2", {}, "no time has counts of two clones"),
        ("time,X 1,1 1,1", {"min_error": 0}, "standard error of zero"),
        ("time,X 1,1 1,1", {"min_error": -1}, "minimum error"),
        ("time,X 1,1 1,1", {"fraction": 20}, "at most 1"),
        ("time,X 1,1 1,1", {"fraction": {"Z": 0.2}}, "'Z' is not an observable"),
        (f"{SUMMARY} 1,mean,X,,1,1 2,mean,X,,1,0", {}, "row 3, column 'error'.*zero.*--min-error"),
        (f"{SUMMARY} 1,mean,X,,1,1 2,mean,X,,1,", {"min_error": 1}, "row 3, column 'error'.*missing"),
        (f"{SUMMARY} 1,mean,X,,1,", {}, "needs standard errors"),
        (f"{SUMMARY} 1,mean,X,,1,1 1,mean,Z,,1,1", {}, "row 3: 'Z' is not an observable"),
        (f"{SUMMARY} 1,mean,X,,1,1 1,mean,x,,1,1", {}, "row 3: a duplicate of row 2"),
        (f"{SUMMARY},n 1,mean,X,,1,1,20", {}, "'n' is not a fixed parameter"),
        (f"{SUMMARY} 1,variance,X,,1,1", {"means_only": True}, "has none"),
        (f"{SUMMARY} 1,mean,X,,1,1", {"noisy": True}, "takes measurements"),
        (f"{SUMMARY} 1,mean,X,,1,1", {"fraction": 0.2}, "Give the counts"),
    ],
)
def test_mistakes_are_named(text, options, message):
    with pytest.raises(SojournError, match=message):
        conditions(text, **options)


def test_options_for_counts_are_refused_with_measurements():
    with pytest.raises(SojournError, match="apply to counts"):
        sojourn.parse("species X = 1\nobserve X ~ normal(X, 1)").likelihood(frame("time,X 1,1 1,1"), fraction=0.2)
