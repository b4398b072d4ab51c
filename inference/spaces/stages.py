"""What `select` and `fit` do with a store. Each starts again if another command adds a model meanwhile."""

import dataclasses
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...base.display import counted
from ...base.errors import SojournError, SojournWarning
from ...base.options import SamplerOptions
from ...base.progress import Reporter
from ...base.seeds import checked_seed
from ...simulation.specification import Specification
from ..calibration.calibrate import ErrorsAskedFor, errors_name, with_settled_errors
from ..fitting.estimation import estimate
from ..fitting.outcome import Outcome
from ..fitting.verdict import judge
from ..likelihood.function import Likelihood
from ..observations.comparison import Comparison
from ..observations.error_models import CalibratedErrors, ErrorModel
from ..observations.grouping import grouped_for, with_groups
from ..samplers.effort import Effort
from .entries import Entry
from .joining import Roster, draw_up_roster, find_readers
from .model_priors import Balance, Weights, model_priors
from .ranking import most_probable
from .reuse import HeldFits
from .store import Heading, Store
from .sweeping import Sweep


@dataclass(frozen=True, eq=False)
class Commission[AnyModel: Specification]:
    """What the user asked for."""

    models: Sequence[AnyModel]
    comparison: Comparison  # with independent errors
    errors: ErrorsAskedFor
    options: SamplerOptions
    reporter: Reporter


@dataclass(frozen=True, eq=False)
class _Plan:
    roster: Roster
    heading: Heading  # with the errors that the roster calls for
    held: list[Entry]


def rank_models[AnyModel: Specification](
    commission: Commission[AnyModel], store: Store, balance: Balance, weights: Weights, scheduler: Any
) -> tuple[Heading, list[Entry[AnyModel]]]:
    """The model prior covers the whole ranking."""
    while True:
        plan = _plan(commission, store, keeps_old_errors=False)
        priors, model_prior = model_priors([entry.model for entry in plan.roster.entries], balance, weights)
        members = [dataclasses.replace(e, prior=p) for e, p in zip(plan.roster.entries, priors.tolist(), strict=True)]
        heading = dataclasses.replace(plan.heading, model_prior=model_prior, audit=None)
        options = commission.options
        if options.seed is None:
            options = dataclasses.replace(options, seed=heading.seed)
        sweep = Sweep(members, plan.held, heading.comparison, options, commission.reporter)
        store.prepare(heading)
        if store.rank(heading, sweep.at_the_start(), plan.roster.identities):
            entries, audit = sweep.run(store, scheduler)
            heading = dataclasses.replace(heading, audit=audit)
            entries = _with_the_best_judged(entries, heading.comparison, store)
            if store.rank(heading, entries, plan.roster.identities):
                return heading, entries


def fit_alone[AnyModel: Specification](
    commission: Commission[AnyModel], store: Store | None
) -> tuple[AnyModel, Comparison, Outcome]:
    """The model, under another name if the store has its own; the comparison with its errors; and the outcome."""
    while True:
        plan = _plan(commission, store or Store(None), keeps_old_errors=True)
        comparison = plan.heading.comparison
        (member,) = plan.roster.asked_for
        entry = HeldFits(plan.held, comparison.errors.digest, commission.options).fitted_alone(member.identity)
        if store and entry and entry.findings:
            commission.reporter.say(f"{store.name} holds this fit already.")
            outcome = Outcome(entry.findings, store.draws(entry.key))
        else:
            with commission.reporter.status(f"Fitting {member.model.name}") as say:
                outcome = estimate(Likelihood(member.model, comparison), commission.options, Effort.THOROUGH, say)
            entry = dataclasses.replace(
                member, errors=comparison.errors.digest, findings=outcome.findings, has_all_draws=True
            )
            if store:
                store.prepare(dataclasses.replace(plan.heading, seed=outcome.findings.seed))
                store.save([(entry, outcome.draws)])
        findings = dataclasses.replace(outcome.findings, goodness=judge(member.model, comparison, outcome))
        entry = dataclasses.replace(entry, model=member.model, findings=findings)
        if not store or _joins(entry, plan, commission, store):
            return member.model, comparison, Outcome(findings, outcome.draws)


