"""The ranking that users hold."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..base.display import Card, Shown, Table, counted
from ..base.errors import SojournError, suggestion
from ..base.export import write_csv
from ..base.frames import beside
from ..compiler.language.space import Choice, space_of
from ..inference.samplers.annealing import METHOD as ANNEALING
from ..inference.samplers.effort import Effort
from ..inference.samplers.importance import METHOD as IMPORTANCE
from ..inference.spaces.audit import Audit
from ..inference.spaces.model_priors import Balance, ModelPrior, Weights, model_priors
from ..inference.spaces.ranking import Probability, Ranking
from .averaging import DRAWS, Averaging
from .fit import Fit
from .model import Model

if TYPE_CHECKING:
    import pandas as pd

SHOWN_MODELS = 20
SHOWN_FAILURES = 10
SHOWN_VALUES = 12
FEWEST_IN_A_RANGE = 3
LEAST_SHOWN_ERROR = 0.01  # a smaller one might print as zero
LEAST_SHOWN = 5e-4  # a smaller probability would print as 0.0%


class Standing(NamedTuple):
    """Where one model stands."""

    rank: int
    tied: bool
    name: str
    probability: float
    probability_error: float
    in_95_set: bool
    prior_probability: float
    log_bayes_factor: float  # against the first


class Selection(Averaging[Model], Shown):
    """Fits in order of probability. Index it by position or by name."""

    def __init__(
        self,
        fits: Sequence[Fit[Model]],
        *,
        priors: np.ndarray,
        model_prior: ModelPrior,
        failures: Mapping[str, str],
        unfitted: int = 0,
        audit: Audit | None = None,
        unsaved: str = "",
    ) -> None:
        if not priors.any():
            reasons = (f" The first failure, {name}: {reason}" for name, reason in failures.items())
            raise SojournError(f"No model has been fitted, so there is nothing to rank.{next(reasons, '')}")
        self._ranking = Ranking([fit.name for fit in fits], [fit.findings for fit in fits], priors)
        self.fits = [fits[index] for index in self._ranking.order]
        self.probabilities = self._ranking.probabilities
        self.priors = self._ranking.priors
        self.model_prior = model_prior
        self.failures = dict(failures)
        self.unfitted = unfitted
        self.audit = audit
        self.unsaved = unsaved  # why it is not in the store that was asked for

    def __len__(self) -> int:
        return len(self.fits)

    def __iter__(self) -> Iterator[Fit[Model]]:
        return iter(self.fits)

    def _position(self, key: int | str) -> int:
        if not isinstance(key, str):
            return key
        positions = {fit.name: position for position, fit in enumerate(self)}
        if key not in positions:
            raise KeyError(f"No model named '{key}' is ranked. {self.failures.get(key) or suggestion(key, positions)}")
        return positions[key]

    def __getitem__(self, key: int | str) -> Fit[Model]:
        return self.fits[self._position(key)]

    @property
    def best(self) -> Fit[Model]:
        return self.fits[0]

    def weighted_fits(self) -> tuple[Sequence[Fit[Model]], np.ndarray]:
        return self.fits, self.probabilities

    def reweighted(self, *, balance: Balance = None, weights: Weights = None) -> "Selection":
        """Under another model prior. Nothing is fitted again."""
        priors, rule = model_priors([fit.model for fit in self], balance, weights)
        return Selection(
            self.fits, priors=priors, model_prior=rule, failures=self.failures, unfitted=self.unfitted, audit=self.audit
        )

    @property
    def probability_errors(self) -> np.ndarray:
        return self._ranking.probability_errors

    @property
    def ranks(self) -> np.ndarray:
        """From 1. Models that the errors cannot tell from the first of their group share its rank."""
        return self._ranking.ranks

    @property
    def tied_with_best(self) -> int:
        return int(np.count_nonzero(self.ranks == 1)) - 1

    def credible_set(self, level: float = 0.95) -> list[Fit[Model]]:
        """The fewest models that hold this much probability."""
        return self.fits[: self._ranking.credible_count(level)]

    def log_bayes_factor(self, first: int | str, second: int | str) -> float:
        log_evidences = self._ranking.log_evidences
        return float(log_evidences[self._position(first)] - log_evidences[self._position(second)])

    @functools.cached_property
    def _marginals(self) -> dict[str, dict[Choice, Probability]]:
        return self._ranking.marginals([fit.model.choices for fit in self])

    @property
    def marginals(self) -> dict[str, dict[Choice, float]]:
        """The probability of each value of each `vary` variable. Members that do not use it hold the rest."""
        return {name: {choice: p.value for choice, p in found.items()} for name, found in self._marginals.items()}

    @property
    def marginal_errors(self) -> dict[str, dict[Choice, float]]:
        return {name: {choice: p.error for choice, p in found.items()} for name, found in self._marginals.items()}

    @property
    def files(self) -> dict[Choice, float]:
        """The probability of each file's models together."""
        return {name: p.value for name, p in self._ranking.grouped(fit.model.family for fit in self).items()}

    @property
    def compares_files(self) -> bool:
        """Whether the files' probabilities say more than the models' own."""
        return 1 < len(self.files) < len(self)

    def _standings(self) -> Iterator[Standing]:
        sharing = np.bincount(self.ranks)[self.ranks]
        likely = len(self.credible_set())
        for index, (fit, error) in enumerate(zip(self, self.probability_errors.tolist(), strict=True)):
            yield Standing(
                rank=int(self.ranks[index]),
                tied=bool(sharing[index] > 1),
                name=fit.name,
                probability=float(self.probabilities[index]),
                probability_error=error,
                in_95_set=index < likely,
                prior_probability=float(self.priors[index]),
                log_bayes_factor=self.log_bayes_factor(index, 0),
            )

    def to_frame(self) -> "pd.DataFrame":
        """A row for each model, with a column for each `vary` variable. Bayes factors are against the first."""
        import pandas as pd

        facts = ("log_evidence", "log_evidence_error", "max_log_likelihood", "aic", "bic", "solver_failures")
        frame = pd.DataFrame(self._standings()).assign(**{name: [getattr(fit, name) for fit in self] for name in facts})
        choices = pd.DataFrame([fit.model.choices for fit in self], index=frame.index).convert_dtypes()
        return beside(frame, choices, "_choice")

    def to_csv(self, path: Any) -> None:
        write_csv(self.to_frame(), path)

    def draws(self, count: int = DRAWS, *, seed: int | None = None) -> "pd.DataFrame":
        """Equal-weight draws of the model and its parameters. A parameter that a model lacks is NaN."""
        import pandas as pd

        shares = list(self.shares(count, self.random(seed)))
        frame = pd.concat([pd.DataFrame(fit.columns(x), range(len(x))) for fit, x in shares], ignore_index=True)
        names = [fit.name for fit, thetas in shares for _ in thetas]
        return beside(pd.DataFrame({"model": names}), frame, "_parameter")

    @functools.cached_property
    def reports(self) -> dict[str, dict[str, float]]:
        """Each quantity of a `report` line, averaged over the models that have it, as in `rates`."""
        if not any(fit.model.definition.reports for fit in self.credible_set(1 - LEAST_SHOWN)):
            return {}
        parameters = {name for fit in self for name in fit.parameters}
        return {str(name): row.to_dict() for name, row in self.rates().iterrows() if name not in parameters}

    def report_table(self) -> Table:
        rows = [
            [
                name,
                f"{r['mean']:.4g}",
                f"{r['sd']:.2g}",
                f"{r['lower_95']:.4g} to {r['upper_95']:.4g}",
                f"{r['probability']:.1%}",
            ]
            for name, r in self.reports.items()
        ]
        return Table(["averaged over models", "mean", "sd", "95% interval", "models that have it"], rows)

    @property
    def warnings(self) -> list[str]:
        notes = [f"{fit.name}: {note}" for fit in self.credible_set() for note in fit.warnings][:SHOWN_FAILURES]
        if self.unfitted:
            notes.insert(0, f"The ranking is incomplete: {self.unfitted:,} models are not fitted yet. Run it again.")
        if self.failures:
            notes.append(f"{len(self.failures):,} of the models failed, and have no share of the probability.")
        return [*self._edge_warnings(), *notes]

    def _edge_warnings(self) -> Iterator[str]:
        """Like a posterior that presses on a bound. Two values make a switch, and nothing lies below 1."""
        best = self.best.model
        for name, shares in self.marginals.items():
            listed = space_of(best.source).variables[name].values if name in best.choices else ()
            ranked = [value for value in shares if isinstance(value, int)]
            if len(ranked) < 2 or len(listed) < FEWEST_IN_A_RANGE or any(isinstance(value, str) for value in shares):
                continue
            for side, end in (("smallest", min(ranked)), ("largest", max(ranked))):
                is_best = end in (best.choices[name], max(shares, key=shares.__getitem__))
                if is_best and (side == "largest" or end > 1):
                    yield (
                        f"The best value of {name} is the {side} that was tried, {end}. A better one may lie beyond "
                        "it: widen its 'vary' line."
                    )

    @property
    def audit_text(self) -> str:
        """What the evidences were checked by."""
        efforts = {fit.findings.effort for fit in self}
        if None in efforts:
            return "none: an earlier version's sampler made these fits. Run 'select' on this store to check them"
        if self.audit is None and efforts != {Effort.THOROUGH}:
            return "not done yet. Run the same command again"
        text = str(self.audit or Audit(len(self)))
        annealed = sum(estimate.method == ANNEALING for fit in self for estimate in fit.methods)
        alone = sum(
            fit.findings.effort == Effort.THOROUGH and len(fit.methods) == 1 and fit.methods[0].method == IMPORTANCE
            for fit in self
        )
        if alone:
            text += f". But {alone:,} large models had importance sampling alone"
        if annealed:
            return f"{text}. But annealing gave {annealed:,} of them, and their warnings say if they are unconfirmed"
        return text

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        models = [
            fit.to_dict(in_full=False) | standing._asdict() | {"choices": fit.model.choices}
            for fit, standing in zip(self, self._standings(), strict=True)
        ]
        best = self.best.to_dict()
        return {
            "models": models,
            "marginals": self.marginals,
            "marginal_errors": self.marginal_errors,
            "files": self.files,
            "reports": self.reports,
            "model_prior": str(self.model_prior),
            "errors": best["errors"],
            "goodness_of_fit": best["goodness_of_fit"],
            "failures": [{"name": name, "reason": reason} for name, reason in self.failures.items()],
            "unfitted": self.unfitted,
            "audit": {"summary": self.audit_text, **(vars(self.audit) if self.audit else {})},
            "warnings": self.warnings,
        }

    def table(self, count: int = SHOWN_MODELS) -> Table:
        rows = [
            [
                f"={standing.rank}" if standing.tied else str(standing.rank),
                fit.name,
                f"{fit.log_evidence:.2f} ± {max(fit.log_evidence_error or 0, LEAST_SHOWN_ERROR):.2f}",
                f"{standing.log_bayes_factor:.2f}",
                f"{standing.probability:.3f} ± {standing.probability_error:.3f}",
                "yes" if standing.in_95_set else "",
            ]
            for fit, standing in zip(self.fits[:count], self._standings(), strict=False)
        ]
        return Table(["rank", "model", "ln Z", "ln BF", "probability", "95% set"], rows, left=2)

    def marginal_table(self) -> Table:
        groups = self.marginals
        if self.compares_files:
            groups["(file)"] = self.files
        rows = []
        for name, found in groups.items():
            likely = sorted(found, key=found.__getitem__, reverse=True)[:SHOWN_VALUES]
            shown = [(value, p) for value, p in found.items() if value in likely and p >= LEAST_SHOWN]
            used = sum(found.values())
            shown += [("others", used - sum(p for _, p in shown)), ("not used", 1 - used)]
            rows.append([name, "   ".join(f"{value}: {p:.1%}" for value, p in shown if p >= LEAST_SHOWN)])
        return Table(["variable", "probability of its values"], rows, left=2)

    def failure_table(self, count: int = SHOWN_FAILURES) -> Table:
        rows = [[name, reason.partition("\n")[0]] for name, reason in [*self.failures.items()][:count]]
        return Table(["failed model", "reason"], rows, left=2)

    def card(self) -> Card:
        title = f"Ranking of {counted(len(self), 'model')}"
        if len(self) > SHOWN_MODELS:
            title += f", first {SHOWN_MODELS} shown"
        best = f"{self.best.name}, with probability {self.probabilities[0]:.3f}"
        if self.tied_with_best:
            best += f", tied with {self.tied_with_best:,} more"
        facts = {
            "best": best,
            "its fit": str(self.best.goodness),
            "95% set": counted(len(self.credible_set()), "model"),
            "audit": self.audit_text,
            "errors": self.best.observations.description.error_details,
            "model prior": str(self.model_prior),
        }
        tables = [self.table(), self.marginal_table(), self.report_table(), self.failure_table()]
        return Card(title, facts, [table for table in tables if table.rows], self.warnings)
