"""The fit that users hold."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.display import Card, Shown, Table
from ..base.errors import SojournError, require_extra
from ..inference.fitting.outcome import Arrays, Findings
from ..inference.fitting.residuals import residual_frame
from ..inference.fitting.summaries import correlations
from ..inference.likelihood.comparison import Scoring
from ..inference.likelihood.function import Likelihood
from ..inference.observations.error_models import ErrorModel
from ..inference.samplers.target import NestedRun, resample
from ..runtime.priors import from_normal
from .averaging import Averaging
from .model import Model

if TYPE_CHECKING:
    import pandas as pd

    from ..inference.fitting.goodness import Goodness


def _finding(name: str) -> Any:
    return property(lambda fit: getattr(fit.findings, name))


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Averaging, Shown):
    model: Model
    scoring: Scoring
    findings: Findings
    arrays: Arrays

    sampler = _finding("sampler")
    seed = _finding("seed")
    log_evidence = _finding("log_evidence")
    log_evidence_error = _finding("log_evidence_error")
    information = _finding("information")
    parameters = _finding("parameters")
    best_fit = _finding("best_fit")
    max_log_likelihood = _finding("max_log_likelihood")
    likelihood_calls = _finding("likelihood_calls")
    solver_failures = _finding("solver_failures")
    divergences = _finding("divergences")
    warnings = _finding("warnings")

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self.model, self.scoring, self.findings, dict(self.arrays))

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def errors(self) -> ErrorModel:
        """Pass it as `errors=` to make another fit's evidence comparable with this one."""
        return self.scoring.error_model

    @property
    def aic(self) -> float:
        return 2 * len(self.parameters) - 2 * self.max_log_likelihood

    @property
    def bic(self) -> float:
        return len(self.parameters) * math.log(self.findings.data_points) - 2 * self.max_log_likelihood

    @property
    def samples(self) -> np.ndarray:
        """Draws as (draws, parameters), which go with `weights`. For equal weights, use `draws()`."""
        return self.arrays["samples"]

    @property
    def weights(self) -> np.ndarray:
        return self.arrays["weights"] if "weights" in self.arrays else np.full(n := len(self.samples), 1 / n)

    @functools.cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood(self.model, self.scoring)

    @functools.cached_property
    def goodness(self) -> "Goodness":
        """Whether the model fits the data at all."""
        from ..inference.fitting.goodness import goodness_of_fit

        return goodness_of_fit(self)

    def weighted_fits(self) -> tuple[list["Fit"], np.ndarray]:
        return [self], np.ones(1)

    def vectors(self, count: int, random: np.random.Generator, *, prior: bool = False) -> np.ndarray:
        """Equal-weight draws as (count, parameters)."""
        if prior:
            return from_normal(list(self.model.priors.values()), random.standard_normal((count, len(self.parameters))))
        return self.samples[resample(self.weights, count, random)]

    def draws(self, count: int | None = None, *, prior: bool = False, seed: int | None = None) -> "pd.DataFrame":
        """Equal-weight draws; by default, as many as the effective sample size."""
        import pandas as pd

        count = round(1 / np.square(self.weights).sum()) if count is None else count
        return pd.DataFrame(self.vectors(count, self.random(seed), prior=prior), columns=list(self.parameters))

    def summary(self) -> "pd.DataFrame":
        """A row for each parameter. `lower` and `upper` bound the equal-tailed 95% interval."""
        import pandas as pd

        rows = {}
        for name, prior in self.model.priors.items():
            row = dict(self.parameters[name])
            row["hpd_lower"], row["hpd_upper"] = row.pop("hpd")
            low, high = prior.quantile([0.025, 0.975])
            share = (row["upper"] - row["lower"]) / (high - low)
            rows[name] = row | {"best_fit": self.best_fit[name], "prior": str(prior), "share_of_prior": share}
            rows[name] |= {"prior_lower": low, "prior_upper": high}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("parameter")

    def correlations(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(correlations(self.samples, self.weights), list(self.parameters), list(self.parameters))

    def residuals(self) -> "pd.DataFrame":
        """Each value that was fitted, the best fit's, and their difference in units of the error."""
        return residual_frame(self)

    def to_arviz(self) -> Any:
        """The chains of NUTS, or equal-weight draws as one chain."""
        arviz = require_extra("arviz", "arviz", "to_arviz")
        chains = "diverging" in self.arrays
        draws = self.samples.reshape(*self.arrays["diverging"].shape, -1) if chains else self.draws().to_numpy()[None]
        priors = self.vectors(draws.shape[1], self.random(), prior=True)[None]
        groups = {
            group: {name: values[..., index] for index, name in enumerate(self.parameters)}
            for group, values in (("posterior", draws), ("prior", priors))
        }
        if chains:
            groups["sample_stats"] = {"diverging": self.arrays["diverging"]}
        return arviz.from_dict(**groups) if arviz.__version__.startswith("0.") else arviz.from_dict(groups)

    def to_dynesty(self) -> Any:
        """The nested run as a `dynesty.results.Results`, before importance sampling refined it."""
        from ..inference.samplers.dynesty_sampler import as_results

        if "nested_z" not in self.arrays:
            raise SojournError(
                "This fit has no nested run. For one, fit the model on its own with the sampler 'dynesty'."
            )
        run = NestedRun(*(self.arrays[f"nested_{name}"] for name in ("z", "log_likelihood", "live")))
        return as_results(run, functools.partial(from_normal, list(self.model.priors.values())))

    def to_dict(self, *, in_full: bool = True) -> dict[str, Any]:
        """What `--json` prints."""
        facts = {"name": self.name, **vars(self.findings), "aic": self.aic, "bic": self.bic}
        facts["errors"] = "measurement noise" if self.model.is_noisy else self.errors.name
        if in_full:
            facts["correlations"] = correlations(self.samples, self.weights).tolist()
            facts["goodness_of_fit"] = dataclasses.asdict(self.goodness)
        return facts

    def table(self) -> Table:
        chains = self.divergences is not None
        rows = []
        for name, prior in self.model.priors.items():
            row = self.parameters[name]
            digits = min(max(3, 2 + math.ceil(math.log10(abs(row["mean"]) / (row["sd"] or 1) + 1))), 12)
            mean, low, high, hpd_low, hpd_high = (
                f"{value:.{digits}g}" for value in (row["mean"], row["lower"], row["upper"], *row["hpd"])
            )
            cells = [mean, f"{row['sd']:.2g}", f"{low} to {high}", f"{hpd_low} to {hpd_high}", f"{row['ess']:,.0f}"]
            rows.append([name, str(prior), *cells, *([f"{row['r_hat']:.3f}"] if chains else [])])
        header = ["parameter", "prior", "mean", "sd", "95% interval", "95% HPD", "ESS", *["R-hat"] * chains]
        return Table(header, rows, left=2)

    def card(self) -> Card:
        matrix, names = correlations(self.samples, self.weights), list(self.parameters)
        strong = [
            f"{names[i]} with {names[j]} {matrix[i, j]:+.2f}" for i, j in np.argwhere(abs(np.triu(matrix, 1)) > 0.7)
        ]
        facts = {
            "ln Z": "" if self.log_evidence is None else f"{self.log_evidence:.3f} ± {self.log_evidence_error:.3f}",
            "information": "" if self.information is None else f"{self.information:.2f} nats gained over the prior",
            "best fit": f"ln L = {self.max_log_likelihood:.3f}, AIC = {self.aic:.2f}, BIC = {self.bic:.2f}",
            "fit quality": str(self.goodness),
            "errors": "" if self.model.is_noisy else self.errors.description,
            "correlated": ", ".join(strong),
            "sampler": f"{self.sampler}, seed {self.seed}, {self.likelihood_calls:,} likelihood calls, "
            f"{self.solver_failures:,} solver failures"
            + ("" if self.divergences is None else f", {self.divergences:,} divergences"),
        }
        return Card(f"Fit of {self.name}", facts, [self.table()] * bool(self.parameters), self.warnings)
