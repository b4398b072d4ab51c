"""From a solve's outputs to residuals and a log-likelihood."""

from typing import Any

from .plan import Score
from .pointers import at, inlined
from .records import reader

score_at = reader(Score)


@inlined
def log_likelihood(score: Any, outputs: Any, residuals: Any) -> None:
    """Leaves the residuals in `residuals`, and the total after them."""
    count = score.residual_count
    for k in range(count):
        residuals[k] = outputs[score.picks[k]] - score.values[k]
    residuals[count] = 0.0
    zero = residuals[count]
    total = zero
    for back in range(count):  # last first, so that W can be applied in place
        k = count - 1 - back
        length = score.row_starts[k + 1] - score.row_starts[k]
        weights = at(score.weights, score.row_starts[k])
        row = at(residuals, k + 1 - length)
        a = zero
        b = zero
        c = zero
        d = zero
        for block in range(length >> 2):
            j = 4 * block
            a = a + weights[j] * row[j]
            b = b + weights[j + 1] * row[j + 1]
            c = c + weights[j + 2] * row[j + 2]
            d = d + weights[j + 3] * row[j + 3]
        for j in range(length & ~3, length):
            a += weights[j] * row[j]
        residuals[k] = (a + b) + (c + d)
        total += residuals[k] * residuals[k]
    total = total * score.squares if score.squares else zero
    for term in range(score.term_count):
        total += outputs[score.terms[term]]
    residuals[count] = total + score.constant
