"""From a table of cells to a sheet: which kind of file it is, and what its reserved columns hold."""

import math
import re
from dataclasses import replace

import numpy as np

from ...base.errors import SojournError
from .cell_table import CellTable
from .cells import Column, is_missing, is_percentage, number, side
from .names import bare, distinct_keys, folded, listed, quoted, require
from .sheet import Sheet
from .units import refuse_mixed_rows, unit_of

_MAX_TIME = 1e30
_INFINITE = ("inf", "+inf", "infinity", "∞")
_STATISTICS = ("mean", "variance", "covariance")
_TOTALS = frozenset({"total", "totals", "grand total", "sum", "mean", "average", "avg", "median", "sd", "stdev", "sem"})
_DATED = re.compile(
    r"(?i)\d+([.,]\d+)?\s*(s|min|h|hrs?|hours?|d|days?|w|weeks?)?|(day|week|hour|t\s*=)\s*\d+([.,]\d+)?"
)
_SAME_TIME = 4e-15  # relatively; a spreadsheet shows 15 digits
_TYPED_DIGITS = 6


def clean(table: CellTable) -> Sheet:
    time = table.find("time")
    dated = [cell for column in table.columns for cell in re.split("[,;\t]", column.header) if _DATED.fullmatch(cell)]
    if time is None or len(dated) > 1:
        problem = "the times seem to run across the top" if len(dated) > 1 else "no column is named 'time'"
        headers = listed(column.header for column in table.columns)
        remedy = "Give each time its own rows, with a column 'time' and a column for each observable."
        if table.delimiter and len(table.columns) == 1 and not dated:
            remedy = "Cells must be separated by commas, semicolons or tabs."
        raise SojournError(f"{table.source}: {problem}. The header seems to be: {headers}. {remedy}")
    return (_summary(table, time) if _is_summary(table) else _counts_or_measurements(table, time)).sorted()


def _is_summary(table: CellTable) -> bool:
    """By its text columns, since an observable may be called `value`."""
    headers = [folded(column.header) for column in table.columns]
    telling = {"statistic", "variable"} if "value" in headers else {"statistic"}
    return any(folded(column.header) in telling and np.isnan(column.values).all() for column in table.columns)


def _counts_or_measurements(table: CellTable, time: Column) -> Sheet:
    replicate = table.find("replicate")
    refuse_mixed_rows(table)
    sheet = _numeric_columns(table, time, [replicate])
    if not sheet.names:
        reason = next(filter(None, sheet.ignored.values()), f"{table.source}:")
        raise SojournError(f"{reason} There is no column of counts or measurements beside 'time'.")
    if replicate is None or not any(replicate.texts):
        return sheet
    labels, index = _replicates(table, replicate)
    return replace(sheet, replicates=labels, replicate=index)


def _times(table: CellTable, time: Column) -> np.ndarray:
    """Infinity stands for the steady state."""
    is_steady = [text.casefold() in _INFINITE for text in time.texts]
    finite = ["0" if steady else text for text, steady in zip(time.texts, is_steady, strict=True)]
    times = table.numbers(replace(time, texts=finite) if any(is_steady) else time, complete=True)
    table.refuse(time, np.abs(times) > _MAX_TIME, f"is beyond the limit of {_MAX_TIME:g}.")
    return np.where(time.where(is_steady), np.inf, _as_meant(times))


def _as_meant(times: np.ndarray) -> np.ndarray:
    """Times that differ only by rounding become the one with the fewest digits."""
    distinct, inverse = np.unique(times, return_inverse=True)
    for index in np.flatnonzero((distinct.astype(np.float32) == distinct) & (distinct % 2**-_TYPED_DIGITS != 0)):
        typed = float(f"{distinct[index]:.{_TYPED_DIGITS}g}")
        if np.float32(typed) == distinct[index]:  # it has been through single precision
            distinct[index] = typed
    starts = np.flatnonzero(abs(np.diff(distinct, prepend=-np.inf)) > _SAME_TIME * abs(distinct))
    ends = np.append(starts[1:], len(distinct))
    for first, end in zip(starts[ends > starts + 1], ends[ends > starts + 1], strict=True):
        distinct[first:end] = min(distinct[first:end].tolist(), key=lambda time: len(repr(time)))
    return distinct[inverse]


