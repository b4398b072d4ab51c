"""The data that users hold."""

import hashlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.display import Card
from ...base.options import CountOptions
from .archive import from_archive, to_archive
from .conditions import measurements_by_condition, statistics_by_condition
from .counting import checked_counting
from .groups import all_labels, row_labels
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
    columns: tuple[str, ...] = ()  # that the parameters of any model in a comparison are by
    _statistics: dict[Hashable, tuple[Statistics, ...]] = field(default_factory=dict, init=False)
    _measurements: dict[Hashable, tuple[Measurements, ...]] = field(default_factory=dict, init=False)
    _labels: dict[str, tuple[str, ...]] = field(default_factory=dict, init=False)

    @property
    def digest(self) -> str:
        """A hash of the cleaned content. File names, notes, and the order of files, rows and columns do not count."""
        return hashlib.sha256("".join(sorted(sheet.digest for sheet in self.sheets)).encode()).hexdigest()

    def grouped_by(self, columns: Iterable[str]) -> "Data":
        """With these columns too."""
        known = {folded(column): column for column in (*columns, *self.columns)}
        return self if len(known) == len(self.columns) else Data(self.sheets, tuple(sorted(known.values())))

    def labels(self, column: str) -> tuple[str, ...]:
        """Of the groups in a column."""
        if column not in self._labels:
            self._labels[column] = tuple(all_labels(self.sheets, column))
        return self._labels[column]

    def has_the_groups_of(self, other: "Data") -> bool:
        """Whether its rows, which must be the same, fall in the same groups of the other's columns."""

        def rows(data: Data) -> list[tuple[Any, ...]]:
            return sorted(
                (sheet.digest, *row)
                for sheet in data.sheets
                for row in zip(
                    sheet.distinct_rows.tolist(), *(row_labels(sheet, c) for c in other.columns), strict=True
                )
            )

        return not other.columns or rows(self) == rows(other)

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
            self._statistics[key] = statistics_by_condition(self.sheets, counting, parameters, self.columns)
        return self._statistics[key]

    def measurements(
        self,
        observables: tuple[str, ...],
        parameters: tuple[str, ...],
        only_observed: frozenset[str] = frozenset(),
        splitting: tuple[str, ...] = (),
    ) -> tuple[Measurements, ...]:
        """The same for noisy readings. Parameters that are `only_observed` may differ within a condition.

        So may groups, but for those of the `splitting` columns.
        """
        mentioned = self._mentioned(parameters)
        key = (observables, mentioned, only_observed.intersection(mentioned), splitting)
        if key not in self._measurements:
            columns = {column: folded(column) in map(folded, splitting) for column in self.columns}
            self._measurements[key] = measurements_by_condition(
                self.sheets, observables, parameters, only_observed, columns
            )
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
        return to_archive(self.sheets, self.columns)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Data":
        return cls(*from_archive(content))

    def __reduce__(self) -> tuple[Any, ...]:
        return Data, (self.sheets, self.columns)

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
        "censored": "" if sheet.sides is None else f"{np.count_nonzero(sheet.sides):,}",
        "text or empty": ", ".join(sheet.ignored),
    }
    return Card(f"Data from {sheet.source}", facts)
