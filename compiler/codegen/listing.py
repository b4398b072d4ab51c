"""Equations for people: the loops unrolled, in the model's own names, as plain text or LaTeX."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import sympy
from sympy.printing.latex import latex_escape

from ...base.errors import SojournError
from ...runtime.operations import OPERATIONS
from .. import graph
from ..equations.kinds import Equations
from ..flows import Counters
from ..graph import Node, Value
from ..switches import Crossing
from .derivation import derive, symbolic

MAX_LISTED = 3_000

Line = tuple[str, str, sympy.Expr]  # the form of its left side, what it is about, and its right side
_FORMS = {
    "rate": ("d/dt {} = ", r"\frac{{d}}{{dt}} {} &= "),
    "start": ("{} at the start = ", r"{} \big|_{{t_0}} &= "),
    "value": ("{} = ", "{} &= "),
}


def _number(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return sympy.Integer(int(value)) if value.is_integer() and abs(value) < 1e9 else sympy.Float(value, 6)


def _symbolic(
    values: Sequence[Value], inputs: Sequence[str], label: Callable[[int], str], crossings: Sequence[Crossing] = ()
) -> list[sympy.Expr]:
    def leaf(node: Node) -> sympy.Expr:
        match node.op:
            case "register":
                return sympy.Symbol("t" if node is graph.TIME else "resolution")
            case "latch":
                return _symbolic([crossings[node.detail].value], inputs, label)[0]
            case "held":
                return sympy.Symbol(node.detail.name)
        return sympy.Symbol(label(node.detail) if node.op == "state" else inputs[node.detail])

    if sum(1 for _ in graph.ordered(values)) > 50 * MAX_LISTED:
        raise SojournError("These equations are too large to list.")
    return list(map(_number, graph.substitute(values, leaf, lambda op, *parts: symbolic(op, *map(_number, parts)))))


def equation_lines(equations: Equations, inputs: Sequence[str], results: Sequence[str], *, starts: bool) -> list[Line]:
    if equations.size > MAX_LISTED:
        raise SojournError(f"There are {equations.size:,} equations, and at most {MAX_LISTED:,} can be listed.")
    stored: dict[Any, sympy.Expr] = {}
    terms = defaultdict(list)

    def value(column: Value) -> sympy.Expr:
        return (
            stored[column] if column in stored else _symbolic([column], inputs, equations.label, equations.crossings)[0]
        )

    for kind in sorted(equations.loops, key=lambda kind: kind.phase):
        body = derive(kind)
        for entry in equations.loops[kind]:
            known = {
                s: value(graph.state(entry[i] + on) if array == "y" else entry[i]) for s, array, (i, on) in body.reads
            }
            for symbol, step in body.steps:
                known[symbol] = step.xreplace(known)
            for (column, on), written in body.writes:
                if body.action == "store":
                    stored[entry[column]] = written.xreplace(known)
                else:
                    terms[entry[column] + on].append(written.xreplace(known))
    lines = [("rate", equations.label(row), sympy.Add(*terms[row])) for row in range(equations.size)]
    if starts:
        lines += [("start", equations.label(row), value(v)) for row, v in equations.initial.items() if v != 0]
        lines += [("value", name, value(v)) for name, v in zip(results, equations.results, strict=True)]
    return lines


def propensity_lines(system: Counters, inputs: Sequence[str]) -> list[Line]:
    laws = _symbolic([flow.propensity(discrete=True) for flow in system.flows], inputs, system.labels.__getitem__)
    changes = (", ".join(f"{system.labels[c]} {n:+}" for c, n in flow.change.items()) for flow in system.flows)
    return [("value", f"propensity({change})", law) for change, law in zip(changes, laws, strict=True)]


def _readable(expression: sympy.Expr) -> sympy.Expr:
    """With sympy's own functions in place of ours, where it has them."""
    names = {name: operation.sympy_name for name, operation in OPERATIONS.items() if operation.sympy_name}
    return expression.replace(
        lambda part: part.func.__name__ in names, lambda part: getattr(sympy, names[part.func.__name__])(*part.args)
    )


def as_text(lines: Sequence[Line]) -> str:
    return "\n".join(_FORMS[form][0].format(name) + str(_readable(value)) for form, name, value in lines)


def _latex_name(name: str) -> str:
    if len(name) == 1 and name.isascii():
        return name
    text = latex_escape(name).replace("->", r"$\to$").replace("|", "$|$")
    return rf"\text{{{text}}}"


def as_latex(lines: Sequence[Line]) -> str:
    rows = []
    for form, name, value in lines:
        names = {symbol: _latex_name(symbol.name) for symbol in value.free_symbols}
        right = sympy.latex(_readable(value), symbol_names=names, mul_symbol=r"\,")
        rows.append(_FORMS[form][1].format(_latex_name(name)) + right)
    return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}"
