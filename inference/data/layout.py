"""Data as DataFrames, in the layout of the files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .sheet import Sheet

if TYPE_CHECKING:
    import pandas as pd


def summary_frame(
    time: ArrayLike,
    variables: Sequence[tuple[str, ...]],
    value: ArrayLike,
    error: ArrayLike | None = None,
    *,
    entries: np.ndarray | None = None,
) -> "pd.DataFrame":
    """A summary file's table, with a row for each of `variables`, or of the `entries` that index them.

    `other` is "" except for a covariance.
    """
    import pandas as pd

    kinds = ["mean" if len(entry) == 1 else "variance" if entry[0] == entry[1] else "covariance" for entry in variables]
    labels = {
        "statistic": kinds,
        "variable": [entry[0] for entry in variables],
        "other": [entry[1] if kind == "covariance" else "" for entry, kind in zip(variables, kinds, strict=True)],
    }
    rows = slice(None) if entries is None else entries
    texts = {name: pd.Index(column, dtype=str)[rows] for name, column in labels.items()}
    columns = {"time": np.asarray(time, float), **texts, "value": np.asarray(value, float)}
    return pd.DataFrame(columns if error is None else {**columns, "error": np.asarray(error, float)})


def sheet_frame(sheet: Sheet) -> "pd.DataFrame":
    import pandas as pd

    if sheet.estimates is not None and sheet.variable is not None:
        value, error = sheet.estimates.T
        known = None if np.isnan(error).all() else error
        frame = summary_frame(sheet.time, sheet.variables, value, known, entries=sheet.variable)
    else:
        frame = pd.DataFrame({"time": sheet.time})
    if sheet.replicate is not None:
        frame.insert(0, "replicate", replicate_labels(sheet)[sheet.replicate])
    return pd.concat([frame, pd.DataFrame(sheet.values, columns=list(sheet.names), copy=True)], axis=1)


def replicate_labels(sheet: Sheet) -> np.ndarray:
    """As integers, if they all are."""
    labels = np.array(sheet.replicates, object)
    return labels.astype(int) if all(label.isdecimal() and len(label) < 19 for label in sheet.replicates) else labels
