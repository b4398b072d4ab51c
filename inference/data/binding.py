"""Giving a sheet's columns their meaning, and splitting its rows into conditions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...base.errors import SojournError
from ...simulation.parameters import Constants
from .groups import with_group_columns
from .names import match, quoted, require
from .sheet import Sheet


class Circumstances(NamedTuple):
    """What tells a condition from the others."""

    settings: Constants
    groups: tuple[tuple[str, str], ...] = ()  # a label for each column


def in_model_spelling(
    sheet: Sheet, observables: tuple[str, ...], parameters: tuple[str, ...], columns: tuple[str, ...] = ()
) -> Sheet:
    """The sheet with its columns in the model's spelling. Parameters may be by the `columns`."""
    sheet = with_group_columns(sheet, columns, (*observables, *parameters))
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
        if name in parameters:
            sheet.refuse(sheet.side(label) != 0, label, "this is a limit, and only a measurement can be censored.")
    for label, reason in sheet.ignored.items():
        meant = match(label, known, sheet.source)
        if meant is not None and meant not in names and (reason or meant in parameters):
            raise SojournError(reason or f"{sheet.source}: column {quoted(label)} sets a parameter, but is empty.")
    if not sheet.is_summary and all(name in parameters for name in names):
        raise SojournError(f"{sheet.source}: every column sets a parameter, and none is an observable.")
    return replace(sheet, names=names)


def by_condition(
    sheets: Iterable[Sheet], parameters: tuple[str, ...], columns: tuple[str, ...] = ()
) -> dict[Circumstances, list[Sheet]]:
    """The parts of bound sheets that belong to each condition, in order of the settings."""
    parts = defaultdict(list)
    for sheet in sheets:
        for circumstances, part in _split(sheet, sorted(set(sheet.names) & set(parameters)), columns):
            parts[circumstances].append(part)
    return dict(sorted(parts.items()))


def _split(sheet: Sheet, names: list[str], columns: tuple[str, ...]) -> Iterator[tuple[Circumstances, Sheet]]:
    if not names and not columns:
        yield Circumstances(()), sheet
        return
    for name in names:
        sheet.refuse(np.isnan(sheet.column(name)), name, "the cell is blank, but every row needs its condition.")
    codes = dict(zip(sheet.labels, sheet.label_keys, strict=True))
    values = np.column_stack([*map(sheet.column, names), *(codes[column] for column in columns)])
    order = np.lexsort(values.T)
    changes = np.flatnonzero((values[order[1:]] != values[order[:-1]]).any(axis=1)) + 1
    for rows in np.split(order, changes):
        settings = tuple(zip(names, values[rows[0]].tolist(), strict=False))
        groups = tuple((column, sheet.labels[column][codes[column][rows[0]]]) for column in columns)
        yield Circumstances(settings, groups), sheet.take(rows)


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
