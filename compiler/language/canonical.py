"""A definition's meaning as text, free of comments, spacing, `vary` lines and the statements that it does not use."""

import functools

from .definition import Definition
from .syntax import Call, Expression, Name, Option, Side, walk


def _token(node: Expression) -> str:
    if isinstance(node, Call):
        return f"{node.function}/{len(node.arguments)}"
    return node.text if isinstance(node, Name) else repr(node.value)


def _postfix(*expressions: Expression | None) -> str:
    return " ".join(map(_token, walk(*expressions)))


def _side(side: Side) -> list[tuple[int, str]]:
    return [(count, name.text) for count, name in side]


def _options(options: tuple[Option, ...]) -> list:
    if options[0].chance is None:
        return _side(options[0].side)
    return [(_postfix(option.chance), _side(option.side)) for option in options]


@functools.lru_cache(maxsize=256)
def canonical(definition: Definition) -> str:
    """Stored results are matched to models by this text, so changing its form needs a new store format."""
    d = definition
    parts: list[object] = [
        [(name, _postfix(s.amount)) for name, s in d.species.items()],
        [([name.text for name in s.pair], _postfix(s.value)) for s in d.covariances],
        [d.placement, _postfix(d.start), sorted(d.races)],
        sorted((name, _postfix(s.value)) for name, s in d.fixed.items() if name in d.used),
        [(name, _postfix(s.law, *s.bounds)) for name, s in d.priors.items()],
        sorted((name, _postfix(value)) for name, value in d.named.items() if name in d.used),
        [(_side(s.reactants), _options(s.products), _postfix(s.law)) for s in d.reactions],
        [(name, _postfix(s.value)) for name, s in d.derivatives.items()],
        [
            (_postfix(s.time or s.trigger), [(name.text, _postfix(value)) for name, value in s.changes])
            for s in d.events
        ],
        [(name, _postfix(value, d.noises.get(name))) for name, value in d.observables.items()],
    ]
    if d.steady_start:
        parts.append(f"start steady {_postfix(d.steady_start.steady_when)}".rstrip())
    if d.allows_negative:
        parts.append("allow negative")
    if d.founders:
        parts.append(f"start with {_options(d.founders)}")
    parts += [f"{name} by {s.column}" for name, s in d.priors.items() if s.column]
    return repr(parts)
