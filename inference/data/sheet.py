"""One file's cleaned content, before any model has given its columns a meaning."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...base.errors import SojournError
from .names import distinct_keys, folded, quoted


@dataclass(frozen=True, eq=False)
class Sheet:
    source: str
    rows: np.ndarray  # each row's number in the source
    time: np.ndarray
    time_unit: str
    names: tuple[str, ...]  # of the numeric columns without a reserved name
    values: np.ndarray  # (rows, names); NaN where missing
    ignored: dict[str, str]  # text columns, with the place of their first text; "" for an empty column
    # Counts and measurements with a `replicate` column.
    replicates: tuple[str, ...] = ()
    replicate: np.ndarray | None = None  # (rows,) into replicates
    # Summaries.
    variables: tuple[tuple[str, ...], ...] = ()  # as in Statistics, each once
    variable: np.ndarray | None = None  # (rows,) into variables
    estimates: np.ndarray | None = None  # (rows, 2): value and error
    # The text columns, with their values. Parameters may be by one of them, and the verdict tests the others.
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    label: np.ndarray | None = None  # (rows, labels) into each column's values
    sides: np.ndarray | None = None  # (rows, names), as in `Column`; None if no reading is censored
    units: dict[str, str] = field(default_factory=dict)  # by name

    def __post_init__(self) -> None:
        for array in self.arrays.values():
            array.flags.writeable = False

    def __reduce__(self) -> tuple[type["Sheet"], tuple[Any, ...]]:
        """Through the constructor, so that a copy is read-only too."""
        return Sheet, tuple(self.content.values())

    @property
    def is_summary(self) -> bool:
        return self.estimates is not None

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """The fields with an entry for each row."""
        return {name: value for name, value in self.content.items() if isinstance(value, np.ndarray)}

    @property
    def content(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def column(self, name: str) -> np.ndarray:
        return self.values[:, self.names.index(name)]

    def side(self, name: str) -> np.ndarray:
        if self.sides is None or name not in self.names:
            return np.zeros(len(self.time), np.int8)
        return self.sides[:, self.names.index(name)]

    def texts(self, column: str) -> np.ndarray | None:
        """Each row's label, if there is such a text column."""
        for position, (name, labels) in enumerate(self.labels.items()):
            if folded(name) == folded(column) and self.label is not None:
                return np.array(labels)[self.label[:, position]]
        return None

    @property
    def label_keys(self) -> list[np.ndarray]:
        return [] if self.label is None else list(self.label.T)

    def take(self, rows: np.ndarray) -> "Sheet":
        taken: dict[str, Any] = {name: array[rows] for name, array in self.arrays.items()}
        return replace(self, **taken)

    def sorted(self) -> "Sheet":
        """The rows in an order that depends on their content alone."""
        return self.take(np.lexsort([*self._keys(), *self.label_keys][::-1]))

    @cached_property
    def digest(self) -> str:
        """Of a sorted sheet."""
        spelling = distinct_keys({name for entry in self.variables for name in entry})
        variables = [[spelling[name] for name in entry] for entry in self.variables]
        labels = [sorted(distinct_keys(self.names).values()), self.replicates, variables]
        digest = hashlib.sha256(json.dumps(labels).encode())
        for key in self._keys():
            digest.update(key.astype("<f8").tobytes())
        return digest.hexdigest()

    @property
    def distinct_rows(self) -> np.ndarray:
        """Of a sorted sheet: a number for each row, which only its copies share."""
        keys = np.column_stack(self._keys())
        is_same = (keys[1:] == keys[:-1]) | (np.isnan(keys[1:]) & np.isnan(keys[:-1]))
        return np.append(0, np.cumsum(~is_same.all(axis=1)))

    def _keys(self) -> list[np.ndarray]:
        keys = [self.time, *(index for index in (self.replicate, self.variable) if index is not None)]
        names = sorted(self.names, key=distinct_keys(self.names).__getitem__)
        keys += map(self.column, names)
        keys += [] if self.sides is None else map(self.side, names)
        return keys if self.estimates is None else [*keys, *self.estimates.T]

    def refuse(self, flags: np.ndarray, column: str, problem: str) -> None:
        """Raise for the flagged row that comes first in the source."""
        if flags.any():
            raise SojournError(f"{self.source}, row {self.rows[flags].min()}, column {quoted(column)}: {problem}")

    def refuse_repeats(self, keys: Sequence[np.ndarray], what: str) -> None:
        """Raise if two rows agree in time and in all the keys."""
        keys = [*keys, self.time]
        order = np.lexsort(keys)
        repeats = np.logical_and.reduce([key[order[1:]] == key[order[:-1]] for key in keys])
        if repeats.any():
            pair = order[repeats.argmax() :][:2]
            first, second = np.sort(self.rows[pair])
            raise SojournError(
                f"{self.source}, row {second}: a duplicate of row {first}, with the same {what} at time "
                f"{self.time[pair[0]]:g}. Remove one, or tell conditions apart by a column that the model reads."
            )
