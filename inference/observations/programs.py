"""Which conditions one program can serve."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...base.errors import SojournError
from ...compiler import graph
from ...compiler.graph import Value
from ...compiler.hidden import HiddenLayer
from ...runtime.program import Program
from ...runtime.schedule import Sources, Timeline
from ...simulation.specification import Specification
from ..data import Condition
from .protocol import Parameterisation


@dataclass(frozen=True, eq=False)
class SharedLayer:
    layer: HiddenLayer  # its settings have a value for each of these conditions in turn
    conditions: list[int]
    sources: list[Sources]  # for each of them
    added: tuple[Value, ...]  # the last outputs of its program

    @property
    def inputs(self) -> int:
        return len(self.sources[0].places)

    def timeline(self, program: Program, position: int, times: np.ndarray, data: np.ndarray | None = None) -> Timeline:
        return Timeline(program, times, position, data, self.sources[position])

    def added_outputs(self, program: Program, position: int) -> np.ndarray:
        """Which outputs the condition at this position adds to its log-likelihood. Only the first adds any."""
        return np.arange(program.outputs - len(self.added), program.outputs) if position == 0 else np.arange(0)


def shared_layers(
    model: Specification,
    conditions: Sequence[Condition],
    needs: Sequence[Hashable],
    inputs: Parameterisation,
    by_row: Callable[[list[int]], Mapping[str, Value]] = lambda members: {},
) -> Iterator[SharedLayer]:
    """Conditions share a layer unless they differ in their `needs`, or in a setting that shapes the equations.

    `by_row` gives the values of their other columns.
    """
    groups = defaultdict(list)
    for index, (condition, need) in enumerate(zip(conditions, needs, strict=True)):
        shaping = tuple(value for name, value in condition.settings.items() if name in model.definition.structural)
        groups[need, condition.parameters, shaping].append(index)
    for (_, names, _), members in groups.items():
        for name in names:
            if name in inputs.values:
                raise SojournError(f"Both the data and the table of parameters set '{name}'. Remove one column.")
        settings = dict(by_row(members))
        for name in conditions[members[0]].settings:
            settings[name] = graph.setting(np.array([conditions[index].settings[name] for index in members]))
        added = inputs.added if members[0] == 0 else ()
        sources = [inputs.sources(conditions[index]) for index in members]
        yield SharedLayer(model.layer({**settings, **inputs.values}), members, sources, added)
