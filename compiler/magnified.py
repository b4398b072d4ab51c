"""Which states the observables magnify as they vanish: by a logarithm, or by dividing by them."""

from . import graph
from .graph import STATEFUL, Node, Value
from .network import Network
from .noise import COUNTING, centre

Group = frozenset[int]
_KEEPS_ZERO = ("neg", "abs", "sqrt", "power", "species_power", "div")  # of its first argument


def magnified_groups(network: Network) -> tuple[tuple[int, ...], ...]:
    """Groups of species. When all of one group are tiny, an observable still needs their digits."""
    roots = [*network.observables.values(), *(a for noise in network.noises.values() for a in noise.arguments)]
    # The chance of a count takes the logarithm of its mean.
    roots += [graph.log(centre(noise)) for noise in network.noises.values() if noise.family in COUNTING]
    vanishes_with: dict[Value, list[Group]] = {}
    found: set[Group] = set()
    for node in graph.ordered(roots, lambda node: node.level < STATEFUL):
        vanishes_with[node] = _groups(node, [vanishes_with.get(argument, []) for argument in node.arguments])
        if node.op in ("log", "log10", "div"):
            found.update(vanishes_with.get(node.arguments[-1], []))
    return tuple(sorted(tuple(sorted(group)) for group in found))


def _groups(node: Node, arguments: list[list[Group]]) -> list[Group]:
    if node.op == "state":
        return [frozenset([node.detail])]
    if node.op == "mul":
        return list(dict.fromkeys(arguments[0] + arguments[1]))
    if node.op in ("add", "sub") and all(arguments):
        return [arguments[0][0] | arguments[1][0]]
    return arguments[0] if node.op in _KEEPS_ZERO else []
