"""The log-likelihood that users, optimisers and samplers call."""

import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...api.model import Model
from ...base.display import Card, Shown
from ...base.errors import SojournError, SojournWarning
from ...compiler.graph import Value, argument
from ...compiler.hidden import hide
from ...runtime.likelihood import Evaluator, Tally, Term
from ...runtime.solver import DEFAULT_TOLERANCE
from ...simulation.parameters import Signature, check_settable
from ..data import Statistics
from ..observations.terms import measurements_term, statistics_term
from .comparison import Scoring


class Likelihood(Shown):
    """Call it with one vector of `parameters`, or a row for each of many.

    A failed solve gives minus infinity, with a warning the first time, and counts in `failures`.
    """

    def __init__(self, model: Model, scoring: Scoring, parameters: tuple[str, ...] | None = None) -> None:
        """`parameters` may add fixed ones to those that are estimated."""
        self.model, self.scoring, self.parameters = model, scoring, parameters or model.parameters
        self.conditions, self.tally = scoring.conditions(model), Tally()
        self.approximation: str | None = None
        self._gaussians = {r: scoring.error_model.gaussian(r) for r in self.conditions if isinstance(r, Statistics)}
        self._terms = self.terms()
        # A relative error in the solution shows in the residuals multiplied by this.
        precision = max([1.0, *(g.whitening.gain(g.values) for g in self._gaussians.values())])
        needed = min(max(2e-3 / precision, 1e-11), DEFAULT_TOLERANCE)
        self.tolerance = needed if scoring.tolerance is None else scoring.tolerance
        self._precision = precision
        self.exact = Evaluator(self._terms, self.tolerance, self.tally)
        self._warned = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Likelihood, (self.model, self.scoring, self.parameters)

    def terms(self, values: Mapping[str, Value] | None = None, extra: Sequence[Value] = ()) -> list[Term]:
        """With `values`, the parameters are those functions of the inputs. `extra` values are added once."""
        terms, size = [], len(self.parameters)
        inputs = values or {name: argument(position) for position, name in enumerate(self.parameters)}
        for record in self.conditions:
            for name in record.settings.keys() & inputs.keys():
                raise SojournError(f"Both the data and the table of parameters set '{name}'. Remove one column.")
            if values:
                layer = hide(self.model.network({**record.settings, **inputs}))
            else:
                layer = self.model.layer(Signature(tuple(record.settings.items()), self.parameters))
            if isinstance(record, Statistics):
                gaussian = self._gaussians[record]
                term, approximation = statistics_term(layer, record, gaussian, self.scoring.closure, size, extra)
                self.approximation = self.approximation or approximation
            else:
                term = measurements_term(layer, record, size, extra)
            terms.append(term)
            extra = ()
        return terms

    def loosened(self, tolerance: float, shift: float) -> Evaluator:
        return Evaluator(self._terms, max(min(shift / self._precision, tolerance), self.tolerance), self.tally)

    @functools.cached_property
    def _sensitive(self) -> Evaluator:
        return Evaluator(self._terms, self.tolerance, self.tally, dual=True)

    @property
    def data_points(self) -> int:
        return sum(term.score.residual_count for term in self._terms)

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
        except (TypeError, ValueError):
            raise SojournError("The parameter values must be numbers.") from None
        vectors = vectors if vectors.ndim else vectors[None]
        if vectors.ndim > 2 or vectors.shape[-1] != len(self.parameters):
            raise SojournError(
                f"Give {len(self.parameters)} values ({', '.join(self.parameters)}), or a row of them for each vector, "
                f"not an array of shape {vectors.shape}."
            )
        return vectors

    def _named(self, columns: Any) -> np.ndarray:
        for name in set(columns.keys()).difference(self.parameters):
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
        found = (
            self._sensitive.gradient(vectors, workers) if vectors.ndim == 2 else self._sensitive.one_gradient(vectors)
        )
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
            "errors": "" if self.model.is_noisy else self.scoring.error_model.description,
            "approximation": self.approximation or "",
        }
        return Card(f"Log-likelihood of {self.model.name}", facts)
