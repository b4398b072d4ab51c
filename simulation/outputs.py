"""What a simulation reports."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..base.errors import SojournError, suggestion
from ..compiler.flows import counters
from ..compiler.graph import Value, state
from ..compiler.hidden import HiddenLayer
from ..compiler.language.syntax import REVERSE


class OutputChoice(NamedTuple):
    names: tuple[str, ...] | None = None  # None: the observables, with the other species beside them
    hidden: bool = False


def output_choice(outputs: str | Sequence[str] | None, hidden: bool) -> OutputChoice:
    if isinstance(outputs, str):
        return OutputChoice((outputs,), hidden)
    return OutputChoice(tuple(outputs) if outputs else None, hidden)


def _channel_rates(layer: HiddenLayer) -> dict[str, Value]:
    """How fast each channel fires in the deterministic limit; for a reversible pair, on balance."""
    rates: dict[str, Value] = defaultdict(float)
    system = counters(layer)
    for flow in (flow for flow in system.flows if flow.fires):
        name = flow.channel.name.removesuffix(REVERSE)
        flux = flow.propensity(discrete=False)
        rates[name] += flux if name == flow.channel.name else -flux
    return rates


def output_values(layer: HiddenLayer, choice: OutputChoice) -> tuple[dict[str, Value], tuple[str, ...]]:
    """Every value to compute, and the names of those that go in a table."""
    network = layer.network
    species: dict[str, Value] = {name: state(s) for s, name in enumerate(network.species)}
    known = network.quantities | species | network.observables
    if not known.keys() >= set(choice.names or ()):
        known = _channel_rates(layer) | known
    for name in choice.names or ():
        if name not in known:
            advice = suggestion(str(name), known)
            raise SojournError(f"'{name}' is not an observable, a species, a named expression or a label. {advice}")
    values = {name: known[name] for name in choice.names or network.observables}
    if choice.hidden:
        values |= {label: state(i) for i, label in enumerate(counters(layer).labels) if label not in values}
    columns = tuple(values)
    if choice.names is None:
        values |= {name: value for name, value in species.items() if name not in values}
    return values, columns
