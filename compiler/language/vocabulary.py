"""The functions, waiting times and noise families of the language, with their arguments."""

from ...base.display import counted
from ...base.errors import suggestion
from ...runtime.operations import BY_SPELLING
from .diagnostics import ModelError
from .syntax import Call

OPERATORS = ("+", "-", "*", "/", "^", "neg")
COMPARISONS = ("==", "!=", "<=", ">=", "<", ">")
LOGIC = ("and", "or", "not")
# A function of two arguments takes any more, from left to right.
FUNCTIONS: dict[str, tuple[str, ...]] = {
    spelling: ("x",) if operation.arity == 1 else ("a", "b", "...")
    for spelling, operation in BY_SPELLING.items()
    if spelling not in OPERATORS
}
FUNCTIONS["piecewise"] = ("value", "condition", "last value", "...")
WAITS = {
    "erlang": ("rate", "steps"),
    "phasetype": ("[alpha]", "[[S]]"),
    "first": ("law", "law", "..."),
    "last": ("law", "law", "..."),
}
LAWS = {**WAITS, "propensity": ("rate law",)}
NOISES = {
    "normal": ("mean", "sd"),
    "lognormal": ("log_median", "sd"),
    "laplace": ("centre", "scale"),
    "loglaplace": ("log_median", "scale"),
    "student_t": ("nu", "centre", "scale"),
    "poisson": ("mean",),
    "negbinomial": ("mean", "size"),
}
RESERVED = {"t": "the time", "inf": "infinity", "time": "a data column", "replicate": "a data column"}


def check_call(call: Call, known: dict[str, tuple[str, ...]], what: str) -> None:
    if call.function not in known:
        remedy = f"{suggestion(call.function, known)} Choose from: {', '.join(known)}.".strip()
        raise ModelError(call.span, f"Unknown {what} '{call.function}'.", remedy)
    wanted = known[call.function]
    given = len(call.arguments)
    is_right = given >= len(wanted) - 1 if wanted[-1] == "..." else given == len(wanted)
    if not is_right:
        problem = f"'{call.function}' cannot take {counted(given, 'argument')}."
        raise ModelError(call.span, problem, f"Write {call.function}({', '.join(wanted)}).")
