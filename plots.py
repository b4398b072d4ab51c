"""Pictures. Each function draws on the axes `ax`, or on new ones, and returns them. A `*_figure` is a whole page."""

from .api.plots.curves import bands, data, fit, moments, paths, residuals
from .api.plots.distributions import event_histogram, histogram, scatter, waiting_times
from .api.plots.figures import (
    data_figure,
    fit_figure,
    model_figure,
    optimum_figure,
    selection_figure,
    simulation_figure,
)
from .api.plots.networks import hidden_layer, network
from .api.plots.optima import profile, waterfall
from .api.plots.posteriors import corner, nested_run, prior_posterior, traces
from .api.plots.rankings import averaged_wait, heat_map, marginal, ranking

__all__ = [
    "averaged_wait",
    "bands",
    "corner",
    "data",
    "data_figure",
    "event_histogram",
    "fit",
    "fit_figure",
    "heat_map",
    "hidden_layer",
    "histogram",
    "marginal",
    "model_figure",
    "moments",
    "nested_run",
    "network",
    "optimum_figure",
    "paths",
    "prior_posterior",
    "profile",
    "ranking",
    "residuals",
    "scatter",
    "selection_figure",
    "simulation_figure",
    "traces",
    "waiting_times",
    "waterfall",
]
