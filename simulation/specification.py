"""What a model says: its text, its choices in a space, and the values set on top. All the floors above work on this."""

import dataclasses
import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from ..base.errors import SojournError
from ..compiler.graph import Value
from ..compiler.hidden import HiddenLayer, hide
from ..compiler.instantiation import instantiate
from ..compiler.language.canonical import canonical
from ..compiler.language.checker import Definition
from ..compiler.language.diagnostics import Source
from ..compiler.language.space import Choice, Choices, space_of
from ..runtime.priors import Prior
from .parameters import Constants, Params, as_inputs, check_settable, numbers


@dataclass(frozen=True, repr=False)
class Specification:
    """It pickles as its text."""

    name: str
    source: Source
    combination: tuple[tuple[str, Choice], ...] = ()  # a value for every `vary` variable
    deciding: tuple[str, ...] = ()  # the variables that matter to this member
    overrides: Constants = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.source, self.combination, self.deciding, self.overrides)

    @functools.cached_property
    def definition(self) -> Definition:
        return space_of(self.source).definition(dict(self.combination))

    @property
    def text(self) -> str:
        return self.source.text

    @property
    def family(self) -> str:
        """The name without a member's choices."""
        return self.name.rpartition("[")[0] if self.deciding else self.name

    @property
    def choices(self) -> Choices:
        return {name: value for name, value in self.combination if name in self.deciding}

    @property
    def species(self) -> tuple[str, ...]:
        return tuple(self.definition.species)

    @property
    def observables(self) -> tuple[str, ...]:
        return tuple(self.definition.observables)

    @property
    def parameters(self) -> tuple[str, ...]:
        """The estimated parameters, in order of declaration."""
        return tuple(name for name in self.definition.priors if name not in dict(self.overrides))

    @property
    def priors(self) -> dict[str, Prior]:
        priors = self.layer().network.priors
        return {name: priors[name] for name in self.parameters}

    @property
    def fixed(self) -> tuple[str, ...]:
        """The parameters that are not estimated."""
        return tuple(name for name in self.definition.fixed | dict(self.overrides) if name not in self.parameters)

    @functools.cached_property
    def digest(self) -> str:
        """A hash of what the model says. Comments, spacing, its name and the rest of its space do not count."""
        values = sorted(item for item in self._values.items() if item[0] in self.definition.used)
        return hashlib.sha256(repr((canonical(self.definition), values, self.parameters)).encode()).hexdigest()

    @property
    def _values(self) -> dict[str, Value]:
        given = {name: float(value) for name, value in self.combination if name in self.definition.numbers}
        return {**given, **dict(self.overrides)}

    def layer(self, values: Mapping[str, Value] | None = None) -> HiddenLayer:
        """The hidden layer with these parameter values; by default, with the estimated parameters as its inputs."""
        return _layer(self, tuple((as_inputs(self.parameters) if values is None else values).items()))

    def with_params(self, params: Params) -> Self:
        """A copy with these values fixed. An estimated parameter is then no longer estimated."""
        values = dict(self.overrides)
        for name, value in () if params is None else params.items():
            check_settable(self.definition, name)
            number = numbers(name, value)
            if number.ndim:
                raise SojournError(f"'{name}' needs one value here, not a list.")
            values[name] = float(number)
        return dataclasses.replace(self, overrides=tuple(sorted(values.items())))


@functools.lru_cache(maxsize=64)
def _layer(model: Specification, values: tuple[tuple[str, Value], ...]) -> HiddenLayer:
    return hide(instantiate(model.definition, model._values | dict(values)))
