"""The means and covariances of the initial counts, and the laws of those that are drawn by chance."""

from collections import Counter
from typing import NamedTuple

from . import graph
from .graph import Value, apply
from .language import syntax
from .language.diagnostics import Span
from .language.syntax import Call
from .network import Counts, Noise, Outcomes
from .values import SLACK, Values, require_finite

_NOT_NEGATIVE = "It must be finite and not negative."


class Initial(NamedTuple):
    means: tuple[Value, ...]
    covariances: dict[tuple[int, int], Value]
    laws: dict[int, Noise]
    founders: Outcomes


def counts_of(values: Values, side: syntax.Side) -> Counts:
    counts: Counts = Counter()
    for count, name in side:
        counts[values.index[name.text]] += count
    return dict(sorted(counts.items()))


def outcomes_of(values: Values, options: tuple[syntax.Option, ...]) -> Outcomes:
    return tuple(zip(values.chances(options), (counts_of(values, option.side) for option in options), strict=True))


def initial_counts(values: Values, counted: set[int]) -> Initial:
    """The `counted` species are those that reactions change."""
    definition = values.definition
    covariances = _covariances(values)
    means = []
    laws = {}
    for s, species in enumerate(definition.species.values()):
        if species.is_random:
            laws[s] = _law(values, species)
            mean, covariances[s, s] = _moments(laws[s])
        else:
            mean = _mean(values, species, s in counted)
        means.append(mean)
    founders = outcomes_of(values, definition.founders) if definition.founders else ()
    founders = tuple((graph.initially([chance])[0], counts) for chance, counts in founders)
    kinds = sorted({s for _, counts in founders for s in counts})
    for s in kinds:
        means[s] = graph.total(chance * float(counts.get(s, 0)) for chance, counts in founders)
    for a in kinds:
        for b in kinds:
            product = graph.total(chance * float(counts.get(a, 0) * counts.get(b, 0)) for chance, counts in founders)
            covariance = product - means[a] * means[b]
            covariances[a, b] = apply("max", covariance, 0.0) if a == b else covariance
    return Initial(tuple(means), covariances, laws, founders)


def _law(values: Values, species: syntax.Species) -> Noise:
    call = species.amount
    assert isinstance(call, Call)
    arguments = tuple(map(values.initial_value, call.arguments))
    for value, written in zip(arguments, call.arguments, strict=True):
        values.require(value, written.span, f"This argument of '{call.function}' is {{:g}}", _NOT_NEGATIVE)
    last = call.arguments[-1].span
    if call.function == "binomial":
        values.require(1.0 - arguments[1], last, "This chance is above 1")
    if call.function == "negbinomial":
        values.require(arguments[1] - SLACK, last, "The size must be positive")
    return Noise(call.span, call.function, arguments)


def _moments(law: Noise) -> tuple[Value, Value]:
    """The mean and the variance."""
    match law.family, law.arguments:
        case "poisson", (mean,):
            return mean, mean
        case "negbinomial", (mean, size):
            return mean, mean + mean * mean / size
        case "binomial", (trials, chance):
            return trials * chance, trials * chance * (1.0 - chance)
    raise AssertionError(law.family)


def _mean(values: Values, species: syntax.Species, counted: bool) -> Value:
    value = values.initial_value(species.amount)
    what = f"The initial amount of '{species.name.text}'"
    if counted and not values.definition.allows_negative:
        return values.require(value, species.amount.span, what + " is {:g}", _NOT_NEGATIVE)
    require_finite(value, species.amount.span, what)
    return value


def _covariances(values: Values) -> dict[tuple[int, int], Value]:
    given: dict[tuple[int, int], Value] = {}
    spans: dict[int, Span] = {}
    for line in values.definition.covariances:
        a, b = (values.index[name.text] for name in line.pair)
        given[a, b] = given[b, a] = values.initial_value(line.value)
        if a == b:
            problem = f"The initial variance of '{line.pair[0].text}' is {{:g}}"
            values.require(given[a, a], line.value.span, problem, _NOT_NEGATIVE)
        else:
            spans[a] = spans[b] = line.span
    # Eliminating a positive semi-definite matrix meets no negative pivot. The slack admits a singular one.
    rest = {(a, b): given.get((a, b), 0.0) for a in spans for b in spans}
    order = sorted(spans)
    for position, p in enumerate(order):
        pivot = rest[p, p] + 1e-9 * given.get((p, p), 0.0)
        remedy = "A covariance can be at most sqrt(var(X) var(Y)) in size, and the whole matrix must be consistent."
        values.require(pivot, spans[p], "The initial covariance matrix is not positive semi-definite", remedy)
        for a in order[position + 1 :]:
            for b in order[position + 1 :]:
                rest[a, b] = rest[a, b] - graph.share(rest[a, p] * rest[p, b], pivot)
    return given
