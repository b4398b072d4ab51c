"""Noisy readings of the deterministic solution."""

from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.errors import SojournError
from ...base.frames import Variables, summary_frame
from ...compiler import graph, noise
from ...runtime.schedule import Schedule
from ...runtime.solver import Solver
from ...simulation.outputs import OutputChoice
from ...simulation.solving import Batch, rate_program
from ...simulation.specification import Specification
from ..data import Condition
from ..data.cells import SIGNS
from ..data.counting import checked_counting
from .comparison import Comparison
from .goodness import Goodness
from .measurement_tests import Noisy, measurement_patterns, misfits
from .protocol import Curves, Description, Misfit, Parameterisation, Readings, Rescoring, Solves, Terms
from .readouts import OutputsOf, as_terms, check_measured, density_and_residual, limits, readouts
from .rescoring import rescoring
from .row_settings import RowSettings

if TYPE_CHECKING:
    import pandas as pd

MOST_VALUES = 2_000_000  # in the curves that show what was fitted
FEWEST_DRAWS = 40
_NOTHING = dict.fromkeys(noise.LOGARITHMIC, -np.inf) | dict.fromkeys(noise.COUNTING, 0.0)  # as a first argument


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
        splitting = tuple(grouping.column for grouping in model.groupings)
        only_observed = model.definition.only_observed
        self.conditions = comparison.data.measurements(model.observables, model.fixed, only_observed, splitting)
        self._columns = comparison.data.columns
        self._is_censored = any(record.sides.any() for record in self.conditions)
        self._model = model
        self._rows = RowSettings(model, self.conditions)

    def readings(self, condition: int) -> Readings:
        record = self.conditions[condition]
        rows, columns = np.nonzero(~np.isnan(record.values))
        variables: list[tuple[str, ...]] = [(record.observables[column],) for column in columns]
        sides = record.sides[rows, columns] if self._is_censored else None
        return Readings(record.time[rows], variables, record.values[rows, columns], None, sides)

    def terms(self, parameterisation: Parameterisation) -> Terms:
        for record in self.conditions:
            check_measured(self._model.layer().network, record)
        self._rows.check()
        return Terms(as_terms(readouts(self._model, self.conditions, parameterisation, density_and_residual)))

    def rescoring(self, names: Collection[str], tolerance: float) -> Rescoring | None:
        return rescoring(self._model, self.conditions, names, tolerance)

    def _at_readings(
        self, outputs_of: OutputsOf, thetas: np.ndarray, tolerance: float
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each condition: its outputs as (draws, outputs), NaN for a failed solve; and each reading's first."""
        parameterisation = Parameterisation.of(self._model, self._model.parameters)
        for timeline, firsts, _ in readouts(self._model, self.conditions, parameterisation, outputs_of):
            outputs, statuses = Solver(Schedule.of([timeline]), tolerance).outputs(thetas, None)
            outputs[statuses > 0] = np.nan
            yield outputs.reshape(len(thetas), -1), firsts

    def fitted(self, theta: np.ndarray, solves: Solves) -> list[np.ndarray]:
        found = self._at_readings(lambda line, *_: [noise.centre(line)], theta[None], solves.tolerance)
        return [outputs[0, firsts] for outputs, firsts in found]

    def settings_of_readings(self, condition: int) -> dict[str, Any]:
        record = self.conditions[condition]
        rows, columns = np.nonzero(~np.isnan(record.values))
        settings: dict[str, Any] = {column: record.origins.values(column)[rows] for column in self._columns}
        settings |= record.settings
        for name, column in record.by_row.items():
            is_read = np.array([name in self._rows.of_curve[observable] for observable in record.observables])
            if is_read.any():
                settings[name] = np.where(is_read[columns], column[rows], np.nan)
        return settings

    def variants(self, condition: int) -> list[Condition]:
        """Groups that this model pools are still shown apart, as other models of the comparison may need."""
        record = self.conditions[condition]
        labels = [record.origins.values(column).tolist() for column in self._columns]
        groups = [dict(zip(self._columns, row, strict=True)) for row in sorted(set(zip(*labels, strict=True)))] or [{}]
        return [
            Condition(settings, record.time, groups=own) for own in groups for settings in self._rows.variants(record)
        ]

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
        sides = np.concatenate([record.sides[~np.isnan(record.values)] for record in self.conditions])
        return np.copysign(scored(), np.where(sides, sides, gaps))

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
        if line.family == "betabinomial":  # the same two arguments give both
            return False
        spread = [line.arguments[index] for index in noise.POSITIVE_ARGUMENTS[line.family]]
        return set(graph.inputs_read(*spread)) <= set(graph.inputs_read(noise.centre(line)))

    def impossible_reading(self, solves: Solves, thetas: np.ndarray) -> str:
        places = [(record, row) for record in self.conditions for row in range(len(record.time))]
        for noisy in self._noisy(solves, thetas):
            nothing = _NOTHING.get(noisy.family, np.nan)
            centres = noisy.arguments[0]
            is_impossible = (
                (noisy.values > 0) & (noisy.sides >= 0) & ((centres == nothing) | np.isnan(centres)).all(axis=0)
            )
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
        solved = self._at_readings(lambda line, *_: noise.guarded_arguments(line), thetas, solves.tolerance)
        for record, edge, (outputs, firsts) in zip(self.conditions, edges, solved, strict=False):
            rows, columns = np.nonzero(~np.isnan(record.values))
            for column, name in enumerate(record.observables):
                for position, argument in enumerate(arguments[name]):
                    argument[:, edge + rows[columns == column]] = outputs[:, firsts[columns == column] + position]
        return [
            Noisy(
                name,
                noises[name].family,
                *self._limits(name, noises[name].family),
                arguments[name],
                self._rows.moving(name),
            )
            for name in measured
        ]

    def _limits(self, name: str, family: str) -> tuple[np.ndarray, np.ndarray]:
        values, sides = np.hstack([limits(record, name, family) for record in self.conditions])
        return values, sides

    def labelled(self, readings: Readings) -> "pd.DataFrame":
        frame = summary_frame(readings.time, readings.variables, readings.value).drop(columns=["statistic", "other"])
        return frame if readings.sides is None else frame.assign(censored=[SIGNS[side] for side in readings.sides])
