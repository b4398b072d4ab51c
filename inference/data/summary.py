"""Counts as a summary file."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ...base.errors import SojournError
from ...base.frames import summary_frame
from ...base.options import CountOptions, spread_options
from .binding import by_condition, in_model_spelling
from .counting import checked_counting
from .counts import count_statistics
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

    sheets, observables, settings = named_counts(counts, [by] if isinstance(by, str) else by)
    if clash := {"statistic", "variable", "other", "value", "error"}.intersection(settings):
        raise SojournError(f"A summary file has its own column '{min(clash)}'. Rename that condition.")
    counting = checked_counting(observables, options)
    frames = []
    for result in count_statistics(by_condition(sorted(sheets, key=lambda sheet: sheet.digest), settings), counting):
        frames.append(summary_frame(result.time, result.variables, result.value, result.error))
        for name in settings:
            frames[-1][name] = result.settings[name]
    return pd.concat(frames, ignore_index=True)


def named_counts(counts: DataSource, settings: Iterable[str]) -> tuple[list[Sheet], tuple[str, ...], tuple[str, ...]]:
    """Without a model: the sheets in one spelling, their observables, and the condition columns in that spelling."""
    sheets = read_data(counts).sheets
    labels = list(settings)
    names: list[str] = []
    for sheet in sheets:
        if sheet.is_summary:
            raise SojournError(f"{sheet.source}: this is a summary already, and counts are needed.")
        names += [name for name in sheet.names if match(name, names, sheet.source) is None]
        for label in labels:
            require(label, sheet.names, sheet.source, "a numeric column")
    parameters = tuple(dict.fromkeys(require(label, names, "The counts", "a numeric column") for label in labels))
    observables = tuple(name for name in names if name not in parameters)
    return [in_model_spelling(sheet, observables, parameters) for sheet in sheets], observables, parameters
