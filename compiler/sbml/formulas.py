"""MathML -> formulas."""

import functools
import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import libsbml

from .document import unsupported
from .trees import FALSE, TRUE, MathTree, as_number, as_truth

MAX_NODES = 200_000  # of one formula, once its functions are written out

_SAME = {name: name for name in ("abs", "exp", "sin", "cos", "min", "max", "floor", "+", "*")} | {"ln": "log"}
_OPERATORS = {libsbml.AST_PLUS: "+", libsbml.AST_TIMES: "*", libsbml.AST_DIVIDE: "/", libsbml.AST_MINUS: "-"}
_OPERATORS |= {libsbml.AST_POWER: "^", libsbml.AST_FUNCTION_POWER: "^"}
_COMPARISONS = {"eq": "==", "neq": "!=", "lt": "<", "leq": "<=", "gt": ">", "geq": ">="}
_CONSTANTS = {
    libsbml.AST_CONSTANT_PI: math.pi,
    libsbml.AST_CONSTANT_E: math.e,
    libsbml.AST_CONSTANT_TRUE: TRUE,
    libsbml.AST_CONSTANT_FALSE: FALSE,
}
_UNDEFINED = ("/", 0.0, 0.0)


def _truncated(x: MathTree) -> MathTree:
    return "piecewise", ("floor", x), (">=", x, 0.0), ("neg", ("floor", ("neg", x)))


def _of_reciprocal(name: str) -> Callable[[MathTree], MathTree]:
    return lambda x: _REWRITTEN[name, 1](("/", 1.0, x))


def _reciprocal_of(name: str) -> Callable[[MathTree], MathTree]:
    return lambda x: ("/", 1.0, (name, x) if name in _SAME else _REWRITTEN[name, 1](x))


_REWRITTEN: dict[tuple[str, int], Callable[..., MathTree]] = {
    ("-", 1): lambda x: ("neg", x),
    ("-", 2): lambda a, b: ("-", a, b),
    ("/", 2): lambda a, b: ("/", a, b),
    ("^", 2): lambda a, b: ("^", a, b),
    ("root", 2): lambda n, x: ("sqrt", x) if n == 2 else ("^", x, ("/", 1.0, n)),
    ("log", 2): lambda base, x: ("log10", x) if base == 10 else ("/", ("log", x), ("log", base)),
    ("ceiling", 1): lambda x: ("neg", ("floor", ("neg", x))),
    ("quotient", 2): lambda a, b: _truncated(("/", a, b)),
    ("rem", 2): lambda a, b: ("-", a, ("*", b, _truncated(("/", a, b)))),
    ("tan", 1): lambda x: ("/", ("sin", x), ("cos", x)),
    ("sinh", 1): lambda x: ("/", ("-", ("exp", x), ("exp", ("neg", x))), 2.0),
    ("cosh", 1): lambda x: ("/", ("+", ("exp", x), ("exp", ("neg", x))), 2.0),
    ("tanh", 1): lambda x: ("-", 1.0, ("/", 2.0, ("+", ("exp", ("*", 2.0, x)), 1.0))),
    ("arcsinh", 1): lambda x: ("log", ("+", x, ("sqrt", ("+", ("^", x, 2.0), 1.0)))),
    ("arccosh", 1): lambda x: ("log", ("+", x, ("sqrt", ("-", ("^", x, 2.0), 1.0)))),
    ("arctanh", 1): lambda x: ("/", ("log", ("/", ("+", 1.0, x), ("-", 1.0, x))), 2.0),
}
for _name, _other in {"sec": "cos", "csc": "sin", "cot": "tan", "sech": "cosh", "csch": "sinh", "coth": "tanh"}.items():
    _REWRITTEN[_name, 1] = _reciprocal_of(_other)
    if (f"arc{_other}", 1) in _REWRITTEN:
        _REWRITTEN[f"arc{_name}", 1] = _of_reciprocal(f"arc{_other}")


def function_of(name: str, arguments: list[MathTree]) -> MathTree | None:
    """A function by its name in MathML, if a model file can write it."""
    if name in _SAME:
        return _SAME[name], *arguments
    return _REWRITTEN[name, len(arguments)](*arguments) if (name, len(arguments)) in _REWRITTEN else None


