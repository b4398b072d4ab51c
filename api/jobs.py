"""Fits one model, or ranks many, keeping the results in a store."""

import contextlib
import dataclasses
import os
from collections.abc import Iterable, Sequence
from typing import Any, Unpack

from ..base.errors import SojournError
from ..base.progress import Reporter
from ..base.seeds import checked_seed
from ..inference.data.reading import Source
from ..inference.fitting.estimation import Method, run_sampler
from ..inference.likelihood.comparison import Scoring, ScoringOptions
from ..inference.likelihood.function import Likelihood
from ..inference.spaces.executors import fit_all
from ..inference.spaces.joining import check_comparable, common_form, merged
from ..inference.spaces.model_priors import Balance, Weights, model_priors
from ..inference.spaces.store import Entry, Location, Store
from ..simulation.parameters import Params
from .fit import Fit
from .loading import load_space
from .model import Model
from .selection import Selection
from .space import ModelSpace
from .stored import stored_fit, stored_selection

Models = Model | Location | Iterable[Model | ModelSpace | Location]


def _space(models: Models, params: Params) -> ModelSpace:
    items = [models] if isinstance(models, Model | str | os.PathLike) else models
    space = ModelSpace(load_space(item) if isinstance(item, str | os.PathLike) else item for item in items)
    if not space:
        raise SojournError("There are no models to rank.")
    return space.with_params(params) if params else space


def _open(out: Location | None, models: Sequence[Model], scoring: Scoring) -> tuple[Store, str, list[Model]]:
    store, (form, able) = Store(out), common_form(models, scoring)
    if not store.is_new:
        check_comparable(store, scoring, form, able[0])
    return store, form, able


def _calibrated(scoring: Scoring, models: Sequence[Model], reporter: Reporter) -> Scoring:
    with reporter.task("Preparing the likelihood"):
        return scoring.calibrated(models)


def select(
    models: Models,
    data: Source,
    params: Params = None,
    *,
    out: Location | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    balance: Balance = None,
    weights: Weights = None,
    sampler: str = "nested",
    draws: int | None = None,
    progress: bool | None = None,
    **options: Unpack[ScoringOptions],
) -> Selection:
    """Rank models by their evidence: a space, or any iterable of models, spaces and paths.

    With `out`, each fit is stored as it ends, fits that are there already are reused, and the ranking covers the whole
    store. `scheduler` is a Dask scheduler's address, or a client. `weights` is a function of a model, a mapping by
    name, or a list.
    """
    method, reporter = Method(sampler, seed, draws, workers, in_sweep=True), Reporter(progress)
    if sampler == "nuts":
        raise SojournError("NUTS gives no evidence, so it cannot rank models. Use the sampler 'nested' or 'dynesty'.")
    space, scoring = _space(models, params), Scoring.of(data, **options)
    reporter.say(f"Ranking {space.headline()}.")
    store, form, able = _open(out, space, scoring)
    entries, others = merged(space, [] if store.is_new else store.entries())
    priors, description = model_priors([entry.model for entry in (*entries, *others)], balance, weights)
    everyone = [dataclasses.replace(e, prior=p) for e, p in zip((*entries, *others), priors.tolist(), strict=True)]
    if store.is_new:
        store.create(_calibrated(scoring, able, reporter), form, checked_seed(seed))
    store.enrol(everyone, description)
    pending = [entry for entry in everyone[: len(entries)] if not entry.findings]
    if kept := len(everyone) - len(pending):
        reporter.say(f"{store.name} holds {kept:,} results already; {len(pending):,} models are left to fit.")
    method = dataclasses.replace(method, seed=store.seed if seed is None else seed)
    batches = contextlib.closing(fit_all(pending, store.scoring, method, scheduler))  # type: ignore[type-var]
    with reporter.task("Fitting", len(pending)) as advance, batches as results:
        for batch in results:
            store.save(batch)
            for _ in batch:
                advance()
    return stored_selection(store)


def fit_one(model: Model, scoring: Scoring, method: Method, out: Location | None, progress: bool | None) -> Fit:
    reporter = Reporter(progress)
    store, form, _ = _open(out, [model], scoring)
    (entry,), others = merged([model], [] if store.is_new else store.entries())
    if entry.findings:
        _check_repeats(store, entry, method)
        reporter.say(f"{store.name} holds this fit already.")
        return stored_fit(store, entry)
    scoring = _calibrated(scoring, [model], reporter) if store.is_new else store.scoring
    with reporter.task(f"Fitting {model.name}"):
        outcome = run_sampler(Likelihood(model, scoring), method)
    if out is not None:
        if store.is_new:
            store.create(scoring, form, outcome.findings.seed)
        share = sum(other.prior for other in others) / len(others) if others else 1.0
        store.save([(dataclasses.replace(entry, prior=share), outcome)])
    return Fit(entry.model, scoring, outcome.findings, outcome.arrays)


def _check_repeats(store: Store, entry: Entry, method: Method) -> None:
    held = entry.findings
    assert held is not None
    if (held.sampler, held.draws) != (method.sampler, method.draws) or method.seed not in (None, held.seed):
        raise SojournError(
            f"{store.name} already holds a fit of {entry.model.name} (sampler {held.sampler}, seed {held.seed}), which "
            "is never overwritten. Choose another path for --out."
        )
