"""Cells of text, and the numbers in them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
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
_LIMIT = re.compile(r"(<=|>=|[<>≤≥])\s*(.+)")
# Where a censored reading lies. One step is beyond its number, and two steps are at it or beyond.
SIGNS = {-2: "<=", -1: "<", 0: "", 1: ">", 2: ">="}
_SIDES = {sign: side for side, sign in SIGNS.items()} | {"≤": -2, "≥": 2}


def is_missing(text: str) -> bool:
    return text.casefold() in _MISSING


def number(text: str) -> float:
    """The finite number in a cell, with either decimal mark, or NaN. For a censored reading, it is the limit."""
    digits = _plain(_digits(text)).replace(",", ".").replace("−", "-")
    if not digits:
        return math.nan
    value = float(digits) + 0.0  # adding zero turns -0 into 0
    if not math.isfinite(value):
        return math.nan
    return float(Decimal(repr(value)) / 100) if is_percentage(text) else value


def side(text: str) -> int:
    limit = _LIMIT.fullmatch(text)
    return _SIDES[limit[1]] if limit and is_number(text) else 0


def is_percentage(text: str) -> bool:
    return text.endswith("%")


def _digits(text: str) -> str:
    if text[:1] in "<>≤≥":
        limit = _LIMIT.fullmatch(text)
        text = limit[2] if limit else text
    return text[:-1].rstrip() if is_percentage(text) else text


def _plain(text: str) -> str:
    """A number without the separators that can only be of thousands, as in 1 200 or 1,200.5. Empty for other text."""
    if text.isdecimal() or _NUMBER.fullmatch(text):
        return text
    grouped = _GROUPED.fullmatch(text)
    return grouped[1].replace(grouped[2], "") + (grouped[3] or "") if grouped else ""


def shows_decimal(mark: str, text: str) -> bool:
    return mark in _plain(_digits(text)) and not may_be_thousands(text)


def is_number(text: str) -> bool:
    return not math.isnan(number(text))


def may_be_thousands(text: str) -> bool:
    """Whether a cell reads as both a decimal and a grouped integer, as 1,234 does."""
    return _THOUSANDS.fullmatch(_digits(text)) is not None


@dataclass(frozen=True, eq=False)
class Column:
    """A column as its distinct cells and an index into them, so that each spelling is parsed once."""

    header: str
    texts: list[str]
    codes: np.ndarray  # (rows,)
    unit: str = ""  # from a row of units under the header

    @cached_property
    def _numbers(self) -> np.ndarray:
        return np.fromiter(map(number, self.texts), float, len(self.texts))

    @property
    def values(self) -> np.ndarray:
        """Each row's number, or NaN."""
        return self._numbers[self.codes]

    @cached_property
    def sides(self) -> np.ndarray:
        """Of each row, as in `SIGNS`; zero for a plain number."""
        return np.array([side(text) if text[:1] in "<>≤≥" else 0 for text in self.texts], np.int8)[self.codes]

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
        return Column(self.header, [self.texts[index] for index in used], codes, self.unit)