def children(node: Any) -> list[Any]:
    return [node.getChild(index) for index in range(node.getNumChildren())]


def _joined(op: str, truths: list[MathTree]) -> MathTree:
    return (op, *truths) if len(truths) > 1 else next(iter(truths), TRUE if op == "and" else FALSE)


def _logical(name: str, truths: list[MathTree]) -> MathTree | None:
    match name, truths:
        case "and" | "or", _:
            return _joined(name, truths)
        case "not", [truth]:
            return "not", truth
        case "implies", [premise, conclusion]:
            return "or", ("not", premise), conclusion
        case "xor", _:
            return functools.reduce(lambda a, b: ("!=", as_number(a), as_number(b)), truths or [FALSE])
    return None


def piecewise(arguments: list[MathTree]) -> MathTree:
    parts = [as_truth(part) if position % 2 else as_number(part) for position, part in enumerate(arguments)]
    parts += [] if len(parts) % 2 else [_UNDEFINED]
    return ("piecewise", *parts) if len(parts) > 1 else parts[0]


class Reader:
    """Reads the mathematics of one element. `resolve` gives a name its meaning, and `rate_of` its derivative."""

    def __init__(
        self, element: Any, resolve: Callable[[str], MathTree], rate_of: Callable[[str], MathTree], time: MathTree
    ) -> None:
        self.element = element
        self.resolve = resolve
        self.rate_of = rate_of
        self.time = time
        self.nodes = 0

    def read(self, node: Any, bound: Mapping[str, MathTree], *, in_function: bool = False) -> MathTree:
        self.nodes += 1
        if node is None or self.nodes > MAX_NODES:
            raise unsupported(self.element, "has no formula" if node is None else "has too long a formula")
        kind = node.getType()
        parts = children(node)
        if node.isNumber() or kind in (*_CONSTANTS, libsbml.AST_NAME_AVOGADRO):
            return _CONSTANTS.get(kind) or float(node.getValue())
        if kind == libsbml.AST_NAME_TIME:
            return self.time
        if kind == libsbml.AST_NAME:
            return bound[node.getName()] if node.getName() in bound else self.resolve(node.getName())
        if kind == libsbml.AST_FUNCTION_RATE_OF and len(parts) == 1 and parts[0].isName() and not in_function:
            return 0.0 if parts[0].getName() in bound else self.rate_of(parts[0].getName())
        while parts and kind in (libsbml.AST_PLUS, libsbml.AST_TIMES) and parts[0].getType() == kind:
            parts[:1] = children(parts[0])  # libSBML nests a long sum
        return self._applied(node, [self.read(part, bound, in_function=in_function) for part in parts])

    def _applied(self, node: Any, arguments: list[MathTree]) -> MathTree:
        name = _OPERATORS.get(node.getType()) or node.getName()
        count = len(arguments)
        if node.getType() == libsbml.AST_FUNCTION:
            function = self.element.getModel().getFunctionDefinition(name)
            if function is None or function.getNumArguments() != count:
                raise unsupported(self.element, f"calls '{name}' without a definition for {count} arguments")
            names = [function.getArgument(index).getName() for index in range(count)]
            return self.read(function.getBody(), dict(zip(names, arguments, strict=True)), in_function=True)
        if node.isPiecewise():
            return piecewise(arguments)
        if logical := _logical(name, list(map(as_truth, arguments))):
            return logical
        numbers = list(map(as_number, arguments))
        if name in _COMPARISONS:
            return _joined("and", [(_COMPARISONS[name], a, b) for a, b in itertools.pairwise(numbers)])
        if name in ("+", "*", "min", "max") and count < 2:
            return numbers[0] if numbers else float(name == "*")
        if applied := function_of(name, numbers):
            return applied
        special = {libsbml.AST_FUNCTION_DELAY: "delay", libsbml.AST_FUNCTION_RATE_OF: "rateOf"}
        raise unsupported(self.element, f"uses '{special.get(node.getType(), name)}'")
