"""Text files, workbooks and DataFrames as tables of cells."""

import ast
import csv
import io
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, islice
from pathlib import Path
from typing import TYPE_CHECKING

import charset_normalizer
import numpy as np

from ...base.errors import SojournError
from ...base.files import shown
from .cell_table import CellTable
from .cells import ABSENT, Column, is_missing, is_number
from .formulas import unworked_formula
from .header import SEARCHED_ROWS, find_header
from .names import folded, listed, require

if TYPE_CHECKING:
    import pandas as pd
    from python_calamine import CalamineSheet

type TableSource = str | os.PathLike[str] | pd.DataFrame

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_DELIMITERS = "\t;,"
_CHUNK_ROWS = 500  # few enough that rows die young, out of the garbage collector's way
_MAX_COLUMNS = 1000
_SHEET = ", sheet "


def file_and_sheet(source: str) -> tuple[str, str | None]:
    """From what messages call a table."""
    found = re.fullmatch(rf"(.*){_SHEET}('.*'|\".*\")", source)
    return (found[1], ast.literal_eval(found[2])) if found else (source, None)


def load_table(source: TableSource, *, sheet: str | None = None) -> CellTable:
    if "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        return _without_filler(_from_frame(source))
    if not isinstance(source, str | os.PathLike):
        raise SojournError(f"Data must be a file's path or a DataFrame, not {type(source).__name__}.")
    name = shown(source)
    try:
        content = Path(os.fsdecode(source)).expanduser().read_bytes()
    except (OSError, ValueError, RuntimeError) as error:
        cause = "only local files are read" if "://" in name else getattr(error, "strerror", error)
        raise SojournError(f"{name}: cannot read the file: {cause}.") from None
    is_workbook = content.startswith(_WORKBOOK_SIGNATURES)
    return _without_filler(_from_workbook(name, content, sheet) if is_workbook else _from_text(name, content))


def _from_frame(frame: "pd.DataFrame") -> CellTable:
    import pandas as pd

    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = []
    for header, series in frame.items():
        codes, cells = (series.map(str) if series.dtype == object else series).factorize(use_na_sentinel=False)
        gaps = np.asarray(pd.isna(cells))
        texts = ["" if gap else str(cell).strip() for cell, gap in zip(cells.tolist(), gaps, strict=True)]
        columns.append(Column(str(header).strip(), texts, codes))
    labels = frame.index.to_numpy()
    return CellTable("the DataFrame", labels if labels.dtype.kind == "i" else np.arange(len(frame)), columns)


def _from_text(name: str, content: bytes) -> CellTable:
    # With no sample to judge by, it takes a byte-order mark, or else the first encoding that fits the whole file.
    decoded = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    lines = io.StringIO(str(decoded.best()), newline=None)
    top = list(islice(lines, SEARCHED_ROWS))
    delimiter = max(_DELIMITERS, key=lambda delimiter: _delimiter_score(top, delimiter))
    return _from_rows(name, _records(name, chain(top, lines), delimiter), delimiter)


def _delimiter_score(lines: list[str], delimiter: str) -> tuple[object, ...]:
    header = find_header([line[:10_000].replace('"', "").split(delimiter) for line in lines])
    if header is None:
        return ()
    return header.likeness.has_time and header.width > 1, header.likeness, header.width


