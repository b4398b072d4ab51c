"""The search for a pilot: a model and parameter values that fit well enough to simulate from."""

import functools
import itertools
import math
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...base.errors import SojournError
from ...simulation.specification import Specification
from ..likelihood.function import Likelihood
from ..likelihood.search import search_modes
from ..likelihood.target_choice import target_of
from ..observations.comparison import Comparison

MOST_TRIED = 200
MOST_SHED = 30  # values of one variable to go back
PLAUSIBLE = 7.0  # the loss in ln L that is allowed for each variable
STARTS = 4  # for each dimension


@dataclass(frozen=True, eq=False)
class Pilot:
    model: Specification
    z: np.ndarray  # of its target
    vector: np.ndarray
    log_posterior: float


def search_pilots(
    models: Sequence[Specification],
    first: Iterable[Specification],
    comparison: Comparison,
    hints: Mapping[Specification, np.ndarray],
) -> list[Pilot]:
    """The models tried, best first. After the `first`, it moves to the best one's neighbours while one is better."""
    pilots: list[Pilot] = []
    failures: list[SojournError] = []
    tried = set()
    best: Pilot | None = None
    queue = deque(first)
    spare = iter(models)
    while queue:
        model = queue.popleft()
        if model not in tried:
            tried.add(model)
            starts = [hints[model]] if model in hints else []
            if best and best.model.parameters == model.parameters:
                starts.append(best.z)
            try:
                pilots.append(_fitted(model, comparison, starts))
            except SojournError as error:
                failures.append(error)
            leader = max(pilots, key=lambda pilot: pilot.log_posterior, default=None)
            if leader and leader is not best and (best or not queue) and len(tried) < MOST_TRIED:
                best = leader
                queue = deque(_neighbours(leader.model, models))
        if not queue and not pilots:
            queue.extend(itertools.islice(spare, 1))
    if not pilots:
        raise failures[0]
    return sorted(pilots, key=lambda pilot: -pilot.log_posterior)


def simplest_pilot(best: Pilot, models: Sequence[Specification], comparison: Comparison) -> Pilot:
    """Sheds stages for as long as the fit stays plausible.

    Data that are regular by chance would else pick a regular pilot, whose small errors rule out the true model.
    """
    alike = [model for model in models if model.definition is best.model.definition]
    current = best
    for variable in best.model.choices:
        least = current.log_posterior - PLAUSIBLE
        line = _lines(current.model, alike).get(variable, [current.model])
        for _ in range(MOST_SHED):
            here = current.model
            fewer = [model for model in _beside(here, line) if _states(model) < _states(here)]
            if not fewer:
                break
            try:
                following = _fitted(fewer[0], comparison, [current.z])
            except SojournError:
                break
            if following.log_posterior < least:
                break
            current = following
    return current


def _states(model: Specification) -> float:
    try:
        return len(model.layer().owner)
    except SojournError:
        return math.inf


def _lines(centre: Specification, models: Sequence[Specification]) -> dict[str, list[Specification]]:
    """For each variable, the centre and the members that differ from it in that variable alone."""
    own = centre.choices
    lines = {variable: [centre] for variable in own}
    for model in models:
        if model.source is centre.source:
            changed = [name for name, value in model.choices.items() if own.get(name, value) != value]
            if len(changed) == 1:
                lines[changed[0]].append(model)
    for variable, line in lines.items():
        if not isinstance(own[variable], str):
            line.sort(key=functools.partial(_place_in_line, variable))
    return lines


def _place_in_line(variable: str, model: Specification) -> str:
    return str(model.choices[variable]).rjust(12)  # numbers in order, and any words among them


def _beside(model: Specification, line: list[Specification]) -> list[Specification]:
    place = line.index(model)
    return line[max(place - 1, 0) : place + 2]


def _neighbours(centre: Specification, models: Sequence[Specification]) -> list[Specification]:
    """Those one step away in a number, or with another word."""
    found = []
    for variable, line in _lines(centre, models).items():
        found += line if isinstance(centre.choices[variable], str) else _beside(centre, line)
    return found


def _fitted(model: Specification, comparison: Comparison, hints: list[np.ndarray]) -> Pilot:
    likelihood = Likelihood(model, comparison)
    target = target_of(likelihood, None)
    if target.dimensions:
        search = search_modes(
            target, STARTS, np.random.default_rng(0), [z for z in hints if len(z) == target.dimensions]
        )
        if search.modes:
            return Pilot(model, search.modes.z[0], target.vectors(search.modes.z[:1])[0], search.best)
    else:
        log_likelihood = float(target.log_likelihood(np.empty((1, 0)))[0])
        if log_likelihood > -math.inf:
            return Pilot(model, np.empty(0), target.vectors(np.empty((1, 0)))[0], log_likelihood)
    raise SojournError(f"{model.name}: no parameters give a likelihood above zero. {likelihood.tally.report()}")
