"""The layouts of DataFrames that several floors make."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    import pandas as pd

type Variables = tuple[str, ...]  # ("X",) is a mean or a value, ("X", "X") a variance, ("X", "Y") a covariance


def _statistic(variables: Variables) -> str:
    if len(variables) == 1:
        return "mean"
    return "variance" if variables[0] == variables[1] else "covariance"


def summary_frame(
    time: ArrayLike,
    variables: Sequence[Variables],
    value: ArrayLike,
    error: ArrayLike | None = None,
    *,
    entries: np.ndarray | None = None,
) -> "pd.DataFrame":
    """A summary file's table, with a row for each of `variables`, or of the `entries` that index them.

    `other` is "" except for a covariance.
    """
    import pandas as pd

    kinds = [_statistic(entry) for entry in variables]
    labels = {
        "statistic": kinds,
        "variable": [entry[0] for entry in variables],
        "other": [entry[1] if kind == "covariance" else "" for entry, kind in zip(variables, kinds, strict=True)],
    }
    rows = slice(None) if entries is None else entries
    texts = {name: pd.Index(column, dtype=str)[rows] for name, column in labels.items()}
    columns = {"time": np.asarray(time, float), **texts, "value": np.asarray(value, float)}
    return pd.DataFrame(columns if error is None else {**columns, "error": np.asarray(error, float)})


def named_apart(frame: "pd.DataFrame", taken: Iterable[str], suffix: str) -> "pd.DataFrame":
    """Columns that users named. A name that is taken gets the suffix."""
    return frame.rename(columns={name: name + suffix for name in taken})


def beside(left: "pd.DataFrame", right: "pd.DataFrame", suffix: str) -> "pd.DataFrame":
    """Our columns, then those that users named."""
    return left.join(named_apart(right, left, suffix))
