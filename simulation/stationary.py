"""Steady states in Gillespie runs: a run is taken as steady once the exact moments have stopped changing."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from ..base.errors import SojournError
from ..compiler import graph
from ..compiler.graph import STEADY, Node, Value, state
from ..compiler.hidden import HiddenLayer
from ..compiler.language.diagnostics import ModelError
from ..compiler.switches import SWITCHING
from .ensemble import Ensemble, Request
from .solving import Batch, moment_program

SETTLED = 1e-6  # how near each mean and variance must be to its limit, as a share of one plus that limit
SOLVER_TOLERANCE = 1e-9
DOUBLINGS_AT_ONCE = 6
_SHORTEST = 2.0**-40


def finite_request(layer: HiddenLayer, request: Request, ensemble_of: Callable[[HiddenLayer], Ensemble]) -> Request:
    """The request with a run-up for a steady start, and with a finite time in place of an infinite one."""
    if layer.network.starts_steady:
        still = _before_the_start(layer)
        duration = _settling_time(still, request.inputs, "'start steady'")
        request = dataclasses.replace(request, run_up=(ensemble_of(still), duration))
    if request.times[-1] == np.inf:
        _check_undisturbed(layer)
        finite = request.times[:-1]
        duration = _settling_time(_before_the_start(layer), request.inputs, "'inf' as a time")
        request = dataclasses.replace(
            request, times=np.append(finite, finite.max(initial=layer.network.start) + duration)
        )
    return request


def _check_undisturbed(layer: HiddenLayer) -> None:
    network = layer.network
    laws = [jump.rate for jump in layer.jumps] + [c.propensity or c.rate or 0.0 for c in layer.interactions]
    if network.events or graph.reads_time(*laws):
        raise SojournError(
            f"{network.definition.source.file}: Gillespie runs cannot take 'inf' as a time with events, or with rates "
            "that read t. Give a long finite time, or use the methods 'moments' or 'ode'."
        )


@functools.lru_cache(maxsize=16)
def _before_the_start(layer: HiddenLayer) -> HiddenLayer:
    """The network as it stands until its start, with no events, and with every species observed."""
    network = layer.network
    for event in network.events:
        if event.condition is not None and graph.states_read(event.condition):
            problem = "Gillespie runs cannot take 'start steady' with a 'when' that depends on the species."
            raise ModelError(event.span, problem, "Start earlier instead, with 'start at'.")
    earlier = float(np.nextafter(network.start, -np.inf))

    def rule(old: Node, new: Node) -> Value:
        return graph.initially([old], earlier)[0] if old.op in SWITCHING else new

    def frozen(value: Value) -> Value:
        return (
            value if graph.level(value) == STEADY else graph.initially(graph.rewritten([value], rule), network.start)[0]
        )

    channels = [
        dataclasses.replace(c, rate=c.rate and frozen(c.rate), propensity=c.propensity and frozen(c.propensity))
        for c in network.channels
    ]
    still = dataclasses.replace(
        network,
        definition=dataclasses.replace(network.definition, held=()),
        starts_steady=False,
        channels=tuple(channels),
        events=(),
        held=(),
        observables={name: state(s) for s, name in enumerate(network.species)},
    )
    jumps = tuple(dataclasses.replace(jump, rate=frozen(jump.rate)) for jump in layer.jumps)
    return dataclasses.replace(layer, network=still, jumps=jumps)


def _settling_time(still: HiddenLayer, inputs: np.ndarray, what: str) -> float:
    """The longest that any set of inputs needs, to within a factor of two."""
    network = still.network
    statistics = tuple(statistic for name in network.species for statistic in ((name,), (name, name)))
    program = moment_program(still, statistics, "normal", inputs.shape[1])
    if program.approximation:
        raise SojournError(
            f"{network.definition.source.file}: Gillespie runs take {what} only for first-order networks, since "
            "nothing says how long any other needs to forget its start. Run it for a long time instead."
        )

    def moments(durations: np.ndarray) -> np.ndarray:
        return program(Batch(still, network.start + durations, inputs, SOLVER_TOLERANCE, None))

    limits = moments(np.array([np.inf]))
    if np.isnan(limits).any():
        raise SojournError(f"{network.definition.source.file}: some of the parameter sets reach no steady state.")
    durations = _SHORTEST * 2.0 ** np.arange(DOUBLINGS_AT_ONCE)
    while True:  # the solver fails before the durations overflow
        is_settled = (abs(moments(durations) - limits) <= SETTLED * (1 + abs(limits))).all(axis=(0, 2))
        if is_settled[-1]:
            return float(durations[np.flatnonzero(~is_settled).max(initial=-1) + 1])
        durations = durations * 2.0**DOUBLINGS_AT_ONCE
