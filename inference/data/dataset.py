"""The data that users hold."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ...base.display import Card
from ...base.options import CountOptions
from .archive import from_archive, to_archive
from .conditions import measurements_by_condition, statistics_by_condition
from .counting import checked_counting
from .layout import sheet_frame
from .names import folded
from .records import Measurements, Statistics
from .sheet import Sheet

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """Summaries, counts or measurements from one or more files, cleaned but not yet tied to a model."""

    sheets: tuple[Sheet, ...]
    _statistics: dict[Hashable, tuple[Statistics, ...]] = field(default_factory=dict, init=False)
    _measurements: dict[Hashable, tuple[Measurements, ...]] = field(default_factory=dict, init=False)

    @property
    def digest(self) -> str:
        """A hash of the cleaned content. File names, notes, and the order of files, rows and columns do not count."""
        return hashlib.sha256("".join(sorted(sheet.digest for sheet in self.sheets)).encode()).hexdigest()

    def statistics(
        self, observables: tuple[str, ...], parameters: tuple[str, ...], options: CountOptions
    ) -> tuple[Statistics, ...]:
        """Counts and summaries, for a model with these observables and fixed parameters, in order of the settings.

        Counts with the same settings are pooled, whatever their file; each summary file keeps its own records.
        The records are shared between calls, and their arrays are read-only.
        """
        counting = checked_counting(observables, options)
        key = (counting, self._mentioned(parameters))
        if key not in self._statistics:
            self._statistics[key] = statistics_by_condition(self.sheets, counting, parameters)
        return self._statistics[key]

    def measurements(
        self, observables: tuple[str, ...], parameters: tuple[str, ...], only_observed: frozenset[str] = frozenset()
    ) -> tuple[Measurements, ...]:
        """The same for noisy readings. Parameters that are `only_observed` may differ within a condition."""
        mentioned = self._mentioned(parameters)
        key = (observables, mentioned, only_observed.intersection(mentioned))
        if key not in self._measurements:
            self._measurements[key] = measurements_by_condition(self.sheets, observables, parameters, only_observed)
        return self._measurements[key]

    def _mentioned(self, parameters: tuple[str, ...]) -> tuple[str, ...]:
        headers = {folded(name) for sheet in self.sheets for name in (*sheet.names, *sheet.ignored)}
        return tuple(sorted(name for name in parameters if folded(name) in headers))

    def to_frame(self) -> "pd.DataFrame":
        """The cleaned rows in order of time. Several files are told apart by an outer level of the index."""
        import pandas as pd

        frames = [sheet_frame(sheet) for sheet in self.sheets]
        return frames[0] if len(frames) == 1 else pd.concat(frames, keys=range(len(frames)))

    def to_bytes(self) -> bytes:
        return to_archive(self.sheets)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Data":
        return cls(from_archive(content))

    def __reduce__(self) -> tuple[type["Data"], tuple[tuple[Sheet, ...]]]:
        return Data, (self.sheets,)

    def __repr__(self) -> str:
        return "\n".join(_card(sheet).text() for sheet in self.sheets)

    def _repr_html_(self) -> str:
        return "".join(_card(sheet).html() for sheet in self.sheets)


def _card(sheet: Sheet) -> Card:
    times = np.unique(sheet.time)
    gaps = np.isnan(sheet.values).sum()
    facts = {
        "kind": "summary" if sheet.is_summary else "counts or measurements",
        "rows": f"{len(sheet.time):,}",
        "times": f"{len(times):,}, from {times[0]:g} to {times[-1]:g} {sheet.time_unit}".strip(),
        "replicates": f"{len(sheet.replicates):,}" if sheet.replicates else "",
        "variables": ", ".join(dict.fromkeys(name for entry in sheet.variables for name in entry)),
        "columns": ", ".join(sheet.names),
        "missing": f"{gaps:,} of {sheet.values.size:,}" if gaps else "",
        "ignored": ", ".join(sheet.ignored),
    }
    return Card(f"Data from {sheet.source}", facts)
