"""Calibrates errors: finds a model that fits well, and repeats the experiment on clones simulated from it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...api.model import Model
from ...base.errors import SojournError
from ...runtime.priors import from_normal
from ...simulation.parameters import Signature
from ..data import Statistics
from ..fitting.estimation import one_blas_thread
from ..likelihood.comparison import Scoring
from ..likelihood.function import Likelihood
from ..likelihood.modes import find_modes, spread_starts
from ..likelihood.standardised import target_of
from ..observations.error_models import CalibratedErrors, condition_key
from .covariance import calibrated_gaussian, repeated_misfits
from .surrogates import surrogate_counts

SAMPLED, MOST_TRIED, SHORTLIST = 8, 200, 4
MOST_SHED, PLAUSIBLE = 30, 7.0  # for each variable: values to go back, and the loss in ln L allowed
REPEATED_ROWS = 600_000  # in all the repeats together


@dataclass(frozen=True, eq=False)
class Pilot:
    model: Model
    z: np.ndarray
    height: float


def calibrate(models: Sequence[Model], scoring: Scoring) -> CalibratedErrors:
    """The first pilot is fitted under `scoring`, and each later one under the errors that the one before gave.

    The result depends on neither a seed nor the order of the models.
    """
    models = sorted(models, key=lambda model: (model.digest, model.name))
    starts = {model.family: model for model in models[:: max(1, len(models) // MOST_TRIED)]}
    with one_blas_thread():
        pilots = _search(models, [*models[: min(SAMPLED, 2 + len(models) // 10)], *starts.values()], scoring, {})
        scoring = scoring.with_errors(_errors(pilots[0], scoring, final=False))
        known = {pilot.model: pilot.z for pilot in pilots}
        pilots = _search(models, [pilot.model for pilot in pilots[:SHORTLIST]], scoring, known)
        return _errors(_simplest(pilots[0], models, scoring), scoring, final=True)


def _simplest(best: Pilot, models: Sequence[Model], scoring: Scoring) -> Pilot:
    """Sheds stages for as long as the fit stays plausible.

    Data that are regular by chance would else pick a regular pilot, whose small errors rule out the true model.
    """
    current = best
    for name in best.model.choices:
        least = current.height - PLAUSIBLE
        for _ in range(MOST_SHED):
            here = current.model
            line = [m for m in _neighbours(here, models) if m.definition is here.definition]
            fewer = [m for m in line if m.choices.get(name) != here.choices.get(name) and _states(m) < _states(here)]
            try:
                following = _fitted(fewer[0], scoring, [current.z]) if fewer else None
            except SojournError:
                break
            if following is None or following.height < least:
                break
            current = following
    return current


def _states(model: Model) -> float:
    try:
        return len(model.layer().owner)
    except SojournError:
        return math.inf


def _search(
    models: Sequence[Model], first: Iterable[Model], scoring: Scoring, known: dict[Model, np.ndarray]
) -> list[Pilot]:
    """The models tried, best first. It moves from the best to its neighbours, for as long as one is better."""
    pilots: list[Pilot] = []
    failures: dict[Model, SojournError | None] = {}
    queue = list(first)
    best: Pilot | None = None
    while queue or (not pilots and (queue := [model for model in models if model not in failures][:1])):
        model = queue.pop(0)
        if model in failures:
            continue
        try:
            failures[model] = None
            alike = [best.z] if best and best.model.parameters == model.parameters else []
            pilots.append(_fitted(model, scoring, [known[model], *alike] if model in known else alike))
        except SojournError as error:
            failures[model] = error
        leader = max(pilots, key=lambda pilot: pilot.height, default=None)
        if leader is not best and leader and (best or not queue) and len(failures) < MOST_TRIED:
            best, queue = leader, _neighbours(leader.model, models)
    if not pilots:
        raise next(error for error in failures.values() if error)
    return sorted(pilots, key=lambda pilot: -pilot.height)


def _neighbours(centre: Model, models: Sequence[Model]) -> list[Model]:
    """Those one step away in a number, or with another word."""
    by_variable: dict[str, list[Model]] = {name: [] for name in centre.choices}
    for model in models:
        if model.source is centre.source:
            changed = [name for name, value in model.choices.items() if centre.choices.get(name, value) != value]
            if len(changed) == 1:
                by_variable[changed[0]].append(model)
    found = []
    for name, others in by_variable.items():
        line = sorted([centre, *others], key=lambda model: str(model.choices[name]).rjust(12))
        here = line.index(centre)
        found += others if isinstance(centre.choices[name], str) else line[max(here - 1, 0) : here + 2]
    return found


def _fitted(model: Model, scoring: Scoring, hints: list[np.ndarray]) -> Pilot:
    likelihood = Likelihood(model, scoring)
    target, random = target_of(likelihood, None), np.random.default_rng(0)
    z, heights = np.empty((1, 0)), np.array([-np.inf])
    if not target.dimensions:
        heights = target.log_likelihood(z)
    for count in (2 if hints else 8, 64) if target.dimensions else ():
        starts = spread_starts(count * min(target.dimensions, 8), target.dimensions, random)
        if modes := find_modes(target, np.vstack([starts, *hints])):
            z, heights = modes.z, modes.height
            break
    if heights[0] == -np.inf:
        raise SojournError(f"{model.name}: no parameters give a likelihood above zero. {likelihood.tally.report()}")
    return Pilot(model, z[0], float(heights[0]))


def _errors(pilot: Pilot, scoring: Scoring, *, final: bool) -> CalibratedErrors:
    model, random = pilot.model, np.random.default_rng(0)
    theta = from_normal(list(model.priors.values()), pilot.z[None])[0]
    records = {r: r.clones for r in scoring.conditions(model) if isinstance(r, Statistics) and r.clones}
    repeats = int(np.clip(REPEATED_ROWS // sum(len(real.time) for real in records.values()), 12, 100))
    errors = CalibratedErrors(model.name, {}, np.zeros(repeats), False)
    for record, real in records.items():
        layer = model.layer(Signature(tuple(record.settings.items()), model.parameters))
        counts = surrogate_counts(layer, theta, real, scoring.closure, len(records) ** -0.5, random)
        errors.conditions[condition_key(record)] = gaussian = calibrated_gaussian(record, counts)
        if final:
            errors.misfits[:] += repeated_misfits(record, gaussian, counts, repeats, random)
        if len(gaussian.entries) < len(record.value):
            errors = replace(errors, is_thinned=True)
    return errors
