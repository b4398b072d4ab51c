"""The default sampler: importance sampling around all that was found, which nested sampling must confirm."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from ...base.errors import SojournError
from ..likelihood.search import with_maxima
from ..likelihood.target import Target
from .adaptation import ImportanceRoute
from .agreement import METHOD as NESTED
from .agreement import VAGUE, Agreement, are_apart, compare
from .annealing import anneal
from .draws import Estimate, NestedRun, Weighted
from .effort import Budget
from .integrand import Integrand, Peaks
from .moves import ChainPlan
from .nested import Exploration, expected_calls, explore

NEARLY_NORMAL = 0.65  # an efficiency of Laplace's approximation
SKEWED = 0.2  # the least that it has for a normal likelihood which the prior's bounds cut
RISE = 0.1  # in ln Z; a few errors of the first draws
WANTED_ERROR = 0.05
UNCOVERED = 0.05  # the share of the posterior that may rest on nested sampling's few points
CHAINS_FOR_A_DIMENSION = 8  # each half of the chains must show a shape
DRAWS_FOR_A_CHAIN = 32  # effective ones, so that the two routes get like shares of the work
WIDENING = 3.0  # of the proposal, as the start of a nested run on the peaks
HARDER = 4  # a further attempt has so many times the moves, in all its chains
UNCOVERABLE = 0.04  # an efficiency that a mixture does not recover from
MOST_CHAINS = 2_048
MOST_EVALUATIONS = 10_000_000  # no attempt starts that would take a fit beyond them


@dataclass(frozen=True, eq=False)
class Evidence:
    draws: Weighted
    error: float
    estimates: list[Estimate]  # each method's own
    run: NestedRun | None = None
    is_disputed: bool = False
    is_confirmed: bool = True  # a nested run has had its say, or the posterior is too plain to need one


def sample(target: Target, budget: Budget, random: np.random.Generator, known: Weighted | None = None) -> Evidence:
    """`known` are draws of another sampler, which the proposal learns from."""
    if not target.dimensions:
        return _without_dimensions(target)
    target.progress.begin("seeking the modes")
    route = ImportanceRoute(target, budget.starts, random, known)
    if route.search.is_rugged:
        if route.weighing.is_good:  # the modes are apart, so the search can tell when it has them all
            route.restart(route.weighing.proposal, route.weighing.covered.log_evidence)
    elif not budget.always_nests and _settles_alone(route, budget):
        return Evidence(route.weighing.covered, route.weighing.error, [route.weighing.estimate])
    return _by_both_routes(target, route, budget, random)


def _without_dimensions(target: Target) -> Evidence:
    log_likelihood = target.log_likelihood(np.empty((1, 0)))
    if log_likelihood[0] == -math.inf:
        raise SojournError("The likelihood is zero, and the model has no parameter to estimate.")
    draws = Weighted(np.empty((1, 0)), log_likelihood, log_likelihood)
    return Evidence(draws, 0.0, [Estimate("the likelihood itself", draws.log_evidence, 0.0)])


def _settles_alone(route: ImportanceRoute, budget: Budget) -> bool:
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


def _by_both_routes(target: Target, route: ImportanceRoute, budget: Budget, random: np.random.Generator) -> Evidence:
    """Each attempt has a new nested run. If that finds fault, the proposal learns from it, and the search goes on."""
    count = max(budget.chains, CHAINS_FOR_A_DIMENSION * target.dimensions)
    chains = ChainPlan(count, 2 + target.dimensions // 2, may_stop_early=True)
    is_first = True
    while True:
        began = target.calls()
        route.adapt()
        if route.weighing.efficiency < UNCOVERABLE and route.search.modes:
            return _by_annealing(target, route, chains, budget, random)
        calls = expected_calls(chains, route.weighing.covered)
        if is_first and calls > budget.most_nested_beside_a_good_proposal and route.weighing.efficiency > SKEWED:
            target.progress.begin("importance sampling")
            route.draw_afresh(budget.effective_size)
            weighing = route.weighing
            return Evidence(weighing.covered, weighing.error, [weighing.estimate], is_confirmed=False)
        target.progress.begin("nested sampling", calls)
        explorations = _explorations(target, route, chains, is_first, random)
        agreement = compare(route.weighing, explorations)
        needs_longer_chains = not agreement.holds or (agreement.is_vague and chains.may_stop_early)
        is_last = chains.count >= MOST_CHAINS or target.calls() + HARDER * (target.calls() - began) > MOST_EVALUATIONS
        # More draws also cover more.
        if is_last or (not needs_longer_chains and agreement.uncovered_share < 2 * UNCOVERED):
            target.progress.begin("importance sampling")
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


def _by_annealing(
    target: Target, route: ImportanceRoute, chains: ChainPlan, budget: Budget, random: np.random.Generator
) -> Evidence:
    """Such posteriors hide their best modes well, so the optimiser seeks them first. A nested run adds what it finds.

    An annealed evidence can be too low by any amount, but seldom too high. So only a higher one disputes it.
    """
    modes = with_maxima(target, route.search, random)
    run = None
    known = [route.weighing.covered]
    opinions = []
    if expected_calls(chains, route.weighing.covered) < budget.most_nested_beside_annealing:
        target.progress.begin("nested sampling", expected_calls(chains, route.weighing.covered))
        whole = explore(Integrand(target), chains, random)
        run = whole.run
        known.append(whole.draws)
        opinions.append(Estimate(NESTED, whole.draws.log_evidence, whole.error))
    annealed = anneal(target, modes, known, budget.effective_size // 2, random)
    if not annealed.draws.effective_size:
        raise SojournError("The likelihood is zero at nearly every point around its modes.")
    gaps = [
        other.log_evidence - annealed.draws.log_evidence for other in opinions if are_apart(other, annealed.estimate)
    ]
    is_disputed = max(gaps, default=0) > 0
    error = math.hypot(annealed.error, *gaps) if is_disputed else annealed.error
    is_confirmed = bool(opinions) and not gaps and opinions[0].error < VAGUE
    return Evidence(annealed.draws, error, [annealed.estimate, *opinions], run, is_disputed, is_confirmed)


def _explorations(
    target: Target, route: ImportanceRoute, chains: ChainPlan, is_first: bool, random: np.random.Generator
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
