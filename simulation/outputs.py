"""What a simulation reports."""

from collections.abc import Sequence
from typing import NamedTuple

from ..base.errors import SojournError, suggestion
from ..compiler.flows import counters
from ..compiler.graph import Value, state
from ..compiler.hidden import HiddenLayer


class Wanted(NamedTuple):
    names: tuple[str, ...] | None = None  # None: the observables, with the other species beside them
    hidden: bool = False


def wanted(outputs: str | Sequence[str] | None, hidden: bool) -> Wanted:
    return Wanted((outputs,) if isinstance(outputs, str) else tuple(outputs) if outputs else None, hidden)


def output_values(layer: HiddenLayer, request: Wanted) -> tuple[dict[str, Value], tuple[str, ...]]:
    """Every value to compute, and the names of those that go in a table."""
    network = layer.network
    species: dict[str, Value] = {name: state(s) for s, name in enumerate(network.species)}
    known = network.quantities | species | network.observables
    for name in set(request.names or ()) - known.keys():
        advice = suggestion(str(name), known)
        raise SojournError(f"'{name}' is not an observable, a species or a named expression. {advice}")
    values = {name: known[name] for name in request.names or network.observables}
    if request.hidden:
        values |= {label: state(i) for i, label in enumerate(counters(layer).labels) if label not in values}
    columns = tuple(values)
    if request.names is None:
        values |= {name: value for name, value in species.items() if name not in values}
    return values, columns
