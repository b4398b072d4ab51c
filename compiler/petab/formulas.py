"""PEtab's formulas, which its library parses for sympy, as plain trees."""

import functools
from typing import Any

import sympy
from petab.v1.math import sympify_petab

from ..sbml.formulas import function_of, piecewise
from ..sbml.trees import FALSE, TRUE, MathTree, as_truth, quotient, signed_sum
from .problem import TableFormula
from .tables import TableRow, blaming

_LOGIC = {sympy.And: "and", sympy.Or: "or", sympy.Not: "not"}
_IN_MATHML = {"log": "ln", "Abs": "abs", "Min": "min", "Max": "max"}
_IN_MATHML |= {f"a{name}": f"arc{name}" for name in ("sinh", "cosh", "tanh", "sech", "csch", "coth")}


def formula_in(row: TableRow, column: str) -> TableFormula:
    return TableFormula(row.at(column), parsed(row.text(column), row.at(column)))


def parsed(text: str, place: str) -> MathTree:
    with blaming(place):
        return _parsed(text)


@functools.lru_cache(maxsize=4096)
def _parsed(text: str) -> MathTree:
    return _tree(sympify_petab(text.replace("**", "^")))


def _tree(part: Any) -> MathTree:
    if part.is_Symbol:
        return part.name
    if part in (sympy.true, sympy.false):
        return TRUE if part else FALSE
    if part.is_Atom:
        if not part.is_extended_real:
            raise ValueError("The formula is not a real number")
        return float(part)
    if part.is_Add:
        subtracted = [term for term in part.args if term.could_extract_minus_sign()]
        added = [term for term in part.args if term not in subtracted]
        return signed_sum(list(map(_tree, added)), [_tree(-term) for term in subtracted])
    if part.is_Mul or part.is_Pow:
        return _product(sympy.Mul.make_args(part))
    if part.is_Piecewise:
        return piecewise([_tree(item) for pair in part.args for item in pair if item != sympy.true])
    return _applied(part, list(map(_tree, part.args)))


def _product(factors: tuple[Any, ...]) -> MathTree:
    above = []
    below = []
    for base, exponent in (factor.args if factor.is_Pow else (factor, sympy.S.One) for factor in factors):
        if exponent.is_Number and exponent < 0:
            below.append(_power(_tree(base), -float(exponent)))
        else:
            above.append(_power(_tree(base), _tree(exponent)))
    return quotient(above, below)


def _power(base: MathTree, exponent: MathTree) -> MathTree:
    if exponent == 1:
        return base
    return ("sqrt", base) if exponent == 0.5 else ("^", base, exponent)


def _applied(part: Any, arguments: list[MathTree]) -> MathTree:
    name = type(part).__name__
    if part.is_Relational:
        return part.rel_op, *arguments
    if type(part) in _LOGIC:
        return _LOGIC[type(part)], *map(as_truth, arguments)
    if name == "sign":
        return "piecewise", 1.0, (">", arguments[0], 0.0), -1.0, ("<", arguments[0], 0.0), 0.0
    applied = function_of(_IN_MATHML.get(name, name), arguments)
    if applied is None:
        raise ValueError(f"The formula uses '{name}', which Sojourn does not support")
    return applied
