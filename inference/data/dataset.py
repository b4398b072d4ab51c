"""The data that users hold."""

import hashlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ...base.display import Card
from .conditions import conditions
from .layout import sheet_frame
from .names import folded
from .options import Fraction, Options, checked_options
from .records import Condition
from .sheet import Sheet
from .storage import pack, unpack

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """Summaries, counts or measurements from one or more files, cleaned but not yet tied to a model."""

    sheets: tuple[Sheet, ...]
    _memo: dict[tuple[Options, tuple[str, ...], bool], tuple[Condition, ...]] = field(default_factory=dict, init=False)

    @property
    def digest(self) -> str:
        """A hash of the cleaned content. File names, notes, and the order of files, rows and columns do not count."""
        return hashlib.sha256("".join(sorted(sheet.digest for sheet in self.sheets)).encode()).hexdigest()

    def conditions(
        self,
        *,
        observables: tuple[str, ...],
        parameters: tuple[str, ...],
        noisy: bool,
        fraction: Fraction = None,
        min_error: float | None = None,
        means_only: bool = False,
    ) -> tuple[Condition, ...]:
        """The data for a model with these observables and fixed parameters, in order of the settings.

        Counts with the same settings are pooled, whatever their file; each summary file keeps its own records.
        The records are shared between calls, and their arrays are read-only.
        """
        options = checked_options(tuple(observables), fraction, min_error, means_only)
        headers = {folded(name) for sheet in self.sheets for name in (*sheet.names, *sheet.ignored)}
        key = options, tuple(sorted(name for name in parameters if folded(name) in headers)), noisy
        if key not in self._memo:
            self._memo[key] = conditions(self.sheets, options, tuple(parameters), noisy)
        return self._memo[key]

    def to_frame(self) -> "pd.DataFrame":
        """The cleaned rows in order of time. Several files are told apart by an outer level of the index."""
        import pandas as pd

        frames = [sheet_frame(sheet) for sheet in self.sheets]
        return frames[0] if len(frames) == 1 else pd.concat(frames, keys=range(len(frames)))

    def to_bytes(self) -> bytes:
        return pack(self.sheets)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Data":
        return cls(unpack(content))

    def __reduce__(self) -> tuple[type["Data"], tuple[tuple[Sheet, ...]]]:
        return Data, (self.sheets,)

    def __repr__(self) -> str:
        return "\n".join(_card(sheet).text() for sheet in self.sheets)

    def _repr_html_(self) -> str:
        return "".join(_card(sheet).html() for sheet in self.sheets)


def _card(sheet: Sheet) -> Card:
    times = np.unique(sheet.time)
    facts = {
        "kind": "summary" if sheet.is_summary else "counts or measurements",
        "rows": f"{len(sheet.time):,}",
        "times": f"{len(times):,}, from {times[0]:g} to {times[-1]:g} {sheet.time_unit}".strip(),
        "replicates": f"{len(sheet.replicates):,}" if sheet.replicates else "",
        "variables": ", ".join(dict.fromkeys(name for entry in sheet.variables for name in entry)),
        "columns": ", ".join(sheet.names),
        "missing": f"{gaps:,} of {sheet.values.size:,}" if (gaps := np.isnan(sheet.values).sum()) else "",
        "ignored": ", ".join(sheet.ignored),
    }
    return Card(f"Data from {sheet.source}", facts)
