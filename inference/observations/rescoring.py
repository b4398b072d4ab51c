"""Scores for many values of some parameters, from one solve.

That works for a parameter that only `observe` lines read. In a first-order network it also works for one that sets
initial amounts, since the solution is then a sum over the founders' species.
"""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ...compiler import graph
from ...compiler.assembly import assemble
from ...compiler.equations.deterministic import rate_equations
from ...compiler.graph import Node, Value, argument
from ...compiler.hidden import hide
from ...compiler.language.syntax import reachable
from ...compiler.network import Network
from ...runtime.schedule import Schedule, Sources, Timeline
from ...runtime.solver import Solver
from ...simulation.parameters import as_inputs
from ...simulation.specification import Specification
from ..data import Condition, Measurements
from .programs import SharedLayer
from .protocol import Parameterisation, Rescoring
from .readouts import as_terms, density_and_residual, readouts


@dataclass(frozen=True, eq=False)
class _Solve:
    """For the conditions that differ only in what needs no solve."""

    solvers: list[Solver]  # one for each founding species, or one in all
    sources: np.ndarray
    times: np.ndarray
    rows: list[Measurements]  # those conditions, cut into their times


def rescoring(
    model: Specification, records: Sequence[Measurements], names: Collection[str], tolerance: float
) -> Rescoring | None:
    definition = model.definition
    network = model.layer().network
    read = reachable(definition.noises.values(), definition.named)
    species = [s for s, name in enumerate(network.species) if name in read]
    if not species or network.held or definition.in_equations.intersection(names):
        return None
    founders = []
    if not (definition.only_observed | definition.only_in_priors).issuperset(names):
        if not _is_linear(network):
            return None
        founders = [s for s, line in enumerate(definition.species.values()) if not line.is_absent or s in network.drawn]
    moving = [index for index, name in enumerate(model.declared) if name not in names]
    alike = defaultdict(list)
    for record in records:
        alike[*record.settings.items(), *model.sources(record.groups)[moving].tolist()].append(record)
    solves = [_solve(model, own, species, founders, tolerance) for own in alike.values()]
    sources = _sources(model, solves, len(species) * max(len(founders), 1))

    def without_dynamics(shared: SharedLayer) -> SharedLayer:
        return dataclasses.replace(shared, layer=hide(_readings_alone(shared.layer.network, model, species, founders)))

    def solved(vectors: np.ndarray, workers: int | None) -> np.ndarray:
        return np.hstack([_solved(solve, vectors, workers) for solve in solves])

    rows = [row for solve in solves for row in solve.rows]
    parameterisation = Parameterisation(as_inputs(model.declared), sources.__getitem__)
    terms = as_terms(readouts(model, rows, parameterisation, density_and_residual, without_dynamics))
    return Rescoring(terms, list(rows), solved)


def _is_linear(network: Network) -> bool:
    """Whether twice the founders give twice the solution."""
    is_first_order = all(channel.clock and channel.reactants for channel in network.channels)
    return is_first_order and not network.derivatives and not network.events


def _sources(model: Specification, solves: Sequence[_Solve], width: int) -> dict[Condition, Sources]:
    """After the parameters, a vector has so many numbers for each time of each solve."""
    *starts, size = itertools.accumulate((width * len(solve.times) for solve in solves), initial=len(model.parameters))
    sources: dict[Condition, Sources] = {}
    for solve, start in zip(solves, starts, strict=True):
        for row in solve.rows:
            first = start + width * int(solve.times.searchsorted(row.time[0]))
            sources[row] = Sources(np.concatenate([model.sources(row.groups), first + np.arange(width)]), size)
    return sources


def _at_one_time(record: Measurements, time: float) -> Measurements:
    rows = record.time == time
    by_row = {name: column[rows] for name, column in record.by_row.items()}
    return dataclasses.replace(
        record, time=record.time[rows], values=record.values[rows], sides=record.sides[rows], by_row=by_row
    )


def _solve(
    model: Specification, records: Sequence[Measurements], species: list[int], founders: list[int], tolerance: float
) -> _Solve:
    network = model.layer({**records[0].settings, **as_inputs(model.declared)}).network
    count = len(network.species)
    starts: list[tuple[Value, ...]] = [tuple(float(s == founder) for s in range(count)) for founder in founders]
    times = np.unique(np.concatenate([record.time for record in records]))
    solvers = []
    for means in starts or [network.means]:
        equations = rate_equations(hide(dataclasses.replace(network, means=means)))
        program = assemble(network, equations, list(map(graph.state, species)), len(model.declared))
        solvers.append(Solver(Schedule.of([Timeline(program, times)]), tolerance))
    rows = [_at_one_time(record, time) for record in records for time in np.unique(record.time)]
    return _Solve(solvers, model.sources(records[0].groups), times, rows)


def _solved(solve: _Solve, vectors: np.ndarray, workers: int | None) -> np.ndarray:
    """By time, founder and species. A failed solve gives NaN, and its readings then count as failures."""
    outputs, statuses = zip(
        *(solver.outputs(vectors[:, solve.sources], workers) for solver in solve.solvers), strict=True
    )
    found = np.concatenate(outputs, axis=2).reshape(len(vectors), -1)
    found[np.any(statuses, axis=0)] = np.nan
    return found


def _readings_alone(network: Network, model: Specification, species: list[int], founders: list[int]) -> Network:
    """With inputs in place of its species."""
    weights = [network.means[s] for s in founders] or [1.0]

    def leaf(node: Node) -> Value:
        if node.op != "state":
            return node
        first = len(model.declared) + species.index(node.detail)
        return graph.total(weight * argument(first + k * len(species)) for k, weight in enumerate(weights))

    noises = {
        name: dataclasses.replace(line, arguments=tuple(graph.substitute(line.arguments, leaf)))
        for name, line in network.noises.items()
    }
    return dataclasses.replace(
        network,
        species=(),
        means=(),
        channels=(),
        derivatives={},
        events=(),
        starts_steady=False,
        noises=noises,
        observables=dict.fromkeys(noises, 0.0),
    )
