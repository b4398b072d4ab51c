"""The implicit method's matrix: filled from the Jacobian's kernel, factorised, and solved with.

All lanes keep one order of pivots. A bad pivot shows as a large error, and a shorter step mends it.
"""

from typing import Any

from .lanes import where
from .plan import Elimination
from .pointers import Word, at, call, inlined
from .records import reader

elimination_at = reader(Elimination)


@inlined
def subtract_products(products: Any, first: int, end: int, matrix: Any, x: Any) -> None:
    for index in range(first, end):
        product = at(products, 3 * index)
        x[product[0]] -= matrix[product[1]] * x[product[2]]


@inlined
def fill_matrix(plan: Any, work: Any, y: Any) -> None:
    """With minus the Jacobian, at the time in the register."""
    elimination = elimination_at(plan.elimination)
    matrix = at(work, plan.regions.matrix)
    for row in range(plan.sizes.matrix):
        matrix[row] = 0.0
    call(plan.parts.jacobian, (y, work, elimination.table, matrix))
    for row in range(elimination.kernel_rows):  # a law such as 1 / (1 + K / X) has a value at zero, but no slope
        matrix[row] = where(abs(matrix[row]) < 1e300, matrix[row], 0.0)
    subtract_products(elimination.chain, Word(0), elimination.chain_count, matrix, matrix)


@inlined
def factorise(plan: Any, work: Any, shift: Any) -> None:
    """Of matrix + shift I, in place. Each column is divided by its pivot, whose reciprocal is kept."""
    elimination = elimination_at(plan.elimination)
    matrix = at(work, plan.regions.matrix)
    first_entry = 0
    first_update = Word(0)
    for position in range(plan.sizes.states // plan.sizes.width):
        pivot = at(elimination.pivots, 3 * position)
        inverse = 1.0 / (matrix[pivot[0]] + shift)
        matrix[pivot[0]] = inverse
        for index in range(first_entry, pivot[1]):
            matrix[elimination.columns[index]] *= inverse
        subtract_products(elimination.updates, first_update, Word(pivot[2]), matrix, matrix)
        first_entry = pivot[1]
        first_update = pivot[2]


@inlined
def solve(plan: Any, work: Any, x: Any) -> None:
    elimination = elimination_at(plan.elimination)
    matrix = at(work, plan.regions.matrix)
    for part in range(plan.sizes.width):
        if part:
            subtract_products(elimination.couplings, Word(0), elimination.coupling_count, matrix, x)
        rows = at(x, part)
        subtract_products(elimination.substitutions, Word(0), elimination.substitution_count, matrix, rows)
        row = 0
        while row < plan.sizes.states:
            rows[row] *= matrix[row]
            row += plan.sizes.width
