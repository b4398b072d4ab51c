"""Whether a fitted model explains the data at all."""

from dataclasses import dataclass

REJECTED_BELOW = 0.002
DOUBTED_BELOW = 0.02


@dataclass(frozen=True)
class Goodness:
    p_value: float  # of a misfit at least as large, were the model true
    chi_square: float
    expected: float
    caveat: str

    @property
    def fits(self) -> bool:
        return self.p_value >= REJECTED_BELOW

    @property
    def is_consistent(self) -> bool:
        return self.p_value >= DOUBTED_BELOW

    @property
    def verdict(self) -> str:
        if not self.fits:
            return "does not fit the data"
        return "consistent with the data" if self.is_consistent else "fits the data poorly"

    def __str__(self) -> str:
        p = "p < 0.0001" if self.p_value < 1e-4 else f"p = {self.p_value:.2g}"
        return f"{self.verdict} (χ² = {self.chi_square:,.1f}, expected {self.expected:,.1f}, {p}){self.caveat}"
