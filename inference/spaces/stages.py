"""The stages that fit models and keep their results."""

import contextlib
import dataclasses
from typing import Any

from ...base.errors import SojournError
from ...base.options import SamplerOptions
from ...base.progress import Reporter
from ..calibration.calibrate import ErrorsAskedFor, with_settled_errors
from ..fitting.estimation import estimate
from ..fitting.outcome import Outcome
from ..fitting.posterior import AnyModel
from ..likelihood.function import Likelihood
from ..observations.comparison import Comparison
from .executors import fit_all
from .joining import Readers, Roster, check_comparable, find_readers, merged
from .store import Entry, Location, Store


def settle_errors(
    store: Store, comparison: Comparison, errors: ErrorsAskedFor, readers: Readers, reporter: Reporter
) -> Comparison:
    """A store freezes its error model. A new one gets the errors that were asked for, calibrated if need be."""
    if not store.is_new:
        return store.comparison
    with reporter.task("Preparing the likelihood"):
        return with_settled_errors(comparison, errors, readers.models)


def fit_pending(store: Store, roster: Roster, options: SamplerOptions, scheduler: Any, reporter: Reporter) -> None:
    """Each fit is saved as it ends."""
    pending = roster.pending
    kept = len(roster.entries) - len(pending)
    if kept:
        reporter.say(f"{store.name} holds {kept:,} results already; {len(pending):,} models are left to fit.")
    if options.seed is None:
        options = dataclasses.replace(options, seed=store.seed)
    batches = fit_all(pending, store.comparison, options, scheduler)
    with reporter.task("Fitting", len(pending)) as advance, contextlib.closing(batches):
        for batch in batches:
            store.save(batch)
            for _ in batch:
                advance()


def fit_alone(
    model: AnyModel,
    comparison: Comparison,
    errors: ErrorsAskedFor,
    options: SamplerOptions,
    out: Location | None,
    reporter: Reporter,
) -> tuple[AnyModel, Comparison, Outcome]:
    """The model, under another name if the store has its own; the comparison with its errors; and the outcome."""
    store = Store(out)
    readers = find_readers([model], comparison)
    check_comparable(store, comparison, errors, readers)
    (entry,), others = merged([model], store)
    comparison = settle_errors(store, comparison, errors, readers, reporter)
    if entry.findings:
        _check_repeats(store, entry, options)
        reporter.say(f"{store.name} holds this fit already.")
        return entry.model, comparison, Outcome(entry.findings, store.draws(entry.key))
    with reporter.task(f"Fitting {model.name}"):
        outcome = estimate(Likelihood(model, comparison), options)
    if out is not None:
        store.create_if_new(comparison, readers.form, outcome.findings.seed)
        prior = sum(other.prior for other in others) / len(others) if others else 1.0
        store.save([(dataclasses.replace(entry, prior=prior), outcome)])
    return entry.model, comparison, outcome


def _check_repeats(store: Store, entry: Entry, options: SamplerOptions) -> None:
    held = entry.findings
    assert held is not None
    if (held.sampler, held.draws) != (options.sampler, options.draws) or options.seed not in (None, held.seed):
        raise SojournError(
            f"{store.name} already holds a fit of {entry.model.name} (sampler {held.sampler}, seed {held.seed}), which "
            "is never overwritten. Choose another path for --out."
        )
