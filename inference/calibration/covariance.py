"""The covariance of one condition's statistics, from surrogate clones and the design of the real experiment."""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np

from ...base.errors import SojournError
from ...runtime.scores import Whitening
from ..data import Clones, Statistics, statistics
from ..observations.error_models import Gaussian, canonical_order

# Each variance is raised by this share. Without it, combinations of statistics that are almost certain at the pilot,
# and only there, would outweigh the rest.
RIDGE = 0.1
FEW_CLONES = 10
MOST_WIDENING = 1.15
MOST_ENTRIES = 1_500  # in one matrix; followed clones with more are used at fewer times
MOST_WEIGHTS = 30_000_000


def calibrated_gaussian(record: Statistics, counts: np.ndarray) -> Gaussian:
    """`counts` are the surrogates. The result's entries count in the canonical order."""
    from scipy.linalg.lapack import dtrtri

    order = canonical_order(record)
    blocks = list(_blocks(record))
    if sum(len(block) ** 2 for block in blocks) > 2 * MOST_WEIGHTS:
        raise SojournError(
            f"{len(order):,} statistics are too many to calibrate. Use --means-only, or --errors independent."
        )
    errors = []
    weights = []
    lengths = []
    for block in blocks:
        covariance = _covariance(record, order[block], counts)
        errors.append(np.sqrt(covariance.diagonal()))
        inverse, _ = dtrtri(np.linalg.cholesky(covariance / np.outer(errors[-1], errors[-1])), lower=True)
        weights.append((inverse / errors[-1])[np.tril_indices(len(block))])
        lengths.append(np.arange(1, len(block) + 1))
    entries = np.concatenate(blocks)
    whitening = Whitening(np.cumsum([0, *np.concatenate(lengths)]), np.concatenate(weights))
    return Gaussian(entries, record.value[order[entries]], np.concatenate(errors), whitening)


def _blocks(record: Statistics) -> Iterator[np.ndarray]:
    """Runs of entries, in order of time, between which no clone is shared."""
    real = record.clones
    assert real is not None
    times, when = np.unique(real.time, return_inverse=True)
    last = np.zeros(real.clone.max() + 1, int)
    reach = np.zeros(len(times), int)
    np.maximum.at(last, real.clone, when)
    np.maximum.at(reach, when, last[real.clone])
    ends = np.flatnonzero(np.maximum.accumulate(reach) == np.arange(len(times)))
    moment = np.searchsorted(times, np.sort(record.time))
    for first, end in itertools.pairwise(np.unique([0, *np.searchsorted(moment, ends, side="right")])):
        used = np.unique(moment[first:end])
        count = int(np.clip(MOST_ENTRIES * len(used) // (end - first), 1, len(used)))
        kept = used[np.linspace(len(used) - 1, 0, count).round().astype(int)]
        yield first + np.flatnonzero(np.isin(moment[first:end], kept))


def _covariance(record: Statistics, entries: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Exact for samples of any size, given the surrogates' moments; then what makes it robust."""
    real = record.clones
    assert real is not None
    distinct = np.unique(real.time)
    times, when = np.unique(record.time[entries], return_inverse=True)
    variables = [record.variables[entry] for entry in entries]
    a, b = (np.array([real.observables.index(names[end]) for names in variables]) for end in (0, -1))
    is_second = np.array([len(names) == 2 for names in variables])
    first = when * len(real.observables) + a
    second = when * len(real.observables) + b
    deviations = counts[:, np.searchsorted(distinct, times)].reshape(len(counts), -1)
    deviations = deviations - deviations.mean(axis=0)
    # What each clone adds to each statistic. A variance is corrected for the cells that were not counted.
    influence = deviations[:, first] * np.where(is_second, deviations[:, second] - (1 - real.fraction[a]) * (a == b), 1)
    influence -= influence.mean(axis=0)
    shared = _shared_clones(real, times, first, second)
    sigma = deviations.T @ deviations / len(counts)
    n = shared.diagonal()
    covariance = influence.T @ influence / len(counts) * shared / np.outer(n, n)
    crossed = sigma[first][:, first] * sigma[second][:, second] + sigma[first][:, second] * sigma[second][:, first]
    by_pair = is_second / (n * (n - 1))
    # The variance of a count of 0 or 1 is a curved function of its mean, and the curve would pass for information.
    # Adding the scatter that second moments have in normal samples covers it, at all times together.
    covariance += crossed * shared * np.outer(is_second / n, is_second / n)
    covariance += crossed * shared * (shared - 1) * np.outer(by_pair, by_pair)
    scale = real.fraction[a] * np.where(is_second, real.fraction[b], 1)
    covariance /= np.outer(scale, scale)
    floor = 1 / n if real.min_error is None else real.min_error
    # Where the pilot is far surer than the data, it is the pilot that is wrong.
    doubt = np.maximum(np.square(record.error[entries]) / 4 - covariance.diagonal(), 0)
    # The statistics of few clones have heavier tails than a normal law.
    widening = np.sqrt(np.minimum(1 + FEW_CLONES / n, MOST_WIDENING))
    covariance += np.diag(RIDGE * covariance.diagonal() + doubt)
    return covariance * np.outer(widening, widening) + np.diag(np.square(floor) * np.ones(len(n)))


def _shared_clones(real: Clones, times: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How many clones each two entries have in common."""
    rows = np.arange(np.searchsorted(real.time, times[0]), np.searchsorted(real.time, times[-1], side="right"))
    rows = rows[np.isin(real.time[rows], times)]
    _, clone = np.unique(real.clone[rows], return_inverse=True)
    present = np.zeros((clone.max() + 1, len(times), len(real.observables)), bool)
    present[clone, np.searchsorted(times, real.time[rows])] = ~np.isnan(real.counts[rows])
    shared = np.zeros((len(first), len(first)))
    for part in np.array_split(present.reshape(len(present), -1), len(present) // 4096 + 1):
        has = (part[:, first] & part[:, second]).astype(np.float32)
        shared += has.T @ has
    return shared


def repeated_misfits(
    record: Statistics, gaussian: Gaussian, counts: np.ndarray, repeats: int, random: np.random.Generator
) -> np.ndarray:
    """χ² of repeats of the experiment, each made of surrogates, about the surrogates' own moments."""
    real = record.clones
    assert real is not None
    _, when = np.unique(real.time, return_inverse=True)
    entries = canonical_order(record)[gaussian.entries]
    means_only = all(len(v) == 1 for v in record.variables)
    gaps = real.counts * 0.0

    def repeat() -> np.ndarray:
        drawn = random.integers(len(counts), size=real.clone.max() + 1)[real.clone]
        return statistics(dataclasses.replace(real, counts=counts[drawn, when] + gaps), means_only=means_only).value

    values = np.array([repeat()[entries] for _ in range(repeats)])
    residuals = gaussian.whitening.apply(values - values.mean(axis=0))
    return np.square(residuals).sum(axis=1) * (repeats / (repeats - 1))
