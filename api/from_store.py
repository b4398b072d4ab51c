"""Stored results, as the objects that users hold."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from ..inference.spaces.database import Location
from ..inference.spaces.entries import Entry
from ..inference.spaces.model_priors import ModelPrior
from ..inference.spaces.store import Heading, Store
from .fit import Fit
from .model import Model
from .selection import Selection


def _fits(store: Store, heading: Heading, entries: Sequence[Entry[Model]]) -> list[Fit[Model]]:
    versions = store.versions()
    comparisons = {heading.comparison.errors.digest: heading.comparison}
    for digest in {entry.errors for entry in entries} - comparisons.keys():
        comparisons[digest] = heading.comparison.with_errors(store.error_model(digest))
    return [
        Fit(entry.model, comparisons[entry.errors], entry.findings, functools.partial(store.draws, entry.key), versions)
        for entry in entries
        if entry.findings
    ]


def selection_of(store: Store, heading: Heading, entries: Sequence[Entry[Model]]) -> Selection:
    """A fit under other errors, which another command may have left, counts as none."""
    ranked = []
    failures = {}
    for entry in entries:
        if entry.failure:
            failures[entry.model.name] = entry.failure
        elif entry.findings and not entry.has_evidence:
            failures[entry.model.name] = "NUTS gives no evidence."
        elif entry.findings and entry.errors == heading.comparison.errors.digest:
            ranked.append(entry)
    return Selection(
        _fits(store, heading, ranked),
        priors=np.array([entry.prior for entry in ranked]),
        model_prior=heading.model_prior or ModelPrior(),
        failures=failures,
        unfitted=len(entries) - len(ranked) - len(failures),
        audit=heading.audit,
        unsaved=store.unsaved,
    )


def _opened(path: Location) -> tuple[Store, Heading, list[Entry[Model]]]:
    store = Store(path, must_exist=True)
    heading = store.heading()
    assert heading
    return store, heading, store.entries(Model)


def load_result(path: Location) -> Fit[Model] | Selection:
    """What `fit` or `select` stored. A store with several models is a selection."""
    store, heading, entries = _opened(path)
    ranked = [entry for entry in entries if entry.is_ranked]
    if heading.model_prior is None and len(ranked) == 1 and ranked[0].findings:
        return _fits(store, heading, ranked)[0]
    return selection_of(store, heading, ranked)


def earlier_fits(path: Location) -> list[Fit[Model]]:
    """The fits of a store that are not in its ranking, oldest first. Each is named like 'model (fit 3)'."""
    store, heading, entries = _opened(path)
    earlier = [
        dataclasses.replace(entry, model=dataclasses.replace(entry.model, name=f"{entry.model.name} (fit {number})"))
        for number, entry in enumerate((entry for entry in entries if entry.findings), 1)
        if not entry.is_ranked
    ]
    return _fits(store, heading, earlier)
