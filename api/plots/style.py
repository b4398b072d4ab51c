"""What all the plots share: colours, axes and labels."""

import math
import textwrap
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

# Okabe and Ito's colours come first: they stay apart for colour-blind readers.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A3D9A", "#8C564B", "#999933", "#117777")
INK = "#3B4A5A"
FAINT = "#B8C0C8"
SHADES = {95: 0.15, 75: 0.22, 50: 0.3}  # the opacity of each band
PANEL = (3.9, 2.8)  # inches
MOST_LABELS = 12
TITLE_WIDTH = 48  # characters
_colours: dict[str, str] = {}


def colours(names: Iterable[str]) -> dict[str, str]:
    """A name keeps its colour from plot to plot, unless another name in the same plot has it."""
    chosen: dict[str, str] = {}
    for name in sorted(set(names), key=lambda name: (name not in _colours, name)):
        here = Counter(chosen.values())
        anywhere = Counter(_colours.values())
        if name not in _colours or (here[_colours[name]] and len(here) < len(PALETTE)):
            _colours[name] = min(PALETTE, key=lambda colour: (here[colour], anywhere[colour]))
        chosen[name] = _colours[name]
    return chosen


def plain(text: object) -> str:
    """Matplotlib reads dollar signs as mathematics, and hides labels that start with an underscore."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def axes(ax: Axes | None, x: object = "", y: object = "", title: object = "") -> Axes:
    if ax is None:
        ax = grid(None, 1, 1, (6.0, 4.0))[0, 0]
    ax.set(xlabel=plain(x), ylabel=plain(y))
    lines = textwrap.wrap(str(title), TITLE_WIDTH, max_lines=3, placeholder=" …")
    ax.set_title(plain("\n".join(lines)), fontsize="small" if len(lines) > 1 else "medium")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def grid(given: np.ndarray | None, rows: int, columns: int, panel: tuple[float, float] = PANEL) -> np.ndarray:
    """The given axes in this shape, or new ones that pyplot shows."""
    if given is None:
        from matplotlib import pyplot

        given = pyplot.subplots(rows, columns, figsize=(panel[0] * columns, panel[1] * rows), layout="constrained")[1]
    return np.reshape(given, (rows, columns))


def page(count: int, panel: tuple[float, float] = PANEL) -> tuple[Figure, list[Axes]]:
    """A figure that needs no display, and its panels."""
    columns = 2 if count == 4 else min(max(count, 1), 3)
    rows = math.ceil(max(count, 1) / columns)
    figure = Figure((panel[0] * columns, panel[1] * rows), dpi=130, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def legend(ax: Axes) -> Axes:
    if 0 < len(ax.get_legend_handles_labels()[1]) <= MOST_LABELS:
        ax.legend(frameon=False, fontsize="small")
    return ax


def shade(ax: Axes, rows: pd.DataFrame, colour: ColorType, label: str | None = None) -> None:
    """The median and the bands, from the rows of a table of bands."""
    rows = rows.sort_values("time")
    for level, opacity in SHADES.items():
        ax.fill_between(rows["time"], rows[f"lower_{level}"], rows[f"upper_{level}"], color=colour, alpha=opacity, lw=0)
    ax.plot(rows["time"], rows["median"], color=colour, lw=1.4, label=label)
