"""The best fit that users hold."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.display import Card, Shown, Table, counted
from ..inference.fitting.optimizing import BestFit
from ..inference.fitting.summaries import aic, bic
from ..inference.likelihood.function import Likelihood
from ..inference.likelihood.multistart import AS_GOOD, REACHED
from ..inference.likelihood.profiles import Profile
from ..inference.observations.error_models import ErrorModel
from ..simulation.solving import approximation_note

if TYPE_CHECKING:
    import pandas as pd

FEW_STARTS = 3  # that come near the best


@dataclass(frozen=True, eq=False, repr=False)
class Optimum(Shown):
    """The highest likelihood within the priors' bounds. The priors' shapes play no part in it."""

    likelihood: Likelihood
    _found: BestFit

    @property
    def seed(self) -> int:
        return self._found.seed

    @property
    def best_fit(self) -> dict[str, float]:
        return dict(zip(self.likelihood.parameters, self._found.values.tolist(), strict=True))

    @property
    def log_likelihoods(self) -> np.ndarray:
        """What each start reached, highest first."""
        return self._found.log_likelihoods

    @property
    def max_log_likelihood(self) -> float:
        return float(self.log_likelihoods[0])

    @property
    def aic(self) -> float:
        return aic(len(self.best_fit), self.max_log_likelihood)

    @property
    def bic(self) -> float:
        return bic(len(self.best_fit), self.likelihood.data_points, self.max_log_likelihood)

    @property
    def errors(self) -> ErrorModel:
        """Pass it as `errors=` to make another model's ln L comparable with this one."""
        return self.likelihood.comparison.errors

    @property
    def profiles(self) -> dict[str, Profile]:
        return self._found.profiles

    def reached(self, within: float = REACHED) -> int:
        """How many starts came so near to the best in ln L."""
        return int(np.count_nonzero(self.log_likelihoods > self.max_log_likelihood - within))

    @property
    def warnings(self) -> list[str]:
        notes = []
        definition = self.likelihood.model.definition
        if definition.only_in_priors & definition.priors.keys():
            notes.append(
                "A best fit lets each group go its own way, and leaves out what only priors read. 'fit' estimates that."
            )
        if self.reached(AS_GOOD) < FEW_STARTS:
            notes.append(
                f"Only {counted(self.reached(AS_GOOD), 'start')} came near this fit, so there may be a better one. "
                "Try more starts."
            )
        if self.likelihood.approximation:
            notes.append(approximation_note(self.likelihood.approximation))
        return notes

    def _remark(self, name: str) -> str:
        lower, upper = self.likelihood.model.priors[name].support
        if name in self.profiles:
            return _what_is_open(self.profiles[name])
        return {lower: "at its lower bound", upper: "at its upper bound"}.get(self.best_fit[name], "")

    def summary(self) -> "pd.DataFrame":
        """A row for each parameter. An end of a 95% interval is NaN if it is open, or was not profiled."""
        import pandas as pd

        ends = {name: {"lower": profile.lower, "upper": profile.upper} for name, profile in self.profiles.items()}
        rows = {name: {"best_fit": value, **ends.get(name, {})} for name, value in self.best_fit.items()}
        frame = pd.DataFrame.from_dict(rows, "index", float).reindex(columns=["best_fit", "lower", "upper"])
        return frame.assign(remark=list(map(self._remark, rows))).rename_axis("parameter")

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        profiles = {
            name: {
                "lower": profile.lower,
                "upper": profile.upper,
                "remark": self._remark(name),
                "values": profile.values.tolist(),
                "log_likelihood": profile.log_likelihood.tolist(),
            }
            for name, profile in self.profiles.items()
        }
        return {
            "name": self.likelihood.model.name,
            "seed": self.seed,
            "best_fit": self.best_fit,
            "max_log_likelihood": self.max_log_likelihood,
            "aic": self.aic,
            "bic": self.bic,
            "data_points": self.likelihood.data_points,
            "errors_hash": self.errors.digest,
            "starts": len(self.log_likelihoods),
            "reached": self.reached(),
            "hops": self._found.hops,
            "log_likelihoods": self.log_likelihoods.tolist(),
            "profiles": profiles,
            "warnings": self.warnings,
        }

    def table(self) -> Table:
        rows = []
        for name, value in self.best_fit.items():
            interval = [_interval(self.profiles[name]) if name in self.profiles else ""] if self.profiles else []
            rows.append([name, f"{value:.5g}", *interval, self._remark(name)])
        header = ["parameter", "best fit", *(["95% interval"] if self.profiles else []), ""]
        return Table(header, rows, left=len(header))

    def card(self) -> Card:
        facts = {
            "best fit": f"ln L = {self.max_log_likelihood:.3f}, AIC = {self.aic:.2f}, BIC = {self.bic:.2f}",
            "starts": f"{self.reached():,} of {len(self.log_likelihoods):,} reached it to within {REACHED:g} in ln L, "
            f"and {self.reached(AS_GOOD):,} to within {AS_GOOD:g}",
            "errors": self.likelihood.observations.description.error_details,
            "search": f"seed {self.seed}, {counted(self._found.hops, 'hop')} between maxima",
        }
        return Card(f"Best fit of {self.likelihood.model.name}", facts, [self.table()], self.warnings)


def _interval(profile: Profile) -> str:
    if profile.lower is None:
        return "any" if profile.upper is None else f"up to {profile.upper:.5g}"
    return f"from {profile.lower:.5g}" if profile.upper is None else f"{profile.lower:.5g} to {profile.upper:.5g}"


def _what_is_open(profile: Profile) -> str:
    lowest, highest = profile.values[[0, -1]]
    if profile.lower is None and profile.upper is None:
        return f"not determined: the data allow both {lowest:.3g} and {highest:.3g}"
    if profile.lower is None:
        return f"no lower limit: the data allow {lowest:.3g}"
    return f"no upper limit: the data allow {highest:.3g}" if profile.upper is None else ""
