"""Dual numbers. Compiled over them, any kernel also yields its sensitivity equations."""

from dataclasses import dataclass

from .vector import Vector


@dataclass
class Dual:
    value: Vector
    slope: Vector

    def _chain(self, derivative: Vector) -> Vector:
        # What does not move has no effect, even at a pole.
        return (self.slope * derivative).unless(self.slope.equals(0), 0)

    def _map(self, value: Vector, derivative: Vector) -> "Dual":
        return Dual(value, self._chain(derivative))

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

    def __abs__(self) -> "Dual":
        return Dual(abs(self.value), (-self.slope).where(self.value < 0, self.slope))

    def maximum(self, other: "Dual") -> "Dual":
        return Dual(self.value.maximum(other.value), self.slope.where(self.value > other.value, other.slope))

    def minimum(self, other: "Dual") -> "Dual":
        return Dual(self.value.minimum(other.value), self.slope.where(self.value < other.value, other.slope))

    def positive(self) -> "Dual":
        return Dual(self.value.positive(), self.slope.like(0))

    def nonnegative(self) -> "Dual":
        return Dual(self.value.nonnegative(), self.slope)

    def sqrt(self) -> "Dual":
        root = self.value.sqrt()
        return self._map(root, 0.5 / root)

    def exp(self) -> "Dual":
        value = self.value.exp()
        return self._map(value, value)

    def log(self) -> "Dual":
        return self._map(self.value.log(), 1 / self.value)

    def sin(self) -> "Dual":
        return self._map(self.value.sin(), self.value.cos())

    def cos(self) -> "Dual":
        return self._map(self.value.cos(), -self.value.sin())

    def _raised(self, exponent: "Dual", value: Vector) -> "Dual":
        by_base = self._chain(exponent.value * self.value.slope_power(exponent.value - 1))
        by_exponent = exponent._chain((value * abs(self.value).log()).unless(value.equals(0), 0))
        return Dual(value, by_base + by_exponent)

    def power(self, exponent: "Dual") -> "Dual":
        return self._raised(exponent, self.value.power(exponent.value))

    def species_power(self, exponent: "Dual") -> "Dual":
        return self._raised(exponent, self.value.species_power(exponent.value))

    def slope_power(self, exponent: "Dual") -> "Dual":
        return self._raised(exponent, self.value.slope_power(exponent.value))
