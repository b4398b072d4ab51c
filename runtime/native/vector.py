"""Arithmetic on SIMD registers: Python operators that emit LLVM instructions.

LLVM has no vector `exp`, `log` or `sin`, so they are spelled out here. Lanes never mix, so no result depends on its
neighbours.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from ..layout import LANES

REAL = ir.VectorType(ir.DoubleType(), LANES)
BITS = ir.VectorType(ir.IntType(64), LANES)
MASK = ir.VectorType(ir.IntType(1), LANES)

# Adding this pushes a number's fraction out of the mantissa, and leaves the nearest integer in its low bits.
ROUNDER = 1.5 * 2.0**52
ONE_BITS = 0x3FF << 52
LARGEST_ANGLE = 1e15  # beyond it, neighbouring numbers are over a tenth of a radian apart


def _instruction(**by_kind: str) -> Callable[["Vector", Any], "Vector"]:
    def emit(self: "Vector", other: Any) -> "Vector":
        name = by_kind["real" if self.value.type == REAL else "bits"]
        flags = ("contract",) if name[0] == "f" else ()
        return self.wrap(getattr(self.builder, name)(self.value, self.like(other).value, flags=flags))

    return emit


def _comparison(symbol: str) -> Callable[["Vector", Any], "Vector"]:
    def emit(self: "Vector", other: Any) -> "Vector":
        compare = self.builder.fcmp_ordered if self.value.type == REAL else self.builder.icmp_signed
        return self.wrap(compare(symbol, self.value, self.like(other).value))

    return emit


@dataclass(eq=False)
class Vector:
    """A register of reals, of 64-bit integers or of truth values. Comparisons with NaN are false."""

    builder: ir.IRBuilder
    value: ir.Value

    def wrap(self, value: ir.Value) -> "Vector":
        return Vector(self.builder, value)

    def like(self, other: Any) -> "Vector":
        if isinstance(other, Vector):
            return other
        return self.wrap(ir.Constant(self.value.type, [float(other) if self.value.type == REAL else other] * LANES))

    __add__ = __radd__ = _instruction(real="fadd", bits="add")
    __sub__ = _instruction(real="fsub", bits="sub")
    __mul__ = __rmul__ = _instruction(real="fmul", bits="mul")
    __truediv__ = _instruction(real="fdiv")
    __and__ = _instruction(bits="and_")
    __or__ = _instruction(bits="or_")
    __xor__ = _instruction(bits="xor")
    __lshift__ = _instruction(bits="shl")
    __rshift__ = _instruction(bits="lshr")
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")
    equals = _comparison("==")

    def __rsub__(self, other: float) -> "Vector":
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> "Vector":
        return self.like(other) / self

    def __neg__(self) -> "Vector":
        return self.wrap(self.builder.fneg(self.value))

    def __invert__(self) -> "Vector":
        return self ^ 1

    def __abs__(self) -> "Vector":
        return self._builtin("fabs")

    def _builtin(self, name: str) -> "Vector":
        signature = ir.FunctionType(REAL, [REAL])
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}.v{LANES}f64")
        return self.wrap(self.builder.call(function, [self.value]))

    def as_bits(self) -> "Vector":
        return self.wrap(self.builder.bitcast(self.value, BITS))

    def as_real(self) -> "Vector":
        return self.wrap(self.builder.bitcast(self.value, REAL))

    def where(self, mask: "Vector", otherwise: Any) -> "Vector":
        return self.wrap(self.builder.select(mask.value, self.value, self.like(otherwise).value))

    def unless(self, mask: "Vector", replacement: Any) -> "Vector":
        return self.like(replacement).where(mask, self)

    def larger(self, other: Any) -> "Vector":
        """One instruction; gives `other` if either is NaN."""
        return self.where(self > other, other)

    def smaller(self, other: Any) -> "Vector":
        return self.where(self < other, other)

    def rounded(self) -> "Vector":
        """The nearest integer, for magnitudes below 2^51."""
        return (self + ROUNDER) - ROUNDER

    def polynomial(self, coefficients: Sequence[float]) -> "Vector":
        """Estrin's scheme, lowest degree first: its chain of dependent operations is short."""
        terms = [self.like(c) for c in coefficients]
        power = self
        while len(terms) > 1:
            pairs = [low + high * power for low, high in zip(terms[::2], terms[1::2], strict=False)]
            terms = pairs + terms[2 * len(pairs) :]
            power = power * power
        return terms[0]

    def sqrt(self) -> "Vector":
        return self._builtin("sqrt")

    def floor(self) -> "Vector":
        size = abs(self)
        nearest = ((size + 2.0**52) - 2.0**52).where(size < 2.0**52, size)
        nearest = nearest.where(self >= 0, -nearest)
        return (nearest - 1).where(nearest > self, nearest)

    def exp(self) -> "Vector":
        x = self.like(710).smaller(self.like(-746).larger(self))
        twos = (x * (1 / math.log(2))).rounded()
        rest = (x - twos * 0.693147180369123816490) - twos * 1.90821492927058770002e-10
        result = 1 + rest * rest.polynomial([1 / math.factorial(n) for n in range(1, 14)])
        half = (twos * 0.5).rounded()
        for exponent in (half, twos - half):  # in two factors, so that overflow and underflow come out right
            result = result * (((exponent + ROUNDER).as_bits() << 52) + ONE_BITS).as_real()
        return result

    def plain_log(self) -> "Vector":
        """The logarithm of a positive normal number."""
        root_half = 0x3FE6A09E667F3BCD
        shifted = self.as_bits() + (ONE_BITS - root_half)
        exponent = ((shifted >> 52) | (0x433 << 52)).as_real() - (2.0**52 + 1023)
        mantissa = ((shifted & (2**52 - 1)) + root_half).as_real()
        ratio = (mantissa - 1) / (mantissa + 1)
        return exponent * math.log(2) + ratio * (ratio * ratio).polynomial([2 / n for n in range(1, 21, 2)])

    def log(self) -> "Vector":
        subnormal = self < 2.0**-1022
        result = (self * 2.0**54).where(subnormal, self).plain_log()
        result = (result - 54 * math.log(2)).where(subnormal, result)
        return result.where(self < math.inf, self).unless(self.equals(0), -math.inf).unless(self < 0, math.nan)

    def _sine(self, shift: float) -> "Vector":
        turns = (self * (1 / math.pi) + shift).rounded()
        rest = self
        for part in (3.1415926218032837, 3.178650942459171e-08, 1.2246467991473532e-16):
            rest = rest - (turns - shift) * part
        result = rest * (rest * rest).polynomial([(-1) ** n / math.factorial(2 * n + 1) for n in range(11)])
        signed = (result.as_bits() ^ ((turns + ROUNDER).as_bits() << 63)).as_real()
        return signed.where(abs(self) < LARGEST_ANGLE, math.nan)

    def sin(self) -> "Vector":
        return self._sine(0.0)

    def cos(self) -> "Vector":
        return self._sine(0.5)

    def power(self, exponent: "Vector", undefined: float) -> "Vector":
        """`undefined` stands for a fractional power of a negative number."""
        is_one = (exponent.equals(0) & self.equals(self)) | (abs(self).equals(1) & exponent.equals(exponent))
        size = (exponent * abs(self).log()).exp().unless(is_one, 1)
        is_negative = self < 0
        result = cgutils.alloca_once_value(self.builder, size.value)
        packed = self.builder.bitcast(is_negative.value, ir.IntType(LANES))
        with self.builder.if_then(cgutils.is_true(self.builder, packed), likely=False):
            signed = size.where((exponent * 0.5)._is_whole(), -size).where(exponent._is_whole(), undefined)
            self.builder.store(signed.where(is_negative, size).value, result)
        return self.wrap(self.builder.load(result))

    def _is_whole(self) -> "Vector":
        return self.floor().equals(self)
