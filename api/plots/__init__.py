"""Pictures. Each function draws on the axes `ax`, or on new ones, and returns them. A `*_figure` is a whole page."""

from .curves import bands, data, fit, moments, paths, residuals
from .distributions import event_histogram, histogram, scatter, waiting_times
from .figures import data_figure, fit_figure, model_figure, selection_figure, simulation_figure
from .networks import hidden_layer, network
from .posteriors import corner, nested_run, prior_posterior, traces
from .rankings import averaged_wait, heat_map, marginal, ranking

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
    "paths",
    "prior_posterior",
    "ranking",
    "residuals",
    "scatter",
    "selection_figure",
    "simulation_figure",
    "traces",
    "waiting_times",
]
