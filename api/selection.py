"""The ranking that users hold."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.display import Card, Shown, Table
from ..base.errors import SojournError, suggestion
from ..base.export import beside, write_csv
from ..inference.spaces.model_priors import Balance, Weights, model_priors
from .averaging import DRAWS, Averaging
from .fit import Fit

if TYPE_CHECKING:
    import pandas as pd

TIE = 3.0  # standard errors of the difference
SHOWN_MODELS, SHOWN_FAILURES, SHOWN_VALUES = 20, 10, 12


class Selection(Averaging, Shown):
    """Fits in order of probability. Index it by position or by name."""

    def __init__(
        self,
        fits: Sequence[Fit],
        *,
        priors: Any,
        model_prior: str,
        failures: Mapping[str, str],
        unfitted: int = 0,
    ) -> None:
        self.model_prior, self.failures, self.unfitted = model_prior, dict(failures), unfitted
        priors = np.asarray(priors, float)
        if not priors.any():
            reason = "".join(f" The first failure, {name}: {why}" for name, why in [*self.failures.items()][:1])
            raise SojournError(f"No model has been fitted, so there is nothing to rank.{reason}")
        with np.errstate(divide="ignore"):
            scores = np.array([fit.log_evidence for fit in fits]) + np.log(priors / priors.max())
        order = sorted(range(len(fits)), key=lambda i: (-scores[i], fits[i].name))
        self.fits = [fits[i] for i in order]
        self.priors, self._scores = priors[order] / priors.sum(), scores[order]
        self._errors = np.array([fit.log_evidence_error for fit in self.fits])
        self.probabilities = np.exp(self._scores - self._scores[0])
        self.probabilities /= self.probabilities.sum()

    def __len__(self) -> int:
        return len(self.fits)

    def __iter__(self) -> Iterator[Fit]:
        return iter(self.fits)

    def __getitem__(self, key: int | str) -> Fit:
        if not isinstance(key, str):
            return self.fits[key]
        if key not in (names := {fit.name: fit for fit in self}):
            raise KeyError(f"No model named '{key}' is ranked. {self.failures.get(key) or suggestion(key, names)}")
        return names[key]

    @property
    def best(self) -> Fit:
        return self.fits[0]

    def weighted_fits(self) -> tuple[Sequence[Fit], np.ndarray]:
        return self.fits, self.probabilities

    def reweighted(self, *, balance: Balance = None, weights: Weights = None) -> "Selection":
        """Under another model prior. Nothing is fitted again."""
        priors, text = model_priors([fit.model for fit in self], balance, weights)
        return Selection(self.fits, priors=priors, model_prior=text, failures=self.failures, unfitted=self.unfitted)

    def _uncertainty(self, probability: Any, variance: Any) -> Any:
        """Of a group's probability, to first order in the evidences' errors. `variance` is the group's Σ (p error)²."""
        others = np.maximum(self._variances.sum() - variance, 0)
        return np.sqrt(np.square(1 - probability) * variance + np.square(probability) * others)

    @functools.cached_property
    def _variances(self) -> np.ndarray:
        return np.square(self.probabilities * self._errors)

    @property
    def probability_errors(self) -> np.ndarray:
        return self._uncertainty(self.probabilities, self._variances)

    @functools.cached_property
    def ranks(self) -> np.ndarray:
        """From 1. Models that the errors cannot tell from the first of their group share its rank."""
        ranks, first = np.empty(len(self), int), 0
        scores, errors = self._scores.tolist(), self._errors.tolist()
        for i, (score, error) in enumerate(zip(scores, errors, strict=True)):
            if scores[first] - score > TIE * (errors[first] ** 2 + error**2) ** 0.5:
                first = i
            ranks[i] = first + 1
        return ranks

    def credible_set(self, level: float = 0.95) -> list[Fit]:
        """The fewest models that hold this much probability."""
        return self.fits[: np.searchsorted(np.cumsum(self.probabilities), level - 1e-12) + 1]

    def log_bayes_factor(self, first: int | str, second: int | str) -> float:
        return self[first].log_evidence - self[second].log_evidence

    def _grouped(self, labels: Iterable[Any]) -> dict[Any, tuple[float, float]]:
        members = defaultdict(list)
        for index, label in enumerate(labels):
            members[label].append(index)
        members.pop(None, None)
        totals = {label: min(float(self.probabilities[rows].sum()), 1.0) for label, rows in members.items()}
        return {
            label: (totals[label], float(self._uncertainty(totals[label], self._variances[members[label]].sum())))
            for label in sorted(members, key=lambda label: (isinstance(label, str), label))
        }

    @functools.cached_property
    def _marginals(self) -> dict[str, dict[Any, tuple[float, float]]]:
        choices = [fit.model.choices for fit in self]
        variables = dict.fromkeys(name for made in sorted(choices, key=len, reverse=True) for name in made)
        return {name: self._grouped(made.get(name) for made in choices) for name in variables}

    @property
    def marginals(self) -> dict[str, dict[int | str, float]]:
        """The probability of each value of each `vary` variable. Members that do not use it hold the rest."""
        return {name: {value: p for value, (p, _) in found.items()} for name, found in self._marginals.items()}

    @property
    def marginal_errors(self) -> dict[str, dict[int | str, float]]:
        return {name: {value: e for value, (_, e) in found.items()} for name, found in self._marginals.items()}

    @property
    def files(self) -> dict[str, float]:
        """The probability of each file's models together."""
        return {name: p for name, (p, _) in self._grouped(fit.model.family for fit in self).items()}

    def _standings(self) -> Iterator[dict[str, Any]]:
        tied, likely = np.bincount(self.ranks)[self.ranks] > 1, len(self.credible_set())
        for index, (fit, error) in enumerate(zip(self, self.probability_errors.tolist(), strict=True)):
            yield {
                "rank": int(self.ranks[index]),
                "tied": bool(tied[index]),
                "name": fit.name,
                "probability": float(self.probabilities[index]),
                "probability_error": error,
                "in_95_set": index < likely,
                "prior_probability": float(self.priors[index]),
                "log_bayes_factor": fit.log_evidence - self.best.log_evidence,
            }

    def to_frame(self) -> "pd.DataFrame":
        """A row for each model, with a column for each `vary` variable. Bayes factors are against the first."""
        import pandas as pd

        facts = ("log_evidence", "log_evidence_error", "max_log_likelihood", "aic", "bic", "solver_failures")
        rows = zip(self._standings(), self, strict=True)
        frame = pd.DataFrame(row | {name: getattr(fit, name) for name in facts} for row, fit in rows)
        choices = pd.DataFrame([fit.model.choices for fit in self], index=frame.index).convert_dtypes()
        return beside(frame, choices, "_choice")

    def to_csv(self, path: Any) -> None:
        write_csv(self.to_frame(), path)

    def draws(self, count: int = DRAWS, *, seed: int | None = None) -> "pd.DataFrame":
        """Equal-weight draws of the model and its parameters. A parameter that a model lacks is NaN."""
        import pandas as pd

        shares = list(self.shares(count, self.random(seed)))
        frame = pd.concat(
            [pd.DataFrame(thetas, columns=[*fit.parameters]) for fit, thetas in shares], ignore_index=True
        )
        names = [fit.name for fit, thetas in shares for _ in thetas]
        return beside(pd.DataFrame({"model": names}), frame, "_parameter")

    @property
    def warnings(self) -> list[str]:
        notes = [f"{fit.name}: {note}" for fit in self.credible_set() for note in fit.warnings][:SHOWN_FAILURES]
        if self.unfitted:
            notes.insert(0, f"The ranking is incomplete: {self.unfitted:,} models are not fitted yet. Run it again.")
        if self.failures:
            notes.append(f"{len(self.failures):,} of the models failed, and have no share of the probability.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        models = [
            fit.to_dict(in_full=False) | row | {"choices": fit.model.choices}
            for fit, row in zip(self, self._standings(), strict=True)
        ]
        best = self.best.to_dict()
        return {
            "models": models,
            "marginals": self.marginals,
            "marginal_errors": self.marginal_errors,
            "files": self.files,
            "model_prior": self.model_prior,
            "errors": best["errors"],
            "goodness_of_fit": best["goodness_of_fit"],
            "failures": [{"name": name, "reason": reason} for name, reason in self.failures.items()],
            "unfitted": self.unfitted,
            "warnings": self.warnings,
        }

    def table(self, count: int = SHOWN_MODELS) -> Table:
        rows = [
            [
                f"{'=' * row['tied']}{row['rank']}",
                fit.name,
                f"{fit.log_evidence:.2f} ± {fit.log_evidence_error:.2f}",
                f"{row['log_bayes_factor']:.2f}",
                f"{row['probability']:.3f} ± {row['probability_error']:.3f}",
                "yes" * row["in_95_set"],
            ]
            for fit, row in zip(self.fits[:count], self._standings(), strict=False)
        ]
        return Table(["rank", "model", "ln Z", "ln BF", "probability", "95% set"], rows, left=2)

    def marginal_table(self) -> Table:
        groups: dict[str, Any] = self.marginals | ({"(file)": self.files} if 1 < len(self.files) < len(self) else {})
        rows = []
        for name, found in groups.items():
            likely = sorted(found, key=found.__getitem__, reverse=True)[:SHOWN_VALUES]
            shares = {value: p for value, p in found.items() if value in likely and p >= 5e-4}
            shares |= {"not used": rest} if (rest := 1 - sum(found.values())) >= 5e-4 else {}
            rows.append([name, "   ".join(f"{value}: {p:.1%}" for value, p in shares.items())])
        return Table(["variable", "probability of its values"], rows, left=2)

    def failure_table(self, count: int = SHOWN_FAILURES) -> Table:
        rows = [[name, reason.partition("\n")[0]] for name, reason in [*self.failures.items()][:count]]
        return Table(["failed model", "reason"], rows, left=2)

    def card(self) -> Card:
        likely, tied = len(self.credible_set()), self.ranks.tolist().count(1) - 1
        facts = {
            "best": f"{self.best.name}, with probability {self.probabilities[0]:.3f}"
            + f", tied with {tied:,} more" * (tied > 0),
            "its fit": str(self.best.goodness),
            "95% set": f"{likely:,} model{'s' * (likely > 1)}",
            "errors": "" if self.best.model.is_noisy else self.best.errors.description,
            "model prior": self.model_prior,
        }
        tables = [self.table(), self.marginal_table(), self.failure_table()]
        title = f"Ranking of {len(self):,} model{'s' * (len(self) > 1)}" + f", first {SHOWN_MODELS} shown" * (
            len(self) > SHOWN_MODELS
        )
        return Card(title, facts, [table for table in tables if table.rows], self.warnings)
