"""The columns that parameters are by, as a label for each row."""

import re
import warnings
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from ...base.errors import SojournError, SojournWarning, suggestion
from .names import folded, match, quoted
from .sheet import Sheet

_NO_LABEL = ("", "na", "n/a", "#n/a", "<na>", "nan", "?")  # "none" and "-" are names of treatments
_CLONE_HEADERS = frozenset({"clone", "cloneid", "well", "wellid", "id", "rep", "replicates", "replicateid", "colony"})
_GROUP_HEADERS = frozenset({"condition", "treatment", "group", "genotype", "strain", "dose"})


def label_of(number: float) -> str:
    return f"{number:.15g}"


def in_natural_order(labels: Iterable[str]) -> list[str]:
    """m9 comes before m10."""
    return sorted(set(labels), key=lambda label: (re.sub(r"[0-9]+", lambda d: d[0].rjust(20, "0"), label), label))


def row_labels(sheet: Sheet, column: str) -> np.ndarray:
    numeric = match(column, sheet.names, sheet.source)
    if folded(column) == "replicate" and sheet.replicate is not None:
        return np.array(sheet.replicates)[sheet.replicate]
    labels = sheet.texts(column)
    if numeric or folded(column) == "time":
        distinct, index = np.unique(sheet.column(numeric) if numeric else sheet.time, return_inverse=True)
        labels = np.array([label_of(number) for number in distinct.tolist()])[index]
    if labels is None:
        advice = suggestion(column, [*sheet.labels, *sheet.names]) or "Add it, with the group of each row."
        raise SojournError(f"{sheet.source}: a parameter is by {quoted(column)}, but there is no such column. {advice}")
    missing = [label for label in set(labels.tolist()) if label.casefold() in _NO_LABEL]
    sheet.refuse(np.isin(labels, missing), column, "the group is missing, but a parameter is by this column.")
    return labels


def all_labels(sheets: Iterable[Sheet], column: str) -> list[str]:
    labels = in_natural_order(label for sheet in sheets for label in np.unique(row_labels(sheet, column)).tolist())
    seen: dict[str, str] = {}
    for label in labels:
        first = seen.setdefault(label.casefold(), label)
        if first != label:
            both = f"{quoted(first)} and {quoted(label)}"
            raise SojournError(f"Column {quoted(column)} has both {both}. Spell one group alike, or two groups apart.")
    return labels


def with_group_columns(sheet: Sheet, columns: Collection[str], known: Collection[str]) -> Sheet:
    """They become text columns under these names. One of numbers stays that as well, if it is among the `known`."""
    grouping = set(map(folded, columns))
    _warn_of_unread_columns(sheet, grouping)
    if not columns:
        return sheet
    texts = {name: sheet.texts(name) for name in sheet.labels if folded(name) not in grouping}
    texts |= {column: row_labels(sheet, column) for column in columns}
    coded = {name: np.unique(np.asarray(labels), return_inverse=True) for name, labels in texts.items()}
    kept = [i for i, name in enumerate(sheet.names) if folded(name) not in grouping or match(name, known, sheet.source)]
    return replace(
        sheet,
        names=tuple(sheet.names[index] for index in kept),
        values=sheet.values[:, kept],
        sides=None if sheet.sides is None else sheet.sides[:, kept],
        labels={name: tuple(labels.tolist()) for name, (labels, _) in coded.items()},
        label=np.column_stack([index for _, index in coded.values()]),
    )


def _warn_of_unread_columns(sheet: Sheet, grouping: set[str]) -> None:
    for name in (name for name in (*sheet.labels, *sheet.names) if folded(name) not in grouping):
        place = f"{sheet.source}: column {quoted(name)}"
        if folded(name) in _GROUP_HEADERS and len(sheet.labels.get(name, ())) > 1:
            remedy = f"To keep them apart, end a parameter's prior with 'by {name}'."
            warnings.warn(f"{place} holds text, so its groups are pooled. {remedy}", SojournWarning, stacklevel=2)
        if folded(name) in _CLONE_HEADERS and sheet.replicate is None and not sheet.is_summary:
            distinct = len(sheet.labels[name] if name in sheet.labels else np.unique(sheet.column(name)))
            if 1 < distinct < len(sheet.time):
                remedy = "If so, rename it 'replicate'. As it stands, every row is its own clone."
                warnings.warn(f"{place} may identify clones. {remedy}", SojournWarning, stacklevel=2)
