"""The implicit method's matrix: filled from the Jacobian's kernel, factorised, and solved with.

All lanes keep one order of pivots. A bad pivot shows as a large error, and a shorter step mends it.
"""

from typing import Any

from .lanes import where
from .plan import END_OF_LIST, Elimination
from .pointers import Word, at, call, inlined, spliced
from .records import reader

elimination_at = reader(Elimination)


@inlined
def subtract_products(products: Any, first: int, end: int, matrix: Any) -> None:
    for index in range(first, end):
        product = at(products, 3 * index)
        matrix[product[0]] -= matrix[product[1]] * matrix[product[2]]


@inlined
def fill_matrix(plan: Any, work: Any, y: Any) -> None:
    """With minus the Jacobian, at the time in the register."""
    elimination = elimination_at(plan.elimination)
    matrix = at(work, plan.regions.matrix)
    for row in range(plan.sizes.matrix - elimination.factor_count):
        matrix[row] = 0.0
    call(plan.parts.jacobian, (y, work, elimination.table, matrix))
    for row in range(elimination.kernel_rows):  # a law such as 1 / (1 + K / X) has a value at zero, but no slope
        matrix[row] = where(abs(matrix[row]) < 1e300, matrix[row], 0.0)
    subtract_products(elimination.chain, Word(0), elimination.chain_count, matrix)


@inlined
def factorise(plan: Any, work: Any, shift: Any) -> None:
    """LU of matrix + shift I, in place. The diagonal holds the pivots' reciprocals."""
    elimination = elimination_at(plan.elimination)
    matrix = at(work, plan.regions.matrix)
    first_multiplier = 0
    first_update = Word(0)
    for position in range(plan.sizes.states // plan.sizes.width):
        pivot = at(elimination.pivots, 3 * position)
        inverse = 1.0 / (matrix[pivot[0]] + shift)
        matrix[pivot[0]] = inverse
        for index in range(first_multiplier, pivot[1]):
            matrix[elimination.multipliers[index]] *= inverse
        subtract_products(elimination.updates, first_update, Word(pivot[2]), matrix)
        first_multiplier = pivot[1]
        first_update = pivot[2]
    factors = at(matrix, plan.sizes.matrix - elimination.factor_count)
    for index in range(elimination.factor_count):
        factors[index] = matrix[elimination.factor_places[index]]


@spliced
def run_sums(plan: Any, work: Any, x: Any, cursor: Any, divides: bool) -> Any:
    """One list of sums. The cursor points to its first word and its first factor; gives that of the next list."""
    matrix = at(work, plan.regions.matrix)
    word, factor = cursor
    while word[0] != END_OF_LIST:
        row = word[0]
        total = x[row]
        word = at(word, 1)
        while word[0] != END_OF_LIST:
            total -= factor[0] * x[word[0]]
            word = at(word, 1)
            factor = at(factor, 1)
        word = at(word, 1)
        x[row] = total * matrix[row] if divides else total
    return at(word, 1), factor


@inlined
def solve(plan: Any, work: Any, x: Any) -> None:
    elimination = elimination_at(plan.elimination)
    factors = at(work, plan.regions.matrix + plan.sizes.matrix - elimination.factor_count)
    for part in range(plan.sizes.width):
        cursor = run_sums(plan, work, at(x, part), (elimination.sums, factors), False)
        cursor = run_sums(plan, work, at(x, part), cursor, True)
        if not part:
            run_sums(plan, work, x, cursor, False)
