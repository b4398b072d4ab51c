"""Gillespie ensembles of a model: starting states, events and observables around the compiled engine."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..base.errors import SojournError, suggestion
from ..compiler import graph
from ..compiler.equations.moments import refuse_differential_equations
from ..compiler.flows import counters
from ..compiler.gillespie import jump_engine
from ..compiler.graph import Value
from ..compiler.hidden import HiddenLayer
from ..compiler.language.diagnostics import ModelError
from ..compiler.placement import placement
from ..compiler.run_events import on_counters, run_events
from ..runtime.gillespie import Block, PropensityError
from ..runtime.threads import Spreader
from .firing import Firing
from .individuals import MAX_COUNT, Individuals

BLOCK_VALUES = 1 << 21  # runs are simulated in blocks of about this many numbers, whatever the number of workers
MAX_LEGS = 1_000_000


@dataclass(frozen=True, eq=False)
class Request:
    times: np.ndarray  # sorted
    inputs: np.ndarray  # (runs or 1, inputs)
    runs: int
    outputs: Mapping[str, Value]
    initial: Mapping[str, np.ndarray]  # by species, a count for each run
    random: np.random.Generator
    workers: int | None
    max_events: float
    run_up: "tuple[Ensemble, float] | None" = None  # what the runs follow before the start, and for how long


class Ensemble:
    def __init__(self, layer: HiddenLayer, *, unrolled: bool = True) -> None:
        refuse_differential_equations(layer.network, "ssa")
        self.layer = layer
        self.network = layer.network
        self._events = run_events(self.network, counters(layer))
        self.system = self._events.system
        self.engine, self._coefficients = jump_engine(self.system, self._events.alarms, unrolled=unrolled)
        self._individuals = Individuals(layer, self.system)
        self.counted = self._individuals.counted
        self._spreader = Spreader()

    def is_whole(self, output: Value) -> bool:
        form = graph.affine(output) or {None: 0.5}
        counts = all(key is None or key in self.counted or key >= len(self.network.species) for key in form)
        return counts and all(isinstance(weight, float) and weight % 1 == 0 for weight in form.values())

    def samples(self, request: Request) -> Iterator[list[np.ndarray]]:
        """For each block of runs, each output as (runs, times)."""
        for _, block, inputs in self._blocks(request, paths=False):
            states = dict(zip(block.watched, np.moveaxis(block.samples, 2, 0), strict=True))
            values = graph.compute(
                self._outputs(request), inputs=inputs.T[..., None], states=states, time=request.times
            )
            yield [np.broadcast_to(value, block.samples.shape[:2]) for value in values]

    def paths(self, request: Request) -> Iterator[list[np.ndarray]]:
        """For each block of runs: the run, the time and each output, at the start, at every change and at the end."""
        for first, block, inputs in self._blocks(request, paths=True):
            table = np.concatenate(block.paths)
            table = table[np.argsort(table[:, 0], kind="stable")]
            without_time = np.delete(table, 1, axis=1)
            changes = (without_time[1:] != without_time[:-1]).any(axis=1)
            ends = (table[1:, 1] == request.times[-1]) & (table[1:, 1] > table[:-1, 1])
            table = table[np.append(True, changes | ends)]
            run = table[:, 0].astype(int)
            time = table[:, 1]
            states = dict(zip(block.watched, table[:, 2:].T, strict=True))
            given = (inputs[run] if len(inputs) > 1 else inputs).T
            values = graph.compute(self._outputs(request), inputs=given, states=states, time=time)
            yield [first + run, time, *(np.broadcast_to(value, time.shape) for value in values)]

    def _outputs(self, request: Request) -> list[Value]:
        outputs = list(request.outputs.values())
        return on_counters(outputs, self._events.first_held) if self.network.held else outputs

    def _blocks(self, request: Request, *, paths: bool) -> Iterator[tuple[int, Block, np.ndarray]]:
        self._check_initial(request)
        watched = sorted(graph.states_read(*self._outputs(request)))
        size = max(
            16,
            BLOCK_VALUES
            // (
                len(request.times) * len(watched)
                + self.engine.counters
                + len(self._coefficients)
                + len(self.network.events)
            ),
        )
        for first in range(0, request.runs, size):
            part = slice(first, min(request.runs, first + size))
            inputs = request.inputs[part] if len(request.inputs) > 1 else request.inputs
            states = self._start(request, part, inputs)
            if request.run_up:
                earlier, duration = request.run_up
                times = np.array([self.network.start + duration])
                own = slice(earlier.engine.counters)
                settled = earlier._block(dataclasses.replace(request, times=times), states[:, own].copy(), inputs, [])
                states[:, own] = settled.states
            yield first, self._block(request, states, inputs, watched, paths=paths), inputs

    def _block(
        self, request: Request, states: np.ndarray, inputs: np.ndarray, watched: list[int], *, paths: bool = False
    ) -> Block:
        """Runs from these states to the last time."""
        block = Block(
            engine=self.engine,
            labels=self.system.labels,
            states=states,
            clocks=np.full(len(states), self.network.start),
            coefficients=graph.evaluate(self._coefficients, inputs),
            times=request.times,
            watched=watched,
            spreader=self._spreader,
            workers=request.workers,
            max_jumps=request.max_events,
            record_paths=paths,
        )
        try:
            self._run(block, inputs, request)
        except PropensityError as failure:
            raise self._explain(failure, inputs[failure.run if len(inputs) > 1 else 0]) from None
        return block

    def _run(self, block: Block, inputs: np.ndarray, request: Request) -> None:
        """Leg by leg: each run goes on until an event may be due in it."""

        def mark(runs: np.ndarray) -> None:
            if block.record_paths:
                block.paths.append(np.column_stack([runs, block.clocks[runs], block.states[runs][:, block.watched]]))

        def key() -> int:
            return int(request.random.integers(2**63))

        runs = everyone = np.arange(len(block.states))
        last = block.times[-1]
        ends = np.full(len(runs), last)
        mark(runs)
        if not self.network.events:
            block.advance(runs, ends, 0.0, key())
        else:
            firing = Firing(self._events, self._individuals, block, inputs, request.random)
            for leg in itertools.count():
                if leg > MAX_LEGS:
                    problem = f"The conditions of the events turn more than {MAX_LEGS:,} times in one run."
                    raise ModelError(self.network.events[0].span, problem, "Simulate a shorter time.")
                ends[runs] = np.minimum(firing.fire(runs), last)
                mark(runs)
                unfinished = runs[block.clocks[runs] < last]  # the others take a last leg of no length, for a sample
                block.advance(runs, ends, firing.rounding(block.clocks), key())
                runs = unfinished
                if not runs.size:
                    break
        mark(everyone)

    def _check_initial(self, request: Request) -> None:
        species = self.network.species
        for name in request.initial:
            if name not in species:
                advice = suggestion(name, species)
                raise SojournError(f"The initial counts name '{name}', which is not a species. {advice}")
        for line in self.network.definition.covariances:
            a, b = (name.text for name in line.pair)
            variance = self.network.covariances[species.index(a), species.index(b)]
            if a == b and a not in request.initial and graph.evaluate([variance], request.inputs).any():
                problem = f"The model gives only the initial mean and variance of '{a}', and no distribution."
                raise ModelError(
                    line.span, problem, "Give a count for each run (--initial, or initial=), or remove this line."
                )

    def _start(self, request: Request, part: slice, inputs: np.ndarray) -> np.ndarray:
        network = self.network
        runs = part.stop - part.start
        sizes = np.empty((runs, len(self.layer.pools)))
        given = [network.species.index(name) for name in request.initial]
        sizes[:] = graph.evaluate([0.0 if p in given else pool.size for p, pool in enumerate(self.layer.pools)], inputs)
        self._individuals.draw_initial(sizes, inputs, request.random)
        for s, counts in zip(given, request.initial.values(), strict=True):
            sizes[:, s] = counts[part]
        counted = sorted(self.counted)
        counts = sizes[:, counted]
        whole = np.rint(counts)
        is_count = (np.abs(counts - whole) <= 1e-9 + 1e-13 * whole) & (whole >= 0) & (whole < MAX_COUNT)
        if not is_count.all():
            run, column = np.argwhere(~is_count)[0]
            name = network.species[counted[column]]
            problem = f"The initial count of '{name}' is {counts[run, column]:g}."
            remedy = "Gillespie's method needs whole numbers from 0 to 2^53."
            if name in request.initial:
                raise SojournError(f"Run {part.start + run + 1}: {problem} {remedy}")
            raise ModelError(network.definition.species[name].amount.span, problem, remedy)
        sizes[:, counted] = whole
        states = np.zeros((runs, self.engine.counters))
        states[:, : len(network.species)] = sizes[:, : len(network.species)]
        for counter, leaf in enumerate(network.held, self._events.first_held):
            states[:, counter] = graph.evaluate([leaf.detail.initial], inputs)[:, 0]
        for size, chances in zip(sizes.T, self._placement, strict=True):
            self._individuals.place(states, size, chances, inputs, request.random)
        return states

    @functools.cached_property
    def _placement(self) -> list[dict[int, Value]]:
        return placement(self.layer)

    def _explain(self, failure: PropensityError, inputs: np.ndarray) -> SojournError:
        flows = [flow for flow in self.system.flows if all(failure.state[c] >= count for c, count in flow.needs)]
        laws = [flow.propensity(discrete=True) for flow in flows]
        unchecked = graph.substitute(laws, lambda leaf: leaf, _without_checks)
        values = np.array(graph.compute(unchecked, inputs=inputs, states=failure.state, time=failure.time), float)
        worst = int(np.where(values >= 0, values, np.inf).argmax())
        where = [f"{self.system.labels[c]} = {failure.state[c]:g}" for c in graph.states_read(laws[worst])][:6]
        if graph.reads_time(laws[worst]):
            where.append(f"t = {failure.time:g}")
        place = f" at {', '.join(where)}" if where else ""
        problem = f"The propensity of '{flows[worst].channel.name}' is {values[worst]:g}{place}."
        return ModelError(flows[worst].channel.span, problem, "A propensity must stay finite and not negative.")


def _without_checks(op: str, *arguments: Value) -> Value:
    return arguments[0] if op == "nonnegative" else graph.apply(op, *arguments)
