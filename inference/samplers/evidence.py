"""The default sampler: importance sampling around all that was found, which nested sampling must confirm."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from ...base.errors import SojournError
from ..likelihood.modes import Points
from ..likelihood.search import exact_modes, search_further, search_modes
from ..likelihood.target import Target
from .agreement import Agreement, compare
from .draws import Estimate, NestedRun, Weighted, log_sum_exp
from .effort import Budget
from .importance import THIN_SHARE, around_modes, extended, first_weighing, improved, missed
from .integrand import Integrand, Peaks
from .mixture import Mixture, around_prior
from .moves import ChainPlan
from .nested import Exploration, explore

NEARLY_NORMAL = 0.65  # an efficiency of Laplace's approximation
SKEWED = 0.2  # the least that it has for a normal likelihood which the prior's bounds cut
RISE = 0.1  # in ln Z
LIGHTEST_STEP = 5.0  # in ln of the mass, below the evidence
MOST_STEPS = 16
TRAIL_SHARE = 0.15
MOST_ROUNDS = 6  # of learning, between nested runs
GROWTH = 1.1
SHOWING_A_TAIL = 2_000  # effective draws
WANTED_ERROR = 0.05
UNCOVERED = 0.05  # the share of the posterior that may rest on nested sampling's few points
LEFT_TO_FIND = 0.01  # the share of the mass that the last wave of a complete search may add
MOST_WAVES = 8
CHAINS_FOR_A_DIMENSION = 8  # each half of the chains must show a shape
DRAWS_FOR_A_CHAIN = 32  # effective ones, so that the two routes get like shares of the work
LEAST_EFFICIENCY = 0.03  # below it, more draws are not worth their cost
WIDENING = 3.0  # of the proposal, as the start of a nested run on the peaks
HARDER = 4  # a further attempt has so many times the moves, in all its chains
MOST_CHAINS = 2_048
MOST_EVALUATIONS = 10_000_000  # no attempt starts that would take a fit beyond them


@dataclass(frozen=True, eq=False)
class Evidence:
    draws: Weighted
    error: float
    estimates: list[Estimate]  # each method's own
    run: NestedRun | None = None
    is_disputed: bool = False


def sample(target: Target, budget: Budget, random: np.random.Generator, known: Weighted | None = None) -> Evidence:
    """`known` are draws of another sampler, which the proposal learns from."""
    route = _ImportanceRoute(target, budget, random, known)
    if route.search.is_rugged:
        if route.weighing.is_good:  # the modes are apart, so the search can tell when it has them all
            route.restart(route.weighing.proposal, route.weighing.covered.log_evidence)
    elif not budget.always_nests and _settles_alone(route, budget):
        return Evidence(route.weighing.covered, route.weighing.error, [route.weighing.estimate])
    return _by_both_routes(target, route, budget, random)


def _settles_alone(route: "_ImportanceRoute", budget: Budget) -> bool:
    """Whether the posterior is too plain to hide a ridge or a shelf. Those show as a rise, or in the climbs' trail."""
    first = route.weighing
    if first.efficiency < SKEWED or route.search.ends_on_a_plateau:
        return False
    if first.efficiency < NEARLY_NORMAL or route.missed_trail():
        route.improve()
        route.draw_afresh(budget.effective_size)
    else:
        route.extend(budget.effective_size)
    has_risen = route.weighing.covered.log_evidence > first.covered.log_evidence + RISE
    return route.weighing.is_good and not has_risen and not route.missed_trail()


