"""A fitted model: its findings and draws, and the numbers that follow from them."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...base.options import DEFAULT_TOLERANCE
from ...simulation.specification import Specification
from ..likelihood.function import Likelihood
from ..observations.choice import observations_of
from ..observations.comparison import Comparison
from ..observations.error_models import ErrorModel
from ..observations.goodness import Goodness
from ..observations.protocol import Observations
from ..samplers.draws import Estimate
from .outcome import Draws, Findings, Outcome
from .prediction import Predictor
from .reports import reported
from .summaries import ParameterSummary, aic, bic, describe
from .verdict import judge

if TYPE_CHECKING:
    import pandas as pd

Versions = dict[str, str]  # of Sojourn, its libraries and the machine


@dataclass(frozen=True, eq=False, repr=False)
class Posterior[AnyModel: Specification]:
    model: AnyModel
    comparison: Comparison
    findings: Findings
    read_draws: Callable[[], Draws]  # a selection's draws stay in its store until they are needed
    stored_versions: tuple[Versions, ...] = ()
    unsaved: str = ""  # why it is not in the store that was asked for

    @classmethod
    def of(cls, model: AnyModel, comparison: Comparison, outcome: Outcome) -> Self:
        return cls(model, comparison, outcome.findings, lambda: outcome.draws)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).of, (self.model, self.comparison, Outcome(self.findings, self.read_draws()))

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def sampler(self) -> str:
        return self.findings.sampler

    @property
    def seed(self) -> int:
        return self.findings.seed

    @property
    def log_evidence(self) -> float | None:
        return self.findings.log_evidence

    @property
    def log_evidence_error(self) -> float | None:
        return self.findings.log_evidence_error

    @property
    def methods(self) -> list[Estimate]:
        """Those that gave the evidence, each with its own value."""
        return self.findings.methods

    @property
    def information(self) -> float | None:
        return self.findings.information

    @property
    def parameters(self) -> dict[str, ParameterSummary]:
        return self.findings.parameters

    def reported(self, vectors: np.ndarray) -> dict[str, np.ndarray]:
        """The quantities of `report` lines, for rows of parameters."""
        return reported(self.model, self.observations.conditions, vectors) if self.model.definition.reports else {}

    @functools.cached_property
    def reports(self) -> dict[str, ParameterSummary]:
        """They are worked out from the draws, so a new `report` line needs no new fit."""
        if not self.model.definition.reports:
            return {}
        return {name: describe(values, self.weights) for name, values in self.reported(self.samples).items()}

    def columns(self, vectors: np.ndarray) -> dict[str, np.ndarray]:
        """The parameters, and then the reported quantities."""
        return dict(zip(self.parameters, vectors.T, strict=True)) | self.reported(vectors)

    @property
    def best_fit(self) -> dict[str, float]:
        return self.findings.best_fit

    @property
    def max_log_likelihood(self) -> float:
        return self.findings.max_log_likelihood

    @property
    def likelihood_calls(self) -> int:
        return self.findings.likelihood_calls

    @property
    def solver_failures(self) -> int:
        return self.findings.solver_failures

    @property
    def divergences(self) -> int | None:
        return self.findings.divergences

    @property
    def warnings(self) -> list[str]:
        return self.findings.warnings

    @property
    def aic(self) -> float:
        return aic(len(self.parameters), self.max_log_likelihood)

    @property
    def bic(self) -> float:
        return bic(len(self.parameters), self.findings.data_points, self.max_log_likelihood)

    @property
    def errors(self) -> ErrorModel:
        """Pass it as `errors=` to make another fit's evidence comparable with this one."""
        return self.comparison.errors

    @property
    def samples(self) -> np.ndarray:
        """Draws as (draws, parameters), which go with `weights`. For equal weights, use `draws()`."""
        return self.read_draws().samples

    @property
    def weights(self) -> np.ndarray:
        return self.read_draws().weights

    @property
    def best_vector(self) -> np.ndarray:
        return np.array([self.best_fit[name] for name in self.parameters])

    @property
    def observations(self) -> Observations:
        return observations_of(self.model, self.comparison)

    @property
    def predictor(self) -> Predictor:
        return Predictor(self.model, self.observations, self.comparison.options.tolerance or DEFAULT_TOLERANCE)

    @functools.cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood(self.model, self.comparison)

    @functools.cached_property
    def goodness(self) -> Goodness:
        """Whether the model fits the data at all. For most members of a selection, it is worked out now."""
        return self.findings.goodness or judge(self.model, self.comparison, Outcome(self.findings, self.read_draws()))

    def vectors(self, count: int, random: np.random.Generator, *, prior: bool = False) -> np.ndarray:
        """Equal-weight draws as (count, parameters)."""
        if prior:
            return self.model.joint_prior.from_normal(random.standard_normal((count, len(self.parameters))))
        return self.read_draws().resampled(count, random).samples

    def residuals(self) -> "pd.DataFrame":
        """Each value that was fitted, the best fit's, and their difference in units of the error."""
        table = self.predictor.fitted_frame(self.best_vector)
        gaps = (table["value"] - table["fitted"]).to_numpy()
        residuals = self.observations.residuals(gaps, lambda: self.likelihood.residuals(self.best_vector[None])[0])
        return table.assign(residual=residuals)
