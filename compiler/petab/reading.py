"""A problem's files, read and checked against each other."""

import math
from pathlib import Path

from petab.v1.yaml import load_yaml, validate_yaml_syntax
from petab.versions import get_major_version

from ...base.errors import SojournError
from . import format_1, format_2
from .problem import Problem, Reading
from .tables import blaming, local_path

_READERS = {1: format_1.read, 2: format_2.read}


def read_problem(file: str) -> Problem:
    path = local_path(Path(), file)
    with blaming(file):
        listing = load_yaml(path)
        if not isinstance(listing, dict) or "format_version" not in listing:
            raise SojournError(f"{file}: this is not a PEtab problem, which starts with 'format_version'.")
        validate_yaml_syntax(listing)
        read = _READERS[get_major_version(listing)]
        for name, extension in (listing.get("extensions") or {}).items():
            if extension.get("required", True):
                raise SojournError(f"{file}: it needs the extension {name!r:.40}, which Sojourn does not support.")
    problem = read(path, listing)
    if not problem.readings:
        raise SojournError(f"{file}: it has no measurements.")
    for reading in problem.readings:
        _check(reading, problem)
    return problem


def _check(reading: Reading, problem: Problem) -> None:
    observable = problem.observables[reading.observable]
    columns = ("observableParameters", "noiseParameters")
    for column, names, given in zip(columns, observable.placeholders, reading.overrides, strict=True):
        if len(names) != len(given):
            raise SojournError(
                f"{reading.place}, column '{column}': it has {len(given)} values, where {reading.observable} has "
                f"{len(names)} placeholders."
            )
    if not math.isfinite(reading.value) or (observable.family.startswith("log") and reading.value <= 0):
        rule = "a positive number, on a log scale" if math.isfinite(reading.value) else "a finite number"
        raise SojournError(f"{reading.place}, column 'measurement': {reading.value:g} is not {rule}.")
    start = problem.experiments[reading.experiment].start
    if reading.time < start:
        raise SojournError(f"{reading.place}, column 'time': {reading.time:g} is before the start, at {start:g}.")
