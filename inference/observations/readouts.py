"""Programs that work something out for each reading of some measurements."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...compiler import censoring, noise
from ...compiler.assembly import assemble
from ...compiler.equations.deterministic import rate_equations
from ...compiler.graph import Value, datum
from ...compiler.language.diagnostics import ModelError
from ...compiler.network import Network, Noise
from ...runtime.evaluator import Term
from ...runtime.schedule import Timeline
from ...runtime.scores import summed_score
from ...simulation.specification import Specification
from ..data import Measurements
from .programs import SharedLayer, shared_layers
from .protocol import Parameterisation
from .row_settings import as_values, changing_columns

# Of a noise, a reading, and its side as in `censoring`, which is a plain zero if no reading is censored.
OutputsOf = Callable[[Noise, Value, Value], Sequence[Value]]


class Readout(NamedTuple):
    """One condition, in a program that has some outputs for each reading of a row, and then what is added once."""

    timeline: Timeline
    firsts: np.ndarray  # among the outputs of all the rows, the first of each reading
    added: np.ndarray


def readouts(
    model: Specification,
    records: Sequence[Measurements],
    parameterisation: Parameterisation,
    outputs_of: OutputsOf,
    rewritten: Callable[[SharedLayer], SharedLayer] = lambda shared: shared,
) -> list[Readout]:
    def by_row(members: list[int]) -> dict[str, Value]:
        return as_values([records[index] for index in members])

    found: dict[int, Readout] = {}
    for shared in shared_layers(model, records, [None for _ in records], parameterisation, by_row):
        own = [records[condition] for condition in shared.conditions]
        found.update(zip(shared.conditions, _shared_readouts(rewritten(shared), own, outputs_of), strict=True))
    return [found[condition] for condition in sorted(found)]


def density_and_residual(line: Noise, reading: Value, side: Value) -> tuple[Value, Value]:
    if side == 0:
        return noise.density_and_residual(line, reading)
    return censoring.censored_density_and_residual(line, reading, side)


def as_terms(found: Sequence[Readout]) -> list[Term]:
    """Of readouts of `density_and_residual`."""
    return [
        Term(timeline, summed_score(np.concatenate([firsts, added]), firsts + 1)) for timeline, firsts, added in found
    ]


def limits(record: Measurements, name: str, family: str) -> tuple[np.ndarray, np.ndarray]:
    """The readings of an observable and their sides, as `censoring` takes them: a count below 5 is at most 4."""
    if name not in record.observables:
        return np.full(len(record.time), np.nan), np.zeros(len(record.time))
    values = record.values[:, record.observables.index(name)]
    sides = record.sides[:, record.observables.index(name)]
    if family in noise.COUNTING and sides.any():
        whole = [np.floor(values), np.ceil(values) - 1, values, np.floor(values) + 1, np.ceil(values)]
        values = np.choose(sides + 2, whole)
    return values, np.sign(sides).astype(float)


def _shared_readouts(shared: SharedLayer, records: list[Measurements], outputs_of: OutputsOf) -> Iterator[Readout]:
    """A row's data are the columns that change within a condition, the readings, and the sides of those censored."""
    network = shared.layer.network
    changing = changing_columns(records)
    measured = [name for name in network.observables if any(name in record.observables for record in records)]
    readings = [{name: limits(record, name, network.noises[name].family) for name in measured} for record in records]
    censored = [name for name in measured if any(own[name][1].any() for own in readings)]
    sides = {name: datum(column) for column, name in enumerate(censored, len(changing) + len(measured))}
    outputs: list[Value] = []
    first_output = {}
    for column, name in enumerate(measured, len(changing)):
        first_output[name] = len(outputs)
        outputs += outputs_of(network.noises[name], datum(column), sides.get(name, 0.0))
    width = len(changing) + len(measured) + len(censored)
    program = assemble(network, rate_equations(shared.layer), [*outputs, *shared.added], shared.inputs, width)
    for position, (record, own) in enumerate(zip(records, readings, strict=True)):
        given = [record.by_row[name] for name in changing]
        given += [*(own[name][0] for name in measured), *(own[name][1] for name in censored)]
        timeline = shared.timeline(program, position, record.time, np.nan_to_num(np.column_stack(given), nan=1.0))
        rows, columns = np.nonzero(~np.isnan(record.values))
        firsts = rows * program.outputs + np.array([first_output[name] for name in record.observables])[columns]
        yield Readout(timeline, firsts, shared.added_outputs(program, position))


def check_measured(network: Network, record: Measurements) -> None:
    for name, written in zip(record.observables, record.values.T, strict=True):
        if name not in network.noises:
            expression = network.definition.observables[name]
            assert expression is not None
            remedy = f"Give it one, as in 'observe {name} ~ normal({name}, sigma)', or remove the column."
            raise ModelError(expression.span, f"The data measure '{name}', which has no noise.", remedy)
        line = network.noises[name]
        values, sides = limits(record, name, line.family)
        rule, is_wrong = _broken_rule(line.family, values, sides)
        for row in np.flatnonzero(is_wrong).tolist():
            found = f"{name} = {written[row]:g} at time {record.time[row]:g} ({record.origins.place(row)})"
            problem = f"'{line.family}' gives {rule}, but the data have {found}."
            raise ModelError(line.span, problem, "Correct the value, or choose another family.")


def _broken_rule(family: str, values: np.ndarray, sides: np.ndarray) -> tuple[str, np.ndarray]:
    if family in censoring.FAMILIES_WITHOUT and sides.any():
        return "no censored readings", sides != 0
    if family in noise.COUNTING:
        return "counts from 0", values < (sides > 0)
    if family in noise.LOGARITHMIC:
        return "positive numbers", values <= 0
    return "shares between 0 and 1, such as 0.25 or 25%", (family == "logitnormal") & ((values <= 0) | (values >= 1))
