"""The law of a wait, as it is written -> its clock."""

import math

from . import clocks, graph, spreads
from .bounds import range_of
from .clocks import MAX_PHASES, Clock
from .graph import Node, Value, apply
from .language.diagnostics import ModelError
from .language.syntax import Call, Expression
from .language.vocabulary import BY_KEYWORD, WAITS
from .values import SLACK, Values


def rate_of(values: Values, rate: Expression) -> Value:
    problem = f"The rate '{' '.join(rate.span.text.split())[:60]}' is {{:g}}"
    return values.require(values.value(rate), rate.span, problem, "A rate must be finite and not negative.")


def clock_of(values: Values, law: Expression) -> Clock:
    if not isinstance(law, Call) or law.function not in WAITS:
        return clocks.erlang(rate_of(values, law), 1)
    if law.function == "erlang":
        steps = values.constant(law.arguments[1], "The step count")
        if not 1 <= round(steps) <= MAX_PHASES or abs(steps - round(steps)) > 1e-9:
            remedy = f"It must be a whole number from 1 to {MAX_PHASES:,}."
            raise ModelError(law.arguments[1].span, f"The step count is {steps:g}.", remedy)
        return clocks.erlang(rate_of(values, law.arguments[0]) * float(round(steps)), round(steps))
    if law.function in BY_KEYWORD.values():
        return _by_mean_and_cv(values, law)
    if law.function == "phasetype":
        alpha, matrix = law.arguments
        assert isinstance(alpha, Call) and isinstance(matrix, Call)
        return _phase_type(values, alpha, matrix)
    parts = [clock_of(values, part) for part in law.arguments]
    last = law.function == "last"
    size = clocks.combined_size(parts, last=last)
    if size > MAX_PHASES:
        raise ModelError(law.span, f"This wait needs {size:,} phases; the limit is {MAX_PHASES:,}.", "Use fewer steps.")
    return clocks.combine(parts, last=last)


def _phase_type(values: Values, alpha: Call, matrix: Call) -> Clock:
    entry = [values.require(values.value(p), p.span, "This starting probability is {:g}") for p in alpha.arguments]
    values.require(
        SLACK - apply("abs", graph.total(entry) - 1.0), alpha.span, "The probabilities in alpha must sum to 1"
    )
    moves = []
    exits = {}
    for i, row in enumerate(matrix.arguments):
        assert isinstance(row, Call)
        rates = {j: rate_of(values, rate) for j, rate in enumerate(row.arguments) if j != i}
        moves.append({j: rate for j, rate in rates.items() if rate != 0})
        leaving = -values.value(row.arguments[i])
        rest = leaving - graph.total(moves[i].values())
        remedy = "The diagonal holds minus the total rate of leaving the phase."
        checked = values.require(rest + 1e-9 * leaving, row.span, "This row of S sums to more than zero", remedy)
        rate = apply("max", apply("min", rest, checked), 0.0)
        if rate != 0:
            exits[i] = rate
    return Clock(len(entry), {i: p for i, p in enumerate(entry) if p != 0}, tuple(moves), exits)


def _by_mean_and_cv(values: Values, law: Call) -> Clock:
    mean, cv = map(values.value, law.arguments)
    span = law.arguments[0].span
    problem = "The mean of this wait is {:g}"
    if 0 in graph.known_numbers(mean):
        raise ModelError(span, "The mean of this wait is 0.", "It must be positive and finite.")
    rate = apply("div", 1.0, values.require(mean, span, problem, "It must be positive and finite."))
    family = law.function.split()[0]
    least, most = _cv_range(values, cv, family, law.arguments[1])
    if isinstance(cv, Node):
        within = apply("min", cv - least * (1 - SLACK), most * (1 + SLACK) - cv)
        problem = f"This wait has stages for a CV from {least:g} to {most:g}, and its CV lies outside that"
        values.require(within, law.arguments[1].span, problem, "Widen the prior.")
    return spreads.clock(family, rate, cv, (least, most))


def _cv_range(values: Values, cv: Value, family: str, written: Expression) -> tuple[float, float]:
    """Over the supports of the priors that it reads."""
    supports = {values.quantities[name]: values.prior(line).support for name, line in values.definition.priors.items()}
    found = range_of(cv, {value: ends for value, ends in supports.items() if isinstance(value, Node)})
    if found is None:
        raise ModelError(written.span, "A fixed CV must be one number for the whole batch.", "Give it one value.")
    least, most = found
    narrowest = math.ceil(1000 * spreads.least_cv(family)) / 1000
    widest = spreads.MOST_CV[family]
    if not narrowest <= least <= most <= widest:
        if least == most:
            problem = f"The CV of this wait is {least:g}"
            remedy = f"It must lie between {narrowest:g} and {widest:g}."
        else:
            problem = f"The CV of this wait may be anything from {least:g} to {most:g}"
            example = f"in [{least if least >= narrowest else 0.1:g}, {most if most <= widest else 1:g}]"
            remedy = (
                f"Bound its prior within {narrowest:g} and {widest:g}, as in '{example}'."
                " A CV of c takes about 1 / c² stages."
            )
        cause = f"more than {MAX_PHASES:,} stages" if least < narrowest else "stages too unlike in their speeds"
        raise ModelError(written.span, f"{problem}, which needs {cause}.", remedy)
    return least, most
