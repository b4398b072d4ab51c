"""The syntax tree."""

from collections.abc import Iterable, Iterator, Mapping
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
    indexes: tuple["Expression", ...] = ()  # only until repetitions are written out


@dataclass(frozen=True, eq=False)
class Call:
    """A function, an operator (by its symbol; "neg" is the unary minus) or a list ("[]")."""

    span: Span
    function: str
    arguments: tuple["Expression", ...]


@dataclass(frozen=True, eq=False)
class Loop:
    span: Span
    index: Name
    first: "Expression"
    last: "Expression"


@dataclass(frozen=True, eq=False)
class Sum(Call):
    """Of its one argument. Like indexes, it lasts only until repetitions are written out."""

    loops: tuple[Loop, ...]


Expression = Number | Name | Call
Side = tuple[tuple[int, Name], ...]


@dataclass(frozen=True, eq=False)
class Option:
    """One side of a choice. Where there is no choice, it has no chance."""

    chance: Expression | None
    side: Side


@dataclass(frozen=True, eq=False)
class Statement:
    span: Span
    condition: Expression | None = field(default=None, kw_only=True)
    loops: tuple[Loop, ...] | None = field(default=None, kw_only=True)  # None if there is nothing to write out


@dataclass(frozen=True, eq=False)
class Species(Statement):
    name: Name
    amount: Expression
    is_random: bool = False  # the amount is a distribution

    @property
    def is_absent(self) -> bool:
        return isinstance(self.amount, Number) and self.amount.value == 0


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
    founders: tuple[Option, ...]


@dataclass(frozen=True, eq=False)
class AllowNegative(Statement):
    """A propensity goes on consuming a species that has run out, and an initial amount may be negative."""


@dataclass(frozen=True, eq=False)
class Assignment(Statement):
    """A fixed parameter if the value holds no names, else a named expression."""

    name: Name
    value: Expression
    is_final: bool = False  # a range or an index has read it, so it cannot be set


@dataclass(frozen=True, eq=False)
class PriorLine(Statement):
    name: Name
    law: Call
    bounds: tuple[Expression, ...]
    column: str | None  # of the data; the parameter has a value for each of its groups


@dataclass(frozen=True, eq=False)
class Report(Statement):
    name: Name
    value: Expression


@dataclass(frozen=True, eq=False)
class Reaction(Statement):
    label: Name | None
    reactants: Side
    products: tuple[Option, ...]
    law: Expression
    is_reverse: bool = False

    @property
    def name(self) -> str | None:
        return self.label.text + (REVERSE if self.is_reverse else "") if self.label else None

    @property
    def species(self) -> list[Name]:
        return [name for side in (self.reactants, *(option.side for option in self.products)) for _, name in side]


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


def of_group(name: str, *labels: str) -> str:
    """What a quantity is called in one group of the data."""
    return f"{name}[{', '.join(labels)}]" if labels else name


def without_group(name: str) -> str:
    """The inverse of `of_group`."""
    return name.partition("[")[0]


def names(*expressions: Expression | None) -> list[Name]:
    return [node for node in walk(*expressions) if isinstance(node, Name)]


def reachable(roots: Iterable[Expression | None], named: Mapping[str, Expression]) -> set[str]:
    """The names that they read, directly or through named expressions."""
    found = set()
    queue = names(*roots)
    while queue:
        name = queue.pop().text
        if name not in found:
            found.add(name)
            queue += names(named.get(name))
    return found


def expressions(statement: Statement) -> tuple[Expression | None, ...]:
    """What a statement computes with, its condition aside."""
    match statement:
        case Species():
            return (statement.amount,)
        case Covariance() | Assignment() | Derivative() | Report():
            return (statement.value,)
        case Reaction():
            return (statement.law, *(option.chance for option in statement.products))
        case Start():
            return (statement.time, statement.steady_when, *(option.chance for option in statement.founders))
        case PriorLine():
            return (statement.law, *statement.bounds)
        case EventLine():
            return (statement.time or statement.trigger, *(value for _, value in statement.changes))
        case Observe():
            return (statement.value, statement.noise) if statement.value or statement.noise else (statement.name,)
    return ()
