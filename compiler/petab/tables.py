"""The rows of a problem's tables, each with its place for messages."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pydantic

from ...base.errors import SojournError, suggestion


@dataclass(frozen=True)
class TableRow:
    place: str
    cells: dict[str, str]

    def at(self, column: str) -> str:
        return f"{self.place}, column '{column}'"

    def given(self, column: str) -> str:
        """Empty where there is no value."""
        text = self.cells.get(column, "")
        return "" if text.casefold() == "nan" else text

    def text(self, column: str) -> str:
        if not self.given(column):
            problem = "the cell is blank" if column in self.cells else "there is no such column"
            raise SojournError(f"{self.at(column)}: {problem}.")
        return self.cells[column]

    def number(self, column: str, *, required: bool = True) -> float:
        if not required and not self.given(column):
            return math.nan
        try:
            return float(self.text(column))
        except SojournError:
            raise
        except ValueError:
            raise SojournError(f"{self.at(column)}: {self.cells[column]!r:.40} is not a number.") from None

    def chosen[Item](self, column: str, known: dict[str, Item], default: str = "") -> Item:
        """What the cell names."""
        name = self.given(column) or default or self.text(column)
        if name not in known:
            remedy = suggestion(name, known) or f"The choices are: {', '.join(known) or 'none':.200}."
            raise SojournError(f"{self.at(column)}: {name!r:.60} is not known. {remedy}")
        return known[name]


def local_path(folder: Path, name: object) -> Path:
    if "://" in str(name):
        raise SojournError(f"{name!s:.200}: only local files are read.")
    return folder / str(name)


def rows_of(folder: Path, names: Iterable[str] | None) -> Iterator[TableRow]:
    """They are numbered as a spreadsheet shows them."""
    for path in (local_path(folder, name) for name in names or ()):
        with blaming(str(path)):
            frame = pd.read_csv(
                path, sep="\t", dtype=str, na_filter=False, skip_blank_lines=False, encoding_errors="replace"
            )
        if not isinstance(frame.index, pd.RangeIndex):
            raise SojournError(f"{path}, row 2: it has more cells than the header.")
        headers = [header.strip() for header in frame.columns]
        for number, cells in enumerate(frame.fillna("").to_numpy().tolist(), 2):
            if any(cell.strip() for cell in cells):
                yield TableRow(f"{path}, row {number}", dict(zip(headers, map(str.strip, cells), strict=True)))


def by_id(rows: Iterable[TableRow], column: str) -> dict[str, TableRow]:
    found: dict[str, TableRow] = {}
    for row in rows:
        name = row.text(column)
        if not (name.isascii() and name.isidentifier()):
            raise SojournError(f"{row.at(column)}: {name!r:.60} is not made of letters, digits and underscores.")
        if found.setdefault(name, row).cells != row.cells:
            raise SojournError(f"{row.at(column)}: '{name}' is already given in {found[name].place}.")
    return found


@contextlib.contextmanager
def blaming(place: str) -> Iterator[None]:
    """Turns a library's complaint about the input into an error that names the place."""
    try:
        yield
    except SojournError:
        raise
    except OSError as error:
        raise SojournError(f"{place}: cannot read the file ({error.strerror}).") from None
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        column = f", column '{first['loc'][0]}'" if first["loc"] else ""
        raise SojournError(f"{place}{column}: {first['msg']:.300}.") from None
    except Exception as error:  # petab, its parser and YAML's each have their own
        message = " ".join(str(getattr(error, "message", None) or error).split())
        raise SojournError(f"{place}: {message.rstrip('.'):.300}.") from None
