"""The functions, waiting times and noise families of the language, with their arguments."""

from ...base.errors import suggestion
from .diagnostics import ModelError
from .syntax import Call

OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "^": "power", "neg": "neg"}
FUNCTIONS: dict[str, tuple[str, ...]] = dict.fromkeys(("exp", "log", "log10", "sqrt", "abs", "sin", "cos"), ("x",))
FUNCTIONS |= dict.fromkeys(("min", "max"), ("a", "b", "..."))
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
    "student_t": ("nu", "centre", "scale"),
    "poisson": ("mean",),
    "negbinomial": ("mean", "size"),
}
RESERVED = {"t": "the time", "inf": "infinity", "time": "a data column", "replicate": "a data column"}


def check_call(call: Call, known: dict[str, tuple[str, ...]], what: str) -> None:
    if call.function not in known:
        remedy = f"{suggestion(call.function, known)} Choose from: {', '.join(known)}.".strip()
        raise ModelError(call.span, f"Unknown {what} '{call.function}'.", remedy)
    wanted, given = known[call.function], len(call.arguments)
    if given < len(wanted) - 1 if wanted[-1] == "..." else given != len(wanted):
        problem = f"'{call.function}' cannot take {given} argument{'s' * (given != 1)}."
        raise ModelError(call.span, problem, f"Write {call.function}({', '.join(wanted)}).")
