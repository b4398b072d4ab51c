"""Definition + parameter values -> network. Whatever is wrong with the numbers is found here."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Mapping

from ..runtime.native.plan import SAME_TIME
from . import graph, noise
from .graph import STEADY, Value, apply
from .initial import counts_of, initial_counts, outcomes_of
from .language import syntax
from .language.definition import Definition
from .language.diagnostics import ModelError
from .language.syntax import Call, Expression
from .network import Channel, Event, Network, Noise
from .values import Values, require_finite
from .waiting import clock_of, rate_of

MAX_REACTANTS = 100


def instantiate(definition: Definition, given: Mapping[str, Value]) -> Network:
    """`given` holds the `vary` numbers, and any parameters to set apart from the file."""
    values = Values(definition, given)
    start = values.constant(definition.start, "The start time") if definition.start else 0.0
    channels = tuple(_channel(values, reaction) for reaction in definition.reactions)
    noises = {name: _noise(values, call) for name, call in definition.noises.items()}
    initial = initial_counts(values, {s for channel in channels for s in channel.species})
    return Network(
        definition=definition,
        species=tuple(definition.species),
        means=initial.means,
        covariances=initial.covariances,
        initial_laws=initial.laws,
        founders=initial.founders,
        start=start,
        starts_steady=_starts_steady(values),
        channels=_named_apart(channels),
        derivatives={values.index[name]: values.value(s.value) for name, s in definition.derivatives.items()},
        events=tuple(_event(values, event, start) for event in definition.events),
        held=tuple(values.held.values()),
        observables={
            name: values.value(value) if value else noise.centre(noises[name])
            for name, value in definition.observables.items()
        },
        noises=noises,
        priors={name: values.prior(prior) for name, prior in definition.priors.items()},
        quantities=values.quantities,
        checks=tuple(values.checks.values()),
    )


def _starts_steady(values: Values) -> bool:
    line = values.definition.steady_start
    if line and line.steady_when:
        return bool(values.constant(line.steady_when, "The condition of a steady start"))
    return line is not None


def _noise(values: Values, call: Call) -> Noise:
    arguments = tuple(map(values.value, call.arguments))
    for position in noise.POSITIVE_ARGUMENTS[call.function]:
        span = call.arguments[position].span
        problem = f"This argument of '{call.function}' is {{:g}}"
        if 0 in graph.known_numbers(arguments[position]):
            raise ModelError(span, problem.format(0) + ".", "It must be positive and finite.")
        values.require(arguments[position], span, problem, "It must be positive and finite.")
    if call.function in noise.OUT_OF_TRIALS:
        values.require(arguments[0], call.arguments[0].span, "The number of trials is {:g}", "It cannot be negative.")
    if call.function == "binomial":
        chance = apply("min", arguments[1], apply("sub", 1.0, arguments[1]))
        values.require(chance, call.arguments[1].span, "This chance does not lie between 0 and 1")
    return Noise(call.span, call.function, arguments)


def _event(values: Values, event: syntax.EventLine, start: float) -> Event:
    changes = {name.text: values.value(value) for name, value in event.changes}
    return Event(
        span=event.span,
        time=_event_time(values, event.time, start) if event.time else None,
        condition=values.value(event.trigger) if event.trigger else None,
        changes={values.index[name]: value for name, value in changes.items() if name in values.index},
        new_parameters={values.held[n].detail.position: value for n, value in changes.items() if n in values.held},
    )


def _event_time(values: Values, expression: Expression, start: float) -> Value:
    time = values.value(expression)
    require_finite(time, expression.span, "An event's time")
    for number in graph.known_numbers(time):
        if number < start - SAME_TIME * abs(start):
            raise ModelError(expression.span, f"This event, at {number:g}, comes before the start, at {start:g}.")
    if graph.level(time) == STEADY and graph.known_values(time) is None:
        problem = f"This event comes before the start, at {start:g}: its time from the start is {{:g}}"
        values.require(time - (start - SAME_TIME * abs(start)), expression.span, problem)
    return time


def _channel(values: Values, reaction: syntax.Reaction) -> Channel:
    reactants = counts_of(values, reaction.reactants)
    outcomes = outcomes_of(values, reaction.products)
    names = list(values.index)
    sides = (reactants, *(products for _, products in outcomes))
    left, *right = (syntax.written_side({names[s]: n for s, n in side.items()}) for side in sides)
    written = f"{left} -> {right[0]}" if len(right) == 1 else f"{left} -> {{{', '.join(right)}}}"
    make = functools.partial(Channel, reaction.name or written, reaction.span, reactants, outcomes)
    law = reaction.law
    if isinstance(law, Call) and law.function == "propensity":
        return make(propensity=values.value(law.arguments[0]))
    order = sum(reactants.values())
    if order > MAX_REACTANTS:
        raise ModelError(reaction.span, f"A mass-action reaction may have at most {MAX_REACTANTS} reactants.")
    return make(rate=rate_of(values, law)) if order > 1 else make(clock=clock_of(values, law))


def _named_apart(channels: tuple[Channel, ...]) -> tuple[Channel, ...]:
    """Parallel channels without labels are numbered."""
    uses = Counter(channel.name for channel in channels)
    seen = Counter[str]()
    named = []
    for channel in channels:
        seen[channel.name] += 1
        twin = uses[channel.name] > 1
        named.append(dataclasses.replace(channel, name=f"{channel.name} ({seen[channel.name]})") if twin else channel)
    return tuple(named)
