"""The one place that decides which kind of observation a model is fitted to."""

from ...simulation.specification import Specification
from .comparison import Comparison
from .measurements import MeasurementObservations
from .moments import MomentObservations
from .protocol import Observations


def observations_of(model: Specification, comparison: Comparison) -> Observations:
    if model.definition.noises:
        return MeasurementObservations(model, comparison)
    return MomentObservations(model, comparison)
