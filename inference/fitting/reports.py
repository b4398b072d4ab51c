"""The quantities of `report` lines."""

from collections.abc import Sequence

import numpy as np

from ...compiler import graph
from ...compiler.language.syntax import names, of_group
from ...simulation.parameters import as_inputs
from ...simulation.specification import Specification
from ..data import Condition


def reported(model: Specification, conditions: Sequence[Condition], vectors: np.ndarray) -> dict[str, np.ndarray]:
    """For rows of parameters. One that differs between groups or conditions has a name for each, such as cycle[KO]."""
    reports = model.definition.reports
    of_one_group = [name for name in dict.fromkeys(n.text for n in names(*reports.values())) if "[" in name]
    of_one_group = [name for name in of_one_group if name in model.parameters]
    columns = list(dict.fromkeys(name for condition in conditions for name in condition.settings))
    inputs = [*model.declared, *of_one_group, *columns]
    quantities = model.values(as_inputs(inputs)).quantities
    defaults = model.values({}).quantities
    found = {}
    for report in reports:
        (value,) = graph.initially([quantities[report]])
        read = [inputs[index] for index in sorted(graph.inputs_read(value))]
        grouping = dict.fromkeys(model.grouped[name].column for name in read if name in model.grouped)
        for condition in conditions:
            settings = {name: condition.settings.get(name, graph.initially([defaults[name]])[0]) for name in columns}
            labels = [condition.groups[column] for column in grouping]
            name = of_group(report, *labels, *(f"{name}={settings[name]:g}" for name in read if name in settings))
            if name not in found:
                places = [*model.sources(condition.groups), *map(model.parameters.index, of_one_group)]
                (values,) = graph.compute([value], inputs=[*vectors[:, places].T, *settings.values()])
                found[name] = np.broadcast_to(values, len(vectors))
    return found
