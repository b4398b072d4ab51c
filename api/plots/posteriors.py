"""Posteriors, and how the samplers fared."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter

from ...base.errors import SojournError, check_choice
from ...runtime.priors import Prior
from ..fit import Fit
from .style import FAINT, INK, PALETTE, SHADES, axes, grid, legend

MOST_IN_A_CORNER = 8
PRIOR_DRAWS = 20_000  # of a parameter whose prior reads others


def _column(fit: Fit, name: str) -> np.ndarray:
    check_choice(name, list(fit.parameters), "parameter")
    return fit.samples[:, list(fit.parameters).index(name)]


def _span(fit: Fit, name: str) -> tuple[float, float]:
    low, high = np.quantile(_column(fit, name), [0.001, 0.999], weights=fit.weights, method="inverted_cdf")
    return low, max(high, low + 1e-12 * (abs(low) + 1e-12))


def _bins(fit: Fit) -> int:
    return int(np.clip(np.square(fit.weights).sum() ** -0.5 * 0.6, 15, 45))


def _density(ax: Axes, fit: Fit, name: str) -> np.ndarray:
    masses, edges = np.histogram(_column(fit, name), _bins(fit), _span(fit, name), weights=fit.weights)
    ax.stairs(masses / np.diff(edges), edges, fill=True, color=INK, alpha=0.55, label="posterior")
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)
    return edges


def prior_posterior(fit: Fit, name: str, *, ax: Axes | None = None) -> Axes:
    """One parameter. The view widens to the whole prior, unless that would hide the posterior's shape."""
    ax = axes(ax, name)
    edges = _density(ax, fit, name)
    prior = fit.model.priors[name]
    width = edges[-1] - edges[0]
    shares = np.linspace(0.001, 0.999, 60)
    quantiles = (
        prior.quantile(shares)
        if isinstance(prior, Prior)
        else np.nanquantile(fit.draws(PRIOR_DRAWS, prior=True)[name], shares)
    )
    low, high = np.clip(quantiles[[0, -1]], edges[0] - 4 * width, edges[-1] + 4 * width)
    points = np.linspace(min(low, edges[0]), max(high, edges[-1]), 300)
    masses = np.diff(prior.cdf(points) if isinstance(prior, Prior) else np.interp(points, quantiles, shares))
    ax.plot((points[1:] + points[:-1]) / 2, masses / np.diff(points), color=PALETTE[4], label=f"prior, {prior.family}")
    ax.xaxis.set_major_locator(MaxNLocator(5))
    return legend(ax)


def corner(fit: Fit, names: Sequence[str] | None = None, *, ax: np.ndarray | None = None) -> np.ndarray:
    """Each parameter, and each pair with its 50, 75 and 95% regions. `ax` is a square of axes; at most 8 by default."""
    names = list(names or list(fit.parameters)[:MOST_IN_A_CORNER])
    if not names:
        raise SojournError(f"{fit.name} has no estimated parameters.")
    panels = grid(ax, len(names), len(names), (1.8, 1.8))
    for (row, column), panel in np.ndenumerate(panels):
        x, y = names[column], names[row]
        if column > row:
            panel.set_visible(False)
            continue
        axes(panel, x if row == len(names) - 1 else "", y if column == 0 < row else "").set_xlim(_span(fit, x))
        panel.locator_params(nbins=3)
        panel.tick_params(labelsize=8, labelbottom=row == len(names) - 1, labelleft=column == 0)
        if row == column:
            _density(panel, fit, x)
        else:
            _regions(panel, fit, x, y)
    return panels


def _regions(ax: Axes, fit: Fit, x: str, y: str) -> None:
    spans = [_span(fit, x), _span(fit, y)]
    masses, *edges = np.histogram2d(_column(fit, x), _column(fit, y), _bins(fit), spans, weights=fit.weights)
    masses = gaussian_filter(masses, 0.9)
    centres = [(edge[1:] + edge[:-1]) / 2 for edge in edges]
    for level, opacity in SHADES.items():
        floor = np.quantile(masses, 1 - level / 100, weights=masses, method="inverted_cdf")
        ax.contourf(*centres, masses.T, [floor, 2.0], colors=INK, alpha=opacity * 1.3)
    ax.set(xlim=spans[0], ylim=spans[1])


def traces(fit: Fit, name: str, *, ax: Axes | None = None) -> Axes:
    """The chains of NUTS for one parameter, with a tick at each divergence."""
    diverging = fit.read_draws().diverging
    if diverging is None:
        raise SojournError("Only the sampler 'nuts' has chains. For the others, use nested_run.")
    ax = axes(ax, "draw", name, f"R-hat {fit.parameters[name]['r_hat']:.3f}")
    ax.set_prop_cycle(color=PALETTE)
    ax.plot(_column(fit, name).reshape(diverging.shape).T, lw=0.4, alpha=0.6)
    ticks = np.nonzero(diverging)[1]
    ax.plot(ticks, np.zeros(len(ticks)), "k|", transform=ax.get_xaxis_transform())
    return ax


def nested_run(fit: Fit, *, ax: np.ndarray | None = None) -> np.ndarray:
    """The likelihood, the posterior mass and the evidence as the prior's volume shrinks. `ax` is three axes."""
    run = fit.to_dynesty()
    panels = grid(ax, 1, 3)[0]
    curves = {
        "L / max L": np.exp(run.logl - run.logl[-1]),
        "posterior mass": np.exp(run.logl + run.logvol - run.logz[-1]),
        "ln Z so far": run.logz,
    }
    for panel, (label, values) in zip(panels, curves.items(), strict=True):
        axes(panel, "−ln (prior volume)", label).plot(-run.logvol, values, color=INK, label="nested run")
    panels[2].fill_between(-run.logvol, run.logz - run.logzerr, run.logz + run.logzerr, color=FAINT, lw=0)
    panels[2].axhline(fit.log_evidence, color=PALETTE[4], ls="--", label="reported")
    ends = np.array([fit.log_evidence, run.logz[-1]])
    legend(panels[2]).set_ylim(ends.min() - 5, ends.max() + 1)
    return panels
