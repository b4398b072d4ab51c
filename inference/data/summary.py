"""Counts as a summary file."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...base.errors import SojournError
from ...base.frames import summary_frame
from ...base.options import CountOptions, spread_options
from .binding import by_condition, in_model_spelling
from .counting import checked_counting
from .counts import count_statistics, refuse_a_lone_fraction
from .names import match, require
from .reading import DataSource, read_data
from .sheet import Sheet

if TYPE_CHECKING:
    import pandas as pd


@spread_options
def summarize(counts: DataSource, *, options: CountOptions, by: str | Sequence[str] = ()) -> "pd.DataFrame":
    """Means, variances and covariances at each time, with standard errors, in the layout of a summary file.

    `fraction` is the share of the cells that was counted, for all observables or by name. `min_error` replaces the
    floor of 1/N on errors. `by` names the columns that tell conditions apart; every other one is an observable.
    """
    import pandas as pd

    sheets, observables, settings, columns = named_counts(counts, [by] if isinstance(by, str) else by)
    if clash := {"statistic", "variable", "other", "value", "error"}.intersection(settings + columns):
        raise SojournError(f"A summary file has its own column '{min(clash)}'. Rename that condition.")
    counting = checked_counting(observables, options)
    frames = []
    conditions = by_condition(sorted(sheets, key=lambda sheet: sheet.digest), settings, columns)
    for result in count_statistics(conditions, counting):
        frames.append(summary_frame(result.time, result.variables, result.value, result.error))
        for name in settings + columns:
            frames[-1][name] = result.groups.get(name) or result.settings[name]
    return pd.concat(frames, ignore_index=True)


class NamedCounts(NamedTuple):
    sheets: list[Sheet]  # in one spelling
    observables: tuple[str, ...]
    settings: tuple[str, ...]  # the numeric columns that tell conditions apart
    columns: tuple[str, ...]  # and the text ones


def named_counts(counts: DataSource, splitting: Iterable[str]) -> NamedCounts:
    """As they are read without a model."""
    sheets = read_data(counts).sheets
    labels = list(dict.fromkeys(splitting))
    columns = tuple(label for label in labels if any(sheet.texts(label) is not None for sheet in sheets))
    numeric = [label for label in labels if label not in columns]
    names: list[str] = []
    for sheet in sheets:
        if sheet.is_summary:
            raise SojournError(f"{sheet.source}: this is a summary already, and counts are needed.")
        names += [name for name in sheet.names if match(name, [*names, *columns], sheet.source) is None]
        for label in numeric:
            require(label, [*sheet.names, *sheet.labels], sheet.source, "a column")
    settings = tuple(dict.fromkeys(require(label, names, "The counts", "a column") for label in numeric))
    observables = tuple(name for name in names if name not in settings)
    spelled = [in_model_spelling(sheet, observables, settings, columns) for sheet in sheets]
    for sheet in spelled:
        refuse_a_lone_fraction(sheet, observables)
    return NamedCounts(spelled, observables, settings, columns)
