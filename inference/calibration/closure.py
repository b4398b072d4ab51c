"""Checks moments that rest on a closure against Gillespie runs, in units of the data's errors."""

import math

import numpy as np

from ...simulation.parameters import as_inputs
from ..data import Statistics
from ..likelihood.function import Likelihood
from .surrogates import simulated_counts

BATCHES = 20
HARMLESS = 1.0  # standard errors, over all the statistics; no estimate can then move by more than its own
SURE = 3.0  # standard errors of the runs


def closure_failure(likelihood: Likelihood, theta: np.ndarray) -> str:
    """Says how the closure fails at these parameters. Empty if it does not, or if the runs cannot show it."""
    model = likelihood.model
    comparison = likelihood.comparison
    records = comparison.data.statistics(model.observables, model.fixed, comparison.options)
    random = np.random.default_rng(0)
    simulated = []
    for record in records:
        layer = model.layer({**record.settings, **as_inputs(model.declared)})
        own = theta[model.sources(record.groups)]
        counts = simulated_counts(layer, own, np.unique(record.time), model.observables, len(records) ** -0.5, random)
        gaussian = comparison.gaussian(record)
        if counts is None:
            simulated.append(np.full((BATCHES, len(gaussian.values)), np.nan))
        else:
            values = np.array([_moments(record, model.observables, part) for part in np.array_split(counts, BATCHES)])
            simulated.append(gaussian.whitening.apply(values[:, gaussian.entries] - gaussian.values))
    square, error = _squared_mean(np.nan_to_num(np.hstack(simulated) - likelihood.residuals(theta[None])))
    if square < HARMLESS**2 or square < SURE * error:
        return ""
    return (
        f"at the best fit, the moments from {likelihood.approximation} are {math.sqrt(square):.2g} standard errors "
        "from those of Gillespie runs"
    )


def _moments(record: Statistics, observables: tuple[str, ...], counts: np.ndarray) -> np.ndarray:
    when = np.unique(record.time, return_inverse=True)[1]
    first, last = ([observables.index(names[end]) for names in record.variables] for end in (0, -1))
    means = counts.mean(axis=0)
    deviations = counts - means
    covariances = (deviations[:, when, first] * deviations[:, when, last]).sum(axis=0) / (len(counts) - 1)
    return np.where([len(names) == 1 for names in record.variables], means[when, first], covariances)


def _squared_mean(batches: np.ndarray) -> tuple[float, float]:
    """The squared length of the rows' expectation, without bias; and its standard error were that length zero."""
    products = (batches @ batches.T)[np.triu_indices(len(batches), 1)]
    centred = batches - batches.mean(axis=0)
    by_chance = (centred @ centred.T)[np.triu_indices(len(batches), 1)]
    return float(products.mean()), float(by_chance.std() / math.sqrt(len(by_chance)))
