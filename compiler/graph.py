"""Arithmetic that waits for run time. A value is a float when it is known, and a node of a graph when it is not."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..runtime.operations import OPERATIONS
from ..runtime.tapes import END_REGISTER, LATER_REGISTER, RESOLUTION_REGISTER, TIME_REGISTER

# How often a node changes: once a solve, with the time or the data, or with the state.
STEADY, TIMED, STATEFUL = range(3)


class Node:
    """An operation on values, or a leaf: one of those below, or "missing" for a parameter with no value.

    The operators drop zeros and ones. Users' expressions go through `apply`, which does not, so that the shape of a
    kernel never depends on a parameter's value.
    """

    __slots__ = ("arguments", "detail", "level", "op")
    __array_ufunc__ = None

    def __init__(self, op: str, arguments: tuple["Value", ...], level: int, detail: Any = None) -> None:
        self.op = op
        self.arguments = arguments
        self.level = level
        self.detail = detail

    def __add__(self, other: "Value") -> "Value":
        return self if other == 0 else apply("add", self, other)

    def __sub__(self, other: "Value") -> "Value":
        if other is self:
            return 0.0
        return self if other == 0 else apply("sub", self, other)

    def __rsub__(self, other: float) -> "Value":
        return -self if other == 0 else apply("sub", other, self)

    def __mul__(self, other: "Value") -> "Value":
        if other == 0:
            return 0.0
        return self if other == 1 else apply("mul", self, other)

    def __truediv__(self, other: "Value") -> "Value":
        return self if other == 1 else apply("div", self, other)

    def __rtruediv__(self, other: float) -> "Value":
        return 0.0 if other == 0 else apply("div", other, self)

    def __neg__(self) -> "Value":
        return apply("neg", self)

    def __abs__(self) -> "Value":
        return apply("abs", self)

    __radd__ = __add__
    __rmul__ = __mul__


Value = float | Node
# What the solver supplies.
TIME = Node("register", (), TIMED, TIME_REGISTER)
LATER = Node("register", (), TIMED, LATER_REGISTER)
END = Node("register", (), STEADY, END_REGISTER)
RESOLUTION = Node("register", (), TIMED, RESOLUTION_REGISTER)


class Held(NamedTuple):
    """The detail of a leaf for a parameter that events set."""

    name: str
    position: int
    initial: Value


@functools.cache
def state(row: int) -> Node:
    return Node("state", (), STATEFUL, row)


@functools.cache
def argument(position: int) -> Node:
    return Node("input", (), STEADY, position)


def setting(values: np.ndarray) -> Value:
    """A number for each condition of an experiment."""
    return float(values[0]) if (values == values[0]).all() else Node("setting", (), STEADY, values)


def known_values(value: Value) -> Any:
    """A number, a setting's array of numbers, or None for a value that waits for run time."""
    if not isinstance(value, Node):
        return value
    return value.detail if value.op == "setting" else None


def known_numbers(value: Value) -> list[float]:
    """Its known values as a list, which is empty for a value that waits."""
    values = known_values(value)
    return [] if values is None else np.ravel(values).tolist()


def datum(column: int) -> Node:
    """A number that comes with each reading."""
    return Node("data", (), TIMED, column)


def scalar(position: int) -> Node:
    """An entry of the plain numbers that a tape is run with."""
    return Node("scalar", (), TIMED, position)


def held(name: str, position: int, initial: Value) -> Node:
    return Node("held", (), TIMED, Held(name, position, initial))


def level(value: Value) -> int:
    return value.level if isinstance(value, Node) else STEADY


def _on_arrays(op: str, *arguments: Any) -> Any:
    return OPERATIONS[op].on_arrays(*arguments)


def apply(op: str, *arguments: Value) -> Value:
    """The operation of that name. It is worked out now if its arguments are known, in every condition."""
    nodes = [value for value in arguments if isinstance(value, Node)]
    if any(node.op != "setting" for node in nodes):
        return Node(op, arguments, max(node.level for node in nodes))
    with np.errstate(all="ignore"):
        result = _on_arrays(op, *map(known_values, arguments))
    return setting(result) if nodes else float(result)


def log(value: Value) -> Value:
    return apply("log", value)


def total(values: Iterable[Value]) -> Value:
    return sum(values, 0.0)


def fold(op: str, values: Iterable[Value]) -> Value:
    return functools.reduce(functools.partial(apply, op), values)


def above(a: Value, b: Value) -> Value:
    return apply("above", a, b)


def choose(truth: Value, chosen: Value, otherwise: Value) -> Value:
    """The branch that is not taken may be no number."""
    if isinstance(truth, float):
        return chosen if truth else otherwise
    return apply("add", apply("only_if", truth, chosen), apply("only_if", 1.0 - truth, otherwise))


