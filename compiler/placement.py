"""Where the first individuals sit on the hidden layer."""

from . import graph
from .clocks import Phases
from .graph import Value, apply, total
from .hidden import HiddenLayer, Pool
from .language.diagnostics import ModelError

ITERATIONS = 24
MAX_STATIONARY_STATES = 500


def placement(layer: HiddenLayer) -> list[Phases]:
    """For each pool, the probability of each of its states."""
    kind = layer.network.definition.placement
    if kind == "uniform":
        return [_uniform(pool) for pool in layer.pools]
    if kind == "stationary":
        return [
            _stationary(layer, pool) if len(pool.states) > 1 and pool.size != 0 else pool.entry for pool in layer.pools
        ]
    return [pool.entry for pool in layer.pools]


def _uniform(pool: Pool) -> Phases:
    weights = {state: pool.dwell.get(state, 1.0) for state in pool.states}
    scale = 1.0 / total(weights.values())
    return {state: weight * scale for state, weight in weights.items()}


def _stationary(layer: HiddenLayer, pool: Pool) -> Phases:
    jumps = [jump for jump in layer.jumps if jump.source in pool.states]
    if len(pool.states) > MAX_STATIONARY_STATES:
        problem = f"'{pool.name}' has {len(pool.states):,} states; a stationary start allows {MAX_STATIONARY_STATES}."
        raise ModelError(layer.network.channels[jumps[0].channel].span, problem, "Use fewer steps.")
    rates = graph.initially([jump.rate for jump in jumps], layer.network.start)  # the culture grew under these
    # inflow[j][i] is what one individual in state i adds to state j in unit time.
    inflow: dict[int, Phases] = {state: {state: 0.0} for state in pool.states}
    renews = False
    for jump, rate in zip(jumps, rates, strict=True):
        inflow[jump.source][jump.source] -= rate
        for state, count in jump.products:
            if state in pool.states:
                inflow[state][jump.source] = inflow[state].get(jump.source, 0.0) + rate * float(count)
                renews |= jump.fires
    margin = 1e-12 * total(rates) + 1e-100
    if not renews:
        return _solve_shifted(inflow, margin, pool.entry)
    # Noda's iteration for the dominant eigenvector: the largest growth ratio bounds the eigenvalue from above.
    shares: Phases = dict.fromkeys(pool.states, 1.0)
    for _ in range(ITERATIONS):
        ratios = (total(rate * shares[i] for i, rate in inflow[j].items()) / shares[j] for j in pool.states)
        shares = _solve_shifted(inflow, graph.fold("max", ratios) + margin, shares)
        shares = {state: value + 1e-200 for state, value in shares.items()}
    return shares


def _solve_shifted(inflow: dict[int, Phases], shift: Value, right: Phases) -> Phases:
    """Solve (shift I − inflow) x = right, and scale x to sum to 1. An M-matrix needs no pivoting."""
    solved: dict[int, tuple[Value, Phases]] = {}  # x[j] = constant + weights on later states
    for j, row in inflow.items():
        constant = right.get(j, 0.0)
        weights = dict(row)
        while min(weights) < j:
            i = min(weights)
            weight = weights.pop(i)
            constant += weight * solved[i][0]
            for later, other in solved[i][1].items():
                weights[later] = weights.get(later, 0.0) + weight * other
        inverse = apply("div", 1.0, shift - weights.pop(j))
        solved[j] = constant * inverse, {later: weight * inverse for later, weight in weights.items()}
    x: Phases = {}
    for j, (constant, weights) in reversed(solved.items()):
        x[j] = constant + total(weight * x[later] for later, weight in weights.items())
    scale = apply("div", 1.0, total(x.values()))
    return {j: x[j] * scale for j in inflow}
