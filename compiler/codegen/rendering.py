"""Formulas -> Numba source. Every identifier is ours: no text of a model gets here."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import sympy
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from ...runtime.operations import OPERATIONS
from ...templates import render
from ..equations.kinds import Kind
from .derivation import derive, derive_partials, symbolic
from .unrolled import Unrolled

_FUNCTIONS = [name for name, operation in OPERATIONS.items() if not operation.is_operator]


class _LanesPrinter(StrPrinter):
    def _print_Integer(self, number: Any) -> str:
        return f"{number.p}.0"

    def _print_Zero(self, number: Any) -> str:
        return "0.0"

    def _print_Rational(self, number: Any) -> str:
        return repr(number.p / number.q)

    def _print_Float(self, number: Any) -> str:
        return repr(float(number))

    def _print_Pow(self, power: Any, rational: bool = False) -> str:
        base, exponent = power.args
        if exponent.is_negative:
            return f"(1.0/{self.parenthesize(sympy.Pow(base, -exponent), PRECEDENCE['Mul'])})"
        assert exponent.is_Integer  # other powers are functions of ours, which sympy leaves alone
        return f"({'*'.join([self.parenthesize(base, PRECEDENCE['Mul'])] * int(exponent))})"


def rhs_source(kinds: Sequence[Kind | None], *, is_jacobian: bool) -> str:
    """None stands for the loop that sums each row's linear terms."""
    bodies = [kind and (derive_partials if is_jacobian else derive)(kind) for kind in kinds]
    code = _LanesPrinter().doprint
    return render("rhs.py.jinja", functions=_FUNCTIONS, bodies=bodies, code=code, is_jacobian=is_jacobian)


def gillespie_source(network: Unrolled) -> str:
    def symbol(name: tuple[str, int]) -> sympy.Symbol:
        return sympy.Symbol(f"c[{name[1]}]" if name[0] == "c" else f"{name[0]}{name[1]}")

    code = _LanesPrinter().doprint
    steps = [(f"v{i}", code(symbolic(op, *map(symbol, names)))) for i, (op, names) in enumerate(network.steps)]
    # Sums run within blocks, and then across them, which shortens the chain of additions that each jump waits for.
    block = max(4, round(math.sqrt(len(network.rates))))
    sums = []
    for f, (rate, factors, needs) in enumerate(zip(network.rates, network.factors, network.needs, strict=True)):
        value = code(sympy.Mul(symbol(rate), *(symbol(("x", i)) - less for i, less in factors)))
        for i, count in needs:
            value = f"where(x{i} >= {count}.0, {value}, 0.0)"
        sums.append((f"part{f}", f"part{f - 1} + {value}" if f % block else value))
        sums.append((f"a{f}", f"a{f - f % block - 1} + part{f}" if f >= block else f"part{f}"))
    flows = [dict(change) for change in network.changes]
    changes = {i: _search([flow.get(i, 0) for flow in flows]) for i in sorted({i for flow in flows for i in flow})}
    lines = {"steps": steps, "sums": sums, "changes": changes, "alarm": network.alarm and symbol(network.alarm)}
    return render("gillespie.py.jinja", functions=_FUNCTIONS, network=network, **lines)


def _search(amounts: Sequence[int]) -> str:
    """The amount of the flow that was picked, by a binary search among the places where the amounts differ."""

    def among(ends: list[int]) -> str:
        half = len(ends) // 2
        if not half:
            return f"{amounts[ends[0]]}.0"
        return f"where(pick <= a{ends[half - 1]}, {among(ends[:half])}, {among(ends[half:])})"

    return among(
        [f for f, (amount, following) in enumerate(itertools.pairwise([*amounts, None])) if amount != following]
    )
