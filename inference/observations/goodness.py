"""Whether a fitted model explains the data at all."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

REJECTED_BELOW = 0.002  # by the size of the misfit
PATTERN_REJECTED_BELOW = 0.01  # by all the tests of its pattern together
DOUBTED_BELOW = 0.02
NAMED_CAUSES = 3


class Pattern(NamedTuple):
    """One test of the residuals."""

    p_value: float
    cause: str  # what it means if the test fails


@dataclass(frozen=True)
class Goodness:
    p_value: float  # of a misfit at least as large, were the model true
    chi_square: float
    expected: float
    caveat: str
    size_is_a_test: bool = True  # it is none if the fit could have made χ² whatever it liked
    pattern_tests: int = 0
    pattern_p_value: float | None = None  # the least, times the number of tests (Bonferroni)
    causes: Sequence[str] = ()
    closure_failure: str = ""

    def with_patterns(self, patterns: Sequence[Pattern]) -> "Goodness":
        """The causes are named in the order given."""
        if not patterns:
            return self
        adjusted = [Pattern(min(len(patterns) * p_value, 1.0), cause) for p_value, cause in patterns]
        least = min(p_value for p_value, _ in adjusted)
        limit = PATTERN_REJECTED_BELOW if least < PATTERN_REJECTED_BELOW else DOUBTED_BELOW
        causes = tuple(dict.fromkeys(cause for p_value, cause in adjusted if p_value < limit))
        return dataclasses.replace(self, pattern_tests=len(patterns), pattern_p_value=least, causes=causes)

    @property
    def _least_pattern_p_value(self) -> float:
        return 1.0 if self.pattern_p_value is None else self.pattern_p_value

    @property
    def _is_rejected(self) -> bool:
        return self.p_value < REJECTED_BELOW or self._least_pattern_p_value < PATTERN_REJECTED_BELOW

    @property
    def fits(self) -> bool | None:
        """None if nothing could be tested."""
        if self._is_rejected or self.closure_failure:
            return False
        return True if self.size_is_a_test or self.pattern_tests else None

    @property
    def is_consistent(self) -> bool:
        return bool(self.fits) and min(self.p_value, self._least_pattern_p_value) >= DOUBTED_BELOW

    @property
    def verdict(self) -> str:
        if self.closure_failure:
            return "cannot be trusted"
        if self._is_rejected:
            return "does not fit the data"
        if self.fits is None:
            return "nothing could be tested"
        return "consistent with the data" if self.is_consistent else "fits the data poorly"

    def __str__(self) -> str:
        size = f"χ² = {self.chi_square:,.1f}, expected {self.expected:,.1f}, {_p(self.p_value)}"
        if self.closure_failure:
            return f"{self.verdict}: {self.closure_failure} ({size})"
        if self.fits is None:
            return f"{self.verdict}: there are too few data beside the parameters (χ² = {self.chi_square:,.1f})"
        if self.causes:
            causes = "; ".join(self.causes[:NAMED_CAUSES])
            return f"{self.verdict}: {causes} ({_p(self._least_pattern_p_value)}; χ² = {self.chi_square:,.1f})"
        patterns = "; no pattern in the residuals" if self.pattern_tests else ""
        return f"{self.verdict} ({size}{patterns}){self.caveat}"

    def to_dict(self) -> dict[str, Any]:
        return {"fits": self.fits, "verdict": str(self), **vars(self), "causes": list(self.causes)}


def _p(value: float) -> str:
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"
