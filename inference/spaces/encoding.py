"""Results as the JSON and the NumPy archives that a store holds. There are no pickles."""

import io
import json
from typing import Any

import numpy as np

from ..fitting.outcome import Draws, Findings
from ..observations.goodness import Goodness
from ..samplers.draws import Estimate, NestedRun
from ..samplers.effort import Effort
from .model_priors import ModelPrior


def encode_findings(findings: Findings) -> str:
    return json.dumps(findings, default=vars, separators=(",", ":"))


def decode_findings(text: str) -> Findings:
    fields = json.loads(text)
    goodness = fields.pop("goodness", None)
    effort = fields.pop("effort", None)
    methods = [Estimate(**estimate) for estimate in fields.pop("methods", ())]
    return Findings(
        **fields, goodness=goodness and Goodness(**goodness), effort=effort and Effort(effort), methods=methods
    )


def encode_draws(draws: Draws) -> bytes:
    arrays: dict[str, Any] = {
        "samples": draws.samples,
        "log_likelihood": draws.log_likelihood,
        "weights": draws.unequal_weights,
        "diverging": draws.diverging,
    }
    if draws.nested_run:
        arrays |= {f"nested_{name}": value for name, value in vars(draws.nested_run).items()}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **{name: array for name, array in arrays.items() if array is not None})
    return buffer.getvalue()


def decode_draws(content: bytes) -> Draws:
    arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
    nested = {name.removeprefix("nested_"): array[()] for name, array in arrays.items() if name.startswith("nested_")}
    run = NestedRun(**nested) if nested else None
    return Draws(arrays["samples"], arrays["log_likelihood"], arrays.get("weights"), run, arrays.get("diverging"))


def encode_model_prior(prior: ModelPrior | None) -> str | None:
    return None if prior is None else json.dumps(vars(prior))


def decode_model_prior(text: str | None, store_format: int) -> ModelPrior | None:
    if text is None:
        return None
    if store_format == 1:  # it holds the description, in which the variables' names have no spaces
        balance = text.split()[3::2]
        return ModelPrior(tuple(balance), has_weights=text == "given weights")
    fields = json.loads(text)
    return ModelPrior(tuple(fields["balance"]), fields["has_weights"])
