"""Prior probabilities of models."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ...api.model import Model
from ...base.errors import SojournError, suggestion

Balance: TypeAlias = str | Sequence[str] | None
Weights: TypeAlias = Callable[[Model], float] | Mapping[str, float] | Sequence[float] | None


def _balanced(models: Sequence[Model], variables: Sequence[str]) -> np.ndarray:
    """Members that do not use a variable make one more group."""
    choices = [{"file": model.family} | model.choices for model in models]
    known = {name: None for made in choices for name in made}
    for name in set(variables) - known.keys():
        advice = suggestion(name, known) or f"Choose from: {', '.join(known)}."
        raise SojournError(f"Cannot balance '{name}': it is not a 'vary' variable of these models. {advice}")
    groups = [tuple(made.get(name) for name in variables) for made in choices]
    sizes = Counter(groups)
    return 1 / np.array([sizes[group] for group in groups])


def _given(models: Sequence[Model], weights: Weights) -> np.ndarray:
    if isinstance(weights, Mapping):
        for model in (model for model in models if model.name not in weights):
            raise SojournError(f"The weights have no entry for the model '{model.name}'.")
        weights = [weights[model.name] for model in models]
    values = np.array([weights(model) for model in models] if callable(weights) else weights, float)
    if values.shape != (len(models),):
        raise SojournError(f"There are {values.size:,} weights for {len(models):,} models. Give one for each.")
    if not (np.isfinite(values).all() and values.min() >= 0 and values.any()):
        raise SojournError("The weights of models must be finite, not negative, and not all zero.")
    return values


def model_priors(models: Sequence[Model], balance: Balance, weights: Weights) -> tuple[np.ndarray, str]:
    """The probabilities, and how to describe them."""
    variables = [balance] if isinstance(balance, str) else list(balance or ())
    if variables and weights is not None:
        raise SojournError("Give either balance or weights, not both.")
    if weights is not None:
        values, description = _given(models, weights), "given weights"
    elif variables:
        values, description = _balanced(models, variables), f"equal for each {' and '.join(variables)}"
    else:
        values, description = np.ones(len(models)), "equal"
    return values / values.sum(), description
