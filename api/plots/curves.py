"""Values over time: moments, runs, data, and fits with their bands."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb

from ...base.errors import SojournError
from ...inference.data import read_data, summarize
from ...inference.data.reading import DataSource
from ...inference.fitting.prediction import QUANTILES
from ...simulation.trajectories import Trajectories
from ..averaging import Averaging
from ..fit import Fit
from .style import INK, axes, colours, legend, plain, shade

Groups = Mapping[str, str] | None

MOST_RUNS = 50
DRAWS_OF_BANDS = (200, 2_000)  # the fewest and the most
MOST_DRAWN_CURVES = 200_000
STEADY_GAP = 0.12  # between the last finite time and the steady state, as a share of the axis
_IS_STEADY = "is steady"
MARKERS = {"mean": "o", "variance": "s", "covariance": "^"}
_NOT_SETTINGS = {
    "time",
    "statistic",
    "variable",
    "other",
    "value",
    "error",
    "fitted",
    "residual",
    "band",
    "censored",
    "mean",
    "set",
    _IS_STEADY,
}


class Curve(NamedTuple):
    statistic: str  # "" for a measured or deterministic value
    names: tuple[str, ...]
    condition: str
    colour: tuple[float, float, float]

    @property
    def quantity(self) -> str:
        names = " and ".join(self.names)
        return f"{self.statistic} of {names}" if self.statistic else names

    @property
    def label(self) -> str:
        names = " and ".join(self.names)
        return plain(f"{names} ({self.condition})" if self.condition else names)


def _with_steady_state(frame: pd.DataFrame) -> pd.DataFrame:
    """An infinite time is drawn a little after the last finite one."""
    is_steady = np.isinf(frame["time"])
    last = frame["time"][~is_steady].max() if not is_steady.all() else 0.0
    place = last + (STEADY_GAP * abs(last) or 1.0)
    return frame.assign(**{"time": frame["time"].mask(is_steady, place), _IS_STEADY: is_steady})


def _mark_steady_state(ax: Axes, rows: pd.DataFrame) -> None:
    for place in rows["time"][rows[_IS_STEADY]].iloc[:1]:
        if not any(text.get_text() == "steady" for text in ax.texts):
            ax.axvline(place, color=INK, lw=0.6, ls=":")
            ax.text(place, 1, "steady", transform=ax.get_xaxis_transform(), ha="center", va="bottom", size="small")


def curves_of(frame: pd.DataFrame) -> dict[Curve, pd.DataFrame]:
    """The rows of each curve of a summary, or of a table of bands or residuals. Means come first."""
    frame = frame.assign(**{name: "" for name in ("statistic", "other") if name not in frame})
    frame = _with_steady_state(frame)
    settings = [name for name in frame if name not in _NOT_SETTINGS and name not in QUANTILES]
    palette = colours({*frame["variable"], *frame["other"]} - {""})
    found = {}
    for (statistic, *pair), rows in frame.groupby(["statistic", "variable", "other"], sort=False):
        names = tuple(sorted(filter(None, pair)))
        colour = tuple(np.mean([to_rgb(palette[name]) for name in names], axis=0).tolist())
        for values, part in rows.groupby(settings, dropna=False) if settings else [((), rows)]:
            given = [(name, value) for name, value in zip(settings, values, strict=True) if not pd.isna(value)]
            condition = ", ".join(
                f"{name} = {value if isinstance(value, str) else format(value, 'g')}" for name, value in given
            )
            found[Curve(statistic, names, condition, colour)] = part
    return dict(sorted(found.items(), key=lambda item: ["", *MARKERS].index(item[0].statistic)))


def _chosen(frame: pd.DataFrame, statistic: str, variable: str | None) -> Iterator[tuple[Curve, pd.DataFrame]]:
    found = curves_of(frame)
    kept = [c for c in found if c.statistic in ("", statistic) and (variable is None or variable in c.names)]
    if not kept:
        known = ", ".join(dict.fromkeys(curve.quantity for curve in found))
        raise SojournError(f"There is no {statistic} of {variable or 'anything'} to draw. There are: {known:.300}.")
    return ((curve, found[curve]) for curve in kept)


def _quantity(frame: pd.DataFrame, statistic: str) -> str:
    return statistic if "statistic" in frame else "value"


def draw_points(ax: Axes, curve: Curve, rows: pd.DataFrame, label: str | None = None) -> None:
    _mark_steady_state(ax, rows)
    if "censored" in rows:
        for sign, marker in (("<", "v"), (">", "^")):
            beyond = rows[rows["censored"].str.startswith(sign)]
            ax.plot(beyond["time"], beyond["value"], marker, ms=4.5, color=curve.colour, zorder=3)
        rows = rows[rows["censored"] == ""]
    ax.errorbar(
        rows["time"],
        rows["value"],
        rows.get("error"),
        label=label,
        fmt="o",
        ms=3.5,
        elinewidth=0.9,
        mfc="white",
        color=curve.colour,
        zorder=3,
    )


def draw_bands(ax: Axes, curve: Curve, rows: pd.DataFrame, label: str | None = None) -> None:
    _mark_steady_state(ax, rows)
    course = rows[~rows[_IS_STEADY]]
    steady = rows[rows[_IS_STEADY]]
    # The steady state is a short bar of its own, since no curve leads there in that time.
    reach = (steady["time"].max() - course["time"].max()) / 3 if len(course) else 0.5
    bar = pd.concat([steady.assign(time=steady["time"] + side * reach) for side in (-1, 1)])
    for position, part in enumerate(part for part in (course, bar) if len(part)):
        shade(ax, part[part["band"] == "curve"], curve.colour, None if position else label)
        new = part[part["band"] == "measurement"].sort_values("time")
        ax.plot(new["time"], new[["lower_95", "upper_95"]], color=curve.colour, lw=0.7, ls="--")


def moments(
    summary: pd.DataFrame, statistic: str = "mean", *, variable: str | None = None, ax: Axes | None = None
) -> Axes:
    """One statistic of a summary table: as lines, or as points if the table has errors."""
    ax = axes(ax, "time", statistic)
    for curve, rows in _chosen(summary, statistic, variable):
        if "error" in rows:
            draw_points(ax, curve, rows, curve.label)
        else:
            _mark_steady_state(ax, rows)
            sets = rows.assign(set=rows.get("set", 0)).pivot_table("value", "time", "set").iloc[:, :MOST_RUNS]
            ax.plot(sets, color=curve.colour)[0].set_label(curve.label)
    return legend(ax)


def data(source: DataSource, statistic: str = "mean", *, variable: str | None = None, ax: Axes | None = None) -> Axes:
    """One statistic of counts or of a summary, with its standard errors."""
    read = read_data(source)
    summary = read.to_frame() if read.sheets[0].is_summary else summarize(read, means_only=statistic == "mean")
    return moments(summary, statistic, variable=variable, ax=ax)


def paths(runs: Trajectories | pd.DataFrame, *, variable: str | None = None, ax: Axes | None = None) -> Axes:
    """A solution, or the first 50 runs of an ensemble with the mean of them all. Counts are drawn as steps."""
    frame = runs.to_frame() if isinstance(runs, Trajectories) else runs
    frame = _with_steady_state(frame.assign(replicate=frame.get("replicate", 1)))
    shown = frame[frame["replicate"].isin(frame["replicate"].unique()[:MOST_RUNS])].sort_values("time", kind="stable")
    names = [name for name in frame if name not in ("replicate", "time", _IS_STEADY)]
    groups = shown.groupby("replicate")
    ax = axes(ax, "time", variable or "amount")
    _mark_steady_state(ax, frame)
    palette = colours(names)
    for name in [variable] if variable else names:
        lines = [rows[["time", name]].to_numpy(float) for _, rows in groups]
        if frame[name].dtype.kind == "i":
            lines = [np.column_stack([line[:, 0].repeat(2)[1:], line[:, 1].repeat(2)[:-1]]) for line in lines]
        opacity = max(len(lines) ** -0.4, 0.25)
        ax.add_collection(LineCollection(lines, colors=palette[name], alpha=opacity, linewidths=0.6 + opacity))
        mean = frame.groupby("time")[name].mean() if isinstance(runs, Trajectories) and len(lines) > 1 else []
        ax.plot(mean, color=palette[name], lw=2.2, label=plain(name))
    ax.autoscale()
    return ax if variable else legend(ax)


def experiments(table: pd.DataFrame, variable: str, ax: Axes) -> Axes:
    ax = axes(ax, "time", variable)
    frame = _with_steady_state(table)
    _mark_steady_state(ax, frame)
    for name, rows in frame.groupby(table.columns[0], sort=False):
        course, steady = (rows[rows[_IS_STEADY] == is_steady] for is_steady in (False, True))
        (line,) = ax.plot(course["time"], course[variable], label=plain(name) or None)
        ax.plot(steady["time"], steady[variable], "o", color=line.get_color())
    return legend(ax)


def bands(
    prediction: pd.DataFrame, statistic: str = "mean", *, variable: str | None = None, ax: Axes | None = None
) -> Axes:
    """What `predict` gave: the curve's 50, 75 and 95% bands, and dashes around 95% of new measurements."""
    ax = axes(ax, "time", _quantity(prediction, statistic))
    for curve, rows in _chosen(prediction, statistic, variable):
        draw_bands(ax, curve, rows, curve.label)
    return legend(ax)


