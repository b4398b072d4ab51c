"""The data, and all that turns them into a likelihood. Evidences are comparable only under one scoring."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from ...api.model import Model
from ...base.errors import SojournError, check_choice
from ...compiler.equations.forward import CLOSURES
from ..data import Condition, Data, read_data
from ..data.options import Fraction
from ..data.reading import Source
from ..observations.error_models import ErrorModel

ERRORS = ("calibrated", "independent")


class ScoringOptions(TypedDict, total=False):
    errors: str | ErrorModel | None  # "calibrated" for counts, unless "independent"; or those of another fit
    fraction: Fraction
    min_error: float | None
    means_only: bool
    closure: str
    tolerance: float | None  # by default 1e-6, or less where the data are precise enough to need it


@dataclass(frozen=True, eq=False)
class Scoring:
    data: Data
    errors: str | ErrorModel | None = None  # an error model once it is calibrated
    fraction: Fraction = None
    min_error: float | None = None
    means_only: bool = False
    closure: str = "normal"
    tolerance: float | None = None

    @classmethod
    def of(cls, data: Source, **options: Any) -> "Scoring":
        scoring = cls(read_data(data), **options)
        check_choice(scoring.closure, CLOSURES, "closure")
        if not isinstance(scoring.errors, ErrorModel | None):
            check_choice(scoring.errors, ERRORS, "error model")
        return scoring

    @property
    def error_model(self) -> ErrorModel:
        assert isinstance(self.errors, ErrorModel)
        return self.errors

    @property
    def options(self) -> dict[str, Any]:
        """All but the data and the errors, as JSON."""
        fraction = self.fraction
        return {
            "fraction": {k: float(v) for k, v in fraction.items()} if isinstance(fraction, Mapping) else fraction,
            "min_error": self.min_error,
            "means_only": bool(self.means_only),
            "closure": self.closure,
            "tolerance": self.tolerance,
        }

    def conditions(self, model: Model) -> tuple[Condition, ...]:
        return self.data.conditions(
            observables=model.observables,
            parameters=model.fixed,
            noisy=model.is_noisy,
            fraction=self.fraction,
            min_error=self.min_error,
            means_only=self.means_only,
        )

    def errors_name(self, model: Model) -> str:
        """The kind of error model that this scoring has, or will get."""
        if isinstance(self.errors, ErrorModel):
            return self.errors.name
        has_counts = not model.is_noisy and not all(sheet.is_summary for sheet in self.data.sheets)
        if self.errors == "calibrated" and not has_counts:
            what = "a model with noisy observe lines has its own errors" if model.is_noisy else "this is a summary"
            raise SojournError(f"Calibrated errors need counts, and {what}. Leave the option out.")
        return self.errors or ("calibrated" if has_counts else "independent")

    def with_errors(self, errors: ErrorModel) -> "Scoring":
        return dataclasses.replace(self, errors=errors)

    def calibrated(self, models: Sequence[Model]) -> "Scoring":
        """With the one error model that these models will share."""
        if isinstance(self.errors, ErrorModel):
            return self
        if self.errors_name(models[0]) == "independent":
            return self.with_errors(ErrorModel())
        from ..calibration.pilot import calibrate

        return self.with_errors(calibrate(models, self.with_errors(ErrorModel())))
