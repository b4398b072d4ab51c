"""The data beside what the best fit makes of them."""

from typing import TYPE_CHECKING

import numpy as np

from ...base.export import beside
from ..data import Statistics, summary_frame
from .prediction import Series, predictions

if TYPE_CHECKING:
    import pandas as pd

    from ...api.fit import Fit


def residual_frame(fit: "Fit") -> "pd.DataFrame":
    import pandas as pd

    records, best = fit.likelihood.conditions, np.array([[fit.best_fit[name] for name in fit.parameters]])
    times = np.unique(np.concatenate([record.time for record in records]))
    curves = predictions(fit.model, fit.scoring, best, times, None, fit.random())
    frames = []
    for record in records:
        if isinstance(record, Statistics):
            used = fit.errors.gaussian(record)
            variables, time = [record.variables[entry] for entry in used.entries], record.time[used.entries]
            frame = summary_frame(time, variables, used.values, used.errors)
        else:
            rows, columns = np.nonzero(~np.isnan(record.values))
            variables, time = [(record.observables[column],) for column in columns], record.time[rows]
            frame = summary_frame(time, variables, record.values[rows, columns]).drop(columns=["statistic", "other"])
        label, places = tuple(record.settings.items()), np.searchsorted(times, time)
        fitted = [curves[Series(label, "curve", names)][0, at] for names, at in zip(variables, places, strict=True)]
        frames.append(beside(frame, pd.DataFrame(record.settings, frame.index), "_set").assign(fitted=fitted))
    table = pd.concat(frames, ignore_index=True)
    gaps = table["value"] - table["fitted"]
    if fit.model.is_noisy:  # each family of noise has its own way to standardise
        return table.assign(residual=np.copysign(fit.likelihood.exact(best, residuals=True)[0, :-1], gaps))
    return table.assign(residual=gaps / table["error"])
