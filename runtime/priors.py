"""Priors. Samplers work where the prior is a standard normal, so each family maps from there by its quantiles."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.errors import SojournError

PRIOR_ARGUMENTS: dict[str, tuple[str, ...]] = {
    "uniform": ("lower", "upper"),
    "loguniform": ("lower", "upper"),
    "normal": ("mean", "sd"),
    "halfnormal": ("sd",),
    "lognormal": ("log_mean", "log_sd"),
    "beta": ("alpha", "beta"),
    "gamma": ("shape", "rate"),
    "exponential": ("rate",),
    "laplace": ("centre", "scale"),
    "loglaplace": ("log_centre", "log_scale"),
    "cauchy": ("centre", "scale"),
    "rayleigh": ("scale",),
}
_POSITIVE = {"sd", "log_sd", "alpha", "beta", "shape", "rate", "scale", "log_scale"}
_UNTRUNCATED = (-math.inf, math.inf)
LEAST_MASS = 1e-290  # between the bounds

Function = Callable[[Any], Any]


@dataclass(frozen=True)
class _Tails:
    """The mass below and above a point, and their inverses. Each is accurate where it is small."""

    below: Function
    above: Function
    from_below: Function
    from_above: Function

    def of_logarithm(self) -> "_Tails":
        return _Tails(
            lambda x: self.below(np.log(x)),
            lambda x: self.above(np.log(x)),
            lambda p: np.exp(self.from_below(p)),
            lambda p: np.exp(self.from_above(p)),
        )


def _symmetric(centre: Any, scale: Any, below: Function, from_below: Function) -> _Tails:
    """From the lower tail of the standard law."""
    return _Tails(
        lambda x: below((x - centre) / scale),
        lambda x: below((centre - x) / scale),
        lambda p: centre + scale * from_below(p),
        lambda p: centre - scale * from_below(p),
    )


def _laplace_cdf(x: Any) -> Any:
    tail = 0.5 * np.exp(-np.abs(x))
    return np.where(x < 0, tail, 1 - tail)


def _laplace_quantile(p: Any) -> Any:
    return np.copysign(np.log(2 * np.minimum(p, 1 - p)), p - 0.5)


def _tails(family: str, a: Any, b: Any) -> _Tails:
    from scipy import special

    match family:
        case "uniform":
            width = b - a
            return _Tails(
                lambda x: (x - a) / width, lambda x: (b - x) / width, lambda p: a + p * width, lambda p: b - p * width
            )
        case "loguniform":
            return _tails("uniform", np.log(a), np.log(b)).of_logarithm()
        case "normal":
            return _symmetric(a, b, special.ndtr, special.ndtri)
        case "laplace":
            return _symmetric(a, b, _laplace_cdf, _laplace_quantile)
        case "loglaplace":
            return _tails("laplace", a, b).of_logarithm()
        case "cauchy":
            return _symmetric(a, b, lambda x: np.arctan2(1, -x) / np.pi, lambda p: -1 / np.tan(np.pi * p))
        case "rayleigh":
            return _Tails(
                lambda x: -np.expm1(-0.5 * (x / a) ** 2),
                lambda x: np.exp(-0.5 * (x / a) ** 2),
                lambda p: a * np.sqrt(-2 * np.log1p(-p)),
                lambda p: a * np.sqrt(-2 * np.log(p)),
            )
        case "halfnormal":
            scale = a * math.sqrt(2)
            return _Tails(
                lambda x: special.erf(x / scale),
                lambda x: special.erfc(x / scale),
                lambda p: scale * special.erfinv(p),
                lambda p: scale * special.erfcinv(p),
            )
        case "lognormal":
            return _tails("normal", a, b).of_logarithm()
        case "beta":
            return _Tails(
                lambda x: special.betainc(a, b, x),
                lambda x: special.betaincc(a, b, x),
                lambda p: special.betaincinv(a, b, p),
                lambda p: special.betainccinv(a, b, p),
            )
        case "gamma":
            return _Tails(
                lambda x: special.gammainc(a, b * x),
                lambda x: special.gammaincc(a, b * x),
                lambda p: special.gammaincinv(a, p) / b,
                lambda p: special.gammainccinv(a, p) / b,
            )
    return _Tails(
        lambda x: -np.expm1(-a * x), lambda x: np.exp(-a * x), lambda p: -np.log1p(-p) / a, lambda p: -np.log(p) / a
    )


def _normal_cdf(z: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr

    return ndtr(z)


def natural_support(family: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    if family in ("uniform", "loguniform"):
        return arguments
    return _UNTRUNCATED if family in ("normal", "laplace", "cauchy") else (0.0, 1.0 if family == "beta" else math.inf)


def must_be_positive(family: str, argument: str) -> bool:
    return argument in _POSITIVE or family == "loguniform"


def bounds_text(truncation: tuple[float, float]) -> str:
    return "" if truncation == _UNTRUNCATED else f" in [{truncation[0]:g}, {truncation[1]:g}]"


@dataclass(frozen=True)
class Law:
    """A family with its arguments, which may be arrays."""

    family: str
    arguments: tuple[Any, ...]
    truncation: tuple[float, float] = _UNTRUNCATED

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.family, self.arguments, self.truncation)

    @property
    def is_valid(self) -> np.ndarray:
        valid = self.support[0] < self.support[1]
        for name, value in zip(PRIOR_ARGUMENTS[self.family], self.arguments, strict=True):
            valid = valid & np.isfinite(value) & (np.greater(value, 0) | (not must_be_positive(self.family, name)))
        return valid

    @functools.cached_property
    def support(self) -> tuple[Any, Any]:
        lower, upper = natural_support(self.family, self.arguments)
        return np.maximum(lower, self.truncation[0]), np.minimum(upper, self.truncation[1])

    @functools.cached_property
    def _truncated(self) -> tuple[_Tails, Any, Any, Any]:
        """The family's tails, the mass cut off below and above, and the mass between."""
        lower, upper = self.support
        with np.errstate(all="ignore"):
            tails = _tails(self.family, self.arguments[0], self.arguments[-1])
            below = tails.below(lower)
            above = tails.above(upper)
            mass = np.where(below < above, tails.below(upper) - below, tails.above(lower) - above)
        return tails, below, above, self._checked(mass)

    def _checked(self, mass: np.ndarray) -> Any:
        return np.where(mass > LEAST_MASS, mass, np.nan)

    def _quantile(self, lower_share: np.ndarray, upper_share: np.ndarray) -> np.ndarray:
        tails, below, above, mass = self._truncated
        low = below + mass * lower_share
        high = above + mass * upper_share
        with np.errstate(all="ignore"):
            return np.clip(np.where(low < high, tails.from_below(low), tails.from_above(high)), *self.support)

    def quantile(self, share: Any) -> np.ndarray:
        share = np.asarray(share, dtype=float)
        return self._quantile(share, 1 - share)

    @property
    def _is_plainly_normal(self) -> bool:
        return self.family in ("normal", "lognormal") and self.truncation == _UNTRUNCATED

    def from_normal(self, z: np.ndarray) -> np.ndarray:
        """The value at the same quantile as a standard normal z."""
        lower, upper = self.support
        if self.family == "uniform":
            return lower + (upper - lower) * _normal_cdf(z)
        if self.family == "loguniform":
            return lower * np.exp((np.log(upper) - np.log(lower)) * _normal_cdf(z))
        if self._is_plainly_normal:
            value = self.arguments[0] + self.arguments[1] * z
            with np.errstate(over="ignore"):
                return np.exp(value) if self.family == "lognormal" else value
        tail = _normal_cdf(-np.abs(z))
        return self._quantile(np.where(z < 0, tail, 1 - tail), np.where(z < 0, 1 - tail, tail))

    def to_normal(self, value: np.ndarray) -> np.ndarray:
        """The inverse of `from_normal`. It is not finite on a bound or beyond one."""
        from scipy.special import ndtri

        if self._is_plainly_normal:
            with np.errstate(all="ignore"):
                return ((np.log(value) if self.family == "lognormal" else value) - self.arguments[0]) / self.arguments[
                    1
                ]
        tails, below, above, mass = self._truncated
        with np.errstate(all="ignore"):
            mass_below = tails.below(value)
            mass_above = tails.above(value)
            lower_share = np.where(below < 0.5, mass_below - below, above + mass - mass_above) / mass
            upper_share = np.where(above < 0.5, mass_above - above, below + mass - mass_below) / mass
        return np.copysign(ndtri(np.minimum(lower_share, upper_share)), lower_share - upper_share)


