"""A definition, with a number or an input in place of every name. Species s is `state(s)`."""

from dataclasses import dataclass

import numpy as np

from ..runtime.operations import ROUNDING
from ..runtime.priors import Prior
from .clocks import Clock
from .graph import STEADY, Node, Value, evaluate, level
from .language.checker import Definition
from .language.diagnostics import ModelError, Span

Counts = dict[int, int]  # by species


@dataclass(frozen=True)
class Channel:
    """A first-order channel has a clock. Any other has a rate constant, or a whole propensity."""

    name: str
    span: Span
    reactants: Counts
    products: Counts
    clock: Clock | None = None
    rate: Value | None = None
    propensity: Value | None = None


@dataclass(frozen=True)
class Event:
    """It has a time or a condition."""

    span: Span
    time: Value | None
    condition: Value | None
    changes: dict[int, Value]  # of the state
    new_parameters: dict[int, Value]  # by their position among the held ones

    @property
    def steady_time(self) -> Value | None:
        """Its time, unless it has a condition or events can move it."""
        return self.time if self.time is not None and level(self.time) == STEADY else None

    def all_changes(self, first_held: int) -> dict[int, Value]:
        """With the parameters as rows of the state, from that one on."""
        return self.changes | {first_held + position: new for position, new in self.new_parameters.items()}


@dataclass(frozen=True)
class Noise:
    span: Span
    family: str
    arguments: tuple[Value, ...]


@dataclass(frozen=True)
class Check:
    """A value that must be finite and not negative."""

    value: Value
    span: Span
    problem: str  # may show the value, as {:g}
    remedy: str = ""

    def enforce(self, value: float, where: str = "") -> None:
        if not -ROUNDING <= value < np.inf:
            raise ModelError(self.span, self.problem.replace("{:g}", f"{value:g}") + where + ".", self.remedy)


@dataclass(frozen=True)
class Network:
    definition: Definition
    species: tuple[str, ...]
    means: tuple[Value, ...]
    covariances: dict[tuple[int, int], Value]  # under both orders of each pair
    start: float
    starts_steady: bool
    channels: tuple[Channel, ...]
    derivatives: dict[int, Value]
    events: tuple[Event, ...]  # in the order written
    held: tuple[Node, ...]  # the parameters that events set
    observables: dict[str, Value]  # for a noisy one, the centre of its noise
    noises: dict[str, Noise]
    priors: dict[str, Prior]
    quantities: dict[str, Value]  # parameters and named expressions
    checks: tuple[Check, ...]  # those that wait for inputs

    def enforce_checks(self, inputs: np.ndarray) -> None:
        """Raise the error of the first row of inputs that breaks a check."""
        values = evaluate([check.value for check in self.checks], inputs)
        broken = np.argwhere(~((values >= -ROUNDING) & (values < np.inf)))
        if len(broken):
            row, column = broken[0]
            self.checks[column].enforce(values[row, column], f" (parameter set {row + 1})" if len(inputs) > 1 else "")
