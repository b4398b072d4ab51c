"""Tables and JSON, written so that users' text stays text."""

import json
import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def write_csv(frame: "pd.DataFrame", target: Any, *, missing: str = "") -> None:
    safe = frame.rename(columns=_as_text)
    for name in safe.columns:
        if safe[name].dtype.kind == "O" and any(_as_text(cell) is not cell for cell in safe[name].unique()):
            safe[name] = safe[name].map(_as_text)
    safe.to_csv(target, index=False, na_rep=missing, lineterminator="\n")


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(value: Any) -> str:
    """Strict JSON: null stands for a number that is not finite."""
    return json.dumps(_finite(value))
