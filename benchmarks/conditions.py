"""A likelihood over many conditions, beside the sum of a likelihood for each."""

import functools

import numpy as np
import pandas as pd

import sojourn

from .measuring import best, error, versus

CONDITIONS, CALLS = 100, 50
PRIORS = "dose = 1\nk ~ uniform(0, 1)\ns ~ uniform(0, 1)\n"
MODELS = {
    "measurements": "species X = dose\nX' = -k * X / (1 + X / 50)\nobserve X ~ normal(X, s)",
    "moments": "species X = 20\nX -> 0 @ erlang(k + s * dose / 100, 3)",
}


def tables(kind):
    """Each dose has its own times, and its own number of them."""
    random = np.random.default_rng(0)
    for dose in range(1, CONDITIONS + 1):
        times = random.uniform(0, 5, random.integers(3, 12))
        values = random.uniform(0, 9, len(times))
        summary = {"statistic": "mean", "variable": "X", "value": values, "error": 1}
        yield pd.DataFrame({"time": times, "dose": dose, **(summary if kind == "moments" else {"X": values})})


def one_call(kind):
    model, theta = sojourn.parse(PRIORS + MODELS[kind]), np.array([0.3, 0.5])
    whole, parts = model.likelihood(pd.concat(tables(kind))), [model.likelihood(table) for table in tables(kind)]
    together, found = best(lambda: [whole(theta) for _ in range(CALLS)])
    apart, summed = best(lambda: [sum(part(theta) for part in parts) for _ in range(CALLS)])
    feature, accuracy = f"One call over {CONDITIONS} conditions, {kind}", f"{error(found, summed):.0e} from their sum"
    yield versus(feature, together / CALLS, "one by one", apart / CALLS, 4, accuracy)


CASES = {kind: functools.partial(one_call, kind) for kind in MODELS}
