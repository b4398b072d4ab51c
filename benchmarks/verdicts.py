"""How often the verdict on a fit rejects the true model."""

import functools

import numpy as np
import pandas as pd

import sojourn

from .coverage import DESIGNS
from .measuring import Row, is_quick, judged

UPTAKE = """
species G = dose, C = 0
dose = 10
a ~ loguniform(0.1, 10)
e ~ loguniform(0.01, 1)
s ~ loguniform(0.01, 3)
G -> C @ a
C -> 0 @ e
"""
TRUTH = {"a": 1.2, "e": 0.15, "s": 0.2}
HOURS = [0.5, 1, 2, 4, 8, 12]
# The noise, the times, the doses and the replicates.
MEASURED = {
    "normal noise, triplicates": ("observe C ~ normal(C, s)", HOURS, [10], 3),
    "normal noise, 7 single readings": ("observe C ~ normal(C, s)", [*HOURS, 16], [10], 1),
    "normal noise, 200 single readings": ("observe C ~ normal(C, s)", np.linspace(0.1, 20, 200), [10], 1),
    "two lognormal observables, four doses": (
        "observe C ~ lognormal(log(C), s)\nobserve G ~ lognormal(log(G + 0.1), 2 * s)",
        HOURS,
        [1, 3, 10, 30],
        4,
    ),
    "noise that grows with the reading": ("observe C ~ normal(C, 0.05 + s * C)", HOURS, [1, 10], 2),
    "Student's t": ("observe C ~ student_t(3, C, s)", HOURS, [10], 5),
    "Poisson counts below 1": ("observe C ~ poisson(s * C / 2)", HOURS, [10], 12),
    "negative binomial counts": ("observe C ~ negbinomial(5 * C, 1 / s)", HOURS, [3, 10], 4),
}


def with_text_columns(frame, unit):
    """They mean nothing."""
    return frame.assign(sex=np.where(unit % 2, "f", "m"), cage=[f"cage {number % 3}" for number in unit])


def measured(name, seed):
    noise, times, doses, runs = MEASURED[name]
    model = sojourn.parse(UPTAKE + noise)
    frames = [
        model.solve(times, TRUTH | {"dose": dose}, noise=True, runs=runs, seed=100 * seed + dose).to_frame()
        for dose in doses
    ]
    frame = pd.concat([frame.assign(dose=dose) for frame, dose in zip(frames, doses, strict=True)])
    return model.fit(with_text_columns(frame, frame["replicate"]), seed=seed, draws=500, workers=1)


def counted(name, seed):
    design = DESIGNS[name]
    frame = design.counts(seed)
    frame = with_text_columns(frame, frame["replicate"] if design.followed else np.arange(len(frame)) // 7)
    return sojourn.parse(design.text).fit(frame, seed=seed, draws=500, workers=1, **design.options)


def rejections(fit, name):
    seeds = range(20 if is_quick() else 400)
    share = np.mean([fit(name, seed).goodness.fits is False for seed in seeds])
    yield Row(f"True models rejected: {name}", f"{share:.1%} of {len(seeds)}", target=judged("2%", share <= 0.02))


_DESIGNS = [(measured, name) for name in MEASURED]
_DESIGNS += [(counted, name) for name in ("T cells, 44 followed", "Niche, 30 per snapshot, half counted")]
CASES = {str(index): functools.partial(rejections, *design) for index, design in enumerate(_DESIGNS, 1)}
