"""The main job, from a model's text and a summary to a ranking, against answers that use no part of Sojourn.

Their moments come from matrix exponentials of the forward equations, and their evidences from quadrature or from plain
importance sampling.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from answers import moment_system
from scipy import optimize, stats
from scipy.linalg import expm
from scipy.special import logsumexp, softmax

import sojourn

STEP, TIMES = 1.5, 4


@dataclass(frozen=True)
class Network:
    """One founder of species 0. Channel i, (source, products, steps), has the rate k{i} ~ uniform(0, widest)."""

    species: int
    channels: tuple
    widest: float = 1.0

    @property
    def text(self):
        lines = [f"species S{s} = {int(s == 0)}" for s in range(self.species)]
        for i, (source, products, steps) in enumerate(self.channels):
            right = " + ".join(f"S{s}" for s in products) or "0"
            lines += [f"k{i} ~ uniform(0, {self.widest})", f"S{source} -> {right} @ erlang(k{i}, {steps})"]
        return "\n".join(lines)

    def moments(self, rates):
        """For each row of rates and each time: the means, then the covariances' upper triangle."""
        counts = [int(s == 0) for s in range(self.species)]
        parts = [
            moment_system(counts, [(s, p, k, n) for (s, p, n), k in zip(self.channels, unit, strict=True)], False)
            for unit in np.eye(len(self.channels))
        ]
        _, start, totals = parts[0]
        step = expm(STEP * np.tensordot(rates, [system for system, _, _ in parts], 1))
        state, n, rows = np.tile(start, (len(rates), 1)), totals.shape[1], []
        for _ in range(TIMES):
            state = np.einsum("nij,nj->ni", step, state)
            covariances = totals @ state[:, n:].reshape(-1, n, n) @ totals.T
            rows += [state[:, :n] @ totals.T, covariances[:, *np.triu_indices(self.species)]]
        return np.hstack(rows)

    def summary(self, truth, share):
        """The moments at `truth`, with noise of about that share of their size."""
        means = [("mean", f"S{a}", "") for a in range(self.species)]
        pairs = itertools.combinations_with_replacement(range(self.species), 2)
        labels = means + [("covariance", f"S{a}", f"S{b}") for a, b in pairs]
        rows = [(STEP * (j + 1), *label) for j in range(TIMES) for label in labels]
        exact = self.moments(np.array([truth]))[0]
        error = share * (abs(exact) + 0.3)
        frame = pd.DataFrame(rows, columns=["time", "statistic", "variable", "other"])
        return frame.assign(value=np.random.default_rng(0).normal(exact, error), error=error)

    def log_likelihood(self, rates, data):
        moments = np.vstack([self.moments(part) for part in np.array_split(rates, len(rates) // 2000 + 1)])
        return stats.norm.logpdf(data["value"].to_numpy(), moments, data["error"].to_numpy()).sum(axis=1)

    def quadrature(self, data, points):
        """ln Z and the posterior means, by Gauss-Legendre rules over the whole prior. Two rules must agree."""
        found = []
        for count in (points * 3 // 4, points):
            nodes, weights = np.polynomial.legendre.leggauss(count)
            grid = np.array(list(itertools.product(range(count), repeat=len(self.channels))))
            rates = self.widest * (nodes[grid] + 1) / 2
            masses = self.log_likelihood(rates, data) + np.log(weights[grid] / 2).sum(axis=1)
            found.append(logsumexp(masses))
        assert found[0] == pytest.approx(found[1], abs=0.005)
        return found[1], softmax(masses) @ rates


def assert_fits(network, data, log_evidence, means):
    """As a fit on its own, and as a member of a selection."""
    model = sojourn.parse(network.text)
    for fit in (model.fit(data, seed=1), sojourn.select(model, data, seed=1).best):
        assert abs(fit.log_evidence - log_evidence) < min(4 * fit.log_evidence_error + 0.005, 0.1)
        assert fit.log_evidence_error <= 0.05
        summary = fit.summary()
        assert (abs(summary["mean"] - means) < 0.2 * summary["sd"]).all()


def division(steps):
    return Network(1, ((0, (0, 0), steps),))


ACTIVATION = Network(2, ((0, (1,), 2), (1, (1, 1), 3)))


def test_log_likelihoods():
    data = ACTIVATION.summary([0.5, 0.4], 0.05)
    rates = np.random.default_rng(1).uniform(0, 1, (50, 2))
    found = sojourn.parse(ACTIVATION.text).likelihood(data)(rates)
    assert found == pytest.approx(ACTIVATION.log_likelihood(rates, data), rel=2e-5, abs=1e-3)


@pytest.mark.parametrize("sampler", ["nested", "dynesty"])
def test_a_ranking_of_step_counts(sampler):
    data, steps = division(4).summary([0.4], 0.15), (2, 3, 4, 6)
    wanted = np.array([division(n).quadrature(data, 400)[0] for n in steps])
    space = sojourn.parse_space(f"vary n in {str(steps)[1:-1]}\n" + division("n").text)
    ranking = sojourn.select(space, data, seed=1, sampler=sampler)
    found = {fit.model.choices["n"]: fit.log_evidence for fit in ranking}
    assert list(found) == [steps[index] for index in np.argsort(-wanted)]
    assert [found[n] for n in steps] == pytest.approx(wanted, abs=0.06)
    assert [*ranking.marginals["n"].values()] == pytest.approx(softmax(wanted), abs=0.02)
    assert all(fit.log_evidence_error >= 0.003 for fit in ranking)


def test_activation_and_division():
    data = ACTIVATION.summary([0.5, 0.4], 0.15)
    assert_fits(ACTIVATION, data, *ACTIVATION.quadrature(data, 100))


def test_a_posterior_pressed_against_a_bound_of_the_prior():
    data, narrow = ACTIVATION.summary([0.6, 0.9], 0.1), replace(ACTIVATION, widest=0.25)
    log_evidence, means = narrow.quadrature(data, 100)
    assert means[0] > 0.249
    assert_fits(narrow, data, log_evidence, means)


def test_parallel_channels_with_mirror_images():
    network = Network(2, ((0, (1,), 2), (0, (1,), 2), (1, (), 1)), widest=1.5)
    data = network.summary([0.9, 0.15, 0.3], 0.12)
    log_evidence, means = network.quadrature(data, 48)
    assert means[0] == pytest.approx(means[1])
    assert_fits(network, data, log_evidence, means)


def test_a_lineage_with_five_rates():
    network = Network(3, ((0, (1,), 2), (1, (2,), 1), (0, (0, 0), 2), (1, (1, 1), 1), (2, (2, 2), 2)))
    truth = [0.4, 0.15, 0.2, 0.3, 0.4]
    data = network.summary(truth, 0.05)
    best = optimize.least_squares(lambda k: (network.moments(k[None])[0] - data["value"]) / data["error"], truth)
    proposal = stats.multivariate_t(best.x, np.linalg.inv(best.jac.T @ best.jac), df=8, seed=0)
    rates = proposal.rvs(10_000)
    possible = rates[((rates > 0) & (rates < 1)).all(axis=1)]
    masses = network.log_likelihood(possible, data) - proposal.logpdf(possible) - np.log(len(rates))
    assert np.square(softmax(masses)).sum() < 1 / 5000
    assert_fits(network, data, logsumexp(masses), softmax(masses) @ possible)
