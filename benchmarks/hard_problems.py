"""Posteriors with awkward shapes, and their evidences by quadrature."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logsumexp


class Problem(NamedTuple):
    text: str
    data: pd.DataFrame
    log_evidence: float


def midpoints(low, high, count):
    return low + (high - low) * (np.arange(count) + 0.5) / count


def log_mean(log_values):
    return float(logsumexp(log_values) - np.log(np.size(log_values)))


def scatter(count, sd):
    return np.random.default_rng(count).normal(0, sd, count)


def summed(curve, times, values, sd):
    return sum(stats.norm.logpdf(value, curve(time), sd) for time, value in zip(times, values, strict=True))


def aliased_rhythm():
    times = np.sort(np.random.default_rng(3).uniform(0, 10, 9))
    values = np.sin(7.3 * times + 1) + scatter(9, 0.25)
    text = "species X = 0\nw ~ uniform(0, 40)\np ~ uniform(0, 6.283185307)\nobserve y ~ normal(sin(w * t + p), 0.25)"
    rate, phase = np.ix_(midpoints(0, 40, 10_000), midpoints(0, 2 * np.pi, 200))
    heights = summed(lambda t: np.sin(rate * t + phase), times, values, 0.25)
    return Problem(text, pd.DataFrame({"time": times, "y": values}), log_mean(heights))


def thin_shell():
    priors = "".join(f"{name} ~ normal(0, 1)\n" for name in "abc")
    text = f"species X = 0\n{priors}observe y ~ normal(sqrt(a^2 + b^2 + c^2), 0.003)"
    radius = midpoints(1.9, 2.1, 2_000)
    heights = stats.chi.logpdf(radius, 3) + stats.norm.logpdf(2, radius, 0.003)
    return Problem(text, pd.DataFrame({"time": [0], "y": 2.0}), log_mean(heights) + np.log(0.2))


def chain_of_bananas():
    lines = [f"a{i} ~ normal(0, 1)" for i in range(5)]
    lines += [f"observe y{i} ~ normal(a{i + 1} - a{i}^2, 0.05)" for i in range(4)]
    grid = midpoints(-4, 4, 3_000)
    weights = stats.norm.pdf(grid) * 8 / len(grid)
    mass = weights
    for _ in range(4):
        mass = weights * (mass @ stats.norm.pdf(-0.5, grid - grid[:, None] ** 2, 0.05))
    data = pd.DataFrame({"time": [0], **{f"y{i}": -0.5 for i in range(4)}})
    return Problem("\n".join(["species X = 0", *lines]), data, float(np.log(mass.sum())))


def needle_on_a_slab():
    formula = "4.5 * exp(-((a - 0.31)^2 + (b - 0.77)^2) / 0.0002)"
    text = f"species X = 0\na ~ uniform(0, 1)\nb ~ uniform(0, 1)\nobserve y ~ normal({formula}, 1)"
    a, b = np.ix_(midpoints(0, 1, 2_500), midpoints(0, 1, 2_500))
    heights = stats.norm.logpdf(4, 4.5 * np.exp(-((a - 0.31) ** 2 + (b - 0.77) ** 2) / 0.0002))
    return Problem(text, pd.DataFrame({"time": [0], "y": 4.0}), log_mean(heights))


def two_clusters():
    values = np.array([1.0, 1.02, 0.99, 6.0, 6.3, 5.8, 6.1])
    text = "species X = 0\nm ~ uniform(-20, 20)\ns ~ loguniform(0.001, 10)\nobserve y ~ student_t(0.5, m, s)"
    centre, scale = np.ix_(midpoints(-20, 20, 40_000), np.exp(midpoints(np.log(0.001), np.log(10), 80)))
    heights = sum(stats.t.logpdf(value, 0.5, centre, scale) for value in values)
    return Problem(text, pd.DataFrame({"time": 0, "y": values}), log_mean(heights))


def unknown_dose_time():
    times = np.arange(1.0, 21)
    values = 3 * np.exp(-0.3 * (times - 11.4)) * (times > 11.4) + scatter(20, 0.1)
    text = "species X = 0\nT ~ uniform(0, 20)\nd ~ uniform(0, 50)\nX -> 0 @ 0.3\nat T: X = X + d\n"
    text += "observe X ~ normal(X, 0.1)"
    when, dose = np.ix_(midpoints(0, 20, 2_000), midpoints(0, 50, 2_000))
    heights = summed(lambda t: dose * np.exp(-0.3 * (t - when)) * (t >= when), times, values, 0.1)
    return Problem(text, pd.DataFrame({"time": times, "X": values}), log_mean(heights))


def flip_flop():
    times = np.array([0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 24])
    values = 10 * 1.5 / 1.4 * (np.exp(-0.1 * times) - np.exp(-1.5 * times)) + scatter(10, 0.3)
    text = (
        "species G = abs(d), C = 0\nd ~ normal(0, 100)\na ~ loguniform(0.01, 10)\ne ~ loguniform(0.01, 10)\n"
        "G' = -a * G\nC' = a * G - e * C\nobserve C ~ normal(C, 0.3)"
    )
    uptake, loss = np.ix_(*(np.exp(midpoints(np.log(0.01), np.log(10), count)) for count in (1_000, 1_002)))
    shapes = np.array([uptake * (np.exp(-loss * t) - np.exp(-uptake * t)) / (uptake - loss) for t in times])
    precision = np.square(shapes).sum(axis=0) / 0.09 + 1e-4
    pull = np.tensordot(values, shapes, 1) / 0.09
    # The dose is linear and normal, so it is integrated in closed form, over its positive half and twice.
    heights = 0.5 * (pull**2 / precision - np.log(precision * 1e4)) + stats.norm.logcdf(pull / np.sqrt(precision))
    constant = stats.norm.logpdf(values, 0, 0.3).sum() + np.log(2)
    return Problem(text, pd.DataFrame({"time": times, "C": values}), log_mean(heights) + constant)


def _decay(rate_text, priors, rate, log_density):
    times = np.linspace(1, 10, 10)
    values = 100 * np.exp(-rate * times) + scatter(10, 0.05)
    text = f"species X = 100\n{priors}X -> 0 @ {rate_text}\nobserve X ~ normal(X, 0.05)"
    rates = midpoints(0.9 * rate, 1.1 * rate, 20_000)
    heights = summed(lambda t: 100 * np.exp(-rates * t), times, values, 0.05) + log_density(rates)
    return Problem(text, pd.DataFrame({"time": times, "X": values}), log_mean(heights) + np.log(0.2 * rate))


def product_of_three():
    priors = "".join(f"{name} ~ uniform(0, 1)\n" for name in "abc")
    return _decay("a * b * c", priors, 0.05, lambda rate: np.log(np.log(rate) ** 2 / 2))


def sum_of_eight():
    names = [f"k{i}" for i in range(8)]
    priors = "".join(f"{name} ~ uniform(0, 1)\n" for name in names)
    return _decay(" + ".join(names), priors, 0.6, lambda rate: np.log(rate**7 / 5040))


def eight_groups():
    values = 2 + scatter(8, 1.0)
    lines = ["species X = 0\nm ~ normal(0, 5)\ns ~ loguniform(0.01, 100)"]
    lines += [f"e{i} ~ normal(0, 1)\nobserve y{i} ~ normal(m + s * e{i}, 0.05)" for i in range(8)]
    spreads = np.exp(midpoints(np.log(0.01), np.log(100), 1_000))
    heights = [stats.multivariate_normal.logpdf(values, cov=25 + (s**2 + 0.0025) * np.eye(8)) for s in spreads]
    data = pd.DataFrame({"time": [0], **{f"y{i}": value for i, value in enumerate(values)}})
    return Problem("\n".join(lines), data, log_mean(heights))


PROBLEMS = (
    aliased_rhythm,
    thin_shell,
    chain_of_bananas,
    needle_on_a_slab,
    two_clusters,
    unknown_dose_time,
    flip_flop,
    product_of_three,
    sum_of_eight,
    eight_groups,
)
