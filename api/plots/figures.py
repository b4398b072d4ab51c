"""Whole figures, as `--plot` and the report show them."""

import functools
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...base.errors import SojournError
from ...simulation.parameters import Params
from ...simulation.trajectories import Trajectories
from ...simulation.waits import Waits
from ..averaging import Averaging
from ..fit import Fit
from ..model import Model
from ..optimum import Optimum
from ..selection import Selection
from . import curves, distributions, networks, optima, posteriors, rankings
from .style import INK, PANEL, axes, page

MOST_PANELS = 18
Panel = Callable[..., object]  # takes `ax`


def _figure(panels: Sequence[Panel], size: tuple[float, float] = PANEL) -> Figure:
    figure, cells = page(min(len(panels), MOST_PANELS), size)
    for panel, ax in zip(panels, cells, strict=False):
        try:
            panel(ax=ax)
        except SojournError as error:  # the other panels are still worth having
            ax.text(0.5, 0.5, str(error), ha="center", wrap=True, size=8, parse_math=False, transform=ax.transAxes)
            ax.set_axis_off()
    if len(panels) > MOST_PANELS:
        figure.suptitle(f"The first {MOST_PANELS} of {len(panels):,} panels", size="medium")
    return figure


def _each(function: Callable[..., object], subject: object, items: Iterable[object]) -> list[Panel]:
    return [functools.partial(function, subject, item) for item in items]


def model_figure(model: Model, params: Params = None) -> Figure:
    """The network, its hidden layer if it has one, and the waits whose rates have values."""
    panels: list[Panel] = [functools.partial(networks.network, model)]
    if len(model.layer().owner) > len(model.species):
        panels.append(functools.partial(networks.hidden_layer, model))
    waits = model.waits(params)
    if waits.known(waits.species):
        panels.append(functools.partial(distributions.waiting_times, model, params))
    return _figure(panels, size=(4.8, 3.6) if len(model.species) < 6 else (7.0, 6.0))


def data_figure(summary: pd.DataFrame) -> Figure:
    """A panel for each statistic of a summary table."""
    return _figure(_each(curves.moments, summary, summary["statistic"].unique()))


def simulation_figure(result: Trajectories | pd.DataFrame) -> Figure:
    """Whatever a model's `moments`, `solve` or `simulate*` gave."""
    if isinstance(result, pd.DataFrame) and {"statistic", "variable", "value"} <= set(result):
        return data_figure(result)
    frame = result.to_frame() if isinstance(result, Trajectories) else result
    names = [name for name in frame if name not in ("replicate", "time")]
    panels: list[Panel] = [functools.partial(curves.paths, result, variable=name) for name in names]
    if isinstance(result, Trajectories) and result.shape[:-1] >= (20,) and frame[names[0]].dtype.kind == "i":
        last = frame[frame["time"] == frame["time"].max()].drop(columns="replicate")
        panels.append(functools.partial(distributions.histogram, last))
        if len(names) > 1:
            panels.append(functools.partial(distributions.scatter, last, *names[:2]))
    return _figure(panels)


def experiments_figure(table: pd.DataFrame) -> Figure:
    """A panel for each observable, with a line for each experiment. The first column names those."""
    names = [name for name in table.columns[1:] if name != "time"]
    return _figure([functools.partial(curves.experiments, table, name) for name in names])


def loglik_figure(table: pd.DataFrame) -> Figure:
    """The column `loglik` against each of the others."""

    def profile(rows: pd.DataFrame, name: str, ax: Axes) -> None:
        axes(ax, name, "ln L").plot(rows[name], rows["loglik"], ".", ms=3, color=INK, rasterized=True)

    return _figure(_each(profile, table.head(100_000), table.columns.drop("loglik")))


def _band_panels(prediction: pd.DataFrame, observed: pd.DataFrame | None = None) -> list[Panel]:
    points = {} if observed is None else curves.curves_of(observed)

    def panel(found: dict[curves.Curve, pd.DataFrame], curve: curves.Curve, ax: Axes) -> None:
        curves.draw_bands(axes(ax, "time", curve.quantity, curve.condition), curve, found[curve])
        if curve in points:
            curves.draw_points(ax, curve, points[curve])

    found = curves.curves_of(prediction)
    return _each(panel, found, [curve for curve in found if curve in points or not points])


def bands_figure(prediction: pd.DataFrame) -> Figure:
    return _figure(_band_panels(prediction))


def fit_figure(result: Averaging) -> Figure:
    """The bands over each series of the data, and the residuals of the best fit."""
    observed, prediction = curves.fitted_tables(result)
    panels = _band_panels(prediction, observed)
    panels.insert(MOST_PANELS - 1, functools.partial(curves.draw_residuals, observed))
    return _figure(panels)


def prior_figure(fit: Fit) -> Figure:
    return _figure(_each(posteriors.prior_posterior, fit, fit.parameters), size=(3.9, 2.3))


def corner_figure(fit: Fit) -> Figure:
    count = min(len(fit.parameters), posteriors.MOST_IN_A_CORNER)
    side = max(1.6, 4.4 / count)
    figure = Figure((side * count, side * count), dpi=110, layout="constrained")
    posteriors.corner(fit, ax=figure.subplots(count, count))
    return figure


def sampler_figure(fit: Fit) -> Figure:
    if fit.divergences is not None:
        return _figure(_each(posteriors.traces, fit, fit.parameters), size=(3.9, 2.3))
    figure, cells = page(3)
    posteriors.nested_run(fit, ax=np.array(cells))
    return figure


def _varied(selection: Selection) -> list[str]:
    """Words first, as they name topologies."""
    found = {name: values for name, values in selection.marginals.items() if len(values) > 1}
    return sorted(found, key=lambda name: not isinstance(next(iter(found[name])), str))


def selection_figure(selection: Selection) -> Figure:
    """The ranking, beside a heat map over the two variables that the data leave most open."""
    panels: list[Panel] = [functools.partial(rankings.ranking, selection)]
    varied = _varied(selection)
    if len(varied) > 1:
        pair = sorted(varied, key=lambda name: max(selection.marginals[name].values()))[:2]
        panels.append(functools.partial(rankings.heat_map, selection, *pair))
    return _figure(panels, size=(5.8, 3.8))


def optimum_figure(optimum: Optimum) -> Figure:
    """The waterfall of the starts, and each profile."""
    return _figure([functools.partial(optima.waterfall, optimum), *_each(optima.profile, optimum, optimum.profiles)])


def result_figure(result: Fit | Selection | Optimum) -> Figure:
    if isinstance(result, Optimum):
        return optimum_figure(result)
    return selection_figure(result) if isinstance(result, Selection) else fit_figure(result)


def marginal_figure(selection: Selection) -> Figure:
    names = ["file", *_varied(selection)] if selection.compares_files else _varied(selection)
    return _figure(_each(rankings.marginal, selection, names), size=(3.9, 2.3))


def wait_figure(result: Averaging) -> Figure:
    model = result.best.model
    waits = Waits(model.layer())
    panels: list[Panel] = []
    for name in waits.species[:6]:
        read = (model.declared[index] for index in waits.inputs_read(name))
        groupings = dict.fromkeys(model.grouped[parameter] for parameter in read if parameter in model.grouped)
        conditions = result.best.observations.conditions
        for groups in dict.fromkeys(tuple((g.column, c.groups[g.column]) for g in groupings) for c in conditions):
            panels.append(functools.partial(rankings.averaged_wait, result, name, groups=dict(groups)))
    return _figure(panels)
