"""Data as DataFrames, in the layout of the files."""

from typing import TYPE_CHECKING

import numpy as np

from ...base.frames import summary_frame
from .cells import SIGNS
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
    values = pd.DataFrame(sheet.values, columns=list(sheet.names), copy=True)
    for name in (name for name in sheet.names if sheet.side(name).any()):
        cells = zip(sheet.side(name).tolist(), sheet.column(name).tolist(), strict=True)
        values[name] = [f"{SIGNS[side]}{value!r}" if side else value for side, value in cells]
    return pd.concat([frame, values], axis=1)


def replicate_labels(sheet: Sheet) -> np.ndarray:
    """As integers, if they all are."""
    labels = np.array(sheet.replicates, object)
    return labels.astype(int) if all(label.isdecimal() and len(label) < 19 for label in sheet.replicates) else labels
