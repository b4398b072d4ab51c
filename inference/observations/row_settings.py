"""Columns that only `observe` lines read. They may change from row to row, and still cost no solve."""

from collections.abc import Sequence

import numpy as np

from ...base.errors import SojournError
from ...compiler import graph, noise
from ...compiler.graph import Value
from ...simulation.parameters import as_inputs
from ...simulation.specification import Specification
from ..data import Measurements


class RowSettings:
    def __init__(self, model: Specification, records: Sequence[Measurements]) -> None:
        self._model = model
        self._records = records
        self.names = tuple(dict.fromkeys(name for record in records for name in record.by_row))
        self.of_curve: dict[str, set[str]] = {name: set() for name in model.observables}  # what each reads
        self._of_noise = dict(self.of_curve)
        if self.names:
            self._find_readers()

    def _find_readers(self) -> None:
        network = self._model.layer(as_inputs((*self.names, *self._model.declared))).network

        def read(*values: Value) -> set[str]:
            return {self.names[index] for index in graph.inputs_read(*values) if index < len(self.names)}

        self.of_curve = {name: read(value) for name, value in network.observables.items()}
        self._of_noise |= {name: read(noise.centre(line), *line.arguments) for name, line in network.noises.items()}

    def check(self) -> None:
        """A cell may be blank only where nothing reads it."""
        for record in self._records:
            for observable, values in zip(record.observables, record.values.T, strict=True):
                for name in sorted(self._of_noise[observable].intersection(record.by_row)):
                    for row in np.flatnonzero(np.isnan(record.by_row[name]) & ~np.isnan(values)).tolist():
                        raise SojournError(
                            f"{record.origins.place(row)}, column '{name}': the cell is blank, but the reading of "
                            f"{observable} needs it."
                        )
        for record in (record for record in self._records if changing_columns([record])):
            # As settings, the numbers get the model's own checks.
            columns = {name: graph.setting(column) for name, column in _filled_columns(record).items()}
            self._model.layer(as_inputs(self._model.declared) | columns)

    def moving(self, observable: str) -> dict[str, np.ndarray]:
        """The columns that its curve reads, over the rows of all the conditions. Infinite where a file has none."""
        return {
            name: np.concatenate(
                [record.by_row.get(name, np.full(len(record.time), np.inf)) for record in self._records]
            )
            for name in self.names
            if name in self.of_curve[observable]
        }

    def variants(self, record: Measurements) -> list[dict[str, float]]:
        """The settings of each distinct curve. A column that only the noise reads takes its median."""
        columns = _filled_columns(record)
        typical = {name: float(np.quantile(column, 0.5, method="lower")) for name, column in columns.items()}
        moving = [name for name in columns if any(name in names for names in self.of_curve.values())]
        rows = np.unique(np.column_stack([columns[name] for name in moving]), axis=0).tolist() if moving else [[]]
        return [record.settings | typical | dict(zip(moving, row, strict=True)) for row in rows]


def _filled(column: np.ndarray) -> np.ndarray:
    """With its first value in its blank cells."""
    return np.where(np.isnan(column), column[np.isnan(column).argmin()], column)


def _filled_columns(record: Measurements) -> dict[str, np.ndarray]:
    return {name: _filled(column) for name, column in record.by_row.items() if not np.isnan(column).all()}


def changing_columns(records: Sequence[Measurements]) -> list[str]:
    """Of records with the same columns: those that change within one of them."""
    return [
        name
        for name in records[0].by_row
        if any(np.fmin.reduce(record.by_row[name]) < np.fmax.reduce(record.by_row[name]) for record in records)
    ]


def as_values(records: Sequence[Measurements]) -> dict[str, Value]:
    """The columns that change are the first data of each row. The others are settings, which are read once."""
    values: dict[str, Value] = {name: graph.datum(place) for place, name in enumerate(changing_columns(records))}
    for name in records[0].by_row:
        each = np.array([np.fmin.reduce(record.by_row[name]) for record in records])
        if name not in values and not np.isnan(each).all():
            values[name] = graph.setting(_filled(each))
    return values
