"""Reading data files and plain numeric tables."""

import warnings
from collections.abc import Sequence

import numpy as np

from ...base.errors import SojournError, SojournWarning
from ...simulation.trajectories import Trajectories
from .cells import is_number
from .cleaning import clean
from .dataset import Data
from .names import bare, listed, match
from .sheet import Sheet
from .sources import TableSource, load_table
from .units import refuse_mixed_files

type DataSource = TableSource | Data | Trajectories | list[DataSource] | tuple[DataSource, ...]


def read_data(source: DataSource, *, sheet: str | None = None) -> Data:
    """Read a local CSV, TSV or Excel file, a DataFrame, or a list of them.

    `sheet` names the worksheet, for workbooks in which several hold data.
    """
    if isinstance(source, Data):
        return source
    if isinstance(source, Trajectories):
        source = source.to_frame()
    if not isinstance(source, list | tuple):
        return Data((clean(load_table(source, sheet=sheet)),))
    if not source:
        raise SojournError("The list of data files is empty.")
    sheets = tuple(part for item in source for part in read_data(item, sheet=sheet).sheets)
    refuse_mixed_files(sheets)
    _warn_of_copies(sheets)
    return Data(sheets)


def read_table(source: TableSource, *, names: Sequence[str] = (), keep_text: bool = False) -> dict[str, np.ndarray]:
    """The numeric columns of a table without gaps, in its own order of rows and columns.

    A header that stands for one of `names` takes that spelling, and must head numbers. Other text columns are left out,
    or with `keep_text` put first.
    """
    table = load_table(source)
    if any(is_number(column.header) for column in table.columns):
        raise SojournError(f"{table.source}: there is no header. Name each column in the first row.")
    numeric, ignored = table.split(table.columns, complete=True, exact=names)
    columns = {match(label, names, table.source) or label: values for label, values in numeric.items()}
    if len(columns) < len(numeric):
        raise SojournError(f"{table.source}: two of the columns {listed(numeric)} mean the same name. Keep one.")
    for label, reason in ignored.items():
        if not columns or match(label, names, table.source) not in (None, *columns):
            raise SojournError(reason or f"{table.source}: column {listed([label])} is empty.")
    if not columns:
        raise SojournError(f"{table.source}: there is no column of numbers.")
    texts = [column for column in table.columns if keep_text and bare(column.header) in ignored]
    return {column.header: np.array(column.texts, object)[column.codes] for column in texts} | columns


def _warn_of_copies(sheets: tuple[Sheet, ...]) -> None:
    seen: dict[str, Sheet] = {}
    for sheet in sheets:
        if sheet.digest in seen and sheet.labels == seen[sheet.digest].labels:
            message = f"{sheet.source} holds the same data as {seen[sheet.digest].source}, which now count twice."
            warnings.warn(message, SojournWarning, stacklevel=3)
        seen[sheet.digest] = sheet
