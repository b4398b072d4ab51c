"""Counts and summaries, fitted through their means, variances and covariances."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.frames import Variables, summary_frame
from ...compiler.assembly import assemble
from ...compiler.equations.moments import moment_equations
from ...runtime.evaluator import Term
from ...runtime.program import Program
from ...runtime.scores import gaussian_score
from ...simulation.solving import Batch, solve_moments
from ...simulation.specification import Specification
from ..data import Condition
from .comparison import Comparison
from .count_tests import count_patterns
from .error_models import CalibratedErrors
from .goodness import Goodness
from .programs import SharedLayer, shared_layers
from .protocol import Curves, Description, Misfit, Parameterisation, Readings, Solves, Terms

if TYPE_CHECKING:
    import pandas as pd

_OVERCONFIDENT = (
    "Statistics of the same clones are correlated, so intervals and probabilities may be overconfident. "
    "Counts allow calibrated errors."
)


class MomentObservations:
    def __init__(self, model: Specification, comparison: Comparison) -> None:
        self.conditions = comparison.data.statistics(model.observables, model.fixed, comparison.options)
        self._model = model
        self._errors = comparison.errors
        self._closure = comparison.options.closure
        self._gaussians = [comparison.gaussian(record) for record in self.conditions]

    @property
    def description(self) -> Description:
        return Description(
            kind="moments",
            errors=self._errors.name,
            error_details=self._errors.description,
            error_caveat="" if isinstance(self._errors, CalibratedErrors) else _OVERCONFIDENT,
            errors_option=self._errors.name,
            why_not_calibrated="" if any(record.clones for record in self.conditions) else "this is a summary",
            groups=tuple(self.conditions[0].groups),
        )

    @property
    def sensitivity(self) -> float:
        return max([1.0, *(gaussian.whitening.gain(gaussian.values) for gaussian in self._gaussians)])

    def rescoring(self, names: Collection[str], tolerance: float) -> None:
        return None

    def readings(self, condition: int) -> Readings:
        record = self.conditions[condition]
        gaussian = self._gaussians[condition]
        variables = [record.variables[entry] for entry in gaussian.entries.tolist()]
        return Readings(record.time[gaussian.entries], variables, gaussian.values, gaussian.errors)

    def terms(self, parameterisation: Parameterisation) -> Terms:
        readings = [self.readings(condition) for condition in range(len(self.conditions))]
        needs = [frozenset(fitted.variables) for fitted in readings]
        terms: dict[int, Term] = {}
        approximation = None
        for shared in shared_layers(self._model, self.conditions, needs, parameterisation):
            statistics = list(dict.fromkeys(readings[shared.conditions[0]].variables))
            equations = moment_equations(shared.layer, statistics, self._closure)
            outputs = [*equations.results, *shared.added]
            program = assemble(shared.layer.network, equations, outputs, shared.inputs)
            terms.update(self._terms_of(program, shared, statistics, readings))
            approximation = approximation or equations.approximation
        return Terms([terms[condition] for condition in sorted(terms)], approximation)

    def _terms_of(
        self, program: Program, shared: SharedLayer, statistics: list[Variables], readings: list[Readings]
    ) -> Iterator[tuple[int, Term]]:
        output = {statistic: index for index, statistic in enumerate(statistics)}
        for position, condition in enumerate(shared.conditions):
            fitted = readings[condition]
            times, when = np.unique(fitted.time, return_inverse=True)
            picks = when * program.outputs + [output[statistic] for statistic in fitted.variables]
            added = shared.added_outputs(program, position)
            score = gaussian_score(picks, fitted.value, self._gaussians[condition].whitening, added)
            yield condition, Term(shared.timeline(program, position, times), score)

    def settings_of_readings(self, condition: int) -> dict[str, Any]:
        return {**self.conditions[condition].groups, **self.conditions[condition].settings}

    def fitted(self, theta: np.ndarray, solves: Solves) -> list[np.ndarray]:
        times = np.unique(np.concatenate([record.time for record in self.conditions]))
        found = []
        for condition, record in enumerate(self.conditions):
            readings = self.readings(condition)
            curves = self._curves(condition, solves.batch(theta[None], record, times))
            pairs = zip(readings.variables, np.searchsorted(times, readings.time), strict=True)
            found.append(np.array([curves[names][0, place] for names, place in pairs]))
        return found

    def variants(self, condition: int) -> list[Condition]:
        return [self.conditions[condition]]

    def unread(self, variables: Variables) -> set[str]:
        return set()

    def _curves(self, condition: int, batch: Batch) -> Curves:
        """Every mean; and where the data have second moments, those and every variance."""
        pairs = [statistic for statistic in self.conditions[condition].variables if len(statistic) == 2]
        means = [(name,) for name in self._model.observables]
        variances = [(name, name) for name in self._model.observables] if pairs else []
        statistics = tuple(dict.fromkeys([*means, *variances, *pairs]))
        return dict(zip(statistics, solve_moments(batch, statistics, self._closure).transpose(2, 0, 1), strict=True))

    def curves_and_replicates(self, condition: int, batch: Batch, random: np.random.Generator) -> tuple[Curves, Curves]:
        observed = self.conditions[condition].time
        span = (observed.min(), observed.max())
        extended = self._curves(condition, dataclasses.replace(batch, times=np.append(batch.times, span)))
        curves = {statistic: curve[:, : -len(span)] for statistic, curve in extended.items()}
        errors = _standard_errors(self.readings(condition), batch.times, span, extended)
        replicates = {
            statistic: curves[statistic] + error * random.standard_normal((len(batch.inputs), 1))
            for statistic, error in errors.items()
        }
        return curves, replicates

    def residuals(self, gaps: np.ndarray, scored: Callable[[], np.ndarray]) -> np.ndarray:
        """Each by its own error, since whitening mixes the statistics."""
        return gaps / np.concatenate([gaussian.errors for gaussian in self._gaussians])

    def goodness(self, misfit: Misfit, solves: Solves, best: np.ndarray, posterior: np.ndarray) -> Goodness:
        from scipy.special import chdtrc

        found = float(misfit(best[None])[0])
        freedom = sum(len(gaussian.values) for gaussian in self._gaussians) - len(best)
        if isinstance(self._errors, CalibratedErrors):
            summarised = sum(len(record.value) for record in self.conditions if not record.clones)
            size = _against_simulated_repeats(found, self._errors.misfits, summarised)
        else:
            expected = max(freedom, 1)
            size = Goodness(float(chdtrc(expected, found)), found, expected, ", if the errors are independent")
        patterns = count_patterns([record.clones for record in self.conditions if record.clones])
        goodness = size.with_patterns(patterns)
        # Groups that are alike say nothing for the model.
        return dataclasses.replace(goodness, size_is_a_test=freedom > 0, pattern_tests=0)

    def impossible_reading(self, solves: Solves, thetas: np.ndarray) -> str:
        return ""

    def labelled(self, readings: Readings) -> "pd.DataFrame":
        return summary_frame(readings.time, readings.variables, readings.value, readings.error)


def _standard_errors(
    readings: Readings, times: np.ndarray, span: tuple[float, float], curves: Curves
) -> dict[Variables, np.ndarray]:
    """Of a repeat of the experiment: the data's, interpolated; beyond their span, growing with the model's spread.

    The curves are at `times`, and then at the two ends of the span.
    """
    assert readings.error is not None
    known = defaultdict(list)
    for statistic, time, error in zip(readings.variables, readings.time, readings.error, strict=True):
        known[statistic].append((time, error))
    errors = {}
    for statistic, points in known.items():
        spreads = [np.sqrt(abs(curves[a, a])) if (a, a) in curves else abs(curves[a,]) for a in statistic]
        spread = np.nanmedian(np.prod(spreads, axis=0), axis=0)
        edge = np.select([times < span[0], times > span[1]], spread[-2:], 0.0)
        growth = np.divide(spread[:-2], edge, out=np.ones(len(times)), where=edge > 0)
        errors[statistic] = np.interp(times, *np.transpose(sorted(points))) * growth
    return errors


def _against_simulated_repeats(misfit: float, of_counts: np.ndarray, summarised: int) -> Goodness:
    """`summarised` more statistics come from summary files, and add a χ² of their own to each repeat."""
    from scipy.special import stdtr

    repeats = of_counts + np.random.default_rng(0).gamma(summarised / 2, 2, len(of_counts))
    # χ² of counts has a heavy tail, and its logarithm is near normal. The offset tames that of few statistics.
    logs = np.log(repeats + 2)
    spread = logs.std(ddof=1) * math.sqrt(1 + 1 / len(logs)) + 1e-9
    p_value = float(stdtr(len(logs) - 1, (logs.mean() - math.log(misfit + 2)) / spread))
    return Goodness(p_value, misfit, float(repeats.mean()), "")
