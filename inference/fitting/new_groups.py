"""The groups that a prediction is asked for: those of the data, or new ones."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ...base.errors import SojournError, suggestion
from ...simulation.groups import NEW
from ...simulation.specification import Specification
from ..data.groups import in_natural_order, label_of
from ..data.names import listed


def chosen_groups(params: Mapping[str, Any] | None, known: Sequence[Mapping[str, str]]) -> dict[str, str | None]:
    """The entries that name a column of groups, each with its label, or None for a new group."""
    chosen: dict[str, str | None] = {}
    for column, given in () if params is None else params.items():
        if column in known[0]:
            label = label_of(given) if isinstance(given, float) else str(given)
            labels = in_natural_order(groups[column] for groups in known)
            if label not in (*labels, NEW):
                advice = suggestion(label, labels) or f"They have {listed(labels)}."
                raise SojournError(f"The data have no {column} '{label}'. {advice} For another, write {column}={NEW}.")
            chosen[column] = label if label in labels else None
    if not any(all(label in (None, groups[column]) for column, label in chosen.items()) for groups in known):
        raise SojournError(f"No row of the data has {' and '.join(f'{c} {label}' for c, label in chosen.items())}.")
    return chosen


def in_new_groups(
    model: Specification,
    thetas: np.ndarray,
    new: Collection[str],
    settings: dict[str, float],
    random: np.random.Generator,
) -> np.ndarray:
    """Rows of the declared parameters. Those by a `new` column, and those whose priors read them, are drawn afresh."""
    definition = model.definition
    drawn = {name for name, grouping in model.grouped.items() if grouping.column in new}
    if not drawn:
        return thetas
    for name, parents in definition.parents.items():
        if parents & drawn:
            drawn.add(name)
    fixed = {name: value for name, value in settings.items() if name not in model.declared}
    thetas = thetas.copy()
    for name in settings.keys() & set(model.declared):
        thetas[:, model.declared.index(name)] = settings[name]
    joint = dataclasses.replace(model.with_params(fixed), groupings=()).joint_prior
    joint.fill(thetas, random.standard_normal(thetas.shape), drawn)
    return thetas
