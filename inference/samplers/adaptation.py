"""How the proposal of importance sampling grows, as the search, its own draws and nested runs find more."""

import math

import numpy as np

from ..likelihood.modes import Points
from ..likelihood.search import exact_modes, search_further, search_modes
from ..likelihood.target import Target
from .agreement import Agreement
from .draws import Estimate, Weighted, log_sum_exp
from .importance import THIN_SHARE, around_modes, extended, first_weighing, improved, missed
from .mixture import Mixture, around_prior

MOST_ROUNDS = 6  # of learning, between nested runs
GROWTH = 1.1  # of the draws in each round, so that a growing mixture has enough
SHOWING_A_TAIL = 2_000  # effective draws
LEAST_EFFICIENCY = 0.03  # below it, more draws are not worth their cost
LIGHTEST_STEP = 5.0  # a step of a climb counts if its mass is within so much of the evidence, in logarithms
MOST_STEPS = 16  # that become components at one time
TRAIL_SHARE = 0.15  # of the draws, for those together
LEFT_TO_FIND = 0.01  # the share of the mass that the last wave of a complete search may add
MOST_WAVES = 8


class ImportanceRoute:
    """The modes, the draws that have been learnt from, and the latest proposal with its draws."""

    def __init__(self, target: Target, starts: int, random: np.random.Generator, known: Weighted | None) -> None:
        self._target = target
        self._random = random
        self._lessons = [known] if known else []
        self.search = search_modes(target, starts, random)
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
