"""A table of cells, and its columns as numbers."""

import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...base.errors import SojournError, SojournWarning
from .cells import ABSENT, Column, is_percentage, may_be_thousands, shows_decimal
from .names import bare, folded, quoted

_NOTES = frozenset({"note", "notes", "comment", "comments", "remark", "remarks"})
_DECORATED_NUMBER = re.compile(r"[<>~≈]?\s?\d[\d.,'’\s]*%?")


@dataclass(frozen=True, eq=False)
class CellTable:
    source: str  # what messages call it
    rows: np.ndarray  # numbered as a spreadsheet shows them
    columns: list[Column]
    delimiter: str = ""

    def place(self, column: Column, flags: np.ndarray) -> str:
        """Where the first flagged cell is."""
        label = quoted(column.header) if column.header else self.columns.index(column) + 1
        return f"{self.source}, row {self.rows[flags.argmax()]}, column {label}"

    def complaint(self, column: Column, flags: np.ndarray, problem: str) -> str:
        text = column.text(int(flags.argmax())).strip()
        return f"{self.place(column, flags)}: {quoted(text) if text else 'the empty cell'} {problem}"

    def refuse(self, column: Column, flags: np.ndarray, problem: str) -> None:
        if flags.any():
            raise SojournError(self.complaint(column, flags, problem))

    def find(self, role: str) -> Column | None:
        """The column with a reserved name. An exact header comes first."""
        exact = [column for column in self.columns if column.header == role]
        found = exact or [column for column in self.columns if folded(column.header) == role]
        if len(found) > 1:
            first, second = (quoted(column.header) for column in found[:2])
            raise SojournError(f"{self.source}: the columns {first} and {second} both mean '{role}'. Keep one.")
        return found[0] if found else None

    def numbers(self, column: Column, *, complete: bool = False, may_be_censored: bool = False) -> np.ndarray:
        """A column that must hold numbers. Missing values are NaN, unless it must be complete."""
        if not may_be_censored:
            self.refuse(column, column.sides != 0, "is a limit, and only a measurement can be censored.")
        self.refuse(column, column.words, "is not a number. Correct it, or remove the row.")
        if ABSENT in column.texts:
            place = self.place(column, column.where(text == ABSENT for text in column.texts))
            raise SojournError(f"{place}: the row ends before this column. Write NA for a missing value.")
        for mark in self._doubtful_marks:
            self.refuse(
                column,
                column.where(mark in text and may_be_thousands(text) for text in column.texts),
                f"is ambiguous: '{mark}' may mark decimals or thousands. "
                "Remove a thousands separator, or add a zero to the decimals.",
            )
        values = column.values
        if any(map(is_percentage, column.texts)):
            is_bare = column.where(not is_percentage(text) for text in column.texts) & (abs(values) > 1)
            self.refuse(column, is_bare, "has no % sign, but others in its column do. Write them all alike.")
        if complete:
            self.refuse(column, np.isnan(values), "is a missing value, but every row needs one here.")
        return values

    def split(
        self, columns: list[Column], *, complete: bool = False, exact: Collection[str] = ()
    ) -> tuple[dict[str, np.ndarray], dict[str, str]]:
        """The numeric columns by name; and for each other column, why it cannot serve as numbers.

        The brackets of a header among the `exact` names hold no unit.
        """
        numeric: dict[str, np.ndarray] = {}
        ignored: dict[str, str] = {}
        for column in columns:
            name = column.header if column.header in exact else bare(column.header)
            if not _is_numeric(column):
                ignored[name] = self._why_ignored(column)
            elif not self._is_row_index(column):
                self._check_name(column, taken=name in numeric)
                numeric[name] = self.numbers(column, complete=complete, may_be_censored=not complete)
        return numeric, {name: reason for name, reason in ignored.items() if name and name not in numeric}

    @cached_property
    def _doubtful_marks(self) -> str:
        """The marks that the rest of the table does not show to be decimal."""
        columns = [column for column in self.columns if folded(column.header) != "replicate" and _is_numeric(column)]
        comma, point = (
            any(shows_decimal(mark, text) for column in columns for text in column.texts if mark in text)
            for mark in ",."
        )
        point_is_usual = not comma and (point or self.delimiter != ";")
        return ("" if comma and not point else ",") + ("" if point_is_usual else ".")

    def _why_ignored(self, column: Column) -> str:
        """Empty for a column without values."""
        if not column.words.any():
            return ""
        reason = self.complaint(column, column.words, "is not a number.")
        if folded(column.header) not in _NOTES and any(map(_DECORATED_NUMBER.fullmatch, column.texts)):
            warnings.warn(f"{reason} The column is taken for notes, and ignored.", SojournWarning, stacklevel=2)
        return reason

    def _is_row_index(self, column: Column) -> bool:
        """pandas and R write row numbers in a first column without a name."""
        unnamed = column.header in ("", "Unnamed: 0")
        return (
            unnamed
            and column is self.columns[0]
            and len(column.texts) == len(self.rows)
            and all(map(str.isdecimal, column.texts))
        )

    def _check_name(self, column: Column, *, taken: bool) -> None:
        name = bare(column.header)
        if not name:
            self.refuse(column, ~np.isnan(column.values), "is in a column without a name. Name it, or remove it.")
        if taken:
            raise SojournError(f"{self.source}: two columns are named {quoted(name)}. Keep one.")
        if name[0] in "=+-@":  # names are written out again, where a spreadsheet would run these
            raise SojournError(f"{self.source}: the column name {quoted(name)} starts like a formula. Rename it.")


def _is_numeric(column: Column) -> bool:
    numbers = int(np.isfinite(column.values).sum())
    words = int(column.words.sum())
    return numbers >= max(1, words) and folded(column.header) not in _NOTES
