"""How far the chains of NUTS can be trusted."""

from collections.abc import Mapping

import numpy as np

from .summaries import ParameterSummary, describe

WORST_R_HAT = 1.01
LEAST_ESS = 400


def describe_chains(values: np.ndarray) -> ParameterSummary:
    """Of one parameter, as (chains, draws)."""
    import arviz

    summary = describe(values.ravel(), np.full(values.size, 1 / values.size))
    summary["ess"] = float(arviz.ess(values))
    summary["r_hat"] = float(arviz.rhat(values))
    return summary


def chain_warnings(parameters: Mapping[str, ParameterSummary], diverging: np.ndarray) -> list[str]:
    notes = []
    apart = [name for name, summary in parameters.items() if not summary["r_hat"] <= WORST_R_HAT]
    if apart:
        notes.append(
            f"The chains disagree about {', '.join(apart)} (R-hat above {WORST_R_HAT}), so these results cannot be "
            "trusted. The posterior may have several modes: use the default sampler."
        )
    few = [name for name, summary in parameters.items() if not summary["ess"] >= LEAST_ESS]
    if few:
        notes.append(f"There are under {LEAST_ESS} effective draws of {', '.join(few)}. Ask for more draws.")
    if diverging.any():
        notes.append(
            f"{diverging.sum():,} of {diverging.size:,} transitions diverged, so the chains may miss a narrow part of "
            "the posterior. Compare with the default sampler."
        )
    return notes
