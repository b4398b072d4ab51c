"""What parameter draws predict, and bands over those predictions."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...base.frames import Variables, beside, named_apart
from ...base.spelling import as_known
from ...runtime.memory import require_memory
from ...simulation.groups import NEW
from ...simulation.parameters import Params, bind
from ...simulation.solving import Batch
from ...simulation.specification import Specification
from ..data import Condition
from ..observations.protocol import Observations, Readings
from .new_groups import chosen_groups, in_new_groups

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
    settings: tuple[tuple[str, float | str], ...]  # and groups
    band: str  # "curve" or "measurement"
    variables: Variables


Predictions = dict[Series, np.ndarray]  # (draws, times)


def bands(draws: np.ndarray) -> dict[str, np.ndarray]:
    """The mean and the quantiles over the first axis. Draws whose solve failed are left out, unless all did."""
    is_sound = ~np.isnan(draws.reshape(len(draws), -1)).any(axis=1)
    if is_sound.any():
        draws = draws[is_sound]
    quantiles = np.quantile(draws, list(QUANTILES.values()), axis=0)
    return {"mean": draws.mean(axis=0), **dict(zip(QUANTILES, quantiles, strict=True))}


@dataclass(frozen=True, eq=False)
class Predictor:
    model: Specification
    observations: Observations
    tolerance: float

    def batch(self, thetas: np.ndarray, condition: Condition, times: ArrayLike) -> Batch:
        return self._batch(thetas[:, self.model.sources(condition.groups)], condition.settings, times)

    def _batch(self, thetas: np.ndarray, settings: dict[str, float], times: ArrayLike) -> Batch:
        """With a column for each declared parameter."""
        binding = bind(self.model.definition, dict(zip(self.model.declared, thetas.T, strict=True)) | settings)
        inputs = np.broadcast_to(binding.inputs, (len(thetas), binding.inputs.shape[1]))
        batch = Batch.checked(self.model.layer(binding.values), times, inputs, self.tolerance, None)
        count = len(batch.times)
        require_memory(48 * len(thetas) * count * len(self.model.observables), f"Predicting at {count:,} times")
        return batch

    def predictions(
        self, thetas: np.ndarray, times: ArrayLike, params: Params, random: np.random.Generator
    ) -> Predictions:
        """For each condition of the data, with `params` set on top. Those may also choose groups, or new ones."""
        variants = [(i, v) for i in range(len(self.observations.conditions)) for v in self.observations.variants(i)]
        chosen = chosen_groups(params, [variant.groups for _, variant in variants])
        numbers = {name: value for name, value in ({} if params is None else params).items() if name not in chosen}
        checked = dict(self.model.with_params(numbers).overrides)
        given = {as_known(name, checked): checked[as_known(name, checked)] for name in numbers}
        new = {column for column, label in chosen.items() if label is None}
        labels = {column: label or NEW for column, label in chosen.items()}
        found: Predictions = {}
        done = set()
        for index, variant in variants:
            groups = variant.groups | labels
            settings = variant.settings | given
            key = (*groups.items(), *settings.items())
            if key in done or any(label not in (None, variant.groups[column]) for column, label in chosen.items()):
                continue
            if new:  # the groups of the data then give one curve
                done.add(key)
            declared = in_new_groups(self.model, thetas[:, self.model.sources(variant.groups)], new, settings, random)
            batch = self._batch(declared, settings, times)
            curves, replicates = self.observations.curves_and_replicates(index, batch, random)
            for band, series in (("curve", curves), ("measurement", replicates)):
                for names, values in series.items():
                    unread = self.observations.unread(names) - given.keys()
                    shown = tuple(item for item in (groups | settings).items() if item[0] not in unread)
                    found[Series(shown, band, names)] = values
        return found

    def fitted_frame(self, theta: np.ndarray) -> "pd.DataFrame":
        """Each reading, its settings, and the model's value for it."""
        import pandas as pd

        frames = []
        for index, fitted in enumerate(self.observations.fitted(theta, self)):
            frame = self.observations.labelled(self.observations.readings(index))
            settings = pd.DataFrame(self.observations.settings_of_readings(index), frame.index)
            frames.append(beside(frame, settings, "_set").assign(fitted=fitted))
        return pd.concat(frames, ignore_index=True)


def band_frame(parts: Iterable[Predictions], times: ArrayLike, observations: Observations) -> "pd.DataFrame":
    """Bands over the pooled draws, for each series that every part has."""
    import pandas as pd

    pooled: dict[Series, list[np.ndarray]] = defaultdict(list)
    for part in parts:
        for series, values in part.items():
            mirrored = series._replace(variables=series.variables[::-1])
            pooled[mirrored if mirrored in pooled else series].append(values)
    times = np.atleast_1d(np.asarray(times, float))
    part_count = max(map(len, pooled.values()))
    frames = []
    for series, draws in pooled.items():
        if len(draws) == part_count:
            rows = Readings(times, [series.variables for _ in times], np.zeros(len(times)), None)
            labels = observations.labelled(rows).drop(columns="value")
            settings = pd.DataFrame(dict(series.settings), labels.index)
            columns = pd.DataFrame({"band": series.band, **bands(np.concatenate(draws))})
            frames.append(pd.concat([labels, named_apart(settings, [*labels, *columns], "_set"), columns], axis=1))
    return pd.concat(frames, ignore_index=True)
