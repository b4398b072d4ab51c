"""What every kind of observation offers. The floors above ask this, and never which kind it is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np

from ...base.frames import Variables
from ...compiler.graph import Value
from ...runtime.evaluator import Term
from ...simulation.solving import Batch
from ..data import Condition
from .goodness import Goodness

if TYPE_CHECKING:
    import pandas as pd

Curves: TypeAlias = dict[Variables, np.ndarray]  # each as (draws, times)
Misfit: TypeAlias = Callable[[np.ndarray], np.ndarray]  # χ² for each row of parameters
Batches: TypeAlias = Callable[[np.ndarray, dict[str, float], np.ndarray], Batch]  # from parameters, settings and times


@dataclass(frozen=True)
class Parameterisation:
    """How a likelihood's inputs give the model's parameters."""

    values: Mapping[str, Value]
    inputs: int
    added: tuple[Value, ...] = ()  # to the log-likelihood, once


@dataclass(frozen=True, eq=False)
class Terms:
    by_condition: list[Term]
    approximation: str | None = None  # that they rest on


@dataclass(frozen=True, eq=False)
class Readings:
    """The values of one condition that are fitted, in the order of their residuals."""

    time: np.ndarray
    variables: list[Variables]
    value: np.ndarray
    error: np.ndarray | None


@dataclass(frozen=True)
class Description:
    kind: str  # a store holds fits of one kind
    errors: str  # in a word or two, for JSON
    error_details: str = ""  # empty if the model itself says how the data scatter
    error_caveat: str = ""
    errors_option: str | None = None  # the value of --errors that gives them
    why_not_calibrated: str = ""  # empty if they can be


class Observations(Protocol):
    """The data of one comparison, as one model reads them. A condition is known by its index."""

    @property
    def conditions(self) -> Sequence[Condition]: ...

    @property
    def description(self) -> Description: ...

    @property
    def sensitivity(self) -> float:
        """A relative error in the solution shows in the residuals multiplied by this."""

    def terms(self, parameterisation: Parameterisation) -> Terms:
        """Of the log-likelihood."""

    def readings(self, condition: int) -> Readings: ...

    def curves(self, condition: int, batch: Batch) -> Curves:
        """What the model predicts, without the scatter of a measurement."""

    def curves_and_replicates(self, condition: int, batch: Batch, random: np.random.Generator) -> tuple[Curves, Curves]:
        """The same, and what a replicate of the experiment might give."""

    def residuals(self, gaps: np.ndarray, scored: Callable[[], np.ndarray]) -> np.ndarray:
        """Each reading less its curve, standardised. `scored` gives the residuals of the likelihood's terms."""

    def goodness(self, misfit: Misfit, batches: Batches, best: np.ndarray, posterior: np.ndarray) -> Goodness:
        """Compares the misfit of the data with that of replicates of the experiment, in its size and its pattern."""

    def impossible_reading(self, batches: Batches, thetas: np.ndarray) -> str:
        """Names a reading that has no chance under any of these parameters, if there is one."""

    def labelled(self, readings: Readings) -> "pd.DataFrame":
        """A row for each, in the layout of this kind's tables."""