def fitted_tables(result: Averaging, groups: Groups = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The data, and the bands over their span of time, from the latest start of any condition."""
    best = result.best
    observed = best.residuals()
    conditions = best.observations.conditions
    start = max(best.predictor.batch(best.best_vector[None], c, c.time).layer.network.start for c in conditions)
    is_steady = np.isinf(observed["time"])
    times = np.linspace(start, np.max(observed["time"][~is_steady].to_numpy(), initial=start), 101)
    if is_steady.any():
        times = np.append(np.unique(times), np.inf)
    curve_count = len(conditions) * len(best.model.observables)
    draws = int(np.clip(MOST_DRAWN_CURVES // curve_count, *DRAWS_OF_BANDS))
    for column, label in (groups or {}).items():
        is_own = observed[column].astype(str) == str(label) if column in observed else observed["time"].isna()
        observed = observed[is_own] if is_own.any() else observed
    return observed, result.predict(times, groups, draws=draws)


def fit(
    result: Averaging,
    statistic: str = "mean",
    *,
    variable: str | None = None,
    groups: Groups = None,
    ax: Axes | None = None,
) -> Axes:
    """The bands of a fit, or of a selection's model average, over the data. `groups` picks one, as in `predict`."""
    observed, prediction = fitted_tables(result, groups)
    ax = bands(prediction, statistic, variable=variable, ax=ax)
    for curve, rows in _chosen(observed, statistic, variable):
        draw_points(ax, curve, rows)
    return ax


def residuals(result: Fit, *, ax: Axes | None = None) -> Axes:
    """The data less the best fit, in units of their errors."""
    return draw_residuals(result.residuals(), ax=ax)


def draw_residuals(table: pd.DataFrame, *, ax: Axes | None) -> Axes:
    ax = axes(ax, "time", "(data − best fit) / error", "Residuals")
    found = curves_of(table)
    ax.axhspan(-2, 2, color=INK, alpha=0.07, lw=0)
    ax.axhline(0, color=INK, lw=0.7)
    for curve, rows in found.items():
        _mark_steady_state(ax, rows)
        ax.plot(
            rows["time"], rows["residual"], MARKERS.get(curve.statistic, "o"), ms=3.5, color=curve.colour, alpha=0.8
        )
    for statistic in sorted({curve.statistic for curve in found} & MARKERS.keys(), key=[*MARKERS].index):
        ax.plot([], [], MARKERS[statistic], ms=4, color=INK, label=statistic)
    for label, colour in {curve.names[0]: curve.colour for curve in found if not curve.statistic}.items():
        ax.plot([], [], "o", ms=4, color=colour, label=plain(label))
    return legend(ax)
