"""Distributions of counts and of waiting times."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...base.errors import SojournError, check_choice
from ...inference.data import EventTimes
from ...inference.data.layout import sheet_frame
from ...inference.data.reading import DataSource
from ...inference.data.summary import named_counts
from ...simulation.parameters import Params
from ...simulation.phase_type import WaitingTime
from ..model import Model
from .style import FAINT, INK, MOST_LABELS, axes, colours, legend, plain

MOST_BINS = 40


def _snapshot(counts: DataSource, time: float | None) -> tuple[pd.DataFrame, str]:
    sheets, names, *_ = named_counts(counts, ())
    frame = pd.concat(map(sheet_frame, sheets))
    time = frame["time"].max() if time is None else time
    rows = np.isclose(frame["time"], time)
    if not rows.any():
        raise SojournError(f"There are no counts at time {time:g}.")
    return frame.loc[rows, list(names)], f"At time {time:g}"


def histogram(counts: DataSource, *, time: float | None = None, ax: Axes | None = None) -> Axes:
    """Of each observable at one time, by default the last."""
    frame, title = _snapshot(counts, time)
    ax = axes(ax, "count", "share of clones", title)
    top = np.nanmax(frame)
    width = max(1, math.ceil((top - np.nanmin(frame)) / MOST_BINS))
    edges = np.arange(math.floor(np.nanmin(frame)) - 0.5, top + width, width)
    for name, colour in colours(frame).items():
        values = frame[name].dropna()
        ax.stairs(
            np.histogram(values, edges)[0] / len(values), edges, fill=True, alpha=0.5, color=colour, label=plain(name)
        )
    return legend(ax)


def scatter(counts: DataSource, x: str, y: str, *, time: float | None = None, ax: Axes | None = None) -> Axes:
    """Two observables at one time, by default the last. A dot's area shows how many clones share it."""
    frame, title = _snapshot(counts, time)
    for name in (x, y):
        check_choice(name, list(frame), "observable")
    pairs, repeats = np.unique(frame[[x, y]].dropna(), axis=0, return_counts=True)
    ax = axes(ax, x, y, title)
    ax.scatter(pairs[:, 0], pairs[:, 1], s=repeats * min(14, 400 / repeats.max()), color=INK, alpha=0.6, lw=0)
    ax.margins(0.1)
    return ax


def reach_of(wait: WaitingTime) -> float:
    """How far to draw its density: three standard deviations past the mean."""
    return wait.mean * (1 + 3 * wait.cv)


def waiting_times(model: Model, params: Params = None, *, ax: Axes | None = None) -> Axes:
    """The density of each species' wait until one of its channels fires."""
    waits = model.waits(params)
    shown = [wait for wait in map(waits.__getitem__, waits.known(waits.species)[:MOST_LABELS]) if wait.mean < math.inf]
    if not shown:
        raise SojournError(f"No species of {model.name} has a waiting time at these values. Set its rates.")
    least = min(wait.mean for wait in shown)
    reach = max(map(reach_of, shown))
    wide = reach > 100 * least
    times = np.geomspace(least / 50, 2 * reach, 400) if wide else np.linspace(0, reach, 400)
    ax = axes(ax, "waiting time", "density of ln time" if wide else "density", "Waiting times")
    palette = model_colours(model)
    ax.set_xscale("log" if wide else "linear")
    for wait in shown:
        density = wait.pdf(times) * times if wide else wait.pdf(times)
        ax.plot(times, density, color=palette[wait.name], label=plain(f"{wait.name}, mean {wait.mean:.3g}"))
    ax.set_ylim(0)
    return legend(ax)


def model_colours(model: Model) -> dict[str, str]:
    """Observables choose first, so that they look the same in plots of the data alone."""
    colours(model.observables)
    return colours([*model.observables, *model.species])


def event_histogram(events: EventTimes, *, ax: Axes | None = None) -> Axes:
    """The waits that followed clones show, and the gamma fit to them."""
    from scipy.stats import gamma

    waits = events.to_frame()["wait"].dropna()
    law = events.fit_gamma()
    step = np.median(np.diff(events.end[events.observed]))
    # A wait from the start is seen late by half a gap on average; for one between two events, the delays cancel.
    if events.since is None:
        waits -= step / 2
    edges = np.arange(waits.min() - step / 2, waits.max() + step, step)
    title = f"{events.event} since {events.since}" if events.since else events.event
    ax = axes(ax, "waiting time", "density", title.capitalize())
    ax.stairs(np.histogram(waits, edges)[0] / len(events.end) / step, edges, fill=True, color=FAINT, label="seen")
    times = np.linspace(0, edges[-1], 301)[1:]
    label = f"gamma, mean {law.mean:.3g}, shape {law.shape:.3g}"
    ax.plot(times, gamma.pdf(times, law.shape, scale=law.mean / law.shape), color=INK, label=label)
    ax.margins(y=0.3)
    return legend(ax)
