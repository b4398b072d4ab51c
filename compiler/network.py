"""A definition, with a number or an input in place of every name. Species s is `state(s)`."""

from dataclasses import dataclass

import numpy as np

from ..runtime.operations import ROUNDING
from ..runtime.priors import Prior, bounds_text, natural_support
from .clocks import Clock
from .graph import STEADY, Node, Value, evaluate, level
from .language.definition import Definition
from .language.diagnostics import ModelError, Span

Counts = dict[int, int]  # by species
Outcomes = tuple[tuple[Value, Counts], ...]  # each with its chance


@dataclass(frozen=True)
class Channel:
    """A first-order channel has a clock. Any other has a rate constant, or a whole propensity."""

    name: str
    span: Span
    reactants: Counts
    outcomes: Outcomes
    clock: Clock | None = None
    rate: Value | None = None
    propensity: Value | None = None

    @property
    def species(self) -> set[int]:
        return {*self.reactants, *(s for _, products in self.outcomes for s in products)}


@dataclass(frozen=True)
class DependentPrior:
    """A prior whose arguments read other parameters, or columns of the data."""

    family: str
    arguments: tuple[Value, ...]
    truncation: tuple[float, float]
    text: str

    def __str__(self) -> str:
        return self.text + bounds_text(self.truncation)

    @property
    def support(self) -> tuple[float, float]:
        """Whatever its arguments are."""
        ends = {"uniform": (-np.inf, np.inf), "loguniform": (0.0, np.inf)}.get(self.family, (1.0, 1.0))
        lower, upper = natural_support(self.family, ends)
        return max(lower, self.truncation[0]), min(upper, self.truncation[1])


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
    initial_laws: dict[int, Noise]
    founders: Outcomes  # empty unless one is drawn
    start: float
    starts_steady: bool
    channels: tuple[Channel, ...]
    derivatives: dict[int, Value]
    events: tuple[Event, ...]  # in the order written
    held: tuple[Node, ...]  # the parameters that events set
    observables: dict[str, Value]  # for a noisy one, the centre of its noise
    noises: dict[str, Noise]
    priors: dict[str, Prior | DependentPrior]
    quantities: dict[str, Value]  # parameters and named expressions
    checks: tuple[Check, ...]  # those that wait for inputs

    @property
    def drawn(self) -> set[int]:
        """The species whose initial counts have a known law."""
        return {*self.initial_laws, *(s for _, counts in self.founders for s in counts)}

    def enforce_checks(self, inputs: np.ndarray) -> None:
        """Raise the error of the first row of inputs that breaks a check."""
        values = evaluate([check.value for check in self.checks], inputs)
        broken = np.argwhere(~((values >= -ROUNDING) & (values < np.inf)))
        if len(broken):
            row, column = broken[0]
            self.checks[column].enforce(values[row, column], f" (parameter set {row + 1})" if len(inputs) > 1 else "")
