"""How counts become statistics: users' options, checked against the observables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from ...base.errors import SojournError
from ...base.options import CountOptions
from .names import require


@dataclass(frozen=True)
class Counting:
    observables: tuple[str, ...]
    fractions: tuple[float, ...]  # one for each observable
    min_error: float | None
    means_only: bool

    @property
    def corrects(self) -> bool:
        return any(fraction != 1 for fraction in self.fractions)


def checked_counting(observables: tuple[str, ...], options: CountOptions) -> Counting:
    fraction, min_error = options.fraction, options.min_error
    if min_error is not None and not (isinstance(min_error, Real) and 0 <= min_error < math.inf):
        raise SojournError(f"The minimum error must be a number, 0 or more, not {min_error!r}.")
    if isinstance(fraction, Mapping):
        given = {
            require(str(name), observables, "fraction", "an observable"): share for name, share in fraction.items()
        }
    else:
        given = dict.fromkeys(observables, 1.0 if fraction is None else fraction)
    for share in given.values():
        if not (isinstance(share, Real) and 0 < share <= 1):
            raise SojournError(f"The counted fraction must be above 0 and at most 1 (0.2 for 20%), not {share!r}.")
    fractions = tuple(float(given.get(name, 1)) for name in observables)
    return Counting(observables, fractions, None if min_error is None else float(min_error), bool(options.means_only))
