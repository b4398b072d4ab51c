"""What every kind of observation offers. The floors above ask this, and never which kind it is."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ...base.frames import Variables
from ...compiler.graph import Value
from ...compiler.language.syntax import without_group
from ...runtime.evaluator import Term
from ...runtime.schedule import Sources
from ...simulation.parameters import as_inputs
from ...simulation.solving import Batch
from ...simulation.specification import Specification
from ..data import Condition
from .goodness import Goodness

if TYPE_CHECKING:
    import pandas as pd

type Curves = dict[Variables, np.ndarray]  # each as (draws, times)
type Misfit = Callable[[np.ndarray], np.ndarray]  # χ² for each row of parameters


class Solves(Protocol):
    """How the model is solved for predictions."""

    @property
    def tolerance(self) -> float: ...

    def batch(self, thetas: np.ndarray, condition: Condition, times: ArrayLike) -> Batch: ...


@dataclass(frozen=True)
class Parameterisation:
    """How a likelihood's inputs give the model's parameters."""

    values: Mapping[str, Value]  # by declared name, in terms of one condition's inputs
    sources: Callable[[Condition], Sources]
    added: tuple[Value, ...] = ()  # to the log-likelihood, once

    @classmethod
    def of(cls, model: Specification, parameters: Sequence[str]) -> "Parameterisation":
        """For vectors of these: the model's `parameters` in any order, and perhaps some fixed ones."""
        names = list(dict.fromkeys(map(without_group, parameters)))
        place = {name: position for position, name in enumerate(parameters)}

        def sources(condition: Condition) -> Sources:
            return Sources(
                np.array([place[model.in_groups(name, condition.groups)] for name in names], int), len(place)
            )

        return cls(as_inputs(names), sources)


@dataclass(frozen=True, eq=False)
class Terms:
    by_condition: list[Term]
    approximation: str | None = None  # that they rest on


@dataclass(frozen=True, eq=False)
class Rescoring:
    """Terms whose vectors hold the parameters, and then what the model's solution gave."""

    terms: list[Term]
    conditions: list[Condition]  # of each term
    solved: Callable[[np.ndarray, int | None], np.ndarray]  # from rows of parameters, on so many workers


@dataclass(frozen=True, eq=False)
class Readings:
    """The values of one condition that are fitted, in the order of their residuals."""

    time: np.ndarray
    variables: list[Variables]
    value: np.ndarray
    error: np.ndarray | None
    sides: np.ndarray | None = None  # as in `Column`, if any reading of the data is censored


@dataclass(frozen=True)
class Description:
    kind: str  # a store holds fits of one kind
    errors: str  # in a word or two, for JSON
    error_details: str = ""  # empty if the model itself says how the data scatter
    error_caveat: str = ""
    errors_option: str | None = None  # the value of --errors that gives them
    why_not_calibrated: str = ""  # empty if they can be
    groups: tuple[str, ...] = ()  # the columns that the data are summarised by, so that the likelihood depends on them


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

    def rescoring(self, names: Collection[str], tolerance: float) -> "Rescoring | None":
        """A way to score other values of these declared parameters without a new solve, if there is one."""

    def readings(self, condition: int) -> Readings: ...

    def settings_of_readings(self, condition: int) -> dict[str, Any]:
        """And their groups. One value for them all, or one for each, which is NaN where it does not move its curve."""

    def fitted(self, theta: np.ndarray, solves: Solves) -> list[np.ndarray]:
        """For each condition, what the model gives for its readings."""

    def variants(self, condition: int) -> list[Condition]:
        """The settings and groups of each set of curves that it shows."""

    def unread(self, variables: Variables) -> set[str]:
        """Those settings that do not move this curve, and so do not name it."""

    def curves_and_replicates(self, condition: int, batch: Batch, random: np.random.Generator) -> tuple[Curves, Curves]:
        """What the model predicts, and what a replicate of the experiment might give."""

    def residuals(self, gaps: np.ndarray, scored: Callable[[], np.ndarray]) -> np.ndarray:
        """Each reading less its curve, standardised. `scored` gives the residuals of the likelihood's terms."""

    def goodness(self, misfit: Misfit, solves: Solves, best: np.ndarray, posterior: np.ndarray) -> Goodness:
        """Compares the misfit of the data with that of replicates of the experiment, in its size and its pattern."""

    def impossible_reading(self, solves: Solves, thetas: np.ndarray) -> str:
        """Names a reading that has no chance under any of these parameters, if there is one."""

    def labelled(self, readings: Readings) -> "pd.DataFrame":
        """A row for each, in the layout of this kind's tables."""
