"""Which stored fits answer what is asked for now, and why the others do not."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from ...base.options import SamplerOptions
from ..samplers.effort import Effort
from .audit import EFFORTS
from .entries import Entry


class HeldFits:
    def __init__(self, entries: Iterable[Entry], errors: str, options: SamplerOptions) -> None:
        """`errors` is the digest of the error model that is needed."""
        self._errors = errors
        self._options = options
        self._by_identity: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            if entry.findings:
                self._by_identity[entry.identity].append(entry)

    def _obstacle(self, entry: Entry, effort: Effort) -> str:
        findings = entry.findings
        assert findings
        if findings.effort is None:
            return "an earlier version's sampler made them, which could miss most of a posterior"
        if entry.errors != self._errors:
            return "these models call for another calibration of the errors"
        if (findings.sampler, findings.draws) != (self._options.sampler, self._options.draws):
            return "another sampler or number of draws was asked for"
        if EFFORTS.index(findings.effort) < EFFORTS.index(effort):
            return "they had less work, as members of a large selection"
        return ""

    def for_a_ranking(self, identity: str, effort: Effort) -> Entry | None:
        """Of any seed. One of just this effort comes before a better one, so that resuming changes nothing."""

        def preference(entry: Entry) -> tuple[bool, bool, bool]:
            assert entry.findings
            return entry.has_all_draws, entry.findings.effort == effort, entry.findings.seed == self._options.seed

        valid = (entry for entry in self._by_identity.get(identity, ()) if not self._obstacle(entry, effort))
        return max(valid, key=preference, default=None)

    def fitted_alone(self, identity: str) -> Entry | None:
        for entry in reversed(self._by_identity.get(identity, ())):
            has_the_seed = entry.findings and self._options.seed in (None, entry.findings.seed)
            if entry.has_all_draws and has_the_seed and not self._obstacle(entry, Effort.THOROUGH):
                return entry
        return None

    def obstacles(self, identities: Iterable[str], effort: Effort) -> Counter[str]:
        """For the models that have fits, but none that will do."""
        stale = (name for name in identities if name in self._by_identity and not self.for_a_ranking(name, effort))
        return Counter(self._obstacle(self._by_identity[identity][-1], effort) for identity in stale)
