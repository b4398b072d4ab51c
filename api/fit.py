"""The fit that users hold."""

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..base.display import Card, Shown, Table
from ..base.errors import SojournError, require_extra
from ..inference.fitting.posterior import AnyModel, Posterior
from ..inference.fitting.summaries import ParameterSummary, correlations
from ..inference.observations.error_models import CalibratedErrors
from ..inference.samplers.dynesty_sampler import as_results
from ..runtime.priors import from_normal
from .averaging import Averaging

if TYPE_CHECKING:
    import pandas as pd

STRONG_CORRELATION = 0.7


class Fit(Posterior[AnyModel], Averaging[AnyModel], Shown):
    @property
    def best(self) -> Self:
        """Itself, so that a fit goes wherever a selection does."""
        return self

    def weighted_fits(self) -> tuple[Sequence[Self], np.ndarray]:
        return [self], np.ones(1)

    def draws(self, count: int | None = None, *, prior: bool = False, seed: int | None = None) -> "pd.DataFrame":
        """Equal-weight draws; by default, as many as the effective sample size."""
        import pandas as pd

        if count is None:
            count = round(1 / np.square(self.weights).sum())
        return pd.DataFrame(self.vectors(count, self.random(seed), prior=prior), columns=list(self.parameters))

    def summary(self) -> "pd.DataFrame":
        """A row for each parameter. `lower` and `upper` bound the equal-tailed 95% interval."""
        import pandas as pd

        rows = {}
        for name, prior in self.model.priors.items():
            summary = self.parameters[name]
            prior_lower, prior_upper = prior.quantile([0.025, 0.975])
            rows[name] = {key: value for key, value in summary.items() if key != "hpd"} | {
                "hpd_lower": summary["hpd"][0],
                "hpd_upper": summary["hpd"][1],
                "best_fit": self.best_fit[name],
                "prior": str(prior),
                "share_of_prior": (summary["upper"] - summary["lower"]) / (prior_upper - prior_lower),
                "prior_lower": prior_lower,
                "prior_upper": prior_upper,
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("parameter")

    def correlations(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(correlations(self.samples, self.weights), list(self.parameters), list(self.parameters))

    def to_arviz(self) -> Any:
        """The chains of NUTS, or equal-weight draws as one chain."""
        arviz = require_extra("arviz", "arviz", "to_arviz")
        diverging = self.read_draws().diverging
        chains = self.draws().to_numpy()[None] if diverging is None else self.samples.reshape(*diverging.shape, -1)
        priors = self.vectors(chains.shape[1], self.random(), prior=True)[None]
        groups = {
            group: {name: values[..., index] for index, name in enumerate(self.parameters)}
            for group, values in (("posterior", chains), ("prior", priors))
        }
        if diverging is not None:
            groups["sample_stats"] = {"diverging": diverging}
        return arviz.from_dict(**groups) if arviz.__version__.startswith("0.") else arviz.from_dict(groups)

    def to_dynesty(self) -> Any:
        """The nested run as a `dynesty.results.Results`. With the sampler "dynesty", it is dynesty's own."""
        run = self.read_draws().nested_run
        if run is None:
            raise SojournError(
                "This fit has no nested run. For one, fit the model on its own, with any sampler but NUTS."
            )
        return as_results(run, functools.partial(from_normal, list(self.model.priors.values())))

    def to_dict(self, *, in_full: bool = True) -> dict[str, Any]:
        """What `--json` prints."""
        findings = {name: value for name, value in vars(self.findings).items() if name != "goodness"}
        errors = self.observations.description.errors
        facts = {"name": self.name, **findings, "aic": self.aic, "bic": self.bic, "errors": errors}
        facts["methods"] = [vars(estimate) for estimate in self.methods]
        facts["errors_hash"] = self.errors.digest
        if in_full:
            facts["evidence"] = self.evidence_text
            facts["correlations"] = correlations(self.samples, self.weights).tolist()
            facts["goodness_of_fit"] = self.goodness.to_dict()
        return facts

    @property
    def evidence_text(self) -> str:
        if self.log_evidence is None:
            return ""
        text = f"{self.log_evidence:.3f} ± {self.log_evidence_error:.3f}"
        if isinstance(self.errors, CalibratedErrors):
            return f"{text}, not comparable with that of a separate fit, which has other errors. To rank, use 'select'"
        return text

    def table(self) -> Table:
        header = ["parameter", "prior", "mean", "sd", "95% interval", "95% HPD", "ESS"]
        if self.divergences is not None:
            header.append("R-hat")
        rows = [[name, str(prior), *_cells(self.parameters[name])] for name, prior in self.model.priors.items()]
        return Table(header, rows, left=2)

    def card(self) -> Card:
        names = list(self.parameters)
        matrix = correlations(self.samples, self.weights)
        strong = np.argwhere(abs(np.triu(matrix, 1)) > STRONG_CORRELATION)
        effort = [f"{self.likelihood_calls:,} likelihood calls", f"{self.solver_failures:,} solver failures"]
        if self.divergences is not None:
            effort.append(f"{self.divergences:,} divergences")
        facts = {
            "ln Z": self.evidence_text,
            "methods": "; ".join(f"{e.method} {e.log_evidence:.3f} ± {e.error:.3f}" for e in self.methods),
            "information": "" if self.information is None else f"{self.information:.2f} nats gained over the prior",
            "best fit": f"ln L = {self.max_log_likelihood:.3f}, AIC = {self.aic:.2f}, BIC = {self.bic:.2f}",
            "fit quality": str(self.goodness),
            "errors": self.observations.description.error_details,
            "correlated": ", ".join(f"{names[i]} with {names[j]} {matrix[i, j]:+.2f}" for i, j in strong),
            "sampler": ", ".join([self.sampler, f"seed {self.seed}", *effort]),
        }
        return Card(f"Fit of {self.name}", facts, [self.table()] if self.parameters else [], self.warnings)


def _cells(summary: ParameterSummary) -> list[str]:
    """With enough digits to show the spread."""
    digits = min(max(3, 2 + math.ceil(math.log10(abs(summary["mean"]) / (summary["sd"] or 1) + 1))), 12)

    def interval(lower: float, upper: float) -> str:
        return f"{lower:.{digits}g} to {upper:.{digits}g}"

    cells = [
        f"{summary['mean']:.{digits}g}",
        f"{summary['sd']:.2g}",
        interval(summary["lower"], summary["upper"]),
        interval(*summary["hpd"]),
        f"{summary['ess']:,.0f}",
    ]
    return [*cells, f"{summary['r_hat']:.3f}"] if "r_hat" in summary else cells
