"""Parses expressions and conditions, by precedence climbing."""

import re

from .diagnostics import ModelError, Span
from .scanner import MAX_NESTING, NUMBER, Scanner
from .syntax import Call, Expression, Name, Number
from .vocabulary import COMPARISONS

_OR, _AND, _NOT, _COMPARE, _SUM, _PRODUCT, _SIGN, _POWER = range(8)
_BINDING = {"or": _OR, "and": _AND, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "^": _POWER, "**": _POWER}
_BINDING |= dict.fromkeys(COMPARISONS, _COMPARE)
_OPERATOR = re.compile(r"\*\*|[=!<>]=|[-+*/^<>]|and\b|or\b")


def expression(scanner: Scanner) -> Expression:
    return _climb(scanner, _SUM, _SUM, 0)


def condition(scanner: Scanner) -> Expression:
    return _climb(scanner, _OR, _OR, 0)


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
    name = scanner.name("a number, a name or '('")
    if scanner.open("("):
        arguments = _arguments(scanner, ")", depth, has_conditions=name.text == "piecewise")
        return Call(scanner.since(start), name.text, arguments)
    return Number(name.span, float("inf")) if name.text == "inf" else Name(name.span, name.text)


def _arguments(scanner: Scanner, closing: str, depth: int, *, has_conditions: bool = False) -> tuple[Expression, ...]:
    items: list[Expression] = []
    while not scanner.text.startswith(closing, scanner.position):
        loosest = _OR if has_conditions and len(items) % 2 else _SUM
        items.append(_climb(scanner, loosest, loosest, depth + 1))
        if not scanner.take(","):
            break
    scanner.close(closing)
    return tuple(items)
