"""MathML -> formulas, and formulas -> text."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import libsbml

from .document import unsupported

# A number, a name, or (operation, *arguments).
MathTree = Any
MAX_NODES = 200_000  # of one formula, once its functions are written out

_SAME = {"abs": "abs", "exp": "exp", "ln": "log", "sin": "sin", "cos": "cos", "min": "min", "max": "max"}
_OPERATORS = {libsbml.AST_PLUS: "+", libsbml.AST_TIMES: "*", libsbml.AST_DIVIDE: "/", libsbml.AST_MINUS: "-"}
_OPERATORS |= {libsbml.AST_POWER: "^", libsbml.AST_FUNCTION_POWER: "^"}
_CONSTANTS = {libsbml.AST_CONSTANT_PI: math.pi, libsbml.AST_CONSTANT_E: math.e}
_REWRITTEN: dict[tuple[str, int], Callable[..., MathTree]] = {
    ("root", 2): lambda n, x: ("sqrt", x) if n == 2 else ("^", x, ("/", 1.0, n)),
    ("log", 2): lambda base, x: ("log10", x) if base == 10 else ("/", ("log", x), ("log", base)),
    ("tan", 1): lambda x: ("/", ("sin", x), ("cos", x)),
    ("sinh", 1): lambda x: ("/", ("-", ("exp", x), ("exp", ("neg", x))), 2.0),
    ("cosh", 1): lambda x: ("/", ("+", ("exp", x), ("exp", ("neg", x))), 2.0),
    ("tanh", 1): lambda x: ("-", 1.0, ("/", 2.0, ("+", ("exp", ("*", 2.0, x)), 1.0))),
}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 1, "^": 4}


def children(node: Any) -> list[Any]:
    return [node.getChild(index) for index in range(node.getNumChildren())]


class Reader:
    """Reads the mathematics of one element. `resolve` gives a name its meaning."""

    def __init__(self, element: Any, resolve: Callable[[str], MathTree], time: MathTree) -> None:
        self.element = element
        self.resolve = resolve
        self.time = time
        self.nodes = 0

    def read(self, node: Any, bound: Mapping[str, MathTree]) -> MathTree:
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
        if node.isPiecewise() or node.isBoolean():
            raise unsupported(self.element, f"uses '{node.getName()}'")
        while parts and kind in (libsbml.AST_PLUS, libsbml.AST_TIMES) and parts[0].getType() == kind:
            parts[:1] = children(parts[0])  # libSBML nests a long sum
        return self._applied(node, [self.read(part, bound) for part in parts])

    def _applied(self, node: Any, arguments: list[MathTree]) -> MathTree:
        name = _OPERATORS.get(node.getType()) or node.getName()
        count = len(arguments)
        if node.getType() == libsbml.AST_FUNCTION:
            function = self.element.getModel().getFunctionDefinition(name)
            if function is None or function.getNumArguments() != count:
                raise unsupported(self.element, f"calls '{name}' without a definition for {count} arguments")
            names = [function.getArgument(index).getName() for index in range(count)]
            return self.read(function.getBody(), dict(zip(names, arguments, strict=True)))
        if name in ("+", "*", "min", "max") and count < 2:
            return arguments[0] if arguments else float(name == "*")
        if name == "-" and count == 1:
            return "neg", arguments[0]
        if name in _SAME or name in ("+", "*") or (name in _BINDING and count == 2):
            return _SAME.get(name, name), *arguments
        if (name, count) in _REWRITTEN:
            return _REWRITTEN[name, count](*arguments)
        special = {libsbml.AST_FUNCTION_DELAY: "delay", libsbml.AST_FUNCTION_RATE_OF: "rateOf"}
        raise unsupported(self.element, f"uses '{special.get(node.getType(), name)}'")


def walk(formula: MathTree) -> Iterator[MathTree]:
    stack = [formula]
    while stack:
        part = stack.pop()
        yield part
        stack += part[1:] if isinstance(part, tuple) else ()


def written(formula: MathTree, binding: int = 0) -> str:
    """In brackets if it binds more loosely than `binding`."""
    if isinstance(formula, str):
        return formula
    if isinstance(formula, float):
        return written(("neg", -formula), binding) if formula < 0 else repr(formula).removesuffix(".0")
    op, first, *others = formula
    if op not in _BINDING:
        return f"{op}({', '.join(map(written, formula[1:]))})"
    own = _BINDING[op]
    if op == "neg":
        text = f"-{written(first, 2)}"
    else:
        parts = [written(first, own + 1 if op == "^" else own), *(written(part, own + 1) for part in others)]
        text = (op if op == "^" else f" {op} ").join(parts)
    return f"({text})" if own < binding else text


def factors(formula: MathTree) -> tuple[list[MathTree], list[MathTree]]:
    """Those of the numerator, and those of the denominator."""
    if not isinstance(formula, tuple) or formula[0] not in "*/":
        return [formula], []
    parts = [factors(part) for part in formula[1:]]
    if formula[0] == "/":
        parts[1] = parts[1][::-1]
    return [f for above, _ in parts for f in above], [f for _, below in parts for f in below]


def quotient(above: list[MathTree], below: list[MathTree]) -> MathTree:
    """With the factors that they share cancelled."""
    above = list(above)
    kept = []
    for factor in below:
        if isinstance(factor, str) and factor in above:
            above.remove(factor)
        else:
            kept.append(factor)
    result = ("*", *above) if len(above) > 1 else next(iter(above), 1.0)
    for factor in kept:
        result = "/", result, factor
    return result


def forward_and_back(law: MathTree) -> tuple[MathTree, MathTree] | None:
    """The two halves of a net rate such as V (kf A − kr B)."""
    above, below = factors(law)
    differences = [i for i, factor in enumerate(above) if _halves(factor)]
    if len(differences) != 1:
        return None
    forward, back = _halves(above.pop(differences[0]))
    return quotient([*above, forward], below), quotient([*above, back], below)


def _halves(formula: MathTree) -> tuple[MathTree, ...]:
    match formula:
        case ("-", forward, back) | ("+", forward, ("neg", back)) | ("+", ("neg", back), forward):
            return forward, back
    return ()