class Prior(Law):
    """A law whose arguments are numbers, and valid."""

    def __init__(
        self, family: str, arguments: tuple[float, ...], truncation: tuple[float, float] = _UNTRUNCATED
    ) -> None:
        super().__init__(family, arguments, truncation)
        for name, value in zip(PRIOR_ARGUMENTS[family], arguments, strict=True):
            if not math.isfinite(value) or (must_be_positive(family, name) and value <= 0):
                rule = "positive and finite" if must_be_positive(family, name) else "finite"
                raise SojournError(f"The prior's {name} must be {rule}, not {value:g}.")
        if not self.support[0] < self.support[1]:
            raise SojournError("The prior's lower bound must be below its upper bound.")

    def __str__(self) -> str:
        return f"{self.family}({', '.join(f'{value:g}' for value in self.arguments)}){bounds_text(self.truncation)}"

    @functools.cached_property
    def support(self) -> tuple[float, float]:
        lower, upper = super().support
        return float(lower), float(upper)

    def _checked(self, mass: np.ndarray) -> float:
        if not mass > LEAST_MASS:
            raise SojournError(f"The prior {self} has no mass between its bounds.")
        return float(mass)

    def cdf(self, value: Any) -> np.ndarray:
        tails, below, above, mass = self._truncated
        value = np.clip(value, *self.support)
        with np.errstate(divide="ignore"):
            share = (tails.below(value) - below) / mass if below < 0.5 else 1 - (tails.above(value) - above) / mass
        return np.clip(share, 0, 1)

    def log_density(self, value: np.ndarray) -> np.ndarray:
        """Within the support."""
        return self.log_shape(value, np.log) - self._log_normaliser

    @functools.cached_property
    def _log_normaliser(self) -> float:
        a, b = self.arguments[0], self.arguments[-1]
        match self.family:
            case "uniform":
                whole = math.log(b - a)
            case "loguniform":
                whole = math.log(math.log(b) - math.log(a))
            case "normal" | "lognormal":
                whole = math.log(b * math.sqrt(2 * math.pi))
            case "halfnormal":
                whole = math.log(a * math.sqrt(math.pi / 2))
            case "laplace" | "loglaplace":
                whole = math.log(2 * b)
            case "cauchy":
                whole = math.log(math.pi * b)
            case "rayleigh":
                whole = 2 * math.log(a)
            case "beta":
                whole = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
            case "gamma":
                whole = math.lgamma(a) - a * math.log(b)
            case _:
                whole = -math.log(a)
        return whole + math.log(self._truncated[-1])

    def log_shape(self, value: Any, log: Function) -> Any:
        """The log-density up to a constant, in any arithmetic that comes with its own `log`."""
        a, b = self.arguments[0], self.arguments[-1]
        match self.family:
            case "loguniform":
                return -log(value)
            case "normal":
                return -0.5 / b**2 * (value - a) * (value - a)
            case "halfnormal":
                return -0.5 / a**2 * value * value
            case "lognormal":
                return -0.5 / b**2 * (log(value) - a) * (log(value) - a) - log(value)
            case "laplace":
                return -abs(value - a) / b
            case "loglaplace":
                return -abs(log(value) - a) / b - log(value)
            case "cauchy":
                return -log(1.0 + (value - a) * (value - a) / b**2)
            case "rayleigh":
                return log(value) - 0.5 / a**2 * value * value
            case "beta":
                return (a - 1) * log(value) + (b - 1) * log(1 - value)
            case "gamma":
                return (a - 1) * log(value) - b * value
            case "exponential":
                return -a * value
        return 0.0


def relative_curvature(priors: Sequence[Prior], z: np.ndarray) -> np.ndarray:
    """The second derivative of `from_normal` over its first; zero where rounding hides them."""
    low, middle, high = from_normal(priors, np.concatenate([z - 0.05, z, z + 0.05])).reshape(3, *z.shape)
    with np.errstate(all="ignore"):
        return np.where(high > low, (high + low - 2 * middle) / (high - low) * (2 / 0.05), 0.0)


def from_normal(priors: Sequence[Prior], z: np.ndarray) -> np.ndarray:
    """Parameter vectors from rows of standard normal coordinates."""
    if priors and all(prior.family == "uniform" for prior in priors):  # the usual case, in one pass
        lower, upper = np.array([prior.support for prior in priors]).T
        return lower + (upper - lower) * _normal_cdf(z)
    theta = np.empty_like(z)
    for column, prior in enumerate(priors):
        theta[:, column] = prior.from_normal(z[:, column])
    return theta