def _numeric_columns(table: CellTable, time: Column, reserved: list[Column | None]) -> Sheet:
    """A sheet of the times and of every column without a reserved name."""
    times = _times(table, time)
    others = [column for column in table.columns if column is not time and column not in reserved]
    numeric, ignored = table.split(others)
    texts = [column for column in others if bare(column.header) in ignored]
    labels = {bare(column.header): _labels(column) for column in texts if any(map(str.strip, column.texts))}
    columns = {bare(column.header): column for column in others if column.header and np.isfinite(column.values).any()}
    sides = [columns[name].sides for name in numeric]
    return Sheet(
        source=table.source,
        rows=table.rows,
        time=times,
        time_unit=unit_of(table, time),
        names=tuple(numeric),
        values=np.column_stack([np.empty((len(times), 0)), *numeric.values()]),
        ignored=ignored,
        labels={name: values for name, (values, _) in labels.items()},
        label=np.column_stack([index for _, index in labels.values()]) if labels else None,
        sides=np.column_stack(sides) if any(map(np.any, sides)) else None,
        units={name: unit_of(table, columns[name]) for name in numeric},
    )


def _labels(column: Column) -> tuple[tuple[str, ...], np.ndarray]:
    values, index = np.unique([text.strip() for text in column.texts], return_inverse=True)
    return tuple(values.tolist()), index[column.codes]


def _replicates(table: CellTable, column: Column) -> tuple[tuple[str, ...], np.ndarray]:
    table.refuse(column, column.where(map(is_missing, column.texts)), "is a missing value, but every row needs an id.")
    totals = column.where(text.casefold().rstrip(":") in _TOTALS for text in column.texts)
    table.refuse(column, totals, "is a row worked out from the others, not a replicate. Remove it.")
    spelled = [_replicate_label(text) for text in column.texts]
    labels = sorted(sorted(set(spelled)), key=len)  # 9 before 10
    position = {label: index for index, label in enumerate(labels)}
    return tuple(labels), np.array([position[label] for label in spelled])[column.codes]


def _replicate_label(text: str) -> str:
    """7, 07 and 7.0 are one id, but 1.1 and 1.10 are two."""
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    value = math.nan if side(text) or is_percentage(text) else number(text)
    return str(int(value)) if value.is_integer() and abs(value) < 2**53 else text


def _summary(table: CellTable, time: Column) -> Sheet:
    statistic, variable, value = (_required(table, role) for role in ("statistic", "variable", "value"))
    other = table.find("other")
    error = table.find("error")
    sheet = _numeric_columns(table, time, [statistic, variable, other, value, error])
    values = table.numbers(value)
    errors = np.full(len(values), np.nan)
    if error is not None:
        errors = table.numbers(error)
        table.refuse(error, errors < 0, "is negative, which a standard error cannot be.")
    if np.isnan(values).all():
        raise SojournError(f"{table.source}: column {quoted(value.header)} holds no numbers.")
    variables, index = _variables(table, statistic, variable, other)
    sheet = replace(sheet, variables=variables, variable=index, estimates=np.column_stack([values, errors]))
    sheet.refuse_repeats([index, *sheet.values.T, *sheet.label_keys], "statistic")
    return sheet.take(~np.isnan(values))


def _required(table: CellTable, role: str) -> Column:
    column = table.find(role)
    if column is None:
        layout = "time, statistic, variable, other, value, error"
        raise SojournError(f"{table.source}: there is no column '{role}'. A summary file has the columns {layout}.")
    return column


def _variables(
    table: CellTable, statistic: Column, variable: Column, other: Column | None
) -> tuple[tuple[tuple[str, ...], ...], np.ndarray]:
    """The distinct entries in a canonical order, and each row's index among them."""
    codes = np.column_stack([column.codes for column in (statistic, variable, other) if column is not None])
    _, firsts, inverse = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    entries = [
        _entry(
            f"{table.source}, row {table.rows[i]}", statistic.text(i), variable.text(i), other.text(i) if other else ""
        )
        for i in firsts
    ]
    keys = distinct_keys({name for entry in entries for name in entry})
    entries = [tuple(sorted(entry, key=keys.__getitem__)) for entry in entries]
    distinct = sorted(set(entries), key=lambda entry: (len(entry), len(set(entry)), [keys[name] for name in entry]))
    position = {entry: index for index, entry in enumerate(distinct)}
    return tuple(distinct), np.array([position[entry] for entry in entries])[inverse.ravel()]


def _entry(place: str, statistic: str, variable: str, other: str) -> tuple[str, ...]:
    statistic = require(statistic.strip(), _STATISTICS, place, "a statistic")
    variable = bare(variable)
    other = bare(other)
    if not variable:
        raise SojournError(f"{place}: column 'variable' is empty.")
    if statistic == "covariance":
        if not other:
            raise SojournError(f"{place}: a covariance needs its second variable in column 'other'.")
        return variable, other
    if other != variable and not is_missing(other):
        raise SojournError(f"{place}: a {statistic} has one variable, but column 'other' holds {quoted(other)}.")
    return (variable,) if statistic == "mean" else (variable, variable)
