"""Where each row of a record came from, and the groups that its file puts it in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .names import folded
from .sheet import Sheet


@dataclass(frozen=True, eq=False)
class Origins:
    parts: Sequence[Sheet]
    rows: np.ndarray  # into the parts' rows, one part after another

    def place(self, row: int) -> str:
        ends = np.cumsum([len(part.time) for part in self.parts])
        index = int(np.searchsorted(ends, self.rows[row], side="right"))
        return f"{self.parts[index].source}, row {self.parts[index].rows[self.rows[row] - ends[index]]}"

    def values(self, column: str | None) -> np.ndarray:
        """Each row's text in a column, or its file for None."""
        return np.concatenate([_values(part, column) for part in self.parts])[self.rows]


def _values(part: Sheet, column: str | None) -> np.ndarray:
    if column is None:
        return np.full(len(part.time), part.source)
    if column == "replicate" and part.replicate is not None:
        return np.array(part.replicates)[part.replicate]
    texts = part.texts(column)
    return np.full(len(part.time), "") if texts is None else texts


def groupings(origins: Sequence[Origins], *, with_replicates: bool) -> dict[str, np.ndarray]:
    """For each way to group the rows of all the records: what users call the groups, and each row's group."""
    parts = [part for origin in origins for part in origin.parts]
    columns = {folded(name): name for part in parts for name in part.labels}
    if with_replicates and any(part.replicate is not None for part in parts):
        columns["replicate"] = "replicate"
    described: dict[str, str | None] = {f"the values of column '{name}'": name for name in columns.values()}
    if len({part.source for part in parts}) > 1:
        described["the files"] = None
    return {
        what: np.unique(np.concatenate([origin.values(column) for origin in origins]), return_inverse=True)[1]
        for what, column in described.items()
    }
