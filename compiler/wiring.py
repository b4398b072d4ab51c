"""A model's topology: how its species are wired, whatever the names, rates and waiting times."""

from .language.definition import Definition
from .language.syntax import Call, Expression, Name, walk


def wiring(definition: Definition) -> str:
    index = {name: position for position, name in enumerate(definition.species)}
    reactions = [
        [sorted((index[name.text], count) for count, name in side) for side in (reaction.reactants, option.side)]
        for reaction in definition.reactions
        for option in reaction.products
    ]

    def shape(node: Expression) -> str | int | None:
        if isinstance(node, Call):
            return node.function
        return index.get(node.text) if isinstance(node, Name) else None

    equations = {index[name]: list(map(shape, walk(line.value))) for name, line in definition.derivatives.items()}
    return repr((sorted(reactions), sorted(equations.items()), sorted(index[name] for name in definition.races)))
