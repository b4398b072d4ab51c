"""Calibrates errors: finds a model that fits well, and repeats the experiment on clones simulated from it."""

from collections.abc import Sequence

import numpy as np

from ...base.blas import one_blas_thread
from ...base.errors import SojournError, check_choice
from ...simulation.parameters import as_inputs
from ...simulation.specification import Specification
from ..likelihood.function import Likelihood
from ..observations.choice import observations_of
from ..observations.comparison import Comparison
from ..observations.error_models import CalibratedErrors, ErrorModel, condition_key
from ..observations.grouping import grouped_for, with_groups
from .covariance import calibrated_gaussian, repeated_misfits
from .pilot import MOST_TRIED, Pilot, search_pilots, simplest_pilot
from .surrogates import surrogate_counts

# "calibrated" or "independent", or those of another fit. By default, counts are calibrated.
type ErrorsAskedFor = str | ErrorModel | None

SAMPLED = 8  # members that the search starts from, beside one of each file
SHORTLIST = 4  # pilots that are fitted again
REPEATED_ROWS = 600_000  # in all the repeats together


def errors_name(errors: ErrorsAskedFor, model: Specification, comparison: Comparison) -> str:
    """The kind of error model that the request leads to."""
    if isinstance(errors, ErrorModel):
        return errors.name
    if errors is not None:
        check_choice(errors, (CalibratedErrors.name, ErrorModel.name), "error model")
    obstacle = observations_of(model, comparison).description.why_not_calibrated
    if errors == CalibratedErrors.name and obstacle:
        raise SojournError(f"Calibrated errors need counts, and {obstacle}. Leave the option out.")
    return errors or (ErrorModel.name if obstacle else CalibratedErrors.name)


def with_settled_errors(
    comparison: Comparison, errors: ErrorsAskedFor, models: Sequence[Specification], held: ErrorModel | None = None
) -> Comparison:
    """A comparison with independent errors, given the one error model that these models will share.

    It follows from their pilot alone. So errors that are `held` stay, if that is theirs.
    """
    if isinstance(errors, ErrorModel):
        return comparison.with_errors(errors)
    if errors_name(errors, models[0], comparison) == ErrorModel.name:
        return comparison
    with one_blas_thread():
        pilot = _pilot(models, comparison)[0].model if len(models) > 1 else models[0]
        if isinstance(held, CalibratedErrors) and held.pilot_digest == pilot.digest:
            return comparison.with_errors(held)
        return comparison.with_errors(_errors_of(*_pilot([pilot], comparison), with_misfits=True))


def likelihood_of(
    model: Specification, comparison: Comparison, errors: ErrorsAskedFor, parameters: tuple[str, ...] | None = None
) -> Likelihood:
    """Of one model on its own."""
    comparison = comparison.with_data(grouped_for([model], comparison.data))
    model = with_groups(model, comparison.data)
    return Likelihood(model, with_settled_errors(comparison, errors, [model]), parameters)


def _pilot(models: Sequence[Specification], independent: Comparison) -> tuple[Pilot, Comparison]:
    """And the errors that it was fitted under. They depend on neither a seed nor the order of the models."""
    models = sorted(models, key=lambda model: (model.digest, model.name))
    sampled = models[: min(SAMPLED, 2 + len(models) // 10)]
    by_file = {model.family: model for model in models[:: max(1, len(models) // MOST_TRIED)]}
    first = search_pilots(models, [*sampled, *by_file.values()], independent, {})
    provisional = independent.with_errors(_errors_of(first[0], independent, with_misfits=False))
    shortlist = [pilot.model for pilot in first[:SHORTLIST]]
    second = search_pilots(models, shortlist, provisional, {pilot.model: pilot.z for pilot in first})
    return simplest_pilot(second[0], models, provisional), provisional


def _errors_of(pilot: Pilot, comparison: Comparison, *, with_misfits: bool) -> CalibratedErrors:
    model = pilot.model
    random = np.random.default_rng(0)
    statistics = comparison.data.statistics(model.observables, model.fixed, comparison.options)
    records = {record: record.clones for record in statistics if record.clones}
    repeats = int(np.clip(REPEATED_ROWS // sum(len(real.time) for real in records.values()), 12, 100))
    gaussians = {}
    misfits = np.zeros(repeats)
    is_thinned = False
    for record, real in records.items():
        layer = model.layer({**record.settings, **as_inputs(model.declared)})
        theta = pilot.vector[model.sources(record.groups)]
        counts = surrogate_counts(layer, theta, real, comparison.options.closure, len(records) ** -0.5, random)
        gaussian = calibrated_gaussian(record, counts)
        gaussians[condition_key(record)] = gaussian
        is_thinned = is_thinned or len(gaussian.entries) < len(record.value)
        if with_misfits:
            misfits += repeated_misfits(record, gaussian, counts, repeats, random)
    return CalibratedErrors(model.name, gaussians, misfits, is_thinned, model.digest)
