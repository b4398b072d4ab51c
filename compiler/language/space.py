"""Statements with `vary`, `require` and `if` -> the members of a model space."""

import functools
import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.errors import SojournError, suggestion
from ...runtime.operations import BY_SPELLING
from . import syntax
from .checker import check
from .definition import Definition
from .diagnostics import ModelError, Source
from .parser import parse
from .syntax import Call, Expression, Name, Number

MAX_MEMBERS = 1_000_000
MAX_COMBINATIONS = 20_000_000
MAX_VARIABLES = 30

Choice = int | str  # a value of a `vary` variable
Choices = dict[str, Choice]

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LOGIC: dict[str, np.ufunc] = {"and": np.logical_and, "or": np.logical_or, "not": np.logical_not}
_EQUALITY = {"==": operator.eq, "!=": operator.ne}


@dataclass(frozen=True)
class Member:
    definition: Definition
    choices: Choices  # the variables that matter to this member
    combination: Choices  # one full combination that gives it


@functools.lru_cache(maxsize=64)
def space_of(source: Source) -> "Space":
    return Space(source)


class Space:
    """A file without `vary` is a space of one member."""

    def __init__(self, source: Source) -> None:
        self.source = source
        statements = parse(source)
        self.variables: dict[str, syntax.Vary] = {}
        for vary in (s for s in statements if isinstance(s, syntax.Vary)):
            if vary.name.text in self.variables:
                raise ModelError(vary.name.span, f"'{vary.name.text}' already varies.", "List its values on one line.")
            self.variables[vary.name.text] = vary
            size = math.prod(len(v.values) for v in self.variables.values())
            if size > MAX_COMBINATIONS or len(self.variables) > MAX_VARIABLES:
                raise self._too_large(f"{size:,} combinations of {len(self.variables)} variables or more")
        self._requirements = [s for s in statements if isinstance(s, syntax.Require)]
        self._statements = [s for s in statements if not isinstance(s, syntax.Require)]
        self.columns = tuple(
            dict.fromkeys(s.column for s in statements if isinstance(s, syntax.PriorLine) and s.column)
        )
        self._conditions = list(dict.fromkeys(s.condition for s in self._statements if s.condition))
        listed = [v.values for v in self.variables.values() if isinstance(v.values, tuple)]
        words = dict.fromkeys(value for values in listed for value in values if isinstance(value, str))
        self._codes = {word: -1e12 - index for index, word in enumerate(words)}  # far from any variable's numbers
        self._definitions: dict[tuple[bool, ...], Definition] = {}

    def _too_large(self, size: str) -> ModelError:
        problem = f"This space has {size}; the limit is a million ({MAX_MEMBERS:,}) members."
        return ModelError(list(self.variables.values())[-1].span, problem, "Use fewer values or fewer variables.")

    def definition(self, combination: Mapping[str, Choice]) -> Definition:
        if missing := [name for name in self.variables if name not in combination]:
            problem = "This file is a model space, and one model is needed here."
            remedy = f"Rank it with 'select' or load_space(), or choose a member by setting {', '.join(missing)}."
            raise ModelError(self.variables[missing[0]].span, problem, remedy)
        for name, value in combination.items():
            if name not in self.variables:
                raise SojournError(f"'{name}' does not vary in {self.source.file}. {suggestion(name, self.variables)}")
            if value not in self.variables[name].values:
                raise ModelError(self.variables[name].span, f"'{name}' never takes the value {value}.")
        values = {name: self._number(value) for name, value in combination.items()}
        return self._definition(tuple(bool(self._truth(condition, values)) for condition in self._conditions))

    def has(self, combination: Mapping[str, Choice]) -> bool:
        """Whether this is a combination of its variables' values that meets the requirements."""
        if combination.keys() != self.variables.keys():
            return False
        if any(value not in self.variables[name].values for name, value in combination.items()):
            return False
        return not self.broken(combination)

    def broken(self, combination: Mapping[str, Choice]) -> list[syntax.Require]:
        values = {name: self._number(value) for name, value in combination.items()}
        applying = (r for r in self._requirements if not r.condition or self._truth(r.condition, values))
        return [requirement for requirement in applying if not self._truth(requirement.test, values)]

    def _number(self, value: Choice) -> float:
        return self._codes[value] if isinstance(value, str) else float(value)

    def _definition(self, truths: tuple[bool, ...]) -> Definition:
        if truths not in self._definitions:
            holds = dict(zip(self._conditions, truths, strict=True))
            active = [s for s in self._statements if s.condition is None or holds[s.condition]]
            # A variable whose line is switched off still marks the model as a member, which drops unused parameters.
            variables = [s for s in active if isinstance(s, syntax.Vary)] or list(self.variables.values())
            self._definitions[truths] = check(self.source, active, variables, self.columns)
        return self._definitions[truths]

    def members(self) -> list[Member]:
        """Every distinct member, in the order of the combinations."""
        lists = [variable.values for variable in self.variables.values()]
        shape = (*map(len, lists), 1)
        axes = [np.array(v, float) if isinstance(v, range) else np.array([*map(self._number, v)]) for v in lists]
        grid = dict(zip(self.variables, np.ix_(*axes, np.zeros(1)), strict=False))
        allowed = np.ones(shape, bool)
        for requirement in self._requirements:
            applies = self._truth(requirement.condition, grid) if requirement.condition else True
            allowed &= self._truth(requirement.test, grid) | np.logical_not(applies)
            if not allowed.any():
                raise ModelError(requirement.span, "No combination meets the requirements.", "Loosen this one.")
        truths = [np.broadcast_to(self._truth(condition, grid), shape) for condition in self._conditions]
        groups = []
        count = 0
        while allowed.any():  # one pass for each set of active statements
            first = np.unravel_index(allowed.argmax(), shape)
            alike = functools.reduce(np.logical_and, [truth == truth[first] for truth in truths], allowed)
            allowed = allowed & ~alike
            definition = self._definition(tuple(bool(truth[first]) for truth in truths))
            unused = tuple(axis for axis, name in enumerate(self.variables) if name not in definition.numbers)
            count += int(np.count_nonzero(alike.any(axis=unused)))
            if count > MAX_MEMBERS:
                raise self._too_large(f"{count:,} members or more")
            groups.append((definition, np.flatnonzero(alike)))
        found = [pair for definition, places in groups for pair in self._merge(definition, places, shape)]
        return [member for _, member in sorted(found, key=operator.itemgetter(0))]

    def _merge(self, definition: Definition, places: np.ndarray, shape: tuple[int, ...]) -> list[tuple[int, Member]]:
        """Combinations with the same statements and the same numbers are one member."""
        indexes = dict(zip(self.variables, np.unravel_index(places, shape), strict=False))
        key = np.zeros(len(places), np.int64)
        for name in sorted(definition.numbers):
            key = key * len(self.variables[name].values) + indexes[name]
        _, firsts, member = np.unique(key, return_index=True, return_inverse=True)
        deciding = definition.numbers | {name.text for name in syntax.names(*self._conditions)}
        columns = []
        for name, index in indexes.items():
            differs = np.bincount(member, index != index[firsts][member]) > 0
            values = [self.variables[name].values[i] for i in index[firsts].tolist()]
            columns.append((name, values, (~differs & (name in deciding)).tolist()))
        members = []
        for row, place in enumerate(places[firsts].tolist()):
            choices = {name: values[row] for name, values, matters in columns if matters[row]}
            members.append((place, Member(definition, choices, {name: values[row] for name, values, _ in columns})))
        return members

    def _truth(self, condition: Expression, values: Mapping[str, Any]) -> Any:
        results: dict[Expression, tuple[str, Any]] = {}
        for node in syntax.walk(condition):
            if isinstance(node, Number):
                results[node] = "number", node.value
            elif isinstance(node, Name):
                results[node] = self._lookup(node, values)
            else:
                results[node] = self._operate(node, [results[argument] for argument in node.arguments])
        if results[condition][0] != "truth":
            raise ModelError(condition.span, "A condition must be true or false.", "Compare it: n > 1, path == fork.")
        return results[condition][1]

    def _lookup(self, name: Name, values: Mapping[str, Any]) -> tuple[str, Any]:
        if name.text in self.variables:
            listed = self.variables[name.text].values
            is_word = isinstance(listed, tuple) and any(isinstance(value, str) for value in listed)
            return "word" if is_word else "number", values[name.text]
        if name.text in self._codes:
            return "word", self._codes[name.text]
        remedy = f"{suggestion(name.text, [*self.variables, *self._codes])} Conditions read only 'vary' variables."
        raise ModelError(name.span, f"'{name.text}' is not a 'vary' variable or one of its values.", remedy.strip())

    def _operate(self, call: Call, operands: list[tuple[str, Any]]) -> tuple[str, Any]:
        kinds = {kind for kind, _ in operands}
        values = [value for _, value in operands]
        if call.function in _EQUALITY and "truth" not in kinds:
            self._check_comparable(call)
            return "truth", _EQUALITY[call.function](*values)
        if call.function in _ORDER and kinds == {"number"}:
            return "truth", _ORDER[call.function](*values)
        if call.function in _LOGIC and kinds == {"truth"} and len(values) == _LOGIC[call.function].nin:
            return "truth", _LOGIC[call.function](*values)
        operation = BY_SPELLING.get(call.function)
        if operation and kinds == {"number"} and len(values) == operation.arity:
            with np.errstate(all="ignore"):
                return "number", operation.on_arrays(*values)
        remedy = "Compare words with == or !=, and numbers with any comparison; join comparisons with and, or, not."
        raise ModelError(call.span, f"'{call.function}' cannot be used like this in a condition.", remedy)

    def _check_comparable(self, call: Call) -> None:
        for variable, other in (call.arguments, call.arguments[::-1]):
            if isinstance(variable, Name) and isinstance(other, Name) and variable.text in self.variables:
                listed = self.variables[variable.text].values
                if other.text not in self.variables and (isinstance(listed, range) or other.text not in listed):
                    raise ModelError(other.span, f"'{variable.text}' never takes the value '{other.text}'.")
