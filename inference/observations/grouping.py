"""Gives a model the groups of the data."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from ...base.errors import SojournError, suggestion
from ...compiler.language.diagnostics import ModelError
from ...compiler.language.space import space_of
from ...compiler.language.syntax import names, without_group
from ...simulation.groups import Grouping
from ...simulation.specification import Specification
from ..data import Data
from ..data.groups import row_labels
from ..data.names import match


def grouped_for(models: Iterable[Specification], data: Data) -> Data:
    """Counts are split by the columns of all the models, so that each explains the same statistics."""
    return data.grouped_by(
        column for source in {model.source for model in models} for column in space_of(source).columns
    )


def with_groups[Bound: Specification](model: Bound, data: Data) -> Bound:
    if not space_of(model.source).columns:
        return model
    for line in model.definition.priors.values():
        spelled = line.column and match(line.column, data.columns, model.source.file)
        if spelled != line.column:
            raise ModelError(line.span, f"Elsewhere this column is spelled '{spelled}'.", "Spell it alike.")
    columns = dict.fromkeys(model.definition.priors[name].column for name in model.declared)
    bound = dataclasses.replace(model, groupings=tuple(_grouping(model, data, c) for c in columns if c is not None))
    for name in names(*model.definition.reports.values()):
        declared = without_group(name.text)
        if declared != name.text and declared in bound.grouped and name.text not in bound.parameters:
            advice = suggestion(name.text, bound.in_each_group(declared))
            raise ModelError(name.span, f"The data have no such {bound.grouped[declared].column}.", advice)
    return bound


def _grouping(model: Specification, data: Data, column: str) -> Grouping:
    definition = model.definition
    own = [name for name in model.declared if definition.priors[name].column == column]
    read = sorted({parent for name in own for parent in definition.parents[name]})
    enclosing = {definition.priors[name].column for name in read if name in model.declared} - {column}
    within = tuple((other, _of_each_group(data, column, other)) for other in sorted(filter(None, enclosing)))
    is_a_column = (any(match(name, sheet.names, sheet.source) for sheet in data.sheets) for name in read)
    columns = [name for name, is_one in zip(read, is_a_column, strict=True) if is_one and name in model.fixed]
    settings = tuple((name, tuple(map(float, _of_each_group(data, column, name)))) for name in columns)
    return Grouping(column, data.labels(column), within, settings)


def _of_each_group(data: Data, column: str, other: str) -> tuple[str, ...]:
    found: dict[str, str] = {}
    for sheet in data.sheets:
        for label, value in np.unique([row_labels(sheet, column), row_labels(sheet, other)], axis=1).T.tolist():
            if found.setdefault(label, value) != value:
                raise SojournError(
                    f"A prior by {column} depends on {other}, but {column} '{label}' has both '{found[label]}' and "
                    f"'{value}' there. Give each {column} a name of its own."
                )
    return tuple(found[label] for label in data.labels(column))
