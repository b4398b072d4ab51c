"""What a problem says, whichever format it came in. Formulas are in PEtab's and SBML's names."""

import math
from dataclasses import dataclass
from pathlib import Path

from ..sbml.trees import MathTree


@dataclass(frozen=True)
class TableFormula:
    place: str
    tree: MathTree | None  # None stands for the model's own value of a constant, and leaves any other target as it is


@dataclass(frozen=True)
class Parameter:
    place: str
    nominal: float  # NaN if none is given
    prior: str  # as a model file has it; empty if it is not estimated
    lower: float


@dataclass(frozen=True)
class Observable:
    value: TableFormula
    spread: TableFormula
    family: str  # of the noise, as a model file names it
    placeholders: tuple[tuple[str, ...], tuple[str, ...]]  # of the value, and of the noise


@dataclass(frozen=True)
class Period:
    time: float  # minus infinity for one that runs to its steady state
    changes: dict[str, TableFormula]


@dataclass(frozen=True)
class Experiment:
    periods: tuple[Period, ...]  # in order of time; the first gives the initial values

    def period(self, position: int) -> Period:
        """Beyond the last, one that changes nothing."""
        return self.periods[position] if position < len(self.periods) else Period(self.start, {})

    @property
    def starts_steady(self) -> bool:
        return self.periods[0].time == -math.inf

    @property
    def start(self) -> float:
        return next((period.time for period in self.periods if period.time > -math.inf), 0.0)


@dataclass(frozen=True)
class Reading:
    place: str
    cells: dict[str, str]  # as in the file
    observable: str
    experiment: str
    time: float
    value: float
    overrides: tuple[tuple[MathTree, ...], ...]  # for the placeholders


@dataclass(frozen=True)
class Problem:
    model: Path
    parameters: dict[str, Parameter]
    observables: dict[str, Observable]
    experiments: dict[str, Experiment]  # those that are measured
    readings: list[Reading]
    constants_follow: bool  # a constant that the model works out from others changes when they do