class _ImportanceRoute:
    """The modes, the draws that have been learnt from, and the latest proposal with its draws."""

    def __init__(self, target: Target, budget: Budget, random: np.random.Generator, known: Weighted | None) -> None:
        self._target = target
        self._random = random
        self._lessons = [known] if known else []
        self.search = search_modes(target, budget.starts, random)
        modes = exact_modes(target, self.search)
        proposal = around_modes(target, modes) if modes else around_prior(target.priors)
        self.weighing = first_weighing(target, improved(target, proposal, self._lessons, random), random)

    def improve(self) -> None:
        """The proposal learns from its own draws, which grow in number."""
        self.weighing = first_weighing(self._target, self._learnt(), self._random, int(GROWTH * self.weighing.count))

    def _learnt(self) -> Mixture:
        self._lessons.append(self.weighing.covered)
        return improved(self._target, self.weighing.proposal, self._lessons, self._random)

    def _along_the_trail(self, proposal: Mixture) -> Mixture:
        steps = missed(proposal, self.search.trail, self.weighing.covered.log_evidence, LIGHTEST_STEP)
        if not steps or proposal.is_full:
            return proposal
        chosen = self._random.permutation(len(steps))[:MOST_STEPS]
        return proposal.joined(around_modes(self._target, steps[chosen]), TRAIL_SHARE)

    def missed_trail(self) -> Points:
        return missed(self.weighing.proposal, self.search.trail, self.weighing.covered.log_evidence, LIGHTEST_STEP)

    def adapt(self) -> None:
        for _ in range(MOST_ROUNDS):
            if not self.weighing.is_good:
                self.improve()

    def extend(self, effective_size: int) -> None:
        most = int(effective_size / LEAST_EFFICIENCY)
        self.weighing = extended(self._target, self.weighing, effective_size, most, self._random)

    def draw_afresh(self, effective_size: int) -> None:
        """The draws that a proposal was chosen by flatter it.

        Many draws may show a tail that few did not. The proposal follows it for as long as that raises the evidence.
        """
        before = Estimate("", -math.inf, 0.0)
        proposal = self.weighing.proposal
        for _ in range(MOST_ROUNDS):
            self.weighing = first_weighing(self._target, self._along_the_trail(proposal), self._random)
            self.extend(min(effective_size, SHOWING_A_TAIL))
            found = self.weighing.estimate
            if self.weighing.thin_share < THIN_SHARE or found.log_evidence < before.log_evidence + before.error:
                break
            before = found
            proposal = self._learnt()
        self.extend(effective_size)

    def learn(self, agreement: Agreement) -> None:
        log_evidence = agreement.draws.log_evidence
        proposal = self.weighing.proposal
        # Draws that missed most of the posterior would teach the wrong shape.
        self._lessons = [draws for draws in [*self._lessons, agreement.draws] if draws.log_evidence > log_evidence - 1]
        if agreement.uncovered_share > LEFT_TO_FIND:
            proposal = improved(self._target, proposal, self._lessons, self._random)
        self.restart(proposal, log_evidence)

    def restart(self, proposal: Mixture, log_evidence: float) -> None:
        """From this proposal, and the modes that it misses. The search goes on until a wave adds almost no mass."""
        for _ in range(MOST_WAVES):
            self.search = search_further(self._target, self.search, self._random)
            modes = missed(proposal, exact_modes(self._target, self.search), log_evidence)
            if not modes:
                break
            log_mass = log_sum_exp(modes.log_mass)
            log_evidence = float(np.logaddexp(log_evidence, log_mass))
            share = math.exp(log_mass - log_evidence)
            proposal = proposal.joined(around_modes(self._target, modes), min(share, 1 - LEFT_TO_FIND))
            if share < LEFT_TO_FIND or proposal.is_full:
                break
        self.weighing = first_weighing(self._target, proposal, self._random)


def _by_both_routes(target: Target, route: _ImportanceRoute, budget: Budget, random: np.random.Generator) -> Evidence:
    """Each attempt has a new nested run. If that finds fault, the proposal learns from it, and the search goes on."""
    count = max(budget.chains, CHAINS_FOR_A_DIMENSION * target.dimensions)
    chains = ChainPlan(count, 2 + target.dimensions // 2, may_stop_early=True)
    is_first = True
    while True:
        began = target.calls()
        route.adapt()
        explorations = _explorations(target, route, chains, is_first, random)
        agreement = compare(route.weighing, explorations)
        needs_longer_chains = not agreement.holds or (agreement.is_vague and chains.may_stop_early)
        is_last = chains.count >= MOST_CHAINS or target.calls() + HARDER * (target.calls() - began) > MOST_EVALUATIONS
        # More draws also cover more.
        if is_last or (not needs_longer_chains and agreement.uncovered_share < 2 * UNCOVERED):
            route.draw_afresh(max(budget.effective_size, DRAWS_FOR_A_CHAIN * chains.count))
            agreement = compare(route.weighing, explorations)
            if is_last or _is_settled(agreement, budget):
                return _concluded(route.weighing.estimate, agreement, explorations[0].run)
        route.learn(agreement)
        if needs_longer_chains:
            chains = ChainPlan(2 * chains.count, HARDER * chains.moves // 2, may_stop_early=False)
        elif not is_first:  # the first fault may be the proposal's alone
            chains = dataclasses.replace(chains, count=HARDER * chains.count)
        is_first = False


def _explorations(
    target: Target, route: _ImportanceRoute, chains: ChainPlan, is_first: bool, random: np.random.Generator
) -> list[Exploration]:
    """Of the whole prior; and of the peaks, if a later run too ends below a real share of the posterior."""
    whole = explore(Integrand(target), chains, random)
    if not (whole.draws.effective_size or route.weighing.draws.effective_size):
        raise SojournError(f"The likelihood is zero for each of {len(whole.draws):,} draws from the prior.")
    top = whole.run.log_likelihood[-1]
    if is_first or route.weighing.covered.share_above(top) < UNCOVERED:
        return [whole]
    return [whole, explore(Peaks(target, route.weighing.proposal.widened(WIDENING), top), chains, random)]


def _is_settled(agreement: Agreement, budget: Budget) -> bool:
    is_precise = agreement.error < WANTED_ERROR and agreement.draws.effective_size > budget.effective_size / 2
    return agreement.holds and is_precise and agreement.uncovered_share < UNCOVERED


def _concluded(importance: Estimate, agreement: Agreement, run: NestedRun) -> Evidence:
    estimates = [importance, agreement.nested]
    if agreement.holds:
        return Evidence(agreement.draws, agreement.error, estimates, run)
    return Evidence(agreement.draws, math.hypot(agreement.error, agreement.gap), estimates, run, is_disputed=True)
