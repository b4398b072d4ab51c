"""Prior probabilities of models."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.errors import SojournError, suggestion
from ...simulation.specification import Specification

type Balance = str | Sequence[str] | None
type Weights = Callable[[Any], float] | Mapping[str, float] | Sequence[float] | None


@dataclass(frozen=True)
class ModelPrior:
    balance: tuple[str, ...] = ()  # each combination of these variables' values has the same probability
    has_weights: bool = False

    def __str__(self) -> str:
        if self.has_weights:
            return "given weights"
        return f"equal for each {' and '.join(self.balance)}" if self.balance else "equal"


def _balanced(models: Sequence[Specification], variables: Sequence[str]) -> np.ndarray:
    """Members that do not use a variable make one more group."""
    choices = [{"file": model.family} | model.choices for model in models]
    known = {name: None for made in choices for name in made}
    for name in variables:
        if name not in known:
            advice = suggestion(name, known) or f"Choose from: {', '.join(known)}."
            raise SojournError(f"Cannot balance '{name}': it is not a 'vary' variable of these models. {advice}")
    groups = [tuple(made.get(name) for name in variables) for made in choices]
    sizes = Counter(groups)
    return 1 / np.array([sizes[group] for group in groups])


def _given(models: Sequence[Specification], weights: Weights) -> np.ndarray:
    if isinstance(weights, Mapping):
        for model in models:
            if model.name not in weights:
                raise SojournError(f"The weights have no entry for the model '{model.name}'.")
        weights = [weights[model.name] for model in models]
    values = np.array([weights(model) for model in models] if callable(weights) else weights, float)
    if values.shape != (len(models),):
        raise SojournError(f"There are {values.size:,} weights for {len(models):,} models. Give one for each.")
    if not (np.isfinite(values).all() and values.min() >= 0 and values.any()):
        raise SojournError("The weights of models must be finite, not negative, and not all zero.")
    return values


def model_priors(models: Sequence[Specification], balance: Balance, weights: Weights) -> tuple[np.ndarray, ModelPrior]:
    """The probabilities, and the rule that gave them."""
    variables = (balance,) if isinstance(balance, str) else tuple(balance or ())
    if variables and weights is not None:
        raise SojournError("Give either balance or weights, not both.")
    if weights is not None:
        values = _given(models, weights)
    else:
        values = _balanced(models, variables) if variables else np.ones(len(models))
    return values / values.sum(), ModelPrior(variables, has_weights=weights is not None)
