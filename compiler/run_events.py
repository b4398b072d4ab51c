"""A network's events, as Gillespie runs take them: all that they read or remember is a counter."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from . import graph
from .flows import Counters
from .graph import Node, Value, apply, state
from .language.diagnostics import ModelError
from .network import Event, Network
from .switches import SWITCHING, Crossing, crossing


@dataclass(frozen=True)
class RunEvents:
    """After the network's counters come the parameters that events set, then the latches, then the marks."""

    system: Counters
    first_held: int
    events: tuple[Event, ...]  # their changes are by counter
    latches: dict[int, Crossing]  # by counter: the comparisons of the time in the conditions
    marks: dict[int, int]  # for each event whose condition a jump can turn, the counter that says whether it holds

    @property
    def alarms(self) -> list[Value]:
        """Each is positive once its condition has turned."""
        conditions = {index: self.events[index].condition for index in self.marks}
        return [apply("abs", condition - state(self.marks[i])) for i, condition in conditions.items() if condition]


def on_counters(values: Sequence[Value], first_held: int) -> list[Value]:
    return graph.rewritten(
        values, lambda old, new: state(first_held + old.detail.position) if old.op == "held" else new
    )


def run_events(network: Network, system: Counters) -> RunEvents:
    first_held = len(system.labels)
    labels = [*system.labels, *network.definition.held]
    latches = {}

    def counted(value: Value) -> Value:
        return on_counters([value], first_held)[0]

    def latched(event: Event, condition: Value) -> Value:
        def rule(old: Node, new: Node) -> Value:
            if old.op not in SWITCHING or not graph.reads_time(old):
                return new
            found = crossing(old)
            if found.time is None:
                problem = "In Gillespie runs, 'when' can compare the time only with parameters, as in 't > lag + 2'."
                raise ModelError(event.span, problem, "Rewrite the condition, or use the method 'ode'.")
            latches[len(labels)] = found._replace(value=counted(found.value), time=counted(found.time))
            labels.append("a comparison")
            return state(len(labels) - 1)

        return counted(graph.rewritten([condition], rule)[0])

    events = []
    for event in network.events:
        events.append(
            dataclasses.replace(
                event,
                time=None if event.time is None else counted(event.time),
                condition=None if event.condition is None else latched(event, event.condition),
                changes={counter: counted(new) for counter, new in event.all_changes(first_held).items()},
            )
        )
    turned = [i for i, event in enumerate(network.events) if event.condition and graph.states_read(event.condition)]
    marks = {index: len(labels) + offset for offset, index in enumerate(turned)}
    labels += ["a condition" for _ in marks]
    flows = system.flows
    if network.held:
        rates = on_counters([flow.rate for flow in flows], first_held)
        flows = tuple(dataclasses.replace(flow, rate=rate) for flow, rate in zip(flows, rates, strict=True))
    return RunEvents(Counters(tuple(labels), system.of_state, flows), first_held, tuple(events), latches, marks)