def _records(name: str, lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    row = line = 0
    try:
        for record in reader:
            if reader.line_num > line + 1 and _swallowed_a_row(record, delimiter):
                raise csv.Error("a quoted cell runs on into the next row")
            row = row + 1
            line = reader.line_num
            yield record
    except csv.Error as error:
        raise SojournError(f"{name}, row {row + 1}: not a row of a table ({error}). Check its quotes.") from None


def _swallowed_a_row(record: list[str], delimiter: str) -> bool:
    """Two lone quotes, such as ditto marks, make one cell of all that lies between them."""
    inside = (cell.replace("\n", delimiter).split(delimiter) for cell in record if "\n" in cell)
    return any(len(cells) > len(record) and any(is_number(cell.strip()) for cell in cells) for cells in inside)


def _from_workbook(name: str, content: bytes, wanted: str | None) -> CellTable:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if wanted is None:
            titles = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        else:
            titles = [require(wanted, [sheet.name for sheet in sheets], name, "a sheet")]
        grids = {title: _sheet_cells(book.get_sheet_by_name(title, load_merged_cells=False)) for title in titles}
    except CalamineError as error:
        raise SojournError(f"{name}: cannot read the workbook: {error}.") from None
    found = {title: find_header(grid[:SEARCHED_ROWS]) for title, grid in grids.items()}
    headers = {title: header for title, header in found.items() if header}
    titles = [title for title, header in headers.items() if header.likeness.has_time] or list(headers)
    if len(titles) > 1:
        raise SojournError(f"{name}: several sheets hold tables ({listed(titles)}). Choose one with the sheet option.")
    if not titles:
        raise SojournError(f"{name}: the workbook is empty.")
    place = f"{name}{_SHEET}{titles[0]!r}"
    cell = unworked_formula(content, titles[0])
    if cell:
        raise SojournError(f"{place}: the formula in {cell} has no stored value. Open the file in Excel, and save it.")
    return _from_rows(place, iter(grids[titles[0]]))


def _sheet_cells(sheet: "CalamineSheet") -> list[list[str]]:
    from python_calamine import CellError

    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return [[sys.intern(cell.value if isinstance(cell, CellError) else str(cell)) for cell in row] for row in rows]


def _from_rows(name: str, rows: Iterator[list[str]], delimiter: str = "") -> CellTable:
    top = list(islice(rows, SEARCHED_ROWS))
    header = find_header(top)
    if header is None:
        raise SojournError(f"{name}: the file is empty.")
    headers = [cell.strip() for cell in top[header.position]]
    if len(headers) > _MAX_COLUMNS:
        raise SojournError(f"{name}: {len(headers):,} columns are more than the limit of {_MAX_COLUMNS:,}.")
    first_row = header.position + 2
    columns = _encode(name, headers, chain(top[header.position + 1 :], rows), first_row)
    return CellTable(name, np.arange(len(columns[0].codes)) + first_row, columns, delimiter)


def _encode(name: str, headers: list[str], rows: Iterator[list[str]], first_row: int) -> list[Column]:
    """Turn rows into columns a chunk at a time, keeping each distinct cell once."""
    width = len(headers)
    seen: list[dict[str | None, int]] = [defaultdict(count().__next__) for _ in headers]
    codes = [[np.empty(0, np.int32)] for _ in headers]
    for chunk in iter(lambda: list(islice(rows, _CHUNK_ROWS)), []):
        even = [row if len(row) == width else _fitted(row, width, name, first_row + i) for i, row in enumerate(chunk)]
        for known, pieces, cells in zip(seen, codes, zip(*even, strict=True), strict=True):
            pieces.append(np.fromiter(map(known.__getitem__, cells), np.int32, len(cells)))
        first_row += len(chunk)
    return [
        Column(header, [ABSENT if text is None else text.strip() for text in known], np.concatenate(pieces))
        for header, known, pieces in zip(headers, seen, codes, strict=True)
    ]


def _fitted(row: list[str], width: int, name: str, number: int) -> Sequence[str | None]:
    if any(cell.strip() for cell in row[width:]):
        raise SojournError(
            f"{name}, row {number}: {len(row)} cells under a header of {width}. "
            "Name every column, and put quotes round a cell that holds the separator, such as a decimal comma."
        )
    return [*row[:width], *[None] * (width - len(row))]


def _without_filler(table: CellTable) -> CellTable:
    """Drop blank rows, and from a time course also rows of NA and a row of units under the header."""
    timed = any(folded(column.header) == "time" for column in table.columns)
    columns = table.columns
    kept = np.zeros(len(table.rows), bool)
    for column in table.columns:
        kept |= column.where(not is_missing(text) if timed else text.strip() for text in column.texts)
    if timed and kept.any():
        first = int(kept.argmax())
        cells = [column.text(first) for column in table.columns]
        kept[first] = any(is_number(cell) or cell[:1].isdigit() for cell in cells)
        if not kept[first]:
            columns = [replace(column, unit=cell.strip()) for column, cell in zip(columns, cells, strict=True)]
    if not kept.any():
        raise SojournError(f"{table.source}: there are no rows of data.")
    if kept.all():
        return table
    return CellTable(table.source, table.rows[kept], [column.take(kept) for column in columns], table.delimiter)
