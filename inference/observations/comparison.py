"""The data, and all that turns them into a likelihood. Evidences are comparable only within one comparison."""

from dataclasses import dataclass, field
from typing import Any

from ...base.options import LikelihoodOptions
from ..data import Data, Statistics
from .error_models import ErrorModel, Gaussian


@dataclass(frozen=True, eq=False)
class Comparison:
    data: Data
    options: LikelihoodOptions
    errors: ErrorModel = field(default_factory=ErrorModel)
    _gaussians: dict[Statistics, Gaussian] = field(default_factory=dict, init=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Comparison, (self.data, self.options, self.errors)

    def with_errors(self, errors: ErrorModel) -> "Comparison":
        return Comparison(self.data, self.options, errors)

    def with_data(self, data: Data) -> "Comparison":
        return self if data is self.data else Comparison(data, self.options, self.errors)

    def independent(self) -> "Comparison":
        return Comparison(self.data, self.options)

    def gaussian(self, record: Statistics) -> Gaussian:
        """Worked out once for all the models."""
        if record not in self._gaussians:
            self._gaussians[record] = self.errors.gaussian(record)
        return self._gaussians[record]
