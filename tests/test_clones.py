"""Event times of followed clones, and the gamma law fitted to them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sojourn.base.errors import SojournError, SojournWarning
from sojourn.inference.data import event_times

INF = np.inf
TRACKS = {  # (M, A) at times 0, 2, 4, 6
    "a": [(1, 0), (0, 1), (0, 2), (0, 4)],
    "b": [(1, 0), (1, 0), (1, 0), (1, 0)],
    "c": [(1, 0), (None, 0), (0, 2), (0, 2)],
    "d": [(1, 0), (1, 0), (1, 0), (0, 0)],
}


def table(tracks):
    rows = [(clone, 2 * index, *counts) for clone, track in tracks.items() for index, counts in enumerate(track)]
    return pd.DataFrame(rows, columns=["replicate", "time", "M", "A"])


def followed(conversion, division, times):
    """Clones that convert and then divide at known moments."""
    converted, divided = (times >= moments[:, None] for moments in (conversion, division))
    clone, time = np.meshgrid(range(len(conversion)), times, indexing="ij")
    columns = {"replicate": clone, "time": time, "M": 1 - converted, "A": 1 * converted + divided}
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


@pytest.mark.parametrize(
    ("event", "brackets"),
    [
        ("change", [[0, 2], [6, INF], [0, 4], [4, 6]]),
        ("conversion", [[0, 2], [6, INF], [0, 4], [4, INF]]),  # the last clone died after time 4
        ("division", [[2, 4], [6, INF], [0, 4], [4, INF]]),
        ("division 3", [[4, 6], [6, INF], [6, INF], [4, INF]]),
    ],
)
def test_events_by_hand(event, brackets):
    frame = event_times(table(TRACKS)[::-1], event).to_frame()
    assert frame["replicate"].tolist() == list("abcd")
    assert frame[["after", "by"]].to_numpy().tolist() == brackets


def test_wait_since_another_event():
    with pytest.warns(SojournWarning, match="In 1 of the clones"):
        times = event_times(table(TRACKS | {"e": [(1, 0), (2, 0), (1, 1)]}), "division", since="conversion")
    assert times.to_frame().set_index("replicate")["wait"].to_dict() == {"a": 2, "c": 0}


def test_one_condition_is_picked():
    counts = pd.concat([table(TRACKS).assign(dose=1), table({"a": TRACKS["b"]}).assign(dose=2)])
    assert event_times(counts, "change", where={"dose": 2}).observed.tolist() == [False]
    with pytest.raises(SojournError, match="dose = 3"):
        event_times(counts, "change", where={"dose": 3})


def test_gamma_fit_agrees_with_scipy():
    waits = np.random.default_rng(4).gamma(3, 10, 300)
    times = event_times(followed(waits, waits + INF, np.arange(0, 41, 8)), "conversion")
    fit = times.fit_gamma()
    shape, _, scale = stats.gamma.fit(stats.CensoredData.interval_censored(*times.end.T), floc=0)
    assert (fit.shape, fit.mean) == pytest.approx((shape, shape * scale), rel=1e-3)
    assert (fit.observed, fit.censored) == ((waits <= 40).sum(), (waits > 40).sum())
    assert (fit.steps, fit.rate) == (round(shape), pytest.approx(1 / fit.mean))


def test_errors_with_fine_bins_are_those_of_exact_times():
    waits = np.random.default_rng(5).gamma(4, 1, 200)
    fit = event_times(followed(waits, waits + INF, np.arange(0, 20, 0.1)), "conversion").fit_gamma()
    assert fit.mean_error == pytest.approx(fit.mean / np.sqrt(200 * fit.shape), rel=0.01)


def test_wait_between_two_binned_events_recovers_the_law():
    rng = np.random.default_rng(6)
    conversion = rng.gamma(3, 10, 4000)
    counts = followed(conversion, conversion + rng.gamma(12, 1, 4000), np.arange(0, 55, 6))
    fit = event_times(counts, "division", since="conversion").fit_gamma()
    assert abs(fit.shape - 12) < 3 * fit.shape_error < 2
    assert abs(fit.mean - 12) < 3 * fit.mean_error < 0.3


@pytest.mark.parametrize("waits", [[3, 3, 3], [1, 1, 9], [3, 5, 5], [1, 1, 1], [5, 9, 9]])
def test_too_few_bins_are_refused(waits):
    waits = np.array(waits, float)
    with pytest.raises(SojournError, match="do not determine"):
        event_times(followed(waits, waits + INF, np.arange(0, 7, 2)), "conversion").fit_gamma()


def test_mistakes_are_named():
    with pytest.raises(SojournError, match="followed clones"):
        event_times(table(TRACKS).drop(columns="replicate"), "change")
    with pytest.raises(SojournError, match="'birth' is not an event"):
        event_times(table(TRACKS), "birth")
    with pytest.raises(SojournError, match="in no clone"):
        event_times(table(TRACKS), "division 9").fit_gamma()
