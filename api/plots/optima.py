"""Where the starts of an optimiser ended, and profile likelihoods."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ...base.errors import SojournError
from ...inference.likelihood.multistart import AS_GOOD, REACHED
from ..optimum import Optimum
from .style import INK, PALETTE, axes

WIDE_RANGE = 30  # a ratio of values that calls for a log axis
DEEPEST = 4.0  # in ln L


def waterfall(optimum: Optimum, *, ax: Axes | None = None) -> Axes:
    """How far below the best each start ended. A step is a maximum that several starts reached."""
    drops = optimum.max_log_likelihood - optimum.log_likelihoods
    title = f"{optimum.reached():,} of {len(drops):,} starts reached the best"
    ax = axes(ax, "start, in order", "ln L below the best", title)
    ranks = np.arange(1, len(drops) + 1)
    ax.axhline(AS_GOOD, color=INK, lw=0.7, ls="--")
    for chosen, colour in ((drops < REACHED, PALETTE[1]), (drops >= REACHED, INK)):
        ax.plot(ranks[chosen], drops[chosen], "o", ms=3, color=colour)
    ax.set_yscale("symlog", linthresh=1)
    ax.yaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, nbins=6))
    ax.set_ylim(bottom=-0.2)
    return ax


def profile(optimum: Optimum, name: str, *, ax: Axes | None = None) -> Axes:
    """The best ln L at each value of one parameter. The data allow those above the dashes."""
    if name not in optimum.profiles:
        raise SojournError(f"There is no profile of {name!r:.60}. Ask for it with 'profile'.")
    found = optimum.profiles[name]
    ax = axes(ax, name, "ln L less the best")
    ax.axhline(-AS_GOOD, color=INK, lw=0.7, ls="--")
    ax.plot(found.values, found.log_likelihood - optimum.max_log_likelihood, ".-", ms=3, color=PALETTE[0])
    ax.plot(optimum.best_fit[name], 0, "o", ms=5, color=PALETTE[1])
    ax.set_ylim(-DEEPEST, 0.3)
    if 0 < WIDE_RANGE * found.values[0] < found.values[-1]:
        ax.set_xscale("log")
    return ax
