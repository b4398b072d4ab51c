"""Chooses the form of the moment equations."""

import dataclasses
from collections.abc import Sequence

from ...base.errors import SojournError, check_choice
from ...base.frames import Variables
from ...base.options import CLOSURES
from .. import graph
from ..graph import STEADY, Affine, apply
from ..hidden import HiddenLayer
from ..language.diagnostics import ModelError
from ..network import Network
from .backward import MAX_STATISTICS_IN_A_LOOP, backward_equations, carried_statistics
from .forward import forward_equations
from .kinds import Equations

MAX_EQUATIONS = 500_000


def refuse_differential_equations(network: Network, method: str) -> None:
    if network.definition.derivatives:
        line = next(iter(network.definition.derivatives.values()))
        problem = f"The method '{method}' needs reactions, and '{line.name.text}' has a differential equation."
        raise ModelError(line.span, problem, "Use the method 'ode'. To fit, give the model noisy 'observe' lines.")


def all_statistics(observables: Sequence[str]) -> list[Variables]:
    """The means, the variances, then the covariances."""
    pairs = [(a, b) for i, a in enumerate(observables) for b in observables[i + 1 :]]
    return [*((a,) for a in observables), *((a, a) for a in observables), *pairs]


def moment_equations(layer: HiddenLayer, statistics: Sequence[Variables], closure: str) -> Equations:
    """Equations whose results are the given means and covariances, and that carry nothing more than those need."""
    network = layer.network
    refuse_differential_equations(network, "moments")
    check_choice(closure, CLOSURES, "closure")
    used = {name for statistic in statistics for name in statistic}
    index = {name: a for a, name in enumerate(name for name in network.observables if name in used)}
    weights = [_weights(network, name) for name in index]
    wanted = [tuple(sorted(index[name] for name in statistic)) for statistic in statistics]
    is_undisturbed = not network.events and not network.starts_steady
    if is_undisturbed and not layer.interactions and all(graph.level(j.rate) == STEADY for j in layer.jumps):
        carried = carried_statistics(layer, weights, wanted)
        size = sum(len(carried[pool]) for pool in layer.owner)
        states = len(layer.owner) + len(network.species)
        forward_size = states * (states + 3) // 2 if max(map(len, wanted)) == 2 else states
        # A forward row costs about two backward ones.
        if size and (max(map(len, carried)) <= MAX_STATISTICS_IN_A_LOOP or size <= 2 * forward_size):
            if size > MAX_EQUATIONS:
                raise SojournError(
                    f"These moments need {size:,} equations; the limit is {MAX_EQUATIONS:,}. Observe less."
                )
            return _in_observed_units(backward_equations(layer, list(index), weights, wanted, carried), weights)
    return forward_equations(layer, weights, wanted, closure)


def _in_observed_units(equations: Equations, weights: Sequence[Affine]) -> Equations:
    """Backward rows are in the observables' units, so an observable with small weights needs a lower floor."""
    sizes = [[apply("abs", w) for key, w in form.items() if key is not None] for form in weights]
    unit = apply("max", graph.fold("min", [1.0, *(graph.fold("max", size) for size in sizes if size)]), 1e-9)
    return dataclasses.replace(equations, floor=equations.floor * unit * unit)


def _weights(network: Network, name: str) -> Affine:
    form = graph.affine(network.observables[name])
    if form is None or any(graph.level(weight) > STEADY for weight in form.values()):
        written = network.definition.observables[name] or network.noises[name]
        problem = f"Moments need observables that are linear in the species, with constant weights; '{name}' is not."
        raise ModelError(written.span, problem, "Use the methods 'ssa' or 'ode' for it.")
    return form
