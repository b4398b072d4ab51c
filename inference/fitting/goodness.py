"""Whether a fitted model explains the data at all."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..data import Statistics
from ..observations.error_models import CalibratedErrors

if TYPE_CHECKING:
    from ...api.fit import Fit

REJECTED_BELOW, DOUBTED_BELOW = 0.002, 0.02
DRAWS = 200


@dataclass(frozen=True)
class Goodness:
    fits: bool
    p_value: float  # of a misfit at least as large, were the model true
    chi_square: float
    expected: float
    caveat: str

    @property
    def verdict(self) -> str:
        if not self.fits:
            return "does not fit the data"
        return "consistent with the data" if self.p_value >= DOUBTED_BELOW else "fits the data poorly"

    def __str__(self) -> str:
        p = "p < 0.0001" if self.p_value < 1e-4 else f"p = {self.p_value:.2g}"
        return f"{self.verdict} (χ² = {self.chi_square:,.1f}, expected {self.expected:,.1f}, {p}){self.caveat}"


def goodness_of_fit(fit: "Fit") -> Goodness:
    from scipy.special import chdtrc, stdtr

    likelihood, count = fit.likelihood, fit.findings.data_points
    best = np.array([[fit.best_fit[name] for name in fit.parameters]])
    # Estimated noise shrinks to suit the best fit, so there the test is averaged over the posterior.
    thetas = fit.vectors(DRAWS, fit.random()) if fit.model.is_noisy else best
    misfits = np.square(likelihood.exact(thetas, residuals=True)[:, :-1]).sum(axis=1)
    if isinstance(fit.errors, CalibratedErrors):
        summarised = sum(len(r.value) for r in likelihood.conditions if isinstance(r, Statistics) and not r.clones)
        repeats = fit.errors.misfits + np.random.default_rng(0).gamma(summarised / 2, 2, len(fit.errors.misfits))
        # χ² of counts has a heavy tail, and its logarithm is near normal. The offset tames that of few statistics.
        logs, observed = np.log(repeats + 2), math.log(misfits[0] + 2)
        spread = logs.std(ddof=1) * math.sqrt(1 + 1 / len(logs)) + 1e-9
        p = float(stdtr(len(logs) - 1, (logs.mean() - observed) / spread))
        return Goodness(p >= REJECTED_BELOW, p, float(misfits[0]), float(repeats.mean()), "")
    expected = count if fit.model.is_noisy else max(count - len(fit.parameters), 1)
    p = float(np.nanmean(chdtrc(expected, misfits)))
    caveat = ", given the model's noise" if fit.model.is_noisy else ", if the errors are independent"
    return Goodness(p >= REJECTED_BELOW, p, float(np.nanmean(misfits)), expected, caveat)
