"""Evidences of hard posteriors: how right they are at each effort, and their cost beside nautilus."""

import functools
import multiprocessing
import time

import numpy as np

import sojourn
from sojourn.base.options import SamplerOptions
from sojourn.inference.fitting.estimation import estimate
from sojourn.inference.samplers.effort import Effort

from .hard_problems import PROBLEMS
from .measuring import Row, duration, is_quick, judged, once, peer, reference, versus

PEER_LIMITS = (60, 400)  # seconds; between them, it is stopped at 200 times our own
ROW_LIMIT = 100  # seconds, after which no further seed starts
STARTING = 10  # seconds, for the peer's process
# The folder, its choices, the values set, and ln Z.
KNOWN = {
    "undamped": ("oscillator", {"kind": "undamped"}, {}, -2.332),
    "damped": ("oscillator", {"kind": "damped"}, {}, -8.060),
    "predator": ("predator", {}, {}, -266.09),
    "wide_prior": ("wide_prior", {}, {}, -55.008),
    "ridge": ("ridge", {"n": 1}, {}, -11.781),
    "thin_ridge": ("thin_ridge", {}, {}, 52.704),
    "many_modes": ("many_modes", {}, {}, -2.005),
    "more_modes": ("many_modes", {}, {"w": 40}, -2.153),
    "funnel": ("funnel", {}, {}, -7.040),
    "four_decays": ("four_decays", {}, {}, -31.398),
    "michaelis": ("saturation", {"law": "michaelis"}, {}, -22.639),
    "zero_order": ("saturation", {"law": "zero_order"}, {}, -22.296),
    "stiff_bystander": ("stiff_bystander", {}, {}, -18.432),
}


def known(name):
    folder, choices, values, log_evidence = KNOWN[name]
    path = reference(f"../faults/{folder}")
    model = sojourn.load(path / "model.sj", choices=choices).with_params(values)
    return model, sojourn.read_data(path / "data.csv"), log_evidence


def unaudited(model, data, seed):
    """As a member of a large selection that no audit picks."""
    return estimate(model.likelihood(data), SamplerOptions(seed=seed, workers=1), Effort.QUICK).findings


def alone(model, data, seed):
    return model.fit(data, seed=seed, workers=1)


def accuracy(name, model, data, wanted, limit=np.inf):
    most = 3 if is_quick() else 20
    model.likelihood(data)(np.column_stack([prior.quantile([0.01, 0.5, 0.99]) for prior in model.priors.values()]))
    for label, run in (("alone", alone), ("unaudited", unaudited)):
        trials = []
        while len(trials) < most and sum(seconds for seconds, _ in trials) < limit:
            trials.append(once(functools.partial(run, model, data, len(trials) + 1)))
        gaps = np.array([found.log_evidence - wanted for _, found in trials])
        errors = np.array([found.log_evidence_error for _, found in trials])
        right = np.count_nonzero((abs(gaps) <= np.maximum(0.1, 4 * errors)) & (errors <= 0.1))
        yield Row(
            f"Evidence of {name}, {label}",
            duration(np.mean([seconds for seconds, _ in trials])),
            target=judged(f"{right} of {len(trials)} right", right == len(trials)),
            accuracy=f"worst {gaps[abs(gaps).argmax()]:+.3f}; errors up to {errors.max():.3f}",
        )


def among_easy_ones(name):
    model, data, wanted = known(name)
    noises = "".join(f"observe {column} ~ normal(c + n, 1e9)\n" for column in model.observables)
    easy = sojourn.parse_space(f"vary n in 1..2000\nspecies Easy = 0\nc ~ normal(0, 1)\n{noises}", name="easy")
    seconds, ranking = once(lambda: sojourn.select([easy, model], data, seed=1), time.perf_counter)
    gap = ranking[model.name].log_evidence - wanted
    return Row(
        f"Evidence of {name} among 2,000", duration(seconds), "", "", judged("0.1", abs(gap) <= 0.1), f"{gap:+.3f}"
    )


def _nautilus(name, answers):
    model, data, _ = known(name)
    likelihood = model.likelihood(data)
    priors = list(model.priors.values())

    def log_likelihood(cube):
        return likelihood(np.column_stack([p.quantile(u) for p, u in zip(priors, cube.T, strict=False)]), workers=1)

    # It needs two dimensions at the least.
    size = max(len(priors), 2)
    sampler = peer("nautilus").Sampler(lambda cube: cube, log_likelihood, n_dim=size, vectorized=True, seed=1)
    answers.put((once(sampler.run)[0], sampler.log_z))


def beside_nautilus(name):
    """With its default settings, and Sojourn's likelihood in batches."""
    peer("nautilus")
    model, data, wanted = known(name)
    alone(model, data, 0)
    ours = np.mean([once(functools.partial(alone, model, data, seed))[0] for seed in (1, 2, 3)])
    context = multiprocessing.get_context("spawn")
    answers = context.Queue()
    process = context.Process(target=_nautilus, args=(name, answers))
    process.start()
    limit = float(np.clip(200 * ours, *PEER_LIMITS))
    process.join(limit + STARTING)
    if process.is_alive():
        process.kill()
        yield versus(f"Evidence of {name}", ours, "nautilus, stopped at", limit, 100)
    else:
        theirs, found = answers.get(timeout=1)
        yield versus(f"Evidence of {name}", ours, "nautilus", theirs, 100, f"the peer is off by {found - wanted:+.2f}")


def of_known():
    for name in KNOWN:
        yield from accuracy(name, *known(name))


def of_new():
    for make in PROBLEMS:
        text, data, wanted = make()
        yield from accuracy(make.__name__, sojourn.parse(text), sojourn.read_data(data), wanted, ROW_LIMIT)


CASES = {"known": of_known, "new": of_new, "among": lambda: map(among_easy_ones, KNOWN)}
CASES |= {} if is_quick() else {name: functools.partial(beside_nautilus, name) for name in KNOWN}
