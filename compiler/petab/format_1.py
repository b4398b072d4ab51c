"""The tables of format 1."""

import math
from pathlib import Path
from typing import Any

from petab.v1.measurements import split_parameter_replacement_list
from petab.v1.observables import get_formula_placeholders

from ...base.errors import SojournError
from .formulas import formula_in
from .priors import estimated, fixed, numbers_in
from .problem import Experiment, Observable, Parameter, Period, Problem, Reading, TableFormula
from .tables import TableRow, blaming, by_id, local_path, rows_of

_LOG_OF_BASE = {"lin": None, "log": 1.0, "log10": math.log(10)}
_FAMILIES = {"uniform": "uniform", "normal": "normal", "laplace": "laplace"}
_ON_THE_SCALE = {f"parameterScale{name.capitalize()}": name for name in _FAMILIES}
_PRIORS = _FAMILIES | _ON_THE_SCALE | {"logNormal": "lognormal", "logLaplace": "loglaplace"}
_TRUTHS = {"1": True, "1.0": True, "0": False, "0.0": False}


def read(path: Path, listing: dict[str, Any]) -> Problem:
    folder = path.parent
    if len(listing["problems"]) != 1 or len(listing["problems"][0]["sbml_files"]) != 1:
        raise SojournError(f"{path}: it has several models or none, which Sojourn does not support.")
    (files,) = listing["problems"]
    parameter_files = listing["parameter_file"]
    parameter_rows = rows_of(folder, [parameter_files] if isinstance(parameter_files, str) else parameter_files)
    parameters = {name: _parameter(row) for name, row in by_id(parameter_rows, "parameterId").items()}
    observable_rows = by_id(rows_of(folder, files.get("observable_files")), "observableId")
    conditions = by_id(rows_of(folder, files["condition_files"]), "conditionId")
    experiments = {}
    readings = []
    for row in rows_of(folder, files["measurement_files"]):
        row.chosen("observableId", observable_rows)
        name = " then ".join(filter(None, map(row.given, ("preequilibrationConditionId", "simulationConditionId"))))
        if name not in experiments:
            experiments[name] = _experiment(row, conditions)
        readings.append(_reading(row, name))
    return Problem(
        model=local_path(folder, files["sbml_files"][0]),
        parameters=parameters,
        observables={name: _observable(name, row, parameters) for name, row in observable_rows.items()},
        experiments=experiments,
        readings=readings,
        constants_follow=True,
    )


def _parameter(row: TableRow) -> Parameter:
    if not row.chosen("estimate", _TRUTHS):
        return fixed(row)
    family = row.chosen("objectivePriorType", _PRIORS, "parameterScaleUniform")
    arguments = numbers_in(row, "objectivePriorParameters")
    log_of_base = row.chosen("parameterScale", _LOG_OF_BASE, "lin")
    if not log_of_base or row.given("objectivePriorType") not in ("", *_ON_THE_SCALE):
        return estimated(row, family, arguments)
    arguments = [log_of_base * argument for argument in arguments]
    with blaming(row.at("objectivePriorParameters")):
        return estimated(row, f"log{family}", list(map(math.exp, arguments)) if family == "uniform" else arguments)


def _observable(name: str, row: TableRow, parameters: dict[str, Parameter]) -> Observable:
    value = formula_in(row, "observableFormula")
    spread = formula_in(row, "noiseFormula")
    family = row.chosen("noiseDistribution", {"normal": "normal", "laplace": "laplace"}, "normal")
    log_of_base = row.chosen("observableTransformation", _LOG_OF_BASE, "lin")
    if log_of_base not in (None, 1.0):
        spread = TableFormula(spread.place, ("*", spread.tree, ("log", 10.0)))
    texts = f"{row.text('observableFormula')} {row.text('noiseFormula')}"
    with blaming(row.place):
        of_value, of_noise = (
            tuple(found for found in get_formula_placeholders(texts, name, kind) if found not in parameters)
            for kind in ("observable", "noise")
        )
    return Observable(value, spread, f"log{family}" if log_of_base else family, (of_value, of_noise))


def _experiment(reading: TableRow, conditions: dict[str, TableRow]) -> Experiment:
    changes = _changes(reading.chosen("simulationConditionId", conditions))
    if not reading.given("preequilibrationConditionId"):
        return Experiment((Period(0.0, changes),))
    before = reading.chosen("preequilibrationConditionId", conditions)
    earlier = _changes(before)
    undone = {target: TableFormula(before.at(target), None) for target in earlier}
    return Experiment((Period(-math.inf, earlier), Period(0.0, undone | changes)))


def _changes(row: TableRow) -> dict[str, TableFormula]:
    targets = (column for column in row.cells if column not in ("conditionId", "conditionName") and row.given(column))
    return {target: formula_in(row, target) for target in targets}


def _reading(row: TableRow, experiment: str) -> Reading:
    overrides = []
    for column in ("observableParameters", "noiseParameters"):
        with blaming(row.at(column)):
            overrides.append(tuple(split_parameter_replacement_list(row.given(column))))
    time = row.number("time")
    value = row.number("measurement")
    return Reading(row.place, row.cells, row.text("observableId"), experiment, time, value, tuple(overrides))
