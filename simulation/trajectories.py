"""Simulated values over time, by name."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..base.errors import suggestion

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Trajectories(Mapping[str, np.ndarray]):
    """`result["X"]` is an array with a column for each time, and a row for each run or set of parameters if many."""

    times: np.ndarray
    arrays: dict[str, np.ndarray]
    columns: tuple[str, ...]  # those that a data file would hold; unobserved species are in `arrays` too

    def __getitem__(self, name: str) -> np.ndarray:
        if name == "time":
            return self.times
        if name not in self.arrays:
            raise KeyError(f"No output is named '{name}'. {suggestion(str(name), self.arrays)}")
        return self.arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrays)

    def __len__(self) -> int:
        return len(self.arrays)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Trajectories)
            and self.keys() == other.keys()
            and all(np.array_equal(self[name], other[name]) for name in ("time", *self))
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.arrays[self.columns[0]].shape

    def to_frame(self) -> "pd.DataFrame":
        """In the layout of a data file. Runs are numbered from 1, in the column `replicate`."""
        import pandas as pd

        labels = {"time": np.broadcast_to(self.times, self.shape).ravel()}
        if len(self.shape) == 2:
            labels = {"replicate": np.arange(1, self.shape[0] + 1).repeat(len(self.times)), **labels}
        return pd.DataFrame(labels | {name: self.arrays[name].ravel() for name in self.columns})

    def __repr__(self) -> str:
        return repr(self.to_frame())

    def _repr_html_(self) -> str:
        return self.to_frame()._repr_html_()
