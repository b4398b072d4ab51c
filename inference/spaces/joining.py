"""Lets models join a store, and only if their evidences are comparable with those in it."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Sequence

from ...api.model import Model
from ...base.errors import SojournError
from ..likelihood.comparison import Scoring
from ..observations.error_models import ErrorModel
from .store import Entry, Store

_REMEDY = "Such fits cannot be ranked together. Choose another path for --out."


def _form(model: Model, scoring: Scoring) -> str:
    settings = sorted({name.casefold() for record in scoring.conditions(model) for name in record.settings})
    return ("measurements" if model.is_noisy else "moments") + f" at each {', '.join(settings)}" * bool(settings)


def common_form(models: Sequence[Model], scoring: Scoring) -> tuple[str, list[Model]]:
    """How the models read the data, and those that can. The others will fail, each with its reason."""
    forms: dict[object, str | SojournError] = {}
    for model in models:
        if (kind := (model.definition, model.overrides)) not in forms:
            try:
                forms[kind] = _form(model, scoring)
            except SojournError as error:
                forms[kind] = error
    able = [model for model in models if isinstance(forms[model.definition, model.overrides], str)]
    examples = {forms[model.definition, model.overrides]: model.name for model in able or models[:1]}
    first, *others = examples
    if isinstance(first, SojournError):
        raise first
    if others:
        raise SojournError(
            f"{examples[first]} reads the data as {first}, and {examples[others[0]]} as {others[0]}. "
            "Evidences under different likelihoods cannot be ranked together."
        )
    return first, able


def check_comparable(store: Store, scoring: Scoring, form: str, model: Model) -> None:
    held = store.scoring
    if held.data.digest != scoring.data.digest:
        raise SojournError(f"{store.name} holds fits of other data. {_REMEDY}")
    stored = held.options | {"errors": held.error_model.name, "likelihood": store.form}
    wanted = scoring.options | {"errors": scoring.errors_name(model), "likelihood": form}
    for name in (name for name in stored if stored[name] != wanted[name]):
        raise SojournError(f"{store.name} holds fits with {name} = {stored[name]}, not {wanted[name]}. {_REMEDY}")
    if isinstance(scoring.errors, ErrorModel) and scoring.errors.to_bytes() != held.error_model.to_bytes():
        raise SojournError(f"{store.name} holds fits under another error model. {_REMEDY}")


def merged(models: Sequence[Model], stored: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
    """An entry for each distinct model, with its fit if the store has one; and the store's other results.

    A model is known by its file's stem and its content, so that a wider space finds the fits of a narrower one.
    """
    seen: Counter[str] = Counter()
    wanted = {}
    for model in {(model.name, model.digest): model for model in models}.values():
        seen[key := f"{model.family} {model.digest}"] += 1
        wanted[f"{key} {seen[key]}"] = model
    held = {entry.key: entry for entry in stored if entry.findings or entry.failure}
    others = [entry for key, entry in held.items() if key not in wanted]
    taken, repeats = {entry.model.name for entry in others}, Counter[str]()
    entries = []
    for key, model in wanted.items():
        if model.name in taken:
            names = (f"{model.name} ({number})" for number in itertools.count(2 + repeats[model.name]))
            repeats[model.name] += 1
            model = dataclasses.replace(model, name=next(name for name in names if name not in taken))
        taken.add(model.name)
        entries.append(Entry(key, model, findings=held[key].findings if key in held else None))
    return entries, others
