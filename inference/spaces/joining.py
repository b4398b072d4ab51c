"""Which models a store ranks, once more have joined it."""

import dataclasses
import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import SojournError
from ...compiler.files import CONVERTED
from ...compiler.language.diagnostics import Source
from ...compiler.language.space import space_of
from ...simulation.specification import Specification
from ..observations.choice import observations_of
from ..observations.comparison import Comparison
from .entries import Entry


@dataclass(frozen=True, eq=False)
class Readers:
    """The models that can read the data. Any others will fail, each with its reason."""

    models: list[Specification]
    form: str  # how they read them


@dataclass(frozen=True, eq=False)
class Roster:
    asked_for: list[Entry]  # one for each distinct model
    others: list[Entry]  # the rest of the store's ranking, with their fits
    retired: list[Entry]  # of files that have been edited

    @property
    def entries(self) -> list[Entry]:
        return self.asked_for + self.others

    @property
    def identities(self) -> set[str]:
        return {entry.identity for entry in self.entries + self.retired}


def _form(model: Specification, comparison: Comparison) -> str | SojournError:
    try:
        observations = observations_of(model, comparison)
    except SojournError as error:
        return error
    kind = observations.description.kind
    settings = sorted({name.casefold() for condition in observations.conditions for name in condition.parameters})
    settings += observations.description.groups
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


def draw_up_roster(models: Sequence[Specification], held: Sequence[Entry]) -> Roster:
    """A model is known by its file's stem and its content, so that a wider space finds the fits of a narrower one."""
    seen: Counter[str] = Counter()
    wanted = {}
    sources: dict[str, dict[Source, None]] = defaultdict(dict)
    for model in {(model.name, model.digest): model for model in models}.values():
        content = f"{model.family} {model.digest}"
        seen[content] += 1
        wanted[f"{content} {seen[content]}"] = model
        sources[model.family][model.source] = None
    others = []
    retired = []
    for entry in held:
        if entry.is_ranked and (entry.findings or entry.failure) and entry.identity not in wanted:
            current = _as_it_is_now(entry.model, list(sources.get(entry.family, ())))
            if current:
                others.append(dataclasses.replace(entry, model=current))
            else:
                retired.append(entry)
    return Roster(_with_free_names(wanted, {entry.model.name for entry in others}), others, retired)


def _as_it_is_now(model: Specification, namesakes: list[Source]) -> Specification | None:
    """None if its file has been edited, and has no such member any more."""
    if not namesakes or model.source in namesakes:
        return model
    if all(_are_two_files(model.source.file, source.file) for source in namesakes):
        return model
    for source in namesakes:
        member = dataclasses.replace(model, source=source)
        if space_of(source).has(dict(model.combination)) and member.digest == model.digest:
            return member
    return None


def _are_two_files(first: str, second: str) -> bool:
    held, given = (Path(name.removesuffix(CONVERTED)).resolve() for name in (first, second))
    return held != given and os.path.isfile(held)


def _with_free_names(wanted: dict[str, Specification], taken: set[str]) -> list[Entry]:
    repeats: Counter[str] = Counter()
    entries = []
    for identity, model in wanted.items():
        if model.name in taken:
            names = (f"{model.name} ({number})" for number in itertools.count(2 + repeats[model.name]))
            repeats[model.name] += 1
            model = dataclasses.replace(model, name=next(name for name in names if name not in taken))
        taken.add(model.name)
        entries.append(Entry(identity, model))
    return entries
