"""The log-likelihood that users, optimisers and samplers call."""

import functools
import warnings
from typing import Any

import numpy as np

from ...base.display import Card, Shown
from ...base.errors import SojournError, SojournWarning
from ...base.options import DEFAULT_TOLERANCE
from ...base.spelling import as_known
from ...compiler.language.syntax import without_group
from ...runtime.evaluator import Evaluator, TermGroups
from ...runtime.native.plan import MAX_STEPS
from ...runtime.tally import Tally
from ...simulation.parameters import check_settable
from ...simulation.specification import Specification
from ..observations.choice import observations_of
from ..observations.comparison import Comparison
from ..observations.protocol import Parameterisation

LARGEST_SHIFT = 2e-3  # of a residual, by the solver's error, unless a tolerance is given
TIGHTEST_TOLERANCE = 1e-11
TIGHTER = 30


class Likelihood(Shown):
    """Call it with one vector of `parameters`, or a row for each of many.

    A failed solve gives minus infinity, with a warning the first time, and counts in `failures`.
    """

    def __init__(self, model: Specification, comparison: Comparison, parameters: tuple[str, ...] | None = None) -> None:
        """`parameters` may add fixed ones to those that are estimated."""
        self.model = model
        self.comparison = comparison
        self.parameters = parameters or model.parameters
        self.observations = observations_of(model, comparison)
        self.tally = Tally()
        terms = self.observations.terms(Parameterisation.of(model, self.parameters))
        self.approximation = terms.approximation
        self.data_points = sum(term.score.residual_count for term in terms.by_condition)
        self.by_condition = terms.by_condition
        self.equations = sum(term.timeline.program.states for term in terms.by_condition)
        self._terms = TermGroups(terms.by_condition)
        self._sensitivity = self.observations.sensitivity
        needed = min(max(LARGEST_SHIFT / self._sensitivity, TIGHTEST_TOLERANCE), DEFAULT_TOLERANCE)
        self.tolerance = needed if comparison.options.tolerance is None else comparison.options.tolerance
        self.exact = Evaluator(self._terms, self.tolerance, self.tally)
        self._warned = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Likelihood, (self.model, self.comparison, self.parameters)

    def looser(self, tolerance: float, shift: float) -> float:
        """This tolerance, or a tighter one if that would move a residual by more than `shift`."""
        return max(min(shift / self._sensitivity, tolerance), self.tolerance)

    def loosened(self, tolerance: float, shift: float) -> Evaluator:
        return Evaluator(self._terms, self.looser(tolerance, shift), self.tally)

    def with_slopes(self, tolerance: float, tally: Tally, most_steps: int = MAX_STEPS) -> tuple[Evaluator, Evaluator]:
        """Over plain numbers, and over dual ones."""
        evaluator = functools.partial(Evaluator, self._terms, tolerance, tally, most_steps=most_steps)
        return evaluator(), evaluator(dual=True)

    def tightened(self) -> Evaluator:
        """To show the error of `exact`. Its calls are not counted."""
        return Evaluator(self._terms, min(max(self.tolerance / TIGHTER, TIGHTEST_TOLERANCE), self.tolerance), Tally())

    @functools.cached_property
    def _dual(self) -> Evaluator:
        return Evaluator(self._terms, self.tolerance, self.tally, dual=True)

    def residuals(self, vectors: np.ndarray) -> np.ndarray:
        """Standardised, as (vectors, data points)."""
        return self.exact(vectors, residuals=True)[:, :-1]

    @property
    def calls(self) -> int:
        return self.tally.calls

    @property
    def failures(self) -> int:
        return self.tally.failures.total()

    def _vectors(self, theta: Any) -> np.ndarray:
        if hasattr(theta, "keys"):
            theta = self._named(theta)
        try:
            vectors = np.asarray(theta, dtype=float)
        except TypeError, ValueError:
            raise SojournError("The parameter values must be numbers.") from None
        vectors = vectors if vectors.ndim else vectors[None]
        if vectors.ndim > 2 or vectors.shape[-1] != len(self.parameters):
            raise SojournError(
                f"Give {len(self.parameters)} values ({', '.join(self.parameters)}), or a row of them for each vector, "
                f"not an array of shape {vectors.shape}."
            )
        return vectors

    def _named(self, columns: Any) -> np.ndarray:
        columns = {as_known(name, self.parameters): values for name, values in columns.items()}
        for name in columns:
            declared = without_group(str(name))
            if declared in self.model.grouped and name not in self.parameters:
                groups = self.model.in_each_group(declared)
                raise SojournError(
                    f"There is no parameter '{name}'. Give one for each group: {', '.join(groups):.200}."
                )
            if name not in self.parameters:
                check_settable(self.model.definition, name)
                raise SojournError(f"'{name}' is fixed. Set it when you make the likelihood, or give it a prior.")
        for name in self.parameters:
            if name not in columns:
                raise SojournError(f"There is no value for the parameter '{name}'.")
        return np.stack(np.broadcast_arrays(*(columns[name] for name in self.parameters)), axis=-1)

    def _warn_once(self) -> None:
        self._warned = True
        message = f"Solves failed, and count as a log-likelihood of minus infinity: {self.tally.report()}."
        warnings.warn(message, SojournWarning, stacklevel=3)

    def __call__(self, theta: Any, workers: int | None = None) -> Any:
        """A float for one vector, an array for many. Values may also come by name, as a mapping or a DataFrame."""
        vectors = self._vectors(theta)
        found = self.exact(vectors, workers)[:, 0] if vectors.ndim == 2 else self.exact.one(vectors)
        if self.tally.failures and not self._warned:
            self._warn_once()
        return found

    def value_and_gradient(self, theta: Any, workers: int | None = None) -> tuple[Any, np.ndarray]:
        vectors = self._vectors(theta)
        if not self.parameters:
            return self(vectors), vectors
        evaluator = self._dual
        found = evaluator.gradient(vectors, workers) if vectors.ndim == 2 else evaluator.one_gradient(vectors)
        if self.tally.failures and not self._warned:
            self._warn_once()
        return found

    def gradient(self, theta: Any, workers: int | None = None) -> np.ndarray:
        """From the sensitivity equations. NaN where the solve fails."""
        return self.value_and_gradient(theta, workers)[1]

    def card(self) -> Card:
        facts = {
            "parameters": ", ".join(self.parameters),
            "data points": f"{self.data_points:,}",
            "errors": self.observations.description.error_details,
            "approximation": self.approximation or "",
        }
        return Card(f"Log-likelihood of {self.model.name}", facts)
