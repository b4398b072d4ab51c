"""How the statistics of one comparison scatter about the model's moments."""

from dataclasses import dataclass

import numpy as np

from ...runtime.likelihood import Whitening
from ..data import Statistics


@dataclass(frozen=True, eq=False)
class Gaussian:
    """The likelihood of one condition: the model's moments at `entries` of its record, less `values`, whitened."""

    entries: np.ndarray
    values: np.ndarray
    errors: np.ndarray  # the standard error of each, on its own
    whitening: Whitening


class ErrorModel:
    """Treats every statistic as independent, with the standard error that the data give."""

    name = "independent"
    description = "independent: each mean, variance and covariance counts as a separate measurement"

    def gaussian(self, record: Statistics) -> Gaussian:
        return Gaussian(np.arange(len(record.value)), record.value, record.error, Whitening.independent(record.error))

    def to_bytes(self) -> bytes:
        return b""


def error_model_from_bytes(content: bytes) -> ErrorModel:
    return ErrorModel()
