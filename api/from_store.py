"""Stored results, as the objects that users hold."""

import functools
from collections.abc import Sequence

import numpy as np

from ..inference.spaces.model_priors import ModelPrior
from ..inference.spaces.store import Entry, Location, Store
from .fit import Fit
from .model import Model
from .selection import Selection


def _fits(store: Store, entries: Sequence[Entry[Model]]) -> list[Fit[Model]]:
    versions = store.versions()
    return [
        Fit(entry.model, store.comparison, entry.findings, functools.partial(store.draws, entry.key), versions)
        for entry in entries
        if entry.findings
    ]


def stored_selection(store: Store) -> Selection:
    entries = store.entries(Model)
    ranked = []
    failures = {}
    for entry in entries:
        if entry.failure:
            failures[entry.model.name] = entry.failure
        elif entry.findings and entry.findings.log_evidence is None:
            failures[entry.model.name] = "NUTS gives no evidence."
        elif entry.findings:
            ranked.append(entry)
    return Selection(
        _fits(store, ranked),
        priors=np.array([entry.prior for entry in ranked]),
        model_prior=store.model_prior or ModelPrior(),
        failures=failures,
        unfitted=len(entries) - len(ranked) - len(failures),
    )


def load_result(path: Location) -> Fit[Model] | Selection:
    """What `fit` or `select` stored. A store with several fits is a selection."""
    store = Store(path, must_exist=True)
    if store.model_prior is None:
        entries = store.entries(Model)
        if len(entries) == 1 and entries[0].findings:
            return _fits(store, entries)[0]
    return stored_selection(store)
