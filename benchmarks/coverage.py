"""Do 95% intervals, and the 95% set of models, hold the truth as often as they say?"""

import functools
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

import sojourn

from .measuring import Row, is_quick, judged

TCELL = """
species M = 1, A = 0
d ~ uniform(0, 0.15)
l ~ uniform(0, 0.15)
M -> A @ erlang(d, {})
A -> 2 A @ erlang(l, {})
"""
LINEAGE = """
species X = 1, Y = 0, Z = 0
a ~ uniform(0, 1)
b ~ uniform(0, 1)
lx ~ uniform(0, 1)
ly ~ uniform(0, 1)
lz ~ uniform(0, 1)
X -> Y @ erlang(a, 4)
Y -> Z @ erlang(b, 2)
X -> 2 X @ erlang(lx, 5)
Y -> 2 Y @ erlang(ly, 1)
Z -> 2 Z @ erlang(lz, 3)
"""
NICHE = """
species S = 3, P = 0
r ~ uniform(0, 1)
c ~ uniform(0, 1)
x ~ uniform(0, 1)
race S
S -> 2 S @ erlang(r, 6)
S -> P @ c
P -> 0 @ erlang(x, 3)
"""
WELLS = """
species X = 5000
l ~ uniform(0, 1)
x ~ uniform(0, 1)
start uniform
race X
X -> 2 X @ erlang(l, 6)
X -> 0 @ x
"""


@dataclass(frozen=True)
class Design:
    text: str
    truth: dict[str, float]
    times: range
    clones: int
    followed: bool
    options: dict = field(default_factory=dict)

    def counts(self, seed):
        runs, times = self.clones * (1 if self.followed else len(self.times)), np.array(self.times)
        simulated = sojourn.parse(self.text).simulate(times, self.truth, runs=runs, seed=seed, workers=1)
        frame = simulated.to_frame()
        if not self.followed:
            frame = frame[frame["time"] == times[frame["replicate"] % len(times)]].drop(columns="replicate")
        counted = np.random.default_rng(seed).binomial(frame[[*simulated]], self.options.get("fraction", 1))
        return frame.assign(**dict(zip(simulated, counted.T, strict=True)))


ACTIVATION = TCELL.format(3, 8), {"d": 0.031, "l": 0.0747}, range(0, 56, 2)
CHAIN = LINEAGE, {"a": 0.4, "b": 0.15, "lx": 0.2, "ly": 0.3, "lz": 0.4}, range(11)
DESIGNS = {
    "T cells, 44 followed": Design(*ACTIVATION, 44, True),
    "T cells, 44 per snapshot": Design(*ACTIVATION, 44, False),
    "T cells, 1,000 followed": Design(*ACTIVATION, 1000, True),
    "T cells, 1,000 per snapshot": Design(*ACTIVATION, 1000, False),
    "Lineage, 200 followed": Design(*CHAIN, 200, True),
    "Niche, 30 per snapshot, half counted": Design(
        NICHE, {"r": 0.4, "c": 0.15, "x": 0.3}, range(1, 11), 30, False, {"fraction": 0.5}
    ),
    "Wells of 5,000 cells, 6 followed": Design(WELLS, {"l": 0.4, "x": 0.1}, range(1, 9), 6, True),
}


def intervals(design, errors, seeds):
    """For each parameter, the share of intervals that hold the truth, and their width over the width needed."""
    model, rows = sojourn.parse(design.text), []
    for seed in seeds:
        fit = sojourn.select([model], design.counts(seed), errors=errors, seed=seed, workers=1, **design.options).best
        rows += [{"name": name, "fits": fit.goodness.fits, **found} for name, found in fit.parameters.items()]
    table = pd.DataFrame(rows)
    truth = table["name"].map(design.truth)
    table = table.assign(held=(table["lower"] <= truth) & (truth <= table["upper"]), width=table.eval("upper - lower"))
    groups = table.groupby("name", sort=False)
    needed = 2 * 1.96 * groups["mean"].std()
    return groups[["held", "fits"]].mean().assign(width=groups["width"].median() / needed)


def true_model_in_set(errors, seeds):
    space = sojourn.parse_space("vary n in 1..5\nvary m in 1..20" + TCELL.format("n", "m"))
    found = []
    for seed in seeds:
        ranking = sojourn.select(space, DESIGNS["T cells, 44 followed"].counts(seed), errors=errors, seed=seed)
        found.append(any(fit.model.choices == {"n": 3, "m": 8} for fit in ranking.credible_set()))
    return np.mean(found)


def _shares(values):
    return ", ".join(f"{share:.0%}" for share in values)


def coverage(name):
    seeds = range(10 if is_quick() else 200)
    found, usual = (intervals(DESIGNS[name], errors, seeds) for errors in ("calibrated", "independent"))
    met = found["held"].min() >= 0.8 and found["width"].max() <= 1.5
    accuracy = f"widths {', '.join(f'{w:.2f}' for w in found['width'])}; {1 - found['fits'].mean():.1%} false alarms"
    peer, target = f"independent {_shares(usual['held'])}", judged("80%; width 1.5", met)
    yield Row(f"95% intervals that hold the truth: {name}", _shares(found["held"]), peer, "", target, accuracy)


def model_set():
    found, usual = (true_model_in_set(e, range(4 if is_quick() else 50)) for e in ("calibrated", "independent"))
    feature = "95% sets that hold the true model, of 100"
    yield Row(feature, f"{found:.0%}", f"independent {usual:.0%}", target=judged("85%", found >= 0.85))


CASES = {str(index): functools.partial(coverage, name) for index, name in enumerate(DESIGNS, 1)} | {"set": model_set}
