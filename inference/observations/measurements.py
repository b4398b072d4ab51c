"""Noisy readings of the deterministic solution."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...base.errors import SojournError
from ...base.frames import Variables, summary_frame
from ...compiler import graph, noise
from ...compiler.assembly import assemble
from ...compiler.equations.deterministic import rate_equations
from ...compiler.graph import Value, datum
from ...compiler.language.diagnostics import ModelError
from ...compiler.network import Network, Noise
from ...runtime.evaluator import Term
from ...runtime.schedule import Schedule, Timeline
from ...runtime.scores import summed_score
from ...runtime.solver import Solver
from ...simulation.outputs import OutputChoice
from ...simulation.parameters import as_inputs
from ...simulation.solving import Batch, rate_program
from ...simulation.specification import Specification
from ..data import Measurements
from ..data.counting import checked_counting
from ..data.records import column_or_gaps
from .comparison import Comparison
from .goodness import Goodness
from .measurement_tests import Noisy, measurement_patterns, misfits
from .programs import SharedLayer, shared_layers
from .protocol import Curves, Description, Misfit, Parameterisation, Readings, Solves, Terms
from .row_settings import RowSettings, as_values, changing_columns

if TYPE_CHECKING:
    import pandas as pd

MOST_VALUES = 2_000_000  # in the curves that show what was fitted
FEWEST_DRAWS = 40
_NOTHING = dict.fromkeys(noise.LOGARITHMIC, -np.inf) | dict.fromkeys(noise.COUNTING, 0.0)  # as a first argument


class _Readout(NamedTuple):
    """One condition, in a program that has some outputs for each reading of a row, and then what is added once."""

    timeline: Timeline
    firsts: np.ndarray  # among the outputs of all the rows, the first of each reading
    added: np.ndarray


class MeasurementObservations:
    description = Description(
        kind="measurements",
        errors="measurement noise",
        why_not_calibrated="a model with noisy observe lines has its own errors",
    )
    sensitivity = 1.0

    def __init__(self, model: Specification, comparison: Comparison) -> None:
        counting = checked_counting(model.observables, comparison.options)
        if counting.corrects or counting.min_error is not None or counting.means_only:
            raise SojournError(
                "--fraction, --min-error and --means-only apply to counts, but the model has noisy observe lines."
            )
        self.conditions = comparison.data.measurements(model.observables, model.fixed, model.definition.only_observed)
        self._model = model
        self._rows = RowSettings(model, self.conditions)

    def readings(self, condition: int) -> Readings:
        record = self.conditions[condition]
        rows, columns = np.nonzero(~np.isnan(record.values))
        variables: list[tuple[str, ...]] = [(record.observables[column],) for column in columns]
        return Readings(record.time[rows], variables, record.values[rows, columns], None)

    def terms(self, parameterisation: Parameterisation) -> Terms:
        for record in self.conditions:
            _check_measured(self._model.layer().network, record)
        self._rows.check()
        return Terms(
            [
                Term(timeline, summed_score(np.concatenate([firsts, added]), firsts + 1))
                for timeline, firsts, added in self._readouts(parameterisation, noise.density_and_residual)
            ]
        )

    def _readouts(
        self, parameterisation: Parameterisation, outputs_of: Callable[[Noise, Value], Sequence[Value]]
    ) -> list[_Readout]:
        def by_row(members: list[int]) -> dict[str, Value]:
            return as_values([self.conditions[index] for index in members])

        needs = [None for _ in self.conditions]
        readouts: dict[int, _Readout] = {}
        for shared in shared_layers(self._model, self.conditions, needs, parameterisation, by_row):
            records = [self.conditions[condition] for condition in shared.conditions]
            found = _shared_readouts(shared, records, parameterisation.inputs, outputs_of)
            readouts.update(zip(shared.conditions, found, strict=True))
        return [readouts[condition] for condition in sorted(readouts)]

    def _at_readings(
        self, outputs_of: Callable[[Noise, Value], Sequence[Value]], thetas: np.ndarray, tolerance: float
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each condition: its outputs as (draws, outputs), NaN for a failed solve; and each reading's first."""
        names = self._model.parameters
        for timeline, firsts, _ in self._readouts(Parameterisation(as_inputs(names), len(names)), outputs_of):
            outputs, statuses = Solver(Schedule.of([timeline]), tolerance).outputs(thetas, None)
            outputs[statuses > 0] = np.nan
            yield outputs.reshape(len(thetas), -1), firsts

    def fitted(self, theta: np.ndarray, solves: Solves) -> list[np.ndarray]:
        found = self._at_readings(lambda line, _: [noise.centre(line)], theta[None], solves.tolerance)
        return [outputs[0, firsts] for outputs, firsts in found]

    def settings_of_readings(self, condition: int) -> dict[str, np.ndarray | float]:
        record = self.conditions[condition]
        rows, columns = np.nonzero(~np.isnan(record.values))
        settings: dict[str, np.ndarray | float] = dict(record.settings)
        for name, column in record.by_row.items():
            is_read = np.array([name in self._rows.of_curve[observable] for observable in record.observables])
            if is_read.any():
                settings[name] = np.where(is_read[columns], column[rows], np.nan)
        return settings

    def variants(self, condition: int) -> list[dict[str, float]]:
        return self._rows.variants(self.conditions[condition])

    def unread(self, variables: Variables) -> set[str]:
        return set(self._rows.names) - self._rows.of_curve.get(variables[0], set())

    def curves_and_replicates(self, condition: int, batch: Batch, random: np.random.Generator) -> tuple[Curves, Curves]:
        program = rate_program(batch.layer, OutputChoice(), True, batch.inputs.shape[1])
        solved = program.solvable(batch).transpose(2, 0, 1)
        curves: Curves = {(name,): curve for name, curve in zip(program.names, solved, strict=False)}
        arguments = solved[len(program.names) :]
        own_random = np.random.default_rng(random.integers(2**63))
        drawn = noise.draw_all(batch.layer.network.noises, arguments, own_random, smooth=True)
        return curves, {(name,): values for name, values in drawn.items()}

    def residuals(self, gaps: np.ndarray, scored: Callable[[], np.ndarray]) -> np.ndarray:
        """Each family of noise has its own way to standardise."""
        return np.copysign(scored(), gaps)

    def goodness(self, misfit: Misfit, solves: Solves, best: np.ndarray, posterior: np.ndarray) -> Goodness:
        """Estimated noise shrinks to suit the best fit, so the size is averaged over the posterior."""
        from scipy.special import chdtrc

        count = sum(int(np.count_nonzero(~np.isnan(record.values))) for record in self.conditions)
        observables = self._noisy(solves, np.vstack([best, posterior[: max(FEWEST_DRAWS, MOST_VALUES // count)]]))
        sizes = misfits(observables)[1:]
        p_value = float(np.nanmean(chdtrc(count, sizes)))
        size_is_a_test = count > len(best) and any(map(self._has_known_noise, observables))
        size = Goodness(p_value, float(np.nanmean(sizes)), count, ", given the model's noise", size_is_a_test)
        return size.with_patterns(measurement_patterns(self.conditions, observables))

    def _has_known_noise(self, noisy: Noisy) -> bool:
        """Whether its spread reads no parameter beyond those of its centre."""
        line = self._model.layer().network.noises[noisy.name]
        spread = [line.arguments[index] for index in noise.POSITIVE_ARGUMENTS[line.family]]
        return set(graph.inputs_read(*spread)) <= set(graph.inputs_read(noise.centre(line)))

    def impossible_reading(self, solves: Solves, thetas: np.ndarray) -> str:
        places = [(record, row) for record in self.conditions for row in range(len(record.time))]
        for noisy in self._noisy(solves, thetas):
            nothing = _NOTHING.get(noisy.family, np.nan)
            centres = noisy.arguments[0]
            is_impossible = (noisy.values > 0) & ((centres == nothing) | np.isnan(centres)).all(axis=0)
            for index in np.flatnonzero(is_impossible & (centres == nothing).any(axis=0)):
                record, row = places[index]
                return (
                    f"{record.origins.place(row)}: {noisy.name} is {noisy.values[index]:g} at time "
                    f"{record.time[row]:g}, where the model gives 0, which '{noisy.family}' noise cannot turn into "
                    "anything else. Add a background to the model, or remove the reading."
                )
        return ""

    def _noisy(self, solves: Solves, thetas: np.ndarray) -> list[Noisy]:
        noises = self._model.layer().network.noises
        edges = np.cumsum([0, *(len(record.time) for record in self.conditions)])
        measured = [name for name in noises if any(name in record.observables for record in self.conditions)]
        arguments = {name: np.full((len(noises[name].arguments), len(thetas), edges[-1]), np.nan) for name in measured}
        solved = self._at_readings(lambda line, _: noise.guarded_arguments(line), thetas, solves.tolerance)
        for record, edge, (outputs, firsts) in zip(self.conditions, edges, solved, strict=False):
            rows, columns = np.nonzero(~np.isnan(record.values))
            for column, name in enumerate(record.observables):
                for position, argument in enumerate(arguments[name]):
                    argument[:, edge + rows[columns == column]] = outputs[:, firsts[columns == column] + position]
        return [
            Noisy(name, noises[name].family, self._values(name), arguments[name], self._rows.moving(name))
            for name in measured
        ]

    def _values(self, name: str) -> np.ndarray:
        return np.concatenate([column_or_gaps(record.observables, record.values, name) for record in self.conditions])

    def labelled(self, readings: Readings) -> "pd.DataFrame":
        return summary_frame(readings.time, readings.variables, readings.value).drop(columns=["statistic", "other"])


def _shared_readouts(
    shared: SharedLayer,
    records: list[Measurements],
    inputs: int,
    outputs_of: Callable[[Noise, Value], Sequence[Value]],
) -> Iterator[_Readout]:
    """A row's data are the columns that change within a condition, and then the readings."""
    network = shared.layer.network
    changing = changing_columns(records)
    measured = [name for name in network.observables if any(name in record.observables for record in records)]
    outputs: list[Value] = []
    first_output = {}
    for column, name in enumerate(measured, len(changing)):
        first_output[name] = len(outputs)
        outputs += outputs_of(network.noises[name], datum(column))
    width = len(changing) + len(measured)
    program = assemble(network, rate_equations(shared.layer), [*outputs, *shared.added], inputs, width)
    for position, record in enumerate(records):
        given = [record.by_row[name] for name in changing]
        given += [column_or_gaps(record.observables, record.values, name) for name in measured]
        timeline = Timeline(program, record.time, position, np.nan_to_num(np.column_stack(given), nan=1.0))
        rows, columns = np.nonzero(~np.isnan(record.values))
        firsts = rows * program.outputs + np.array([first_output[name] for name in record.observables])[columns]
        yield _Readout(timeline, firsts, shared.added_outputs(program, position))


def _check_measured(network: Network, record: Measurements) -> None:
    for name, values in zip(record.observables, record.values.T, strict=True):
        if name not in network.noises:
            written = network.definition.observables[name]
            assert written is not None
            remedy = f"Give it one, as in 'observe {name} ~ normal({name}, sigma)', or remove the column."
            raise ModelError(written.span, f"The data measure '{name}', which has no noise.", remedy)
        family = network.noises[name].family
        if family in noise.COUNTING:
            wrong = (values < 0) | (values % 1 > 0)
            rule = "whole numbers from 0"
        elif family in noise.LOGARITHMIC:
            wrong = values <= 0
            rule = "positive numbers"
        else:
            continue
        if wrong.any():
            row = wrong.argmax()
            found = f"{name} = {values[row]:g} at time {record.time[row]:g}"
            problem = f"'{family}' gives {rule}, but the data have {found}."
            raise ModelError(network.noises[name].span, problem, "Correct the value, or choose another family.")
