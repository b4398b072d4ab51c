"""Users' parameter values, checked and laid out as the inputs of a program."""

import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import SojournError, suggestion
from ..base.spelling import as_known
from ..compiler.graph import Value, argument
from ..compiler.language.definition import Definition
from ..compiler.language.diagnostics import ModelError
from ..compiler.language.syntax import without_group

type Params = Mapping[str, ArrayLike] | None
type Constants = tuple[tuple[str, float], ...]


class Binding(NamedTuple):
    values: dict[str, Value]  # each given parameter, as a number or as an input
    inputs: np.ndarray  # (sets, inputs)
    is_batch: bool


def as_inputs(names: Iterable[str]) -> dict[str, Value]:
    return {name: argument(position) for position, name in enumerate(names)}


def check_settable(definition: Definition, name: str) -> str:
    """Gives the name as the model spells it."""
    if name in definition.fixed or name in definition.priors:
        return name
    known = [*(definition.priors | definition.fixed)]
    if as_known(name, known) in known:
        return as_known(name, known)
    declared = without_group(str(name))
    if declared in definition.priors:
        raise SojournError(f"'{name}' cannot be set for one group. Set '{declared}', which then holds for all.")
    if name in definition.named:
        problem = f"'{name}' is a named expression, so it cannot be set."
        raise ModelError(definition.named[name].span, problem, "Set the parameters that it is made of.")
    if name in definition.species:
        remedy = f"Write 'species {name} = {name}0' and '{name}0 = 1', then set {name}0."
        raise ModelError(definition.species[name].span, f"'{name}' is a species, not a parameter.", remedy)
    listing = f"Its parameters are: {', '.join(known[:20])}." if known else "It has no parameters."
    raise SojournError(f"{definition.source.file} has no parameter '{name}'. {suggestion(str(name), known) or listing}")


def numbers(name: str, value: ArrayLike) -> np.ndarray:
    """One finite number, or a list of them."""
    try:
        array = np.asarray(value, dtype=float)
    except TypeError, ValueError:
        raise SojournError(f"The value of '{name}' must be a number, not {value!r:.40}.") from None
    if array.ndim > 1 or not array.size or not np.isfinite(array).all():
        raise SojournError(f"The value of '{name}' must be a finite number, or a list of them.")
    return array


def bind(definition: Definition, params: Params) -> Binding:
    """Lists give one set of parameters for each entry."""
    if params is not None and not hasattr(params, "items"):
        raise SojournError('Give parameters by name, as in params={"k": 0.3}.')
    given = {} if params is None else dict(params.items())
    shaping, values = _split(definition, tuple(given))
    if values.keys() != given.keys():
        given = dict(zip(values, given.values(), strict=True))
    constants: dict[str, Value] = {}
    for name in shaping:
        number = numbers(name, given[name])
        if number.ndim == 0:
            constants[name] = float(number)
            del given[name]
    inputs, is_batch = _table(given)
    return Binding(constants | as_inputs(given) if shaping else values, inputs, is_batch)


@functools.lru_cache(maxsize=256)
def _split(definition: Definition, names: tuple[str, ...]) -> tuple[list[str], dict[str, Value]]:
    """Those that shape the equations, and all as inputs. A loop of single solves asks for the same names each time."""
    spelled = [check_settable(definition, name) for name in names]
    return [name for name in spelled if name in definition.structural], as_inputs(spelled)


def _table(given: Mapping[str, ArrayLike]) -> tuple[np.ndarray, bool]:
    """As (sets, inputs), and whether any value was a list."""
    plain: list[Any] = list(given.values())
    if all(isinstance(value, (float, int)) for value in plain) and all(map(math.isfinite, plain)):
        return np.array([plain], float), False
    columns = [numbers(name, value) for name, value in given.items()]
    lengths = {len(array) for array in columns if array.ndim}
    if len(lengths) > 1:
        raise SojournError(f"The lists of parameter values differ in length: {min(lengths)} and {max(lengths)}.")
    inputs = np.empty((max(lengths, default=1), len(columns)))
    for column, array in enumerate(columns):
        inputs[:, column] = array
    return inputs, bool(lengths)