def _plan(commission: Commission, store: Store, *, keeps_old_errors: bool) -> _Plan:
    """The errors of a store of format 1 or 2 cannot be made again. Its fits go with them."""
    heading = store.heading()
    data = commission.comparison.data.grouped_by(heading.comparison.data.columns if heading else ())
    comparison = commission.comparison.with_data(grouped_for(commission.models, data))
    asked_for = [with_groups(model, comparison.data) for model in commission.models]
    readers = find_readers(asked_for, comparison)
    store.check_comparable(comparison, errors_name(commission.errors, readers.models[0], comparison), readers.form)
    held = store.entries(type(commission.models[0]))
    heading = heading or Heading(comparison, readers.form, checked_seed(commission.options.seed))
    errors = commission.errors
    held_errors = heading.comparison.errors
    if held and isinstance(errors, ErrorModel) and errors.digest != held_errors.digest:
        raise SojournError(
            f"{store.name} holds fits under another error model. Such fits cannot be ranked together. Choose another "
            "path for --out."
        )
    roster = draw_up_roster(asked_for, held)
    if roster.retired:
        commission.reporter.say(
            f"{roster.retired[0].model.source.file} has changed, so {counted(len(roster.retired), 'fit')} of its old "
            f"text will not be ranked. 'sojourn show {store.name} --earlier' lists them."
        )
    if (
        keeps_old_errors
        and roster.others
        and isinstance(held_errors, CalibratedErrors)
        and not held_errors.pilot_digest
    ):
        errors = held_errors
    models = find_readers([entry.model for entry in roster.entries], comparison).models if held else readers.models
    with commission.reporter.task("Preparing the likelihood"):
        comparison = with_settled_errors(comparison, errors, models, held_errors)
    return _Plan(roster, dataclasses.replace(heading, comparison=comparison), held)


def _joins(entry: Entry, plan: _Plan, commission: Commission, store: Store) -> bool:
    """Puts a fit in its store's ranking. False if that has changed since the plan."""
    ranked = [held for held in plan.held if held.is_ranked]
    waiting = [held for held in ranked if not (held.findings or held.failure) and held.identity != entry.identity]
    before = next((held for held in ranked if held.identity == entry.identity), None)
    others = plan.roster.others
    prior = before.prior if before else sum(other.prior for other in others) / len(others) if others else 1.0
    entry = dataclasses.replace(entry, prior=prior)
    # A fit by NUTS has no evidence, so it takes no model's place in a ranking.
    if before and before.has_evidence and not entry.has_evidence and others:
        entry = before
    heading = plan.heading
    entries = [*others, entry]
    stale = [held for held in entries if held.has_evidence and held.errors != heading.comparison.errors.digest]
    if stale:
        message = (
            f"With {entry.model.name}, the models of {store.name} call for another calibration of the errors, so the "
            "others are fitted again. Their earlier evidences cannot be compared with this one: show the store."
        )
        warnings.warn(message, SojournWarning, stacklevel=5)
        options = SamplerOptions(seed=heading.seed, workers=commission.options.workers)
        fresh, audit = Sweep(stale, plan.held, heading.comparison, options, commission.reporter).run(store)
        by_identity = {held.identity: held for held in fresh}
        entries = [by_identity.get(held.identity, held) for held in entries]
        heading = dataclasses.replace(heading, audit=audit)
    return store.rank(heading, [*_rebalanced(entries, heading), *waiting], plan.roster.identities)


def _rebalanced(entries: list[Entry], heading: Heading) -> list[Entry]:
    """A model that joins a balanced ranking shares the prior of its group."""
    models = [entry.model for entry in entries]
    balance = heading.model_prior.balance if heading.model_prior else ()
    if not balance or not set(balance) <= {"file", *(name for model in models for name in model.choices)}:
        return entries
    priors, _ = model_priors(models, balance, None)
    return [dataclasses.replace(entry, prior=prior) for entry, prior in zip(entries, priors.tolist(), strict=True)]


def _with_the_best_judged(entries: list[Entry], comparison: Comparison, store: Store) -> list[Entry]:
    """So that showing the ranking solves nothing."""
    best = most_probable(entries)
    if best is None or best.findings is None:
        return entries
    goodness = judge(best.model, comparison, Outcome(best.findings, store.draws(best.key)))
    judged = dataclasses.replace(best, findings=dataclasses.replace(best.findings, goodness=goodness))
    return [judged if entry is best else entry for entry in entries]
