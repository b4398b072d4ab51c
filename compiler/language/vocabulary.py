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
FUNCTIONS["logit"] = ("x",)
# With keywords these are waits. Without, they are a prior and a noise, whose arguments mean something else.
BY_KEYWORD = {"gamma": "gamma wait", "lognormal": "lognormal wait"}
WAITS = {
    "erlang": ("rate", "steps"),
    **dict.fromkeys(BY_KEYWORD.values(), ("mean", "cv")),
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
    "binomial": ("n", "p"),
    "betabinomial": ("n", "alpha", "beta"),
    "logitnormal": ("logit_median", "sd"),
}
INITIAL_LAWS = {family: NOISES[family] for family in ("poisson", "negbinomial", "binomial")}
RESERVED = {"t": "the time", "inf": "infinity", "time": "a data column", "replicate": "a data column"}


def check_call(call: Call, known: dict[str, tuple[str, ...]], what: str) -> None:
    if BY_KEYWORD.get(call.function) in known:
        problem = f"A {call.function} wait names its arguments."
        raise ModelError(call.span, problem, f"Write {call.function}(mean = T, cv = c).")
    if call.function in BY_KEYWORD.values() and call.function not in known:
        raise ModelError(
            call.span, f"This is a wait, not a {what}.", "Leave out 'mean =' and 'cv =', which make it one."
        )
    if call.function not in known:
        spelled = [name.split()[0] for name in known]
        remedy = f"{suggestion(call.function, spelled)} Choose from: {', '.join(spelled)}.".strip()
        raise ModelError(call.span, f"Unknown {what} '{call.function}'.", remedy)
    wanted = known[call.function]
    given = len(call.arguments)
    is_right = given >= len(wanted) - 1 if wanted[-1] == "..." else given == len(wanted)
    if not is_right:
        problem = f"'{call.function}' cannot take {counted(given, 'argument')}."
        raise ModelError(call.span, problem, f"Write {call.function}({', '.join(wanted)}).")
