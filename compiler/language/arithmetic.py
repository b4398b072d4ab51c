"""Parses expressions and conditions, by precedence climbing."""

import re

from .diagnostics import ModelError, Span
from .scanner import MAX_NESTING, NAME, NUMBER, Scanner
from .syntax import Call, Expression, Loop, Name, Number, Sum
from .vocabulary import BY_KEYWORD, COMPARISONS, WAITS

_OR, _AND, _NOT, _COMPARE, _SUM, _PRODUCT, _SIGN, _POWER = range(8)
_BINDING = {"or": _OR, "and": _AND, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "^": _POWER, "**": _POWER}
_BINDING |= dict.fromkeys(COMPARISONS, _COMPARE)
_OPERATOR = re.compile(r"\*\*|[=!<>]=|[-+*/^<>]|and\b|or\b")
_KEYWORD = re.compile(rf"{NAME.pattern}\s*=(?!=)")
_LOOP_FORM = "For instance: for i in 0..6."


def expression(scanner: Scanner) -> Expression:
    return _climb(scanner, _SUM, _SUM, 0)


def condition(scanner: Scanner) -> Expression:
    return _climb(scanner, _OR, _OR, 0)


def indexed_name(scanner: Scanner, what: str = "a name", remedy: str = "", depth: int = 0) -> Name:
    name = scanner.name(what, remedy)
    if not scanner.touches("["):
        return name
    scanner.has_indexes = scanner.open("[")
    indexes = _arguments(scanner, "]", depth)
    if not indexes:
        raise ModelError(scanner.since(name.span.start), "The index is missing.", f"For instance: {name.text}[i + 1].")
    return Name(scanner.since(name.span.start), name.text, indexes)


def loops(scanner: Scanner, depth: int = 0) -> tuple[Loop, ...]:
    found = []
    start = scanner.position
    while scanner.word("for"):
        scanner.has_indexes = True
        index = scanner.name("the name of an index", _LOOP_FORM)
        if not scanner.word("in"):
            scanner.fail("'in'", _LOOP_FORM)
        first = _climb(scanner, _SUM, _SUM, depth + 1)
        scanner.expect("..", _LOOP_FORM)
        last = _climb(scanner, _SUM, _SUM, depth + 1)
        found.append(Loop(scanner.since(start), index, first, last))
        start = scanner.position
    return tuple(found)


def _climb(scanner: Scanner, loosest: int, in_brackets: int, depth: int) -> Expression:
    start = scanner.position
    if depth > MAX_NESTING:
        problem = f"Expressions may nest at most {MAX_NESTING} deep."
        raise ModelError(Span(scanner.source, start, start + 1), problem, "Give an inner part a name of its own.")
    left = _operand(scanner, loosest, in_brackets, depth)
    compared: Expression | None = None
    while True:
        found = _OPERATOR.match(scanner.text, scanner.position)
        if not found or _BINDING[found[0]] < loosest:
            return left
        binding = _BINDING[found[0]]
        scanner.match(_OPERATOR)
        # Powers group to the right and take a signed exponent; everything else groups to the left.
        right = _climb(scanner, _SIGN if binding == _POWER else binding + 1, in_brackets, depth + 1)
        span = scanner.since(start)
        if compared and binding == _COMPARE:  # a < b < c
            left = Call(span, "and", (left, Call(span, found[0], (compared, right))))
        else:
            left = Call(span, "^" if binding == _POWER else found[0], (left, right))
        compared = right if binding == _COMPARE else None


def _operand(scanner: Scanner, loosest: int, in_brackets: int, depth: int) -> Expression:
    start = scanner.position
    if loosest <= _NOT and scanner.word("not"):
        negated = _climb(scanner, _NOT, in_brackets, depth + 1)
        return Call(scanner.since(start), "not", (negated,))
    if sign := scanner.take("-", "+"):
        operand = _climb(scanner, _SIGN, in_brackets, depth + 1)
        return Call(scanner.since(start), "neg", (operand,)) if sign == "-" else operand
    if digits := scanner.match(NUMBER):
        return Number(scanner.since(start), float(digits))
    if scanner.open("("):
        inner = _climb(scanner, in_brackets, in_brackets, depth + 1)
        scanner.close(")")
        return inner
    if scanner.open("["):
        items = _arguments(scanner, "]", depth)
        return Call(scanner.since(start), "[]", items)
    name = indexed_name(scanner, "a number, a name or '('", depth=depth)
    if name.indexes:
        return name
    if scanner.open("("):
        return _call(scanner, name, depth)
    return Number(name.span, float("inf")) if name.text == "inf" else name


def _call(scanner: Scanner, name: Name, depth: int) -> Call:
    start = name.span.start
    if name.text == "sum":
        term = _climb(scanner, _SUM, _SUM, depth + 1)
        ranges = loops(scanner, depth) or scanner.fail("'for'", "For instance: sum(G[i] for i in 0..7).")
        scanner.close(")")
        return Sum(scanner.since(start), "sum", (term,), ranges)
    if name.text in BY_KEYWORD and scanner.sees(_KEYWORD):
        arguments = _by_keyword(scanner, name.text, depth)
        return Call(scanner.since(start), BY_KEYWORD[name.text], arguments)
    arguments = _arguments(scanner, ")", depth, has_conditions=name.text == "piecewise")
    return Call(scanner.since(start), name.text, arguments)


def _by_keyword(scanner: Scanner, function: str, depth: int) -> tuple[Expression, ...]:
    """They may come in either order."""
    form = f"Write {function}(mean = T, cv = c)."
    keywords = WAITS[BY_KEYWORD[function]]
    given: dict[str, Expression] = {}
    for position in range(len(keywords)):
        if position:
            scanner.expect(",", form)
        missing = [keyword for keyword in keywords if keyword not in given]
        keyword = scanner.word(*missing) or scanner.fail(" or ".join(map(repr, missing)), form)
        scanner.expect("=", form)
        given[keyword] = _climb(scanner, _SUM, _SUM, depth + 1)
    scanner.close(")")
    return tuple(given[keyword] for keyword in keywords)


def _arguments(scanner: Scanner, closing: str, depth: int, *, has_conditions: bool = False) -> tuple[Expression, ...]:
    items: list[Expression] = []
    while not scanner.text.startswith(closing, scanner.position):
        loosest = _OR if has_conditions and len(items) % 2 else _SUM
        items.append(_climb(scanner, loosest, loosest, depth + 1))
        if not scanner.take(","):
            break
    scanner.close(closing)
    return tuple(items)
