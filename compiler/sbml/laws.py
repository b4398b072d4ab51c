"""A kinetic law, as the rates of one reaction or of two."""

import itertools
from collections.abc import Collection, Mapping
from typing import NamedTuple

from .trees import MathTree, cancelled, factors, names_in, quotient, signed_sum, written

MAX_TERMS = 64  # of a law that is multiplied out


class _Summand(NamedTuple):
    is_negative: bool
    value: MathTree


def law_text(law: MathTree, reactants: Mapping[str, int], values: Mapping[str, float]) -> str:
    """As mass action, if it is a constant times each reactant once."""
    above, below = factors(cancelled(law))
    rest = [factor for factor in above if factor not in reactants]
    numbers = [values.get(factor, factor) for factor in (*rest, *below)]
    is_constant = all(isinstance(number, float) and number >= 0 for number in numbers)
    if is_constant and all(above.count(name) == count == 1 for name, count in reactants.items()):
        return written(quotient(rest, below))
    return f"propensity({written(quotient(above, below))})"


def forward_and_back(
    law: MathTree, used_up: Collection[str], made: Collection[str], varying: Collection[str]
) -> tuple[MathTree, MathTree] | None:
    """The two halves of a net rate such as V (kf A − kr B), or None if it has no way back.

    A term leads back if it is negative, vanishes with the products, and needs no reactant. So k A (A − 1) has none.
    """

    def leads_back(term: _Summand) -> bool:
        needs_a_product = not made or _vanishes(term.value, made)
        return term.is_negative and needs_a_product and not _vanishes(term.value, used_up)

    terms = _summands(law, varying)
    back = [term.value for term in terms if leads_back(term)]
    added = [term.value for term in terms if not term.is_negative]
    subtracted = [term.value for term in terms if term.is_negative and not leads_back(term)]
    return (signed_sum(added, subtracted), signed_sum(back, [])) if back and added else None


def _summands(formula: MathTree, varying: Collection[str]) -> list[_Summand]:
    """Multiplied out, but for sums of constants, such as 1 − efficacy."""
    whole = [_Summand(False, formula)]
    if not isinstance(formula, tuple):
        return [_Summand(True, -formula)] if isinstance(formula, float) and formula < 0 else whole
    op, *parts = formula
    if op == "neg" or (op in ("+", "-") and not names_in(formula).isdisjoint(varying)):
        flips = [op == "neg" or (op == "-" and position > 0) for position in range(len(parts))]
        pairs = zip(flips, parts, strict=True)
        return [_Summand(t.is_negative != flip, t.value) for flip, part in pairs for t in _summands(part, varying)]
    if op not in ("*", "/"):
        return whole
    above, below = factors(formula)
    choices = itertools.product(*(_summands(factor, varying) for factor in above))
    terms = [
        _Summand(sum(t.is_negative for t in choice) % 2 == 1, cancelled(quotient([t.value for t in choice], below)))
        for choice in itertools.islice(choices, MAX_TERMS + 1)
    ]
    return terms if len(terms) <= MAX_TERMS and any(term.is_negative for term in terms) else whole


def _vanishes(formula: MathTree, names: Collection[str]) -> bool:
    """Whether it is zero when all those are."""
    if not isinstance(formula, tuple):
        return formula in names
    op, first, *others = formula
    if op == "*":
        return any(_vanishes(part, names) for part in (first, *others))
    if op == "+":
        return all(_vanishes(part, names) for part in (first, *others))
    return op in ("/", "^", "sqrt") and _vanishes(first, names)
