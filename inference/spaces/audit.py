"""How much work each member of a selection gets.

A small selection fits each thoroughly. A large one fits each quickly, and some again with more effort. If two fits of a
member disagree, the lesser effort is not trusted for any member of its topology.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...base.display import counted
from ..samplers.effort import Effort
from .entries import Entry

SMALL = 100  # members
LEADERS = 10
SAMPLED = 30  # if they all pass, it is unlikely that a tenth of the others would fail
APART = 4.0  # standard errors
MATTERS = 0.1  # in ln Z

type Job = tuple[Entry, Effort]
type Fits = dict[Effort, Entry]  # of one member
EFFORTS = list(Effort)  # from the least


@dataclass(frozen=True)
class Audit:
    """It is stored as JSON."""

    members: int
    topologies: int = 0
    audited: int = 0  # none in a small selection
    largest_gap: float = 0.0  # in ln Z, among those that passed
    failed: int = 0
    repeated: int = 0  # members, because one of their topology failed

    def __str__(self) -> str:
        if not self.audited:
            return "each evidence rests on both importance sampling and nested sampling"
        scope = (
            f"{self.audited:,} of {self.members:,} were fitted again with nested sampling: the leaders, the best and "
            f"the worst of {counted(self.topologies, 'topology', 'topologies')}, and a random sample"
        )
        if not self.failed:
            return f"{scope}. All agreed, within {self.largest_gap:.2f} in ln Z"
        return f"{scope}. {self.failed:,} disagreed, so {counted(self.repeated, 'member')} had more work"


def first_effort(count: int, least: Effort) -> Effort:
    return Effort.THOROUGH if count <= SMALL else least


def audited_fits(
    members: Sequence[Entry], least: Effort, seed: int, fit: Callable[[Sequence[Job]], list[Entry]]
) -> tuple[list[Entry], Audit]:
    """The fit that stands for each member. What is asked of `fit` follows from its answers alone."""
    first = first_effort(len(members), least)
    fits = [{first: entry} for entry in fit([(member, first) for member in members])]
    if first == Effort.THOROUGH:
        return [own[first] for own in fits], Audit(len(members))
    sound = [index for index, own in enumerate(fits) if own[first].has_evidence]
    topologies = _grouped(sound, lambda index: (members[index].family, members[index].model.definition))
    sample = sorted(sound, key=lambda index: hashlib.sha256(f"{seed} {members[index].identity}".encode()).digest())
    audited: set[int] = set()
    while True:
        audits = _audits(members, fits, topologies, sample[:SAMPLED], first)
        audited |= {index for index, _ in audits}
        trusted = [_trusted(fits, group, first) for group in topologies]
        repeats = [(index, effort) for group, effort in zip(topologies, trusted, strict=True) for index in group]
        wanted = [(index, effort) for index, effort in dict.fromkeys(audits + repeats) if effort not in fits[index]]
        if not wanted:
            return [_standing(own) for own in fits], _record(fits, topologies, audited, first)
        for (index, effort), entry in zip(wanted, fit([(members[i], effort) for i, effort in wanted]), strict=True):
            fits[index][effort] = entry


def _grouped(indexes: Iterable[int], key: Callable[[int], Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for index in indexes:
        groups[key(index)].append(index)
    return list(groups.values())


def _audits(
    members: Sequence[Entry], fits: list[Fits], topologies: list[list[int]], sample: list[int], first: Effort
) -> list[tuple[int, Effort]]:
    """A member whose mode was missed is ranked last, so the worst are audited too."""

    def by_evidence(index: int) -> tuple[float, str]:
        return _log_evidence(_standing(fits[index])), members[index].identity

    def by_probability(index: int) -> tuple[float, str]:
        log_evidence, identity = by_evidence(index)
        return log_evidence + math.log(members[index].prior or math.ulp(0)), identity

    leaders = sorted((index for group in topologies for index in group), key=by_probability)[-LEADERS:]
    extremes = sorted({end(group, key=by_evidence) for group in topologies for end in (min, max)})
    next_effort = EFFORTS[EFFORTS.index(first) + 1]
    of_extremes = first_effort(len(extremes), next_effort)
    chosen = dict.fromkeys(sample, next_effort) | dict.fromkeys(extremes, of_extremes)
    return list((chosen | dict.fromkeys(leaders, Effort.THOROUGH)).items())


def _log_evidence(entry: Entry) -> float:
    assert entry.findings and entry.findings.log_evidence is not None
    return entry.findings.log_evidence


def _disagree(first: Entry, second: Entry) -> bool:
    errors = [entry.findings.log_evidence_error or 0.0 for entry in (first, second) if entry.findings]
    return abs(_log_evidence(first) - _log_evidence(second)) > max(APART * math.hypot(*errors), MATTERS)


def _sound(own: Mapping[Effort, Entry]) -> list[Effort]:
    return [effort for effort in EFFORTS if effort in own and own[effort].has_evidence]


def _refuted(own: Fits) -> list[Effort]:
    """The efforts whose fit disagrees with that of the greatest."""
    *lesser, greatest = _sound(own)
    return [effort for effort in lesser if _disagree(own[effort], own[greatest])]


def _trusted(fits: list[Fits], topology: list[int], first: Effort) -> Effort:
    refuted = [EFFORTS.index(effort) for index in topology for effort in _refuted(fits[index])]
    return EFFORTS[max(refuted) + 1] if refuted else first


def _standing(own: Fits) -> Entry:
    """That of the greatest effort. But what a sampler misses only lowers an evidence, so a higher one refutes it."""
    sound = _sound(own)
    if not sound:
        return next(iter(own.values()))
    return max([own[sound[-1]], *(own[effort] for effort in _refuted(own))], key=_log_evidence)


def _record(fits: list[Fits], topologies: list[list[int]], audited: set[int], first: Effort) -> Audit:
    passed = [fits[index] for index in audited if not _refuted(fits[index])]
    return Audit(
        members=len(fits),
        topologies=len(topologies),
        audited=len(audited),
        largest_gap=max((abs(_log_evidence(own[first]) - _log_evidence(_standing(own))) for own in passed), default=0),
        failed=len(audited) - len(passed),
        repeated=sum(len(group) for group in topologies if _trusted(fits, group, first) != first),
    )
