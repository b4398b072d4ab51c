"""Splits a model's parameters into those that all the data share, and blocks that each read only their own data."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...simulation.specification import Specification
from ..data import Condition

FEWEST_BLOCKS = 3
MOST_SAMPLED_TOGETHER = 6  # parameters of groups, with priors of their own, that are simply more dimensions


@dataclass(frozen=True, eq=False)
class Blocks:
    column: str
    labels: tuple[str, ...]  # of the blocks
    names: frozenset[str]  # the declared parameters that lie within blocks
    shared: np.ndarray  # places in a vector of parameters
    local: np.ndarray  # (blocks, the most in one); a smaller block is padded with the place after the vector's end


def blocks_of(model: Specification, conditions: Sequence[Condition]) -> Blocks | None:
    """Those of the column that leaves the fewest dimensions. None where all are best sampled together."""
    candidates = [_by(model, conditions, g.column, g.labels) for g in model.groupings if len(g.labels) >= FEWEST_BLOCKS]
    best = min(filter(None, candidates), key=lambda blocks: len(blocks.shared) + blocks.local.shape[1], default=None)
    if best is None or not best.names.isdisjoint(model.joint_prior.dependent):
        return best
    return best if len(model.parameters) - len(best.shared) > MOST_SAMPLED_TOGETHER else None


def _by(model: Specification, conditions: Sequence[Condition], column: str, labels: tuple[str, ...]) -> Blocks | None:
    readers = defaultdict(set)  # the blocks that read each parameter
    for condition in conditions:
        for place in model.sources(condition.groups).tolist():
            readers[place].add(condition.groups[column])
    places = {name: range(own.start, own.stop) for name, own in model.places.items()}
    names = frozenset(name for name in model.grouped if all(len(readers[place]) <= 1 for place in places[name]))
    members = defaultdict(list)
    for place in sorted(place for name in names for place in places[name]):
        members[min(readers[place], default=labels[0])].append(place)
    if not members:
        return None
    local = np.full((len(labels), max(map(len, members.values()))), len(model.parameters))
    for row, label in zip(local, labels, strict=True):
        row[: len(members[label])] = members[label]
    return Blocks(column, labels, names, np.setdiff1d(np.arange(len(model.parameters)), local), local)
