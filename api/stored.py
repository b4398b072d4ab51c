"""Stored results, as the objects that users hold."""

from ..inference.spaces.store import Entry, Location, Store, StoredArrays
from .fit import Fit
from .selection import Selection


def stored_fit(store: Store, entry: Entry) -> Fit:
    assert entry.findings is not None
    return Fit(entry.model, store.scoring, entry.findings, StoredArrays(store, entry.key))


def stored_selection(store: Store) -> Selection:
    entries = store.entries()
    ranked = [entry for entry in entries if entry.findings and entry.findings.log_evidence is not None]
    failures = {entry.model.name: entry.failure for entry in entries if entry.failure}
    failures |= {
        e.model.name: "NUTS gives no evidence." for e in entries if e.findings and e.findings.log_evidence is None
    }
    return Selection(
        [stored_fit(store, entry) for entry in ranked],
        priors=[entry.prior for entry in ranked],
        model_prior=store.model_prior or "equal",
        failures=failures,
        unfitted=len(entries) - len(ranked) - len(failures),
    )


def load_result(path: Location) -> Fit | Selection:
    """What `fit` or `select` stored. A store with several fits is a selection."""
    store = Store(path, must_exist=True)
    if store.model_prior is None and len(entries := store.entries()) == 1 and entries[0].findings:
        return stored_fit(store, entries[0])
    return stored_selection(store)
