"""Exact moments of a first-order network with constant rates, from the backward equations.

Individuals are independent there. So each hidden state gets the means and covariances of the observables among the
descendants of one individual that starts in it, and the initial counts are applied afterwards.
"""

import functools
from collections import Counter
from collections.abc import Sequence

from ..graph import Affine, Value, apply, state, total
from ..hidden import HiddenLayer
from ..placement import placement
from .kinds import CLEAR, Descent, Equations, Loops, Statistic

MAX_STATISTICS_IN_A_LOOP = 14  # all those of four observables
MAX_UNROLLED_LINES = 240

Carried = tuple[Statistic, ...]


def carried_statistics(layer: HiddenLayer, weights: Sequence[Affine], wanted: Sequence[Statistic]) -> list[Carried]:
    """For each pool, the statistics that its descendants can affect. The others are zero for ever."""
    parents: list[set[int]] = [set() for _ in layer.pools]
    for jump in layer.jumps:
        for product, _ in jump.products:
            parents[layer.owner[product]].add(layer.owner[jump.source])
    reaching = []
    for form in weights:
        found = set()
        queue = [species for species in form if species is not None]
        while queue:
            pool = queue.pop()
            if pool not in found:
                found.add(pool)
                queue += parents[pool]
        reaching.append(found)
    needed = sorted({*wanted, *((a,) for statistic in wanted for a in statistic)}, key=lambda s: (len(s), s))
    return [tuple(s for s in needed if all(p in reaching[a] for a in s)) for p in range(len(layer.pools))]


def backward_equations(
    layer: HiddenLayer,
    names: Sequence[str],
    weights: Sequence[Affine],
    wanted: Sequence[Statistic],
    carried: list[Carried],
) -> Equations:
    keys = [(s, statistic) for s, pool in enumerate(layer.owner) for statistic in carried[pool]]
    row = {key: index for index, key in enumerate(keys)}
    loops = _loops(layer, carried, row, split=max(map(len, carried)) > MAX_STATISTICS_IN_A_LOOP)
    if sum(len(kind.written) for kind in loops if isinstance(kind, Descent)) > MAX_UNROLLED_LINES:
        loops = _loops(layer, carried, row, split=True)
    initial = {i: weights[stat[0]].get(layer.owner[s], 0.0) for (s, stat), i in row.items() if len(stat) == 1}

    def label(index: int) -> str:
        s, statistic = keys[index]
        return f"{'mV'[len(statistic) - 1]}({', '.join(names[a] for a in statistic)} | {layer.labels[s]})"

    # The initial counts multiply every error.
    variances = [value for (a, b), value in layer.network.covariances.items() if a == b]
    individuals = total(apply("abs", pool.size) for pool in layer.pools) + apply("sqrt", total(variances))
    return Equations(
        size=len(keys),
        loops=loops,
        initial=initial,
        floor=1.0 / apply("max", individuals, 1.0),
        label=label,
        form="backward moment equations",
        results=_results(layer, weights, wanted, row),
    )


@functools.lru_cache(maxsize=4096)
def _kinds(
    source: Carried, products: tuple[tuple[int, Carried], ...], alone: bool, split: bool
) -> list[tuple[Descent, list[tuple[int, Statistic]]]]:
    """The loops that a jump takes part in, and for each column, whose row it is (0 for the source) and of what."""
    groups = [(tuple(dict.fromkeys([*((a,) for a in s), s])), (s,)) for s in source] if split else [(source, source)]
    kinds = []
    for read, written in groups if source else ():
        local = {a: i for i, a in enumerate(dict.fromkeys(a for statistic in read for a in statistic))}
        rename = {statistic: tuple(local[a] for a in statistic) for statistic in read}
        present = [(count, [s for s in read if s in has], who + 1) for who, (count, has) in enumerate(products)]
        present = sorted((p for p in present if p[1]), key=lambda p: (p[0], [rename[s] for s in p[1]]))
        shape = tuple((count, tuple(rename[s] for s in has)) for count, has, _ in present)
        # The only jump of a stage sets its derivatives; this is the loop that does most of the work.
        sets = alone and products == ((1, source),)
        renamed = tuple(rename.values()), tuple(rename[s] for s in written)
        kind = Descent(1 if sets else 2, "set" if sets else "add", *renamed, shape, adjacent=not split)
        owners = [(0, read), *((who, has) for _, has, who in present)]
        kinds.append((kind, [(who, s) for who, has in owners for s in has[: None if split else 1]]))
    return kinds


def _loops(layer: HiddenLayer, carried: list[Carried], row: dict[tuple[int, Statistic], int], *, split: bool) -> Loops:
    loops: Loops = {}
    ways_out = Counter(jump.source for jump in layer.jumps)
    for pool in dict.fromkeys(layer.owner[source] for source in ways_out):
        for alone in (True, False):  # stages get their loops even at one step, so that step counts compile nothing
            loops |= {kind: [] for kind, _ in _kinds(carried[pool], ((1, carried[pool]),), alone, split)}
    unset = set(row.values())
    for jump in layer.jumps:
        products = tuple((count, carried[layer.owner[s]]) for s, count in jump.products)
        states = [jump.source, *(s for s, _ in jump.products)]
        for kind, columns in _kinds(carried[layer.owner[jump.source]], products, ways_out[jump.source] == 1, split):
            loops.setdefault(kind, []).append((jump.rate, *(row[states[who], s] for who, s in columns)))
            if kind.action == "set":
                unset.difference_update(row[jump.source, s] for s in carried[layer.owner[jump.source]])
    return loops | {CLEAR: [(index,) for index in sorted(unset)]}


def _results(
    layer: HiddenLayer, weights: Sequence[Affine], wanted: Sequence[Statistic], row: dict[tuple[int, Statistic], int]
) -> list[Value]:
    places = placement(layer)

    def solved(s: int, statistic: Statistic) -> Value:
        return state(row[s, statistic]) if (s, statistic) in row else 0.0

    @functools.cache
    def founder_mean(pool: int, a: int) -> Value:
        return total(chance * solved(s, (a,)) for s, chance in places[pool].items())

    @functools.cache
    def deviation(s: int, a: int) -> Value:
        return solved(s, (a,)) - founder_mean(layer.owner[s], a)

    def founder_covariance(pool: int, a: int, b: int) -> Value:
        return total(p * (solved(s, (a, b)) + deviation(s, a) * deviation(s, b)) for s, p in places[pool].items())

    sizes = [(p, pool.size) for p, pool in enumerate(layer.pools) if pool.size != 0]

    def result(statistic: Statistic) -> Value:
        if len(statistic) == 1:
            return weights[statistic[0]][None] + total(size * founder_mean(p, *statistic) for p, size in sizes)
        a, b = statistic
        inherited = (c * founder_mean(p, a) * founder_mean(q, b) for (p, q), c in layer.network.covariances.items())
        return total(size * founder_covariance(p, a, b) for p, size in sizes) + total(inherited)

    return [result(statistic) for statistic in wanted]
