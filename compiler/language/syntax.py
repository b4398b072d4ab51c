"""The syntax tree."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from .diagnostics import Span

REVERSE = " (reverse)"  # ends the label of the second reaction of a reversible pair


@dataclass(frozen=True, eq=False)
class Number:
    span: Span
    value: float


@dataclass(frozen=True, eq=False)
class Name:
    span: Span
    text: str


@dataclass(frozen=True, eq=False)
class Call:
    """A function, an operator (by its symbol; "neg" is the unary minus) or a list ("[]")."""

    span: Span
    function: str
    arguments: tuple["Expression", ...]


Expression = Number | Name | Call
Side = tuple[tuple[int, Name], ...]


@dataclass(frozen=True, eq=False)
class Statement:
    span: Span
    condition: Expression | None = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class Species(Statement):
    name: Name
    mean: Expression


@dataclass(frozen=True, eq=False)
class Covariance(Statement):
    pair: tuple[Name, Name]
    value: Expression


@dataclass(frozen=True, eq=False)
class Start(Statement):
    placement: str | None
    time: Expression | None
    is_steady: bool
    steady_when: Expression | None


@dataclass(frozen=True, eq=False)
class AllowNegative(Statement):
    """A propensity goes on consuming a species that has run out, and an initial amount may be negative."""


@dataclass(frozen=True, eq=False)
class Assignment(Statement):
    """A fixed parameter if the value holds no names, else a named expression."""

    name: Name
    value: Expression


@dataclass(frozen=True, eq=False)
class PriorLine(Statement):
    name: Name
    law: Call
    bounds: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Reaction(Statement):
    label: str | None
    reactants: Side
    products: Side
    law: Expression


@dataclass(frozen=True, eq=False)
class Race(Statement):
    name: Name


@dataclass(frozen=True, eq=False)
class Derivative(Statement):
    name: Name
    value: Expression


@dataclass(frozen=True, eq=False)
class EventLine(Statement):
    """It has a time or a trigger."""

    time: Expression | None
    trigger: Expression | None
    changes: tuple[tuple[Name, Expression], ...]


@dataclass(frozen=True, eq=False)
class Observe(Statement):
    name: Name
    value: Expression | None
    noise: Call | None


@dataclass(frozen=True, eq=False)
class Vary(Statement):
    name: Name
    values: range | tuple[int | str, ...]


@dataclass(frozen=True, eq=False)
class Require(Statement):
    test: Expression


def walk(*expressions: Expression | None) -> Iterator[Expression]:
    """Every node, left to right, arguments before their call. Long sums nest deeply, so this does not recurse."""
    stack = [expression for expression in expressions if expression is not None]
    order = []
    while stack:
        order.append(stack.pop())
        if isinstance(order[-1], Call):
            stack += order[-1].arguments
    return reversed(order)


def written_side(counts: Mapping[str, int]) -> str:
    """One side of a reaction, as a model file has it."""
    return " + ".join(name if count == 1 else f"{count} {name}" for name, count in counts.items()) or "0"


def names(*expressions: Expression | None) -> list[Name]:
    return [node for node in walk(*expressions) if isinstance(node, Name)]


def expressions(statement: Statement) -> tuple[Expression | None, ...]:
    """What a statement computes with, its condition aside."""
    match statement:
        case Species(mean=value) | Covariance(value=value) | Assignment(value=value) | Derivative(value=value):
            return (value,)
        case Reaction():
            return (statement.law,)
        case Start():
            return (statement.time, statement.steady_when)
        case PriorLine():
            return (statement.law, *statement.bounds)
        case EventLine():
            return (statement.time or statement.trigger, *(value for _, value in statement.changes))
        case Observe():
            return (statement.value, statement.noise) if statement.value or statement.noise else (statement.name,)
    return ()
