"""The verdict on a fit. It is the same whether the model was fitted alone or in a selection."""

import dataclasses

import numpy as np

from ...base.blas import one_blas_thread
from ...simulation.specification import Specification
from ..calibration.calibrate import with_settled_errors
from ..calibration.closure import closure_failure
from ..likelihood.function import Likelihood
from ..likelihood.modes import climb
from ..likelihood.target_choice import target_of
from ..observations.comparison import Comparison
from ..observations.error_models import CalibratedErrors
from ..observations.goodness import Goodness
from .outcome import Outcome
from .prediction import Predictor

TESTED_DRAWS = 200
FURTHER_STARTS = 8


def judge(model: Specification, comparison: Comparison, outcome: Outcome) -> Goodness:
    findings = outcome.findings
    best = np.array([findings.best_fit[name] for name in model.parameters])
    posterior = outcome.draws.resampled(TESTED_DRAWS, np.random.default_rng(findings.seed)).samples
    errors = comparison.errors
    with one_blas_thread():
        # Repeats of the experiment must come from the model that is judged.
        if isinstance(errors, CalibratedErrors) and errors.pilot_digest not in ("", model.digest):
            likelihood = Likelihood(model, with_settled_errors(comparison.independent(), None, [model]))
            best = _refitted(likelihood, np.vstack([best, posterior[:FURTHER_STARTS]]))
        else:
            likelihood = Likelihood(model, comparison)
        return _goodness(likelihood, best, posterior)


def _goodness(likelihood: Likelihood, best: np.ndarray, posterior: np.ndarray) -> Goodness:
    def misfit(vectors: np.ndarray) -> np.ndarray:
        return np.square(likelihood.residuals(vectors)).sum(axis=1)

    predictor = Predictor(likelihood.model, likelihood.observations, likelihood.tolerance)
    goodness = likelihood.observations.goodness(misfit, predictor, best, posterior)
    if likelihood.approximation:
        return dataclasses.replace(goodness, closure_failure=closure_failure(likelihood, best))
    return goodness


def _refitted(likelihood: Likelihood, starts: np.ndarray) -> np.ndarray:
    target = target_of(likelihood, None).without_shortcuts()
    if not target.dimensions:
        return starts[0]
    summits = climb(target, target.normals(starts), prior=0.0).summits
    return target.vectors(summits.z[:1])[0] if summits else starts[0]
