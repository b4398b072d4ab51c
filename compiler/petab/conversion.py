"""A problem -> statements, and rows of data."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from ..files import read_text
from ..sbml.document import opened
from ..sbml.events import event_lines
from ..sbml.translation import Translation, joined
from ..sbml.trees import written
from .columns import Columns
from .experiments import ProblemSymbols
from .problem import Problem, Reading, TableFormula
from .reading import read_problem

_HEADING = "# Converted from PEtab. Species are amounts. A line 'k = ...' beside a prior is the nominal value."
_OF_COLUMNS = "# Columns of the data set these."


@dataclass(frozen=True, eq=False)
class Conversion:
    text: str
    table: pd.DataFrame  # as a data file has it
    settings: list[str]  # its columns that set parameters
    experiment: str  # its column that names them
    latest_start: float
    nominal: dict[str, float]
    measurements: pd.DataFrame  # the problem's own table, as text
    places: list[tuple[int, str]]  # the row and the column of `table` that hold each measurement


def convert_problem(file: str) -> Conversion:
    problem = read_problem(file)
    with opened(read_text(problem.model), str(problem.model)) as model:
        return _Converter(problem, ProblemSymbols(model, problem)).conversion()


class _Converter:
    def __init__(self, problem: Problem, symbols: ProblemSymbols) -> None:
        self._problem = problem
        self._symbols = symbols
        self._by_reading = Columns[int](symbols.fresh)
        self._names = {key: symbols.fresh(key) for key in problem.observables}

    def conversion(self) -> Conversion:
        symbols = self._symbols
        parameters = {symbols.names[key]: parameter for key, parameter in self._problem.parameters.items()}
        body = Translation(symbols).sections(allow_negative=True)
        # A period's changes come before the model's own events at that time.
        events = [*symbols.start_lines(), *symbols.change_lines(), *event_lines(symbols)]
        observed = list(self._observe_lines())
        declared = [*symbols.columns.lines, *self._by_reading.lines]
        priors = [f"{name} ~ {parameter.prior}" for name, parameter in parameters.items() if parameter.prior]
        settings = [*symbols.columns.cells, *self._by_reading.cells]
        experiment = self._free_header("experiment")
        table, places = self._table(experiment, settings)
        return Conversion(
            text=joined([[_HEADING], priors, *body, [_OF_COLUMNS, *declared] if declared else [], events, observed]),
            table=table,
            settings=settings,
            experiment=experiment,
            latest_start=symbols.beginning.latest,
            nominal={name: p.nominal for name, p in parameters.items() if not math.isnan(p.nominal)},
            measurements=pd.DataFrame([reading.cells for reading in self._problem.readings]),
            places=places,
        )

    def _free_header(self, name: str) -> str:
        """Case and underscores do not count in a header."""
        taken = {other.replace("_", "").casefold() for other in (*self._symbols.names.values(), *self._names.values())}
        while name in taken:
            name += "id"
        return name

    def _observe_lines(self) -> Iterator[str]:
        readings = defaultdict[str, dict[int, Reading]](dict)
        for index, reading in enumerate(self._problem.readings):
            readings[reading.observable][index] = reading
        for key, observable in self._problem.observables.items():
            if key not in readings and any(observable.placeholders):
                continue  # nothing says what its placeholders stand for
            bound = {other: name for other, name in self._names.items() if other not in self._symbols.elements}
            for kind, placeholders in enumerate(observable.placeholders):
                for position, placeholder in enumerate(placeholders):
                    values = {
                        index: self._symbols.resolved(TableFormula(reading.place, reading.overrides[kind][position]))
                        for index, reading in readings[key].items()
                    }
                    bound[placeholder] = self._by_reading.choice(placeholder, values)
                    if len(set(values.values())) > 1 and isinstance(bound[placeholder], tuple):
                        chosen = self._symbols.fresh(placeholder)
                        yield f"{chosen} = {written(bound[placeholder])}"
                        bound[placeholder] = chosen
            name = self._names[key]
            centre = f"log({name})" if observable.family.startswith("log") else name
            yield f"observe {name} = {written(self._symbols.resolved(observable.value, bound))}"
            spread = written(self._symbols.resolved(observable.spread, bound))
            yield f"observe {name} ~ {observable.family}({centre}, {spread})"

    def _table(self, experiment: str, settings: list[str]) -> tuple[pd.DataFrame, list[tuple[int, str]]]:
        """Readings of one experiment and time share a row, and a repeat starts another."""
        rows: dict[tuple[str, float, int], int] = {}
        cells: dict[str, dict[int, float]] = {name: {} for name in (*settings, *self._names.values())}
        repeats = Counter[tuple[str, float, str]]()
        places = []
        for reading in self._problem.readings:
            repeats[reading.experiment, reading.time, reading.observable] += 1
            key = (reading.experiment, reading.time, repeats[reading.experiment, reading.time, reading.observable])
            places.append((rows.setdefault(key, len(rows)), self._names[reading.observable]))
            cells[places[-1][1]][places[-1][0]] = reading.value
        for name, by_experiment in self._symbols.columns.cells.items():
            cells[name] = {row: by_experiment[key[0]] for key, row in rows.items()}
        for name, by_reading in self._by_reading.cells.items():
            cells[name] = {places[index][0]: value for index, value in by_reading.items()}
        columns = {experiment: [key[0] for key in rows], "time": [key[1] for key in rows]}
        filled = {name: pd.Series(column) for name, column in cells.items() if column}
        return pd.DataFrame(columns | filled, range(len(rows))), places
