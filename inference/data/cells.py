"""Cells of text, and the numbers in them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# Stands where a row ended early. Every real cell is stripped, so none equals it.
ABSENT = "\n"

_MISSING = frozenset(
    {"", ABSENT, "na", "n/a", "n.a.", "n.a", "#n/a", "#na", "#nv", "<na>", "nan", "nd", "n/d", "n.d.", "n.d"}
    | {"null", "none", "missing", "-", "--", "---", "–", "—", ".", "?"}
)
_NUMBER = re.compile(r"[-+−]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+−]?\d+)?")
_GROUPED = re.compile(r"([-+−]?[1-9]\d{0,2}([.,'’ \u00a0\u202f])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def is_missing(text: str) -> bool:
    return text.casefold() in _MISSING


def number(text: str) -> float:
    """The finite number in a cell, with either decimal mark, or NaN."""
    text = _plain(text)
    if not text:
        return math.nan
    value = float(text.replace(",", ".").replace("−", "-")) + 0.0  # adding zero turns -0 into 0
    return value if math.isfinite(value) else math.nan


def _plain(text: str) -> str:
    """A number without the separators that can only be of thousands, as in 1 200 or 1,200.5. Empty for other text."""
    if text.isdecimal() or _NUMBER.fullmatch(text):
        return text
    grouped = _GROUPED.fullmatch(text)
    return grouped[1].replace(grouped[2], "") + (grouped[3] or "") if grouped else ""


def shows_decimal(mark: str, text: str) -> bool:
    return mark in _plain(text) and not may_be_thousands(text)


def is_number(text: str) -> bool:
    return not math.isnan(number(text))


def may_be_thousands(text: str) -> bool:
    """Whether a cell reads as both a decimal and a grouped integer, as 1,234 does."""
    return _THOUSANDS.fullmatch(text) is not None


@dataclass(frozen=True, eq=False)
class Column:
    """A column as its distinct cells and an index into them, so that each spelling is parsed once."""

    header: str
    texts: list[str]
    codes: np.ndarray  # (rows,)

    @cached_property
    def _numbers(self) -> np.ndarray:
        return np.fromiter(map(number, self.texts), float, len(self.texts))

    @property
    def values(self) -> np.ndarray:
        """Each row's number, or NaN."""
        return self._numbers[self.codes]

    @cached_property
    def words(self) -> np.ndarray:
        """The rows that hold neither a number nor a missing value."""
        words = np.isnan(self._numbers)
        words[words] = [not is_missing(self.texts[index]) for index in np.flatnonzero(words)]
        return words[self.codes]

    def where(self, flags: Iterable[object]) -> np.ndarray:
        """A flag for each row, from a flag for each distinct cell."""
        return np.fromiter(map(bool, flags), bool, len(self.texts))[self.codes]

    def text(self, index: int) -> str:
        return self.texts[self.codes[index]]

    def take(self, rows: np.ndarray) -> "Column":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Column(self.header, [self.texts[index] for index in used], codes)
