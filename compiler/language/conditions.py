"""Checks that conditions stand where they are needed, and nowhere else."""

from .diagnostics import ModelError
from .syntax import Call, Expression, walk
from .vocabulary import COMPARISONS, LOGIC


def check_conditions(root: Expression, *, is_condition: bool) -> None:
    _check_place(root, is_condition)
    for call in (node for node in walk(root) if isinstance(node, Call)):
        is_piecewise = call.function == "piecewise"
        if is_piecewise and len(call.arguments) % 2 == 0:
            remedy = "Write piecewise(a, t < 5, b): the last value holds where no condition does."
            raise ModelError(call.span, "'piecewise' needs a last value, without a condition.", remedy)
        if call.function in LOGIC and len(call.arguments) != (1 if call.function == "not" else 2):
            raise ModelError(call.span, f"'{call.function}' is not a function.", "Write 'X > 1 and not Y > 2'.")
        for position, argument in enumerate(call.arguments):
            _check_place(argument, call.function in LOGIC or (is_piecewise and position % 2 == 1))


def _check_place(node: Expression, needs_condition: bool) -> None:
    is_condition = isinstance(node, Call) and (node.function in COMPARISONS or node.function in LOGIC)
    if needs_condition and not is_condition:
        raise ModelError(node.span, "A condition must be true or false.", "Compare it, as in X > 0.")
    if is_condition and not needs_condition:
        raise ModelError(node.span, "A condition is not a number.", "Write piecewise(1, X > 0, 0).")
