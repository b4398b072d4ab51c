"""The tables of format 2."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from petab import v2

from ...base.errors import SojournError
from .formulas import formula_in, parsed
from .priors import estimated, fixed
from .problem import Experiment, Observable, Parameter, Period, Problem, Reading, TableFormula
from .tables import TableRow, blaming, by_id, local_path, rows_of

_UNCHANGED = Experiment((Period(0.0, {}),))
Conditions = dict[str, list[TableRow]]


def read(path: Path, listing: dict[str, Any]) -> Problem:
    folder = path.parent
    models = list(listing["model_files"].values())
    if len(models) != 1:
        raise SojournError(f"{path}: it has several models or none, which Sojourn does not support.")
    if models[0]["language"] != "sbml":
        raise SojournError(f"{path}: its model is in {models[0]['language']!r:.40}, and Sojourn reads only SBML.")
    for row in rows_of(folder, listing.get("mapping_files")):
        if row.given("modelEntityId") not in ("", row.given("petabEntityId")):
            raise SojournError(f"{row.place}: it maps one name to another, which Sojourn does not support.")
    parameters = by_id(rows_of(folder, listing["parameter_files"]), "parameterId")
    observables = by_id(rows_of(folder, listing["observable_files"]), "observableId")
    conditions = _grouped(folder, listing.get("condition_files"), "conditionId")
    periods = _grouped(folder, listing.get("experiment_files"), "experimentId")
    experiments = {}
    readings = []
    for row in rows_of(folder, listing["measurement_files"]):
        row.chosen("observableId", observables)
        name = row.given("experimentId")
        if name not in experiments:
            experiments[name] = _experiment(row.chosen("experimentId", periods), conditions) if name else _UNCHANGED
        readings.append(_reading(row))
    return Problem(
        model=local_path(folder, models[0]["location"]),
        parameters={name: _parameter(row) for name, row in parameters.items()},
        observables={name: _observable(row) for name, row in observables.items()},
        experiments=experiments,
        readings=readings,
        constants_follow=False,
    )


def _grouped(folder: Path, files: list[str] | None, column: str) -> dict[str, list[TableRow]]:
    groups = defaultdict(list)
    for row in rows_of(folder, files):
        groups[row.text(column)].append(row)
    return dict(groups)


def _record(kind: Any, row: TableRow) -> Any:
    with blaming(row.place):
        return kind.model_validate({column: text for column, text in row.cells.items() if row.given(column)})


def _parameter(row: TableRow) -> Parameter:
    record = _record(v2.Parameter, row)
    if not record.estimate:
        return fixed(row)
    family = (row.given("priorDistribution") or "uniform").replace("-", "")
    match family, record.prior_parameters:
        case "chisquare", [freedom]:
            return estimated(row, "gamma", [freedom / 2, 0.5])
        case "chisquare", _:
            raise SojournError(f"{row.at('priorParameters')}: this prior takes one number.")
        case "gamma" | "exponential", [*shape, scale]:
            return estimated(row, family, [*shape, 1 / scale if scale else math.inf])
    return estimated(row, family, record.prior_parameters)


def _observable(row: TableRow) -> Observable:
    record = _record(v2.Observable, row)
    value = formula_in(row, "observableFormula")
    spread = formula_in(row, "noiseFormula")
    family = record.noise_distribution.value.replace("-", "")
    names = (tuple(map(str, record.observable_placeholders)), tuple(map(str, record.noise_placeholders)))
    return Observable(value, spread, family, names)


def _experiment(rows: list[TableRow], conditions: Conditions) -> Experiment:
    by_time: dict[float, dict[str, TableFormula]] = defaultdict(dict)
    for row in rows:
        time = row.number("time")
        if time == math.inf:
            raise SojournError(f"{row.at('time')}: a period cannot start at infinity.")
        changes = by_time[time]
        for change in row.chosen("conditionId", conditions) if row.given("conditionId") else ():
            target = change.text("targetId")
            if target in changes:
                raise SojournError(f"{change.place}: '{target}' is set at that time by {changes[target].place} too.")
            changes[target] = formula_in(change, "targetValue")
    return Experiment(tuple(Period(time, by_time[time]) for time in sorted(by_time)))


def _reading(row: TableRow) -> Reading:
    of_value, of_noise = (
        tuple(parsed(text, row.at(column)) for text in row.given(column).split(";") if row.given(column))
        for column in ("observableParameters", "noiseParameters")
    )
    experiment = row.given("experimentId")
    time = row.number("time")
    value = row.number("measurement")
    return Reading(row.place, row.cells, row.text("observableId"), experiment, time, value, (of_value, of_noise))
