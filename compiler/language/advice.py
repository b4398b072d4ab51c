"""Remarks on a model that is valid, but may not mean what its author thinks."""

import itertools
from collections import defaultdict

from .definition import Definition
from .syntax import Call, Expression, Number, Reaction, reachable, written_side
from .vocabulary import BY_KEYWORD


def split_fates(definition: Definition) -> list[str]:
    """Waits of several steps that share a parameter and compete are usually meant as one wait with a choice."""
    leaving = defaultdict(list)
    for reaction in definition.reactions:
        if len(reaction.reactants) == 1 and _has_steps(reaction.law):
            leaving[reaction.reactants[0][1].text].append(reaction)
    remarks = []
    for species, reactions in leaving.items():
        for a, b in itertools.combinations(reactions[:100], 2):
            if _products(a) != _products(b) and _pace(a.law, definition) & _pace(b.law, definition):
                remarks.append(
                    f"The waits of {species} on lines {a.span.line} and {b.span.line} compete, so a rarer fate "
                    "also takes longer. For one wait and then a choice of fates, write "
                    f"'{species} -> {{p: {_products(a)}, 1 - p: {_products(b)}}} @ ...'."
                )
                break
    return remarks


def _has_steps(law: Expression) -> bool:
    if isinstance(law, Call) and law.function == "erlang":
        return not (isinstance(law.arguments[1], Number) and law.arguments[1].value == 1)
    return isinstance(law, Call) and law.function in BY_KEYWORD.values()


def _products(reaction: Reaction) -> str:
    return written_side({name.text: count for count, name in reaction.products[0].side})


def _pace(law: Expression, definition: Definition) -> set[str]:
    """The parameters in its rate or its mean."""
    assert isinstance(law, Call)
    return reachable(law.arguments[:1], definition.named) & (definition.priors.keys() | definition.fixed.keys())
