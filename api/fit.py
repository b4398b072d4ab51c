"""The fit that users hold."""

import functools
import math
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..base.display import Card, Shown, Table
from ..base.errors import SojournError, require_extra
from ..inference.fitting.posterior import Posterior
from ..inference.fitting.summaries import ParameterSummary, correlations
from ..inference.likelihood.blocks import blocks_of
from ..inference.observations.error_models import CalibratedErrors
from ..inference.samplers.dynesty_sampler import as_results
from ..runtime.priors import Prior
from ..simulation.specification import Specification
from .averaging import Averaging

if TYPE_CHECKING:
    import pandas as pd

STRONG_CORRELATION = 0.7
MOST_CORRELATIONS = 12  # that are shown
PRIOR_DRAWS = 4_000
_ARVIZ_DIMENSIONS = ("chain", "draw")


class Fit[AnyModel: Specification](Posterior[AnyModel], Averaging[AnyModel], Shown):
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
        return pd.DataFrame(self.columns(self.vectors(count, self.random(seed), prior=prior)), range(count))

    def summary(self) -> "pd.DataFrame":
        """A row for each parameter and each report. `lower` and `upper` bound the equal-tailed 95% interval."""
        import pandas as pd

        rows = {}
        best = self.columns(self.best_vector[None])
        for name, summary in (self.parameters | self.reports).items():
            prior_lower, prior_upper = self._prior_intervals[name]
            rows[name] = {key: value for key, value in summary.items() if key != "hpd"} | {
                "hpd_lower": summary["hpd"][0],
                "hpd_upper": summary["hpd"][1],
                "best_fit": float(best[name][0]),
                "prior": self._prior_texts[name],
                "share_of_prior": (summary["upper"] - summary["lower"]) / (prior_upper - prior_lower or math.nan),
                "prior_lower": prior_lower,
                "prior_upper": prior_upper,
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("parameter")

    @functools.cached_property
    def _prior_texts(self) -> dict[str, str]:
        return {name: str(prior) for name, prior in self.model.priors.items()} | dict.fromkeys(self.reports, "derived")

    @functools.cached_property
    def _prior_intervals(self) -> dict[str, np.ndarray]:
        """From draws, where a quantity has no prior of its own."""
        ends = [0.025, 0.975]
        intervals = {
            name: prior.quantile(ends) for name, prior in self.model.priors.items() if isinstance(prior, Prior)
        }
        if len(intervals) == len(self._prior_texts):
            return intervals
        drawn = self.columns(self.vectors(PRIOR_DRAWS, self.random(), prior=True))
        return {name: np.nanquantile(values, ends) for name, values in drawn.items()} | intervals

    def correlations(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(correlations(self.samples, self.weights), list(self.parameters), list(self.parameters))

    def to_arviz(self) -> Any:
        """The chains of NUTS, or equal-weight draws as one chain. A parameter named `chain` or `draw` gets a `_`."""
        arviz = require_extra("arviz", "arviz", "to_arviz")
        diverging = self.read_draws().diverging
        chains = 1 if diverging is None else len(diverging)
        posterior = dict(self.draws().items()) if diverging is None else self.columns(self.samples)
        count = len(next(iter(posterior.values()), ())) // chains
        prior = self.columns(self.vectors(count, self.random(), prior=True))
        groups = {
            group: {
                _free_name(name, columns): np.reshape(np.asarray(values), (rows, -1))
                for name, values in columns.items()
            }
            for group, columns, rows in (("posterior", posterior, chains), ("prior", prior, 1))
        }
        if diverging is not None:
            groups["sample_stats"] = {"diverging": diverging}
        return arviz.from_dict(groups)

    def to_dynesty(self) -> Any:
        """The nested run as a `dynesty.results.Results`. With the sampler "dynesty", it is dynesty's own.

        Parameters of groups that were integrated out are not in it.
        """
        run = self.read_draws().nested_run
        if run is None:
            raise SojournError(
                "This fit has no nested run. For one, fit the model on its own, with any sampler but NUTS."
            )
        blocks = blocks_of(self.model, self.observations.conditions)
        sampled = slice(None) if blocks is None else blocks.shared

        def parameters(z: np.ndarray) -> np.ndarray:
            whole = np.zeros((len(z), len(self.parameters)))
            whole[:, sampled] = z
            return self.model.joint_prior.from_normal(whole)[:, sampled]

        return as_results(run, parameters)

    def to_dict(self, *, in_full: bool = True) -> dict[str, Any]:
        """What `--json` prints."""
        findings = {name: value for name, value in vars(self.findings).items() if name != "goodness"}
        errors = self.observations.description.errors
        facts = {"name": self.name, **findings, "aic": self.aic, "bic": self.bic, "errors": errors}
        facts["methods"] = [vars(estimate) for estimate in self.methods]
        facts["errors_hash"] = self.errors.digest
        if in_full:
            facts["parameters"] = self.parameters | {name: {**s, "derived": True} for name, s in self.reports.items()}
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
        rows = [[name, self._prior_texts[name], *_cells(s)] for name, s in (self.parameters | self.reports).items()]
        return Table(header, [[*row, ""][: len(header)] for row in rows], left=2)

    def card(self) -> Card:
        names = list(self.parameters)
        matrix = correlations(self.samples, self.weights)
        pairs = np.argwhere(abs(np.triu(matrix, 1)) > STRONG_CORRELATION).tolist()
        strong = sorted(sorted(pairs, key=lambda pair: -abs(matrix[*pair]))[:MOST_CORRELATIONS])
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


def _free_name(name: str, taken: Collection[str]) -> str:
    free = name
    while free in _ARVIZ_DIMENSIONS or (free != name and free in taken):
        free += "_"
    return free


def _cells(summary: ParameterSummary) -> list[str]:
    """With enough digits to show the spread."""
    ratio = np.nan_to_num(abs(summary["mean"]) / (summary["sd"] or 1))
    digits = min(max(3, 2 + math.ceil(math.log10(ratio + 1))), 12)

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
