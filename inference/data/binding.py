"""Giving a sheet's columns their meaning, and splitting its rows into conditions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ...base.errors import SojournError
from ...simulation.parameters import Constants
from .names import match, quoted, require
from .sheet import Sheet


def in_model_spelling(sheet: Sheet, observables: tuple[str, ...], parameters: tuple[str, ...]) -> Sheet:
    """The sheet with its columns in the model's spelling."""
    if sheet.is_summary:
        known = parameters
        what = "a fixed parameter, which any further column of a summary must be"
    else:
        known = (*observables, *parameters)
        what = "an observable or a fixed parameter"
    names = tuple(require(name, known, f"{sheet.source}, column {quoted(name)}", what) for name in sheet.names)
    for label, name in zip(sheet.names, names, strict=True):
        first = sheet.names[names.index(name)]
        if first != label:
            raise SojournError(f"{sheet.source}: the columns {quoted(first)} and {quoted(label)} both mean '{name}'.")
    for label, reason in sheet.ignored.items():
        meant = match(label, known, sheet.source)
        if meant is not None and meant not in names and (reason or meant in parameters):
            raise SojournError(reason or f"{sheet.source}: column {quoted(label)} sets a parameter, but is empty.")
    if not sheet.is_summary and all(name in parameters for name in names):
        raise SojournError(f"{sheet.source}: every column sets a parameter, and none is an observable.")
    return replace(sheet, names=names)


def by_condition(sheets: Iterable[Sheet], parameters: tuple[str, ...]) -> dict[Constants, list[Sheet]]:
    """The parts of bound sheets that belong to each condition, in order of the settings."""
    parts = defaultdict(list)
    for sheet in sheets:
        for settings, part in _split(sheet, sorted(set(sheet.names) & set(parameters))):
            parts[settings].append(part)
    return dict(sorted(parts.items()))


def _split(sheet: Sheet, names: list[str]) -> Iterator[tuple[Constants, Sheet]]:
    if not names:
        yield (), sheet
        return
    for name in names:
        sheet.refuse(np.isnan(sheet.column(name)), name, "the cell is blank, but every row needs its condition.")
    values = np.column_stack([sheet.column(name) for name in names])
    order = np.lexsort(values.T)
    changes = np.flatnonzero((values[order[1:]] != values[order[:-1]]).any(axis=1)) + 1
    for rows in np.split(order, changes):
        yield tuple(zip(names, values[rows[0]].tolist(), strict=True)), sheet.take(rows)


def stack(parts: list[Sheet], observables: tuple[str, ...]) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The observables that have values in these parts, and the times and values of all their rows."""
    measured = tuple(
        name
        for name in observables
        if any(name in part.names and not np.isnan(part.column(name)).all() for part in parts)
    )
    time = np.concatenate([part.time for part in parts])
    values = np.empty((len(time), len(measured)))
    for index, name in enumerate(measured):
        columns = [part.column(name) if name in part.names else np.full(len(part.time), np.nan) for part in parts]
        values[:, index] = np.concatenate(columns)
    return measured, time, values
