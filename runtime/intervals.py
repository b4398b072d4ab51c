"""Interval arithmetic: the lowest and highest value of each operation while its arguments range over intervals.

Every rule takes `apply(name, *arguments)` first, and computes with nothing else, so it works on values of any kind.
A bound is infinite or NaN where the intervals hold a pole.
"""

import functools
from collections.abc import Callable
from typing import Any

Apply = Callable[..., Any]
Interval = tuple[Any, Any]
IntervalRule = Callable[..., Interval]


def rising(name: str, *, domain_start: float | None = None) -> IntervalRule:
    """For an operation that never falls as any of its arguments rises."""

    def rule(apply: Apply, *arguments: Interval) -> Interval:
        lows, highs = zip(*arguments, strict=True)
        if domain_start is None:
            return apply(name, *lows), apply(name, *highs)
        return apply(name, apply("max", *lows, domain_start)), apply(name, apply("max", *highs, domain_start))

    return rule


def opposed(name: str) -> IntervalRule:
    """For an operation that rises with its first argument and falls with its second."""

    def rule(apply: Apply, a: Interval, b: Interval) -> Interval:
        return apply(name, a[0], b[1]), apply(name, a[1], b[0])

    return rule


def wave(name: str, slope: str) -> IntervalRule:
    """For an operation whose values and derivatives lie between -1 and 1. `slope` gives the first, up to its sign."""

    def rule(apply: Apply, x: Interval) -> Interval:
        centre = 0.5 * (x[0] + x[1])
        half = 0.5 * (x[1] - x[0])
        middle = apply(name, centre)
        radius = half * apply("min", apply("abs", apply(slope, centre)) + 0.5 * half, 1.0)
        return apply("max", middle - radius, -1.0), apply("min", middle + radius, 1.0)

    return rule


def _corners(apply: Apply, name: str, a: Interval, b: Interval) -> Interval:
    corners = [apply(name, x, y) for x in dict.fromkeys(a) for y in dict.fromkeys(b)]
    lowest = functools.reduce(functools.partial(apply, "min"), corners)
    highest = functools.reduce(functools.partial(apply, "max"), corners)
    return lowest, highest


def masked(apply: Apply, truth: Interval, value: Interval) -> Interval:
    return _corners(apply, "only_if", truth, value)


def negation(apply: Apply, x: Interval) -> Interval:
    return -x[1], -x[0]


def magnitude(apply: Apply, x: Interval) -> Interval:
    return apply("max", apply("max", x[0], -x[1]), 0.0), apply("max", -x[0], x[1])


def product(apply: Apply, a: Interval, b: Interval) -> Interval:
    if a is b:  # a square, which is never negative
        a = b = magnitude(apply, a)
    return _corners(apply, "mul", a, b)


def ratio(apply: Apply, a: Interval, b: Interval) -> Interval:
    low, high = _corners(apply, "div", a, b)
    pole = apply("sqrt", 0.0 - apply("positive", 0.0 - b[0] * b[1]))  # NaN if the divisor changes sign
    return low + pole, high + pole


def power(apply: Apply, base: Interval, exponent: Interval) -> Interval:
    low, high = _corners(apply, "power", magnitude(apply, base), exponent)
    return low - apply("positive", -base[0]) * (low + high), high
