"""Fits the members of a ranking, reusing what a store holds and saving each new fit as it ends."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any

from ...base.display import counted
from ...base.options import SamplerOptions
from ...base.progress import Reporter
from ..fitting.outcome import Draws, Outcome
from ..observations.comparison import Comparison
from ..samplers.effort import Effort
from .audit import Audit, Job, audited_fits, first_effort
from .entries import Entry
from .executors import fit_all
from .reuse import HeldFits
from .store import Store


class Sweep:
    def __init__(
        self,
        members: Sequence[Entry],
        held: Sequence[Entry],
        comparison: Comparison,
        options: SamplerOptions,
        reporter: Reporter,
    ) -> None:
        """The options must have a seed."""
        self._members = members
        self._comparison = comparison
        self._options = options
        self._reporter = reporter
        self._held = HeldFits(held, comparison.errors.digest, options)
        self._least = Effort.QUICK if options.sampler == "auto" else Effort.CHECKED
        self._first = first_effort(len(members), self._least)

    def at_the_start(self) -> list[Entry]:
        """Each member with the fit that it has already, or with none."""
        return [self._reused(member, self._first) or self._blank(member) for member in self._members]

    def run(self, store: Store, scheduler: Any = None) -> tuple[list[Entry], Audit]:
        self._say_what_is_left(store)
        seed = self._options.seed or 0
        return audited_fits(self._members, self._least, seed, lambda jobs: self._fit(jobs, store, scheduler))

    def _say_what_is_left(self, store: Store) -> None:
        kept = sum(entry.findings is not None for entry in self.at_the_start())
        if kept:
            left = len(self._members) - kept
            self._reporter.say(f"{store.name} holds {kept:,} results already; {left:,} models are left to fit.")
        for reason, count in self._held.obstacles((member.identity for member in self._members), self._first).items():
            self._reporter.say(
                f"{counted(count, 'fit')} of {store.name} must be done again: {reason}. The old are kept."
            )

    def _blank(self, member: Entry) -> Entry:
        return Entry(member.identity, member.model, member.prior, self._comparison.errors.digest)

    def _reused(self, member: Entry, effort: Effort) -> Entry | None:
        held = self._held.for_a_ranking(member.identity, effort)
        return held and dataclasses.replace(held, model=member.model, prior=member.prior)

    def _fit(self, jobs: Sequence[Job], store: Store, scheduler: Any) -> list[Entry]:
        found = {job: self._reused(*job) for job in jobs}
        pending = [job for job, entry in found.items() if not entry]
        title = "Fitting" if jobs and jobs[0][1] == self._first else "Auditing"
        batches = fit_all(pending, self._comparison, self._options, scheduler)
        with self._reporter.task(title, len(pending)) as advance, contextlib.closing(batches):
            for batch in batches:
                results = [self._result(job, outcome) for job, outcome in batch]
                store.save(results)
                for (job, _), (entry, _) in zip(batch, results, strict=True):
                    found[job] = entry
                    advance()
        return [entry for entry in found.values() if entry]

    def _result(self, job: Job, outcome: Outcome | str) -> tuple[Entry, Draws | None]:
        member, effort = job
        entry = dataclasses.replace(self._blank(member), is_ranked=effort == self._first)
        if isinstance(outcome, str):
            return dataclasses.replace(entry, failure=outcome), None
        return dataclasses.replace(entry, findings=outcome.findings), outcome.draws
