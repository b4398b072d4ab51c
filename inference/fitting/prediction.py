"""What parameter draws predict, and bands over those predictions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...api.model import Model
from ...compiler import noise
from ...runtime.memory import require_memory
from ...runtime.solver import DEFAULT_TOLERANCE, checked_times
from ...simulation.outputs import Wanted
from ...simulation.parameters import Constants, Params, bind
from ...simulation.solving import moment_program, rate_program
from ..data import Statistics, summary_frame
from ..likelihood.comparison import Scoring

if TYPE_CHECKING:
    import pandas as pd

QUANTILES = {
    "lower_95": 0.025,
    "lower_75": 0.125,
    "lower_50": 0.25,
    "median": 0.5,
    "upper_50": 0.75,
    "upper_75": 0.875,
    "upper_95": 0.975,
}


class Series(NamedTuple):
    settings: Constants
    band: str  # "curve" or "measurement"
    variables: tuple[str, ...]


Predictions = dict[Series, np.ndarray]  # (draws, times)


def bands(draws: np.ndarray) -> dict[str, np.ndarray]:
    """The mean and the quantiles over the first axis. Draws whose solve failed are left out."""
    sound = draws[~np.isnan(draws.reshape(len(draws), -1)).any(axis=1)]
    quantiles = np.quantile(sound if len(sound) else draws, list(QUANTILES.values()), axis=0)
    return {"mean": (sound if len(sound) else draws).mean(axis=0), **dict(zip(QUANTILES, quantiles, strict=True))}


def predictions(
    model: Model, scoring: Scoring, thetas: np.ndarray, times: Any, params: Params, random: np.random.Generator
) -> Predictions:
    """For each condition of the data, with `params` set on top."""
    found: Predictions = {}
    given = {} if params is None else {name: dict(model.with_params(params).overrides)[name] for name in params}
    for record in scoring.conditions(model):
        settings = record.settings | given
        signature, inputs, _ = bind(model.definition, dict(zip(model.parameters, thetas.T, strict=True)) | settings)
        layer, inputs = model.layer(signature), np.broadcast_to(inputs, (len(thetas), inputs.shape[1]))
        times = checked_times(times, layer.network.start)
        tolerance, label = scoring.tolerance or DEFAULT_TOLERANCE, tuple(settings.items())
        require_memory(48 * len(thetas) * len(times) * len(model.observables), f"Predicting at {len(times):,} times")
        if isinstance(record, Statistics):
            statistics = _statistics(model, record)
            program = moment_program(layer, statistics, scoring.closure, inputs.shape[1])
            solved = program(np.append(times, [record.time.min(), record.time.max()]), inputs, tolerance, None)
            curves = dict(zip(statistics, solved.transpose(2, 0, 1), strict=True))
            measured = {
                statistic: curves[statistic][:, :-2] + error * random.standard_normal((len(thetas), 1))
                for statistic, error in _standard_errors(scoring, record, times, curves).items()
            }
            curves = {statistic: curve[:, :-2] for statistic, curve in curves.items()}
        else:
            program, names, _ = rate_program(layer, Wanted(), True, inputs.shape[1])
            solved = program(times, inputs, tolerance, None).transpose(2, 0, 1)
            curves = {(name,): curve for name, curve in zip(names, solved, strict=False)}
            # The same random numbers at every time keep the bands smooth.
            seed, arguments = random.integers(2**63), np.moveaxis(solved[len(names) :], 2, 0)
            draws = [noise.draw_all(layer.network.noises, at, np.random.default_rng(seed)) for at in arguments]
            measured = {(name,): np.column_stack([at[name] for at in draws]) for name in draws[0]}
        for band, series in (("curve", curves), ("measurement", measured)):
            found |= {Series(label, band, variables): values for variables, values in series.items()}
    return found


def _statistics(model: Model, record: Statistics) -> tuple[tuple[str, ...], ...]:
    """Every mean; and where the data have second moments, those and every variance."""
    pairs = [statistic for statistic in record.variables if len(statistic) == 2]
    variances = [(name, name) for name in model.observables if pairs]
    return tuple(dict.fromkeys([*((name,) for name in model.observables), *variances, *pairs]))


def _standard_errors(
    scoring: Scoring, record: Statistics, times: np.ndarray, curves: Mapping[tuple[str, ...], np.ndarray]
) -> dict[tuple[str, ...], np.ndarray]:
    """Of a repeat of the experiment: the data's, interpolated; beyond their times, growing with the model's spread."""
    gaussian, known = scoring.error_model.gaussian(record), defaultdict(list)
    for entry, error in zip(gaussian.entries, gaussian.errors, strict=True):
        known[record.variables[entry]].append((record.time[entry], error))
    errors = {}
    for statistic, points in known.items():
        spreads = [np.sqrt(abs(curves[a, a])) if (a, a) in curves else abs(curves[a,]) for a in statistic]
        spread = np.nanmedian(np.prod(spreads, axis=0), axis=0)
        edge = np.select([times < record.time.min(), times > record.time.max()], spread[-2:], 0.0)
        growth = np.divide(spread[:-2], edge, out=np.ones(len(times)), where=edge > 0)
        errors[statistic] = np.interp(times, *np.transpose(sorted(points))) * growth
    return errors


def band_frame(parts: Iterable[Predictions], times: Any, *, noisy: bool) -> "pd.DataFrame":
    """Bands over the pooled draws, for each series that every part has."""
    import pandas as pd

    pooled: dict[Series, list[np.ndarray]] = defaultdict(list)
    for part in parts:
        for series, values in part.items():
            mirrored = series._replace(variables=series.variables[::-1])
            pooled[mirrored if mirrored in pooled else series].append(values)
    frames, most = [], max(map(len, pooled.values()))
    times = np.atleast_1d(np.asarray(times, float))
    for series, draws in pooled.items():
        if len(draws) == most:
            labels = summary_frame(times, [series.variables] * len(times), times).drop(columns="value")
            labels = labels.drop(columns=["statistic", "other"] * noisy)
            settings = pd.DataFrame(dict(series.settings), labels.index)
            columns = pd.DataFrame({"band": series.band, **bands(np.concatenate(draws))})
            frames.append(pd.concat([labels, settings, columns], axis=1))
    return pd.concat(frames, ignore_index=True)
