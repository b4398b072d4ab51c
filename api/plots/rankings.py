"""Selections: the order of the models, and what they say together."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from numpy.typing import ArrayLike

from ...base.errors import SojournError, check_choice
from ...compiler.language.space import Choice
from ...compiler.language.syntax import of_group
from ...simulation.waits import Waits
from ..averaging import Averaging
from ..selection import LEAST_SHOWN, Selection
from .distributions import model_colours, reach_of
from .style import FAINT, INK, axes, plain, shade

MOST_TICKS = 12


def ranking(selection: Selection, count: int = 12, *, ax: Axes | None = None) -> Axes:
    """The most probable models, with the uncertainty that the evidences' errors give them."""
    fits = selection.fits[:count]
    likely = len(selection.credible_set())
    ax = axes(ax, "probability (dark: in the 95% set)", title=f"The first {len(fits)} of {len(selection):,} models")
    # Within one space, the choices alone tell the members apart.
    common = selection.best.model.family if len(selection.files) == 1 else ""
    names = [fit.name.removeprefix(common).strip("[]") for fit in fits]
    labels = [plain(name or fit.name)[:70] for name, fit in zip(names, fits, strict=True)]
    errors = selection.probability_errors[:count]
    shades = [INK if i < likely else FAINT for i in range(len(fits))]
    ax.barh(range(len(fits)), selection.probabilities[:count], xerr=errors, color=shades, error_kw={"lw": 1})
    ax.set_yticks(range(len(fits)), labels, size=8)
    ax.set(ylim=(len(fits) - 0.4, -0.6), xlim=(0, None))
    return ax


def _label(axis: Axis, values: list[Choice]) -> None:
    every = math.ceil(len(values) / MOST_TICKS)
    axis.set_ticks(range(0, len(values), every), map(plain, values[::every]))


def marginal(selection: Selection, variable: str, *, ax: Axes | None = None) -> Axes:
    """The probability of each value of a `vary` variable: for a word, of each topology. "file" compares files."""
    groups = {"file": selection.files} | selection.marginals
    check_choice(variable, groups, "'vary' variable")
    shares = dict(groups[variable])
    errors = selection.marginal_errors.get(variable, {})
    rest = 1 - sum(shares.values())
    if rest >= LEAST_SHOWN:
        shares["not used"] = rest
    ax = axes(ax, variable, "probability")
    ax.bar(range(len(shares)), list(shares.values()), yerr=[errors.get(value, 0) for value in shares], color=INK)
    _label(ax.xaxis, list(shares))
    ax.tick_params("x", labelrotation=30 if sum(len(str(value)) for value in shares) > 36 else 0)
    ax.set_ylim(0, 1.02)
    return ax


def heat_map(selection: Selection, x: str, y: str, *, ax: Axes | None = None) -> Axes:
    """The probability of each pair of values of two `vary` variables, summed over the others."""
    for name in (x, y):
        check_choice(name, selection.marginals, "'vary' variable")
    if x == y:
        raise SojournError("A heat map needs two different variables.")
    columns, rows = ({value: i for i, value in enumerate(selection.marginals[name])} for name in (x, y))
    totals = np.full((len(rows), len(columns)), np.nan)
    for fit, probability in zip(selection, selection.probabilities, strict=True):
        made = fit.model.choices
        if x in made and y in made:
            cell = rows[made[y]], columns[made[x]]
            totals[cell] = np.nansum([totals[cell], probability])
    ax = axes(ax, x, y)
    ax.set_facecolor("#E6E8EA")  # pairs without a member
    ax.figure.colorbar(ax.imshow(totals, "Blues", vmin=0, origin="lower", aspect="auto"), label="probability")
    _label(ax.xaxis, list(columns))
    _label(ax.yaxis, list(rows))
    return ax


def averaged_wait(
    result: Averaging,
    name: str,
    times: ArrayLike | None = None,
    *,
    groups: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The density of a species' or a channel's wait, with its bands, over the posterior and the models."""
    best = result.best
    if times is None:
        reach = result.average(
            lambda model, params: _reach(model.waits(model.of_groups(params, groups)), name), draws=24
        ).draws
        times = np.linspace(0, np.median(reach), 121)
    density: pd.DataFrame = result.waiting_density(name, times, groups=groups)
    ax = axes(ax, "waiting time", "density", f"Wait of {of_group(name, *(groups or {}).values())}")
    shade(ax, density, model_colours(best.model).get(name, INK))
    ax.set_ylim(0)
    return ax


def _reach(waits: Waits, name: str) -> float | None:
    if name not in waits:
        return None
    wait = waits[name]
    return reach_of(wait) if wait.mean < math.inf else None
