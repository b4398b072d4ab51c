"""Data as DataFrames, in the layout of the files."""

from typing import TYPE_CHECKING

import numpy as np

from ...base.frames import summary_frame
from .sheet import Sheet

if TYPE_CHECKING:
    import pandas as pd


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
