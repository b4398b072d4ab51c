"""Noisy readings of the deterministic solution."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ...base.errors import SojournError
from ...base.frames import summary_frame
from ...compiler import graph, noise
from ...compiler.assembly import assemble
from ...compiler.equations.deterministic import rate_equations
from ...compiler.graph import Value, datum
from ...compiler.language.diagnostics import ModelError
from ...compiler.network import Network
from ...runtime.evaluator import Term
from ...runtime.program import Program
from ...runtime.schedule import Timeline
from ...runtime.scores import summed_score
from ...simulation.outputs import OutputChoice
from ...simulation.solving import Batch, rate_program
from ...simulation.specification import Specification
from ..data import Measurements
from ..data.counting import checked_counting
from ..data.records import column_or_gaps
from .comparison import Comparison
from .goodness import Goodness
from .measurement_tests import Noisy, measurement_patterns
from .programs import SharedLayer, shared_layers
from .protocol import Batches, Curves, Description, Misfit, Parameterisation, Readings, Terms

if TYPE_CHECKING:
    import pandas as pd

MOST_VALUES = 2_000_000  # in the curves that show what was fitted
FEWEST_DRAWS = 40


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
        self.conditions = comparison.data.measurements(model.observables, model.fixed)
        self._model = model

    def readings(self, condition: int) -> Readings:
        record = self.conditions[condition]
        rows, columns = np.nonzero(~np.isnan(record.values))
        variables: list[tuple[str, ...]] = [(record.observables[column],) for column in columns]
        return Readings(record.time[rows], variables, record.values[rows, columns], None)

    def terms(self, parameterisation: Parameterisation) -> Terms:
        terms = {}
        for shared in shared_layers(self._model, self.conditions, [None for _ in self.conditions], parameterisation):
            network = shared.layer.network
            records = [self.conditions[condition] for condition in shared.conditions]
            for record in records:
                _check_measured(network, record)
            measured = [name for name in network.observables if any(name in r.observables for r in records)]
            outputs: list[Value] = []
            for column, name in enumerate(measured):
                outputs += noise.density_and_residual(network.noises[name], datum(column))
            outputs += shared.added
            program = assemble(network, rate_equations(shared.layer), outputs, parameterisation.inputs, len(measured))
            for position, condition in enumerate(shared.conditions):
                terms[condition] = _term(program, shared, position, measured, records[position])
        return Terms([terms[condition] for condition in sorted(terms)])

    def curves(self, condition: int, batch: Batch) -> Curves:
        return _solved(batch, with_noise=False)[0]

    def curves_and_replicates(self, condition: int, batch: Batch, random: np.random.Generator) -> tuple[Curves, Curves]:
        curves, arguments = _solved(batch, with_noise=True)
        own_random = np.random.default_rng(random.integers(2**63))
        drawn = noise.draw_all(batch.layer.network.noises, arguments, own_random, smooth=True)
        return curves, {(name,): values for name, values in drawn.items()}

    def residuals(self, gaps: np.ndarray, scored: Callable[[], np.ndarray]) -> np.ndarray:
        """Each family of noise has its own way to standardise."""
        return np.copysign(scored(), gaps)

    def goodness(self, misfit: Misfit, batches: Batches, best: np.ndarray, posterior: np.ndarray) -> Goodness:
        """Estimated noise shrinks to suit the best fit, so the size is averaged over the posterior."""
        from scipy.special import chdtrc

        misfits = misfit(posterior)
        count = sum(int(np.count_nonzero(~np.isnan(record.values))) for record in self.conditions)
        p_value = float(np.nanmean(chdtrc(count, misfits)))
        observables = self._noisy(batches, np.vstack([best, posterior[: max(FEWEST_DRAWS, MOST_VALUES // count)]]))
        size_is_a_test = count > len(best) and any(map(self._has_known_noise, observables))
        size = Goodness(p_value, float(np.nanmean(misfits)), count, ", given the model's noise", size_is_a_test)
        return size.with_patterns(measurement_patterns(self.conditions, observables))

    def _has_known_noise(self, noisy: Noisy) -> bool:
        """Whether its spread reads no parameter beyond those of its centre."""
        line = self._model.layer().network.noises[noisy.name]
        spread = [line.arguments[index] for index in noise.POSITIVE_ARGUMENTS[line.family]]
        return set(graph.inputs_read(*spread)) <= set(graph.inputs_read(noise.centre(line)))

    def impossible_reading(self, batches: Batches, thetas: np.ndarray) -> str:
        places = [(record, row) for record in self.conditions for row in range(len(record.time))]
        for noisy in self._noisy(batches, thetas):
            nothing = {"lognormal": -np.inf, "poisson": 0.0, "negbinomial": 0.0}.get(noisy.family, np.nan)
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

    def _noisy(self, batches: Batches, thetas: np.ndarray) -> list[Noisy]:
        solved = []
        for record in self.conditions:
            times, when = np.unique(record.time, return_inverse=True)
            solved.append(_solved(batches(thetas, record.settings, times), with_noise=True)[1][..., when])
        arguments = np.concatenate(solved, axis=-1)
        observables = []
        for name, line in self._model.layer().network.noises.items():
            own, arguments = np.split(arguments, [len(line.arguments)])
            values = np.concatenate(
                [column_or_gaps(record.observables, record.values, name) for record in self.conditions]
            )
            if not np.isnan(values).all():
                observables.append(Noisy(name, line.family, values, own))
        return observables

    def labelled(self, readings: Readings) -> "pd.DataFrame":
        return summary_frame(readings.time, readings.variables, readings.value).drop(columns=["statistic", "other"])


def _term(program: Program, shared: SharedLayer, position: int, measured: list[str], record: Measurements) -> Term:
    """The program's outputs are a density and a residual for each measured name, then what is added once."""
    data = np.full((len(record.time), len(measured)), np.nan)
    data[:, [measured.index(name) for name in record.observables]] = record.values
    rows, columns = np.nonzero(~np.isnan(data))
    densities = rows * program.outputs + 2 * columns
    added = shared.added_outputs(program, position)
    timeline = Timeline(program, record.time, position, np.where(np.isnan(data), 1.0, data))
    return Term(timeline, summed_score(np.concatenate([densities, added]), densities + 1))


def _solved(batch: Batch, *, with_noise: bool) -> tuple[Curves, np.ndarray]:
    """The curves, and the arguments of the noises if asked for."""
    program = rate_program(batch.layer, OutputChoice(), with_noise, batch.inputs.shape[1])
    solved = program.solvable(batch).transpose(2, 0, 1)
    curves: Curves = {(name,): curve for name, curve in zip(program.names, solved, strict=False)}
    return curves, solved[len(program.names) :]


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
        elif family == "lognormal":
            wrong = values <= 0
            rule = "positive numbers"
        else:
            continue
        if wrong.any():
            row = wrong.argmax()
            found = f"{name} = {values[row]:g} at time {record.time[row]:g}"
            problem = f"'{family}' gives {rule}, but the data have {found}."
            raise ModelError(network.noises[name].span, problem, "Correct the value, or choose another family.")
