"""Sheets as the records that one model's likelihood takes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...base.errors import SojournError
from .binding import Circumstances, by_condition, in_model_spelling, stack
from .counting import Counting
from .counts import count_statistics, refuse_a_lone_fraction
from .names import require
from .origins import Origins
from .records import Clones, Condition, Measurements, Statistics
from .sheet import Sheet

_REMEDY = "Give the real standard error, or set a floor with --min-error (1/N for N clones is usual)."


def statistics_by_condition(
    sheets: Sequence[Sheet], counting: Counting, parameters: tuple[str, ...], columns: tuple[str, ...]
) -> tuple[Statistics, ...]:
    for sheet in sheets:
        if sheet.is_summary and counting.corrects:
            raise SojournError(
                f"{sheet.source}: a summary cannot be corrected for the counted fraction. Give the counts."
            )
    spelled = _spelled(sheets, counting.observables, parameters, columns)
    for sheet in spelled:
        refuse_a_lone_fraction(sheet, counting.observables)
    counts = by_condition((sheet for sheet in spelled if not sheet.is_summary), parameters, columns)
    records = [_with_positive_errors(record) for record in count_statistics(counts, counting)]
    fitted = (_fitted_rows(sheet, counting) for sheet in spelled if sheet.is_summary)
    records += [
        _summary(key, part) for key, parts in by_condition(fitted, parameters, columns).items() for part in parts
    ]
    return _shared(records)


def measurements_by_condition(
    sheets: Sequence[Sheet],
    observables: tuple[str, ...],
    parameters: tuple[str, ...],
    only_observed: frozenset[str],
    columns: dict[str, bool],
) -> tuple[Measurements, ...]:
    """Each of the `columns` of groups comes with whether it splits the conditions."""
    for sheet in sheets:
        if sheet.is_summary:
            raise SojournError(
                f"{sheet.source}: this is a summary file, but a model with noisy observe lines takes measurements: "
                "'time' and one column for each observable."
            )
    by_columns = defaultdict(list)
    for sheet in _spelled(sheets, observables, parameters, tuple(columns)):
        by_columns[tuple(sorted(only_observed.intersection(parameters, sheet.names)))].append(sheet)
    splitting = tuple(name for name in parameters if name not in only_observed)
    records = [
        _measurements(circumstances, parts, observables, by_row)
        for by_row, alike in by_columns.items()
        for circumstances, parts in by_condition(alike, splitting, tuple(filter(columns.get, columns))).items()
    ]
    return _shared([record for record in records if record.observables])


def _spelled(
    sheets: Sequence[Sheet], observables: tuple[str, ...], parameters: tuple[str, ...], columns: tuple[str, ...]
) -> list[Sheet]:
    in_order = sorted(sheets, key=lambda sheet: sheet.digest)
    return [in_model_spelling(sheet, observables, parameters, columns) for sheet in in_order]


def _shared[Record: Condition](records: list[Record]) -> tuple[Record, ...]:
    for record in records:
        _freeze(record)
    return tuple(sorted(records, key=lambda record: tuple(record.settings.items())))


def _measurements(
    circumstances: Circumstances, parts: list[Sheet], known: tuple[str, ...], by_row: tuple[str, ...]
) -> Measurements:
    observables, time, values = stack(parts, known)
    rows = np.lexsort([*values.T[::-1], time])
    rows = rows[~np.isnan(values[rows]).all(axis=1)]
    columns = {name: np.concatenate([part.column(name) for part in parts])[rows] for name in by_row}
    sides = np.zeros(values.shape, np.int8)
    for index, name in enumerate(observables):
        sides[:, index] = np.concatenate([part.side(name) for part in parts])
    settings = dict(circumstances.settings)
    groups = dict(circumstances.groups)
    origins = Origins(parts, rows)
    return Measurements(settings, time[rows], observables, values[rows], origins, columns, sides[rows], groups=groups)


def _with_positive_errors(record: Statistics) -> Statistics:
    if not record.error.all():
        index = int(record.error.argmin())
        raise SojournError(
            f"The counts of '{record.variables[index][0]}' at time {record.time[index]:g} give a standard error of "
            "zero, which a likelihood cannot use. Set --min-error above 0, or leave it out."
        )
    return record


def _fitted_rows(sheet: Sheet, counting: Counting) -> Sheet:
    """The rows to fit, with the model's spelling and order of variables, and their final errors."""
    assert sheet.variable is not None
    used, firsts, inverse = np.unique(sheet.variable, return_index=True, return_inverse=True)
    entries = [
        _positions(sheet.variables[index], counting.observables, f"{sheet.source}, row {sheet.rows[first]}")
        for index, first in zip(used, firsts, strict=True)
    ]
    distinct = sorted(set(entries), key=lambda entry: (len(entry), len(set(entry)), entry))
    variable = np.array([distinct.index(entry) for entry in entries])[inverse]
    variables = tuple(tuple(counting.observables[index] for index in entry) for entry in distinct)
    sheet = replace(sheet, variables=variables, variable=variable)
    if counting.means_only:
        sheet = sheet.take(np.array([len(entry) == 1 for entry in distinct])[variable])
        if not len(sheet.time):
            raise SojournError(f"{sheet.source}: only means are to be fitted, but the file has none.")
    return _floored(sheet, counting.min_error or 0.0)


def _positions(entry: tuple[str, ...], observables: tuple[str, ...], place: str) -> tuple[int, ...]:
    return tuple(sorted(observables.index(require(name, observables, place, "an observable")) for name in entry))


def _floored(sheet: Sheet, floor: float) -> Sheet:
    assert sheet.estimates is not None
    value, error = sheet.estimates.T
    if np.isnan(error).all():
        if not floor:
            raise SojournError(
                f"{sheet.source}: a fit needs standard errors. Add a column 'error', or set one with --min-error."
            )
        error = np.zeros(len(value))
    sheet.refuse(np.isnan(error), "error", "the standard error is missing. Give it, or remove the row.")
    error = np.maximum(error, floor)
    sheet.refuse(error == 0, "error", f"an error of zero would give this row infinite weight. {_REMEDY}")
    return replace(sheet, estimates=np.column_stack([value, error]))


def _summary(circumstances: Circumstances, part: Sheet) -> Statistics:
    assert part.variable is not None and part.estimates is not None
    part.refuse_repeats([part.variable], "statistic")
    order = np.lexsort([part.variable, part.time])
    variables = tuple(part.variables[index] for index in part.variable[order])
    value, error = part.estimates[order].T
    return Statistics(
        dict(circumstances.settings), part.time[order], variables, value, error, groups=dict(circumstances.groups)
    )


def _freeze(record: Condition | Clones) -> None:
    """Every model of a sweep shares these arrays."""
    for value in vars(record).values():
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
        elif isinstance(value, Clones):
            _freeze(value)
