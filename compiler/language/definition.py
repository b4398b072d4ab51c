"""What the checker makes of a model's statements."""

from dataclasses import dataclass

from . import syntax
from .diagnostics import Source
from .syntax import Call, Expression


@dataclass(frozen=True, eq=False)
class Definition:
    """One model, or the members of a space that differ only in the numbers that their `vary` variables take."""

    source: Source
    species: dict[str, syntax.Species]
    covariances: tuple[syntax.Covariance, ...]
    placement: str
    start: Expression | None
    steady_start: syntax.Start | None
    founders: tuple[syntax.Option, ...]
    allows_negative: bool
    fixed: dict[str, syntax.Assignment]  # includes the values that estimated parameters take in simulations
    priors: dict[str, syntax.PriorLine]
    parents: dict[str, frozenset[str]]  # the parameters that each prior reads; each comes after those
    named: dict[str, Expression]  # each after those that it uses
    reactions: tuple[syntax.Reaction, ...]
    races: frozenset[str]
    derivatives: dict[str, syntax.Derivative]
    events: tuple[syntax.EventLine, ...]
    held: tuple[str, ...]  # the parameters that events set
    observables: dict[str, Expression | None]  # None: defined by its noise alone
    noises: dict[str, Call]
    reports: dict[str, Expression]
    columns: tuple[str, ...]  # of the data, that any line of the file has parameters by
    used: frozenset[str]  # the names that can affect a result
    only_observed: frozenset[str]  # those of them that only `observe` lines read
    only_in_priors: frozenset[str]
    in_equations: frozenset[str]  # those that reactions, differential equations and events read
    numbers: frozenset[str]  # the `vary` variables that expressions use
    structural: frozenset[str]  # parameters that shape the equations, so cannot differ within a batch