def share(part: Value, whole: Value) -> Value:
    """part / whole, and zero for 0 / 0."""
    return apply("div", part, whole + 1e-30)


def ordered(roots: Iterable[Value], known: Callable[[Node], bool] = lambda node: False) -> Iterator[Node]:
    """Each node that the roots need, once, after its arguments. It does not look inside `known` nodes."""
    seen: set[Node] = set()
    for root in roots:
        stack = [(root, False)]
        while stack:
            node, ready = stack.pop()
            if ready:
                assert isinstance(node, Node)
                yield node
            elif isinstance(node, Node) and node not in seen and not known(node):
                seen.add(node)
                stack.append((node, True))
                stack += [(value, False) for value in reversed(node.arguments)]


def substitute(roots: Sequence[Value], leaf: Callable[[Node], Any], operate: Callable[..., Any] = apply) -> list[Any]:
    """The roots, rebuilt by operate(op, *arguments) on other leaves."""
    new: dict[Any, Any] = {}
    for node in ordered(roots):
        new[node] = operate(node.op, *(new.get(a, a) for a in node.arguments)) if node.arguments else leaf(node)
    return [new.get(root, root) for root in roots]


def rewritten(roots: Sequence[Value], rule: Callable[[Node, Node], Value]) -> list[Value]:
    """The roots, with rule(node, the same on rewritten arguments) in place of each node that is not steady."""
    new: dict[Value, Value] = {}
    for node in ordered(roots, lambda node: node.level == STEADY):
        arguments = tuple(new.get(argument, argument) for argument in node.arguments)
        is_same = all(a is b for a, b in zip(arguments, node.arguments, strict=True))
        new[node] = rule(node, node if is_same else Node(node.op, arguments, max(map(level, arguments)), node.detail))
    return [new.get(root, root) for root in roots]


def initially(roots: Sequence[Value], time: Value = TIME) -> list[Value]:
    """The roots at that time, before any event has set a parameter."""

    def leaf(node: Node) -> Value:
        return node.detail.initial if node.op == "held" else time if node is TIME else node

    return substitute(roots, leaf) if any(level(root) > STEADY for root in roots) else list(roots)


def compute(roots: Sequence[Value], *, inputs: Any = (), states: Any = (), time: Any = None) -> list[Any]:
    """The roots in NumPy. `inputs[i]`, `states[i]` and `time` are arrays that broadcast together."""

    def leaf(node: Node) -> Any:
        if node.op == "missing":
            raise node.detail()
        if node is TIME:
            return time
        return {"state": states, "input": inputs}[node.op][node.detail]

    with np.errstate(all="ignore"):
        return substitute(roots, leaf, _on_arrays)


def evaluate(roots: Sequence[Value], inputs: np.ndarray, time: float | None = None) -> np.ndarray:
    """Values that read no state, for rows of inputs, as (rows, roots)."""
    table = np.empty((len(inputs), len(roots)))
    for column, value in enumerate(compute(roots, inputs=inputs.T, time=time)):
        table[:, column] = value
    return table


def states_read(*roots: Value) -> list[int]:
    return [node.detail for node in ordered(roots, lambda node: node.level < STATEFUL) if node.op == "state"]


def inputs_read(*roots: Value) -> list[int]:
    return [node.detail for node in ordered(roots) if node.op == "input"]


def reads_time(*roots: Value) -> bool:
    return any(node is TIME for node in ordered(roots, lambda node: node.level == STEADY))


Affine = dict[int | None, Value]


def affine(root: Value) -> Affine | None:
    """The value as a weight for each state that it reads, and an offset under None. None if it is not linear."""
    forms: dict[Any, Affine] = {}

    def form(value: Value) -> Affine:
        return forms.get(value) or {None: value}

    for node in ordered([root], lambda node: node.level < STATEFUL):
        first, last = (node.arguments[0], node.arguments[-1]) if node.arguments else (0.0, 0.0)
        if node.op == "state":
            forms[node] = {node.detail: 1.0, None: 0.0}
        elif node.op in ("add", "sub"):
            sign = 1.0 if node.op == "add" else -1.0
            combined = dict(form(first))
            for key, weight in form(last).items():
                combined[key] = combined.get(key, 0.0) + sign * weight
            forms[node] = combined
        elif node.op == "neg":
            forms[node] = {key: -weight for key, weight in form(first).items()}
        elif node.op in ("mul", "div") and level(last) < STATEFUL:
            factor = last if node.op == "mul" else apply("div", 1.0, last)
            forms[node] = {key: weight * factor for key, weight in form(first).items()}
        elif node.op == "mul" and level(first) < STATEFUL:
            forms[node] = {key: first * weight for key, weight in form(last).items()}
        else:
            return None
    return form(root)
