"""What a model says: its text, its choices in a space, and the values set on top. All the floors above work on this."""

import dataclasses
import functools
import hashlib
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..base.errors import SojournError
from ..compiler.graph import Value
from ..compiler.hidden import HiddenLayer, hide
from ..compiler.instantiation import instantiate
from ..compiler.language.canonical import canonical
from ..compiler.language.definition import Definition
from ..compiler.language.diagnostics import Source
from ..compiler.language.space import Choice, Choices, space_of
from ..compiler.language.syntax import of_group
from ..compiler.network import DependentPrior
from ..compiler.values import Values
from ..runtime.priors import Prior
from .groups import Grouping
from .joint_prior import JointPrior
from .parameters import Constants, Params, as_inputs, check_settable, numbers


@dataclass(frozen=True, repr=False)
class Specification:
    """It pickles as its text."""

    name: str
    source: Source
    combination: tuple[tuple[str, Choice], ...] = ()  # a value for every `vary` variable
    deciding: tuple[str, ...] = ()  # the variables that matter to this member
    overrides: Constants = ()
    groupings: tuple[Grouping, ...] = ()  # once it has met data; until then, a parameter by a column has one value

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.source, self.combination, self.deciding, self.overrides, self.groupings)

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
    def declared(self) -> tuple[str, ...]:
        """The estimated parameters as the file has them, in its order. They are the inputs of a layer."""
        return tuple(name for name in self.definition.priors if name not in dict(self.overrides))

    @functools.cached_property
    def grouped(self) -> dict[str, Grouping]:
        """The declared parameters that have a value for each group."""
        by_column = {grouping.column: grouping for grouping in self.groupings}
        columns = {name: self.definition.priors[name].column for name in self.declared}
        return {name: by_column[column] for name, column in columns.items() if column in by_column}

    @property
    def parameters(self) -> tuple[str, ...]:
        """The estimated parameters, in order of declaration, and of the groups."""
        return tuple(name for declared in self.declared for name in self.in_each_group(declared))

    def in_each_group(self, name: str) -> list[str]:
        return [of_group(name, label) for label in self.grouped[name].labels] if name in self.grouped else [name]

    def in_groups(self, name: str, groups: Mapping[str, str]) -> str:
        """What a declared parameter is called in these groups. For a column that is left out, in its first."""
        if name not in self.grouped:
            return name
        grouping = self.grouped[name]
        return of_group(name, groups.get(grouping.column, grouping.labels[0]))

    def of_groups(self, params: Mapping[str, Any], groups: Mapping[str, str] | None = None) -> dict[str, Any]:
        """Values of the `parameters`, as those of the declared ones in these groups, which a simulation takes."""
        return {name: params[self.in_groups(name, groups or {})] for name in self.declared}

    @functools.cached_property
    def places(self) -> dict[str, slice]:
        """Of each declared parameter, among the `parameters`."""
        edges = itertools.accumulate((len(self.in_each_group(name)) for name in self.declared), initial=0)
        return dict(zip(self.declared, itertools.starmap(slice, itertools.pairwise(edges)), strict=True))

    def sources(self, groups: Mapping[str, str]) -> np.ndarray:
        """Which of the `parameters` are the inputs of a layer in these groups."""
        return np.array([self._positions[self.in_groups(name, groups)] for name in self.declared], int)

    @functools.cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.parameters)}

    @functools.cached_property
    def joint_prior(self) -> JointPrior:
        return JointPrior(self.definition, self._values, self.places, self.grouped)

    @property
    def priors(self) -> dict[str, Prior | DependentPrior]:
        return dict(zip(self.parameters, self.joint_prior.priors, strict=True))

    def values(self, given: Mapping[str, Value]) -> Values:
        """Of its expressions, with these parameters."""
        return Values(self.definition, self._values | dict(given))

    @property
    def fixed(self) -> tuple[str, ...]:
        """The parameters that are not estimated."""
        return tuple(name for name in self.definition.fixed | dict(self.overrides) if name not in self.declared)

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
        return _layer(self, tuple((as_inputs(self.declared) if values is None else values).items()))

    def with_params(self, params: Params) -> Self:
        """A copy with these values fixed. An estimated parameter is then no longer estimated."""
        values = dict(self.overrides)
        for given, value in () if params is None else params.items():
            name = check_settable(self.definition, given)
            number = numbers(name, value)
            if number.ndim:
                raise SojournError(f"'{name}' needs one value here, not a list.")
            values[name] = float(number)
        return dataclasses.replace(self, overrides=tuple(sorted(values.items())))


@functools.lru_cache(maxsize=64)
def _layer(model: Specification, values: tuple[tuple[str, Value], ...]) -> HiddenLayer:
    return hide(instantiate(model.definition, model._values | dict(values)))
