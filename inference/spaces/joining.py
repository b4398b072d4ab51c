"""Lets models join a store, and only if their evidences are comparable with those in it."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ...base.errors import SojournError
from ...simulation.specification import Specification
from ..calibration.calibrate import ErrorsAskedFor, errors_name
from ..observations.choice import observations_of
from ..observations.comparison import Comparison
from ..observations.error_models import ErrorModel
from .model_priors import Balance, ModelPrior, Weights, model_priors
from .store import Entry, Store

_REMEDY = "Such fits cannot be ranked together. Choose another path for --out."


@dataclass(frozen=True, eq=False)
class Readers:
    """The models that can read the data. Any others will fail, each with its reason."""

    models: list[Specification]
    form: str  # how they read them


@dataclass(frozen=True, eq=False)
class Roster:
    asked_for: list[Entry]  # one for each distinct model, with its fit if the store has one
    others: list[Entry]  # the rest of the store's results
    model_prior: ModelPrior

    @property
    def pending(self) -> list[Entry]:
        return [entry for entry in self.asked_for if not entry.findings]

    @property
    def entries(self) -> list[Entry]:
        return self.asked_for + self.others


def _form(model: Specification, comparison: Comparison) -> str | SojournError:
    try:
        observations = observations_of(model, comparison)
    except SojournError as error:
        return error
    kind = observations.description.kind
    settings = sorted({name.casefold() for condition in observations.conditions for name in condition.settings})
    return f"{kind} at each {', '.join(settings)}" if settings else kind


def find_readers(models: Sequence[Specification], comparison: Comparison) -> Readers:
    forms: dict[object, str | SojournError] = {}
    readers = []
    examples = {}
    for model in models:
        key = (model.definition, model.overrides)
        if key not in forms:
            forms[key] = _form(model, comparison)
        form = forms[key]
        if isinstance(form, str):
            readers.append(model)
            examples[form] = model.name
    if not readers:
        raise next(error for error in forms.values() if isinstance(error, SojournError))
    first, *others = examples
    if others:
        raise SojournError(
            f"{examples[first]} reads the data as {first}, and {examples[others[0]]} as {others[0]}. "
            "Evidences under different likelihoods cannot be ranked together."
        )
    return Readers(readers, first)


def check_comparable(store: Store, comparison: Comparison, errors: ErrorsAskedFor, readers: Readers) -> None:
    name = errors_name(errors, readers.models[0], comparison)
    if store.is_new:
        return
    held = store.comparison
    if held.data.digest != comparison.data.digest:
        raise SojournError(f"{store.name} holds fits of other data. {_REMEDY}")
    stored = held.options.to_dict() | {"errors": held.errors.name, "likelihood": store.form}
    wanted = comparison.options.to_dict() | {"errors": name, "likelihood": readers.form}
    for option, value in stored.items():
        if value != wanted[option]:
            raise SojournError(f"{store.name} holds fits with {option} = {value}, not {wanted[option]}. {_REMEDY}")
    if isinstance(errors, ErrorModel) and errors.to_bytes() != held.errors.to_bytes():
        raise SojournError(f"{store.name} holds fits under another error model. {_REMEDY}")


def merged(models: Sequence[Specification], store: Store) -> tuple[list[Entry], list[Entry]]:
    """An entry for each distinct model, with its fit if the store has one; and the store's other results.

    A model is known by its file's stem and its content, so that a wider space finds the fits of a narrower one.
    """
    seen: Counter[str] = Counter()
    wanted = {}
    for model in {(model.name, model.digest): model for model in models}.values():
        content = f"{model.family} {model.digest}"
        seen[content] += 1
        wanted[f"{content} {seen[content]}"] = model
    stored = [] if store.is_new else store.entries(type(models[0]))
    held = {entry.key: entry for entry in stored if entry.findings or entry.failure}
    others = [entry for key, entry in held.items() if key not in wanted]
    taken = {entry.model.name for entry in others}
    repeats: Counter[str] = Counter()
    entries = []
    for key, model in wanted.items():
        if model.name in taken:
            names = (f"{model.name} ({number})" for number in itertools.count(2 + repeats[model.name]))
            repeats[model.name] += 1
            model = dataclasses.replace(model, name=next(name for name in names if name not in taken))
        taken.add(model.name)
        entries.append(Entry(key, model, findings=held[key].findings if key in held else None))
    return entries, others


def draw_up_roster(models: Sequence[Specification], store: Store, balance: Balance, weights: Weights) -> Roster:
    """The model prior covers the whole store."""
    asked_for, others = merged(models, store)
    priors, model_prior = model_priors([entry.model for entry in asked_for + others], balance, weights)
    entries = [dataclasses.replace(e, prior=p) for e, p in zip(asked_for + others, priors.tolist(), strict=True)]
    return Roster(entries[: len(asked_for)], entries[len(asked_for) :], model_prior)
