"""Formulas as plain trees: their factors, and their text."""

from collections.abc import Iterator
from typing import Any

from ..language.vocabulary import COMPARISONS, LOGIC

# A number, a name, or (operation, *arguments).
MathTree = Any
TRUE = (">", 1.0, 0.0)
FALSE = ("<", 1.0, 0.0)
_BINDING = {
    "or": 1,
    "and": 2,
    "not": 3,
    **dict.fromkeys(COMPARISONS, 4),
    "+": 5,
    "-": 5,
    "neg": 5,
    "*": 6,
    "/": 6,
    "^": 8,
}


def walk(formula: MathTree) -> Iterator[MathTree]:
    stack = [formula]
    while stack:
        part = stack.pop()
        yield part
        stack += part[1:] if isinstance(part, tuple) else ()


def names_in(formula: MathTree) -> set[str]:
    return {part for part in walk(formula) if isinstance(part, str)}


def _is_truth(formula: MathTree) -> bool:
    return isinstance(formula, tuple) and (formula[0] in COMPARISONS or formula[0] in LOGIC)


def as_truth(formula: MathTree) -> MathTree:
    """SBML lets a number stand for a truth, and a truth for a number. A model file does not."""
    return formula if _is_truth(formula) else ("!=", formula, 0.0)


def as_number(formula: MathTree) -> MathTree:
    return ("piecewise", 1.0, formula, 0.0) if _is_truth(formula) else formula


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
        text = f"-{written(first, own + 1)}"
    elif op == "not":
        text = f"not {written(first, own)}"
    else:
        parts = [written(first, own + 1 if op == "^" else own), *(written(part, own + 1) for part in others)]
        text = (op if op == "^" else f" {op} ").join(parts)
    return f"({text})" if own < binding else text


def factors(formula: MathTree) -> tuple[list[MathTree], list[MathTree]]:
    """Those of the numerator, and those of the denominator."""
    if not isinstance(formula, tuple) or formula[0] not in ("*", "/"):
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


def cancelled(formula: MathTree) -> MathTree:
    return quotient(*factors(formula))


def signed_sum(added: list[MathTree], subtracted: list[MathTree]) -> MathTree:
    def total(terms: list[MathTree]) -> MathTree:
        return ("+", *terms) if len(terms) > 1 else next(iter(terms), 0.0)

    if not subtracted:
        return total(added)
    return ("-", total(added), *subtracted) if added else ("neg", total(subtracted))
