"""PEtab's priors, as a model file writes them. Each is cut at its parameter's bounds."""

import math
from collections.abc import Sequence

from ...base.errors import SojournError
from ...runtime.priors import PRIOR_ARGUMENTS, Prior
from ..sbml.trees import written
from .problem import Parameter
from .tables import TableRow

_FLAT = ("uniform", "loguniform")


def numbers_in(row: TableRow, column: str) -> list[float]:
    try:
        return [float(part) for part in row.given(column).split(";")] if row.given(column) else []
    except ValueError:
        raise SojournError(f"{row.at(column)}: {row.given(column)!r:.60} is not a list of numbers.") from None


def fixed(row: TableRow) -> Parameter:
    value = row.number("nominalValue")
    return Parameter(row.place, value, "", value)


def estimated(row: TableRow, family: str, arguments: Sequence[float]) -> Parameter:
    """A flat prior needs no arguments."""
    lower = row.number("lowerBound")
    upper = row.number("upperBound")
    if lower == upper:
        return Parameter(row.place, lower, "", lower)
    if len(arguments) != len(PRIOR_ARGUMENTS[family]) and (arguments or family not in _FLAT):
        raise SojournError(f"{row.place}: the prior cannot take {len(arguments)} numbers.")
    if family in _FLAT:
        arguments = (max([lower, *arguments[:1]]), min([upper, *arguments[1:]]))
    try:
        whole = Prior(family, tuple(arguments)).support
        support = Prior(family, tuple(arguments), (lower, upper)).support
    except SojournError as error:
        raise SojournError(f"{row.place}: {error} Check its bounds, its scale and its prior.") from None
    text = f"{family}({', '.join(map(written, arguments))})"
    if support != whole:
        text += f" in [{written(lower)}, {written(upper)}]"
    nominal = row.number("nominalValue", required=False)
    return Parameter(row.place, nominal if math.isfinite(nominal) else math.nan, text, support[0])
