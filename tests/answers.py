"""Independent answers: the chemical master equation and the forward moment equations, by matrix exponentials."""

import itertools

import numpy as np
from hypothesis import strategies as st
from scipy.linalg import expm


def statistic(frame, kind, variable, other=""):
    rows = (frame["statistic"] == kind) & (frame["variable"] == variable) & (frame["other"] == other)
    return frame.loc[rows, "value"].to_numpy()


def error(found, wanted):
    return np.max(np.abs(np.subtract(found, wanted)) / np.maximum(1, np.abs(wanted)))


def assert_sampled(runs, mean, variance):
    """The sample's mean and variance lie within 4.5 standard errors of the given ones."""
    count, squares = len(runs), np.square(runs - np.mean(runs, axis=0))
    assert (abs(np.mean(runs, axis=0) - mean) <= 4.5 * np.sqrt(np.abs(variance) / count) + 1e-6).all()
    slack = 4.5 * squares.std(axis=0) / np.sqrt(count) + 10 * np.maximum(variance, 1) / count
    assert (abs(squares.mean(axis=0) - variance) <= slack).all()


@st.composite
def networks(draw):
    """Initial counts, channels as (source or None, products, rate, steps), and whether the start is uniform."""
    size = draw(st.integers(1, 3))
    species = st.integers(0, size - 1)
    channel = st.tuples(
        st.none() | species | species,
        st.lists(species, max_size=2),
        st.sampled_from([0.2, 0.5, 0.9]),
        st.integers(1, 3),
    )
    channels = draw(st.lists(channel.filter(lambda c: c[0] is not None or c[1]), min_size=1, max_size=4))
    return draw(st.lists(st.integers(0, 4), min_size=size, max_size=size)), channels, draw(st.booleans())


def network_text(counts, channels, uniform):
    lines = [f"species S{s} = {count}" for s, count in enumerate(counts)] + ["start uniform"] * uniform
    for source, products, rate, steps in channels:
        right = " + ".join(f"S{s}" for s in products) or "0"
        lines.append(f"{'0' if source is None else f'S{source}'} -> {right} @ erlang({rate}, {steps})")
    return "\n".join(lines)


def moment_system(counts, channels, uniform):
    """The linear system of the hidden states' means and covariances, its start, and which states each species has."""
    owner, sizes, jumps = list(range(len(counts))), dict(enumerate(counts)), []
    for source, products, rate, steps in channels:
        if source is None:
            source, products = len(owner), [*products, len(owner)]
            sizes[source] = 1
            owner.append(source)
        path = [source, *range(len(owner), len(owner) + steps - 1)]
        owner += [source] * (steps - 1)
        jumps += [(a, [b], steps * rate) for a, b in itertools.pairwise(path)] + [(path[-1], products, steps * rate)]
    n, owner = len(owner), np.array(owner)
    drift, noise, mean, covariance = np.zeros((n, n)), np.zeros((n * n, n)), np.zeros(n), np.zeros((n, n))
    for source, products, rate in jumps:
        change = np.bincount(products, minlength=n) - np.eye(n)[source]
        drift[:, source] += rate * change
        noise[:, source] += rate * np.outer(change, change).ravel()
    for hub, size in sizes.items():
        shares = (owner == hub) / (owner == hub).sum() if uniform else np.eye(n)[hub]
        mean += size * shares
        covariance += size * (np.diag(shares) - np.outer(shares, shares))
    system = np.block([[drift, np.zeros((n, n * n))], [noise, np.kron(drift, np.eye(n)) + np.kron(np.eye(n), drift)]])
    return system, np.append(mean, covariance), owner == np.arange(len(counts))[:, None]


def network_moments(counts, channels, uniform, time):
    """The species' means and covariance matrix."""
    system, start, totals = moment_system(counts, channels, uniform)
    solved, n = expm(system * time) @ start, totals.shape[1]
    return totals @ solved[:n], totals @ solved[n:].reshape(n, n) @ totals.T


def master_equation(start, largest, jumps, time):
    """The mean and variance of one count, whose jumps are (change, propensity of the count)."""
    counts, generator = np.arange(largest + 1), np.zeros((largest + 1, largest + 1))
    for (change, propensity), count in itertools.product(jumps, counts):
        if 0 <= count + change <= largest:
            generator[count, [count + change, count]] += np.array([1, -1]) * propensity(count)
    chances = expm(generator * time)[start]
    return chances @ counts, chances @ counts**2 - (chances @ counts) ** 2
