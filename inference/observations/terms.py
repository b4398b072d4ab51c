"""A model and one condition's data -> that condition's term of the likelihood."""

from collections.abc import Sequence

import numpy as np

from ...compiler import noise
from ...compiler.assembly import assemble
from ...compiler.equations.deterministic import rate_equations
from ...compiler.equations.moments import moment_equations
from ...compiler.graph import Value, datum
from ...compiler.hidden import HiddenLayer
from ...compiler.language.diagnostics import ModelError
from ...compiler.network import Network
from ...runtime.likelihood import Term, gaussian_score, summed_score
from ..data import Measurements, Statistics
from .error_models import Gaussian


def statistics_term(
    layer: HiddenLayer, record: Statistics, gaussian: Gaussian, closure: str, inputs: int, extra: Sequence[Value]
) -> tuple[Term, str | None]:
    """The term, and the approximation that it rests on. Each `extra` value is added to the log-likelihood."""
    variables = [record.variables[entry] for entry in gaussian.entries.tolist()]
    column = {statistic: index for index, statistic in enumerate(dict.fromkeys(variables))}
    equations = moment_equations(layer, list(column), closure)
    program, kernel = assemble(layer.network, equations, [*equations.results, *extra], inputs)
    times, reading = np.unique(record.time[gaussian.entries], return_inverse=True)
    picks = reading * program.outputs + [column[statistic] for statistic in variables]
    score = gaussian_score(picks, gaussian.values, gaussian.whitening, range(len(column), program.outputs))
    return Term(program, kernel, times, score), equations.approximation


def measurements_term(layer: HiddenLayer, record: Measurements, inputs: int, extra: Sequence[Value]) -> Term:
    network, outputs = layer.network, list[Value]()
    for column, name in enumerate(record.observables):
        _check_measured(network, name, record.time, record.values[:, column])
        outputs += noise.density_and_residual(network.noises[name], datum(column))
    program, kernel = assemble(network, rate_equations(layer), [*outputs, *extra], inputs)
    reading, measured = np.nonzero(~np.isnan(record.values))
    densities = reading * program.outputs + 2 * measured
    score = summed_score([*densities, *range(len(outputs), program.outputs)], densities + 1)
    return Term(program, kernel, record.time, score, np.nan_to_num(record.values, nan=1.0))


def _check_measured(network: Network, name: str, time: np.ndarray, values: np.ndarray) -> None:
    if name not in network.noises:
        written = network.definition.observables[name]
        assert written is not None
        remedy = f"Give it one, as in 'observe {name} ~ normal({name}, sigma)', or remove the column."
        raise ModelError(written.span, f"The data measure '{name}', which has no noise.", remedy)
    family = network.noises[name].family
    if family in noise.COUNTING:
        wrong, rule = (values < 0) | (values % 1 > 0), "whole numbers from 0"
    else:
        wrong, rule = (values <= 0) & (family == "lognormal"), "positive numbers"
    for row in np.flatnonzero(wrong)[:1]:
        problem = f"'{family}' gives {rule}, but the data have {name} = {values[row]:g} at time {time[row]:g}."
        raise ModelError(network.noises[name].span, problem, "Correct the value, or choose another family.")
