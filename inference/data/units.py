"""Units in headers. Nothing is converted, so those that differ are refused."""

import re
import unicodedata
from collections.abc import Iterable

from ...base.errors import SojournError
from .cell_table import CellTable
from .cells import Column, is_missing
from .names import bare, folded, listed, quoted, unit
from .sheet import Sheet

_SAME = {
    "s": ("sec", "secs", "second"),
    "min": ("minute",),
    "h": ("hr", "hrs", "hour", "hpi"),
    "d": ("day", "dpi"),
    "w": ("wk", "wks", "week"),
    "cell": ("count", "n", "#", "number"),
}
_SHORT = {spelling: short for short, spellings in _SAME.items() for spelling in spellings}
_NO_UNIT = re.compile(r"\b(log|ln|lg|sd|sem?|std|stdev|cv|var|variance|err|error)(?![a-z])|±")


def _plain(text: str) -> str:
    text = re.sub(r"[\s.()\[\]]", "", unicodedata.normalize("NFKC", text)).casefold().replace("μ", "u")
    text = text.removesuffix("s") if len(text) > 3 else text
    return _SHORT.get(text, text)


def unit_of(table: CellTable, column: Column) -> str:
    """From its header, or from the row of units."""
    given = [text for text in (unit(column.header), column.unit) if not is_missing(text)]
    place = f"{table.source}, column {quoted(column.header)}"
    if len(set(map(_plain, given))) > 1:
        raise SojournError(f"{place}: the row under the header gives another unit, {quoted(column.unit)}. Keep one.")
    for text in given:
        found = _NO_UNIT.search(text.casefold())
        if found and found[0] not in folded(column.header):
            raise SojournError(
                f"{place}: {quoted(text)} is not a unit, so these are not values of {quoted(bare(column.header))} "
                "itself. Give the column a name of its own, without brackets, or remove it."
            )
    return given[0].strip("()[]") if given else ""


def refuse_mixed_rows(table: CellTable) -> None:
    for column in table.columns:
        if re.fullmatch(r"(time)?units?", folded(column.header)):
            units = [text for text in column.texts if not is_missing(text)]
            if len(set(map(_plain, units))) > 1:
                problem = f"column {quoted(column.header)} gives the rows different units ({listed(units)})"
                raise SojournError(f"{table.source}: {problem}, and nothing is converted. Give them all one.")


def refuse_mixed_files(sheets: Iterable[Sheet]) -> None:
    seen: dict[str, tuple[str, str]] = {}
    for sheet in sheets:
        for name, given in {"time": sheet.time_unit, **sheet.units}.items():
            if given:
                source, first = seen.setdefault(folded(name), (sheet.source, given))
                if _plain(first) != _plain(given):
                    raise SojournError(
                        f"{source} gives {quoted(name)} in {quoted(first)}, and {sheet.source} in {quoted(given)}. "
                        "Nothing is converted: give both in one unit."
                    )
