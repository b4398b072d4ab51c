"""Dual numbers. Compiled over them, any kernel also yields its sensitivity equations."""

from dataclasses import dataclass

from ..operations import OPERATIONS, Operation
from .vector import Vector


@dataclass
class Dual:
    value: Vector
    slope: Vector

    def __add__(self, other: "Dual") -> "Dual":
        return Dual(self.value + other.value, self.slope + other.slope)

    def __sub__(self, other: "Dual") -> "Dual":
        return Dual(self.value - other.value, self.slope - other.slope)

    def __mul__(self, other: "Dual") -> "Dual":
        return Dual(self.value * other.value, self.slope * other.value + self.value * other.slope)

    def __truediv__(self, other: "Dual") -> "Dual":
        inverse = 1 / other.value
        ratio = self.value * inverse
        slope = (self.slope - ratio * other.slope) * inverse
        # At a pole the value says so; a NaN slope would also spoil expressions such as 1 / (1 + K / X).
        return Dual(ratio, slope.unless(other.value.equals(0) | inverse.equals(0), 0))

    def __neg__(self) -> "Dual":
        return Dual(-self.value, -self.slope)


def on_duals(operation: Operation, *arguments: Dual) -> Dual:
    """The operation, with its slope by the chain rule."""
    if operation.partials is None:
        return operation.on_lanes(*arguments)
    values = [argument.value for argument in arguments]
    value = operation.on_lanes(*values)

    def apply(name: str, *operands: Vector | float) -> Vector:
        return OPERATIONS[name].on_lanes(*map(value.like, operands))

    terms = []
    partials = map(value.like, operation.partials(apply, value, *values))
    for argument, partial in zip(arguments, partials, strict=True):
        # What does not move, or is not used, has no effect, even at a pole.
        is_idle = argument.slope.equals(0) | partial.equals(0)
        terms.append((argument.slope * partial).unless(is_idle, 0))
    return Dual(value, sum(terms[1:], terms[0]))
