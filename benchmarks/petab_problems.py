"""The PEtab benchmark problems: likelihoods beside AMICI, best fits beside pyPESTO with fides, and evidences."""

import functools
import logging
import multiprocessing
import os
import shutil
import tempfile
import time
import warnings

import numpy as np
import pandas as pd

import sojourn

from .measuring import Row, alone, best, duration, is_quick, judged, once, peer, reference, versus

BATCH = 64
TARGETS = {"in a batch": (10, 3), "one call": (2, 0.7), "gradient": (5, 1), "first likelihood": (5, None)}
MOST_SLOPES = 200  # parameters; beyond them the peer's gradient takes many minutes
AS_GOOD = 1.92
# The best ln L that was published, where it is not that of the nominal values (Grein et al. 2026).
BEST_KNOWN = {"Elowitz": 65.635, "Borghans": 132.008}
BESIDE_FIDES = ("Boehm", "Crauste", "Fujita", "Raia", "Sneyd", "Zheng", "Elowitz")
PEER_LIMITS = (60, 500)  # seconds; between them, it gets 12 times our time for a success
OWN_LIMIT = 240  # seconds on one core, for the other problems
EVIDENCE_LIMITS = {"Boehm": 5, "Crauste": 600, "Sneyd": 600, "Raia": 600}
# It has every part of the shared solver compiled.
WARMING = "species X = 1, Y = 0\nX -> Y @ 1e6\nY -> X @ 1\nat 1: X = 2\nwhen Y > 2.5: Y = 0\nobserve X ~ normal(X, 1)"


def paths():
    found = {path.parent.name.split("_")[0]: path for path in sorted(reference("petab/published").glob("*/*.yaml"))}
    return dict(list(found.items())[:4]) if is_quick() else found


def _answer(function, arguments, answers):
    answers.put(function(*arguments))


def in_a_new_process(function, *arguments, limit=None):
    """None if it is stopped at the limit."""
    context = multiprocessing.get_context("spawn")
    answers = context.Queue()
    process = context.Process(target=_answer, args=(function, arguments, answers))
    process.start()
    process.join(limit)
    process.kill()
    return answers.get(timeout=1) if process.exitcode == 0 else None


def _warm(cache):
    os.environ["SOJOURN_CACHE_DIR"] = cache
    sojourn.parse(WARMING).likelihood(pd.DataFrame({"time": [9], "X": [1]}))([])


def _first_likelihood(path, cache):
    """Like the peer's time, it leaves out the import of libraries."""
    os.environ["SOJOURN_CACHE_DIR"] = cache
    for module in ("petab.v1", "petab.v2", "numba"):
        peer(module)

    def work():
        problem = sojourn.load_petab(path)
        likelihood = problem.model.likelihood(problem.data)
        likelihood([problem.nominal[name] for name in likelihood.parameters])

    return once(work)[0]


class Amici:
    """At its default tolerances. Its times for a solve are its own, without the Python around it."""

    def __init__(self, path, folder):
        peer("amici")
        importer = peer("amici.importers.petab.v1")
        simulate = peer("amici.sim.sundials.petab.v1").simulate_petab
        self.sundials = peer("amici.sim.sundials")
        began = time.perf_counter()
        self.problem = peer("petab.v1").Problem.from_yaml(path)
        self.model = importer.import_petab_problem(self.problem, output_dir=folder, verbose=False)
        self.solver = self.model.create_solver()
        self.solver.set_max_steps(1_000_000)
        self.experiments = simulate(self.problem, amici_model=self.model, solver=self.solver)["edatas"]
        self.first_time = time.perf_counter() - began

    def seconds(self, *, with_gradient):
        """The best of some solves of all its experiments at the nominal values. NaN if one fails."""
        self.solver.set_sensitivity_method(self.sundials.SensitivityMethod.forward)
        self.solver.set_sensitivity_order(getattr(self.sundials.SensitivityOrder, "first" if with_gradient else "none"))
        trials = []
        while len(trials) < 30 and sum(trials) < 1:
            results = self.sundials.run_simulations(self.model, self.solver, self.experiments)
            if any(result.status for result in results):
                return np.nan
            trials.append(sum(result.cpu_time_total for result in results) / 1e3)
        return min(trials)


def _own_times(path):
    problem = sojourn.load_petab(path)
    likelihood = problem.model.likelihood(problem.data)
    table = pd.read_csv(path.with_name("loglik.csv"))
    vectors = table[list(likelihood.parameters)].to_numpy()
    many = np.resize(vectors, (BATCH, vectors.shape[1]))
    many = many[np.isfinite(likelihood(many))]
    times = [best(lambda: likelihood(many, workers=1))[0] / len(many), best(lambda: likelihood(vectors[0]))[0]]
    has_gradient = vectors.shape[1] <= MOST_SLOPES
    times.append(best(lambda: likelihood.gradient(vectors[0], workers=1))[0] if has_gradient else np.nan)
    return times, abs(likelihood(vectors) - table["loglik"]).max()


def speed():
    """The batch repeats the four vectors of `loglik.csv`."""
    logging.disable(logging.INFO)  # the peer's debugging messages would cost it time
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        in_a_new_process(_warm, f"{folder}/shared")
        for name, path in paths().items():
            other = Amici(path, f"{folder}/{name}")
            ours, error = _own_times(path)
            ours.append(
                in_a_new_process(_first_likelihood, path, shutil.copytree(f"{folder}/shared", f"{folder}/_{name}"))
            )
            plain = other.seconds(with_gradient=False)
            gradient = np.nan if np.isnan(ours[2]) else other.seconds(with_gradient=True)
            theirs = [plain, plain, gradient, other.first_time]
            ratios.append(np.divide(theirs, ours))
            shown = ", ".join("none" if np.isnan(ratio) else f"{ratio:.1f}×" for ratio in ratios[-1])
            times = (", ".join("none" if np.isnan(s) else duration(s) for s in side) for side in (ours, theirs[1:]))
            yield Row(f"{name}: {', '.join(TARGETS)}", *times, shown, judged("0.05", error <= 0.05), f"{error:.0e}")
    for (way, (target, least)), column in zip(TARGETS.items(), np.transpose(ratios), strict=True):
        mean = np.exp(np.nanmean(np.log(column)))
        goal = judged(f"{target}×", mean >= target)
        goal += f"; {judged(f'{least}×', np.nanmin(column) >= least)}" if least else ""
        yield Row(f"Geometric mean, {way}", "", "AMICI", f"{mean:.1f}×; the least {np.nanmin(column):.1f}×", goal)


def _loaded(name):
    problem = sojourn.load_petab(paths()[name])
    likelihood = problem.model.likelihood(problem.data)
    return problem, BEST_KNOWN.get(name) or likelihood([problem.nominal[key] for key in likelihood.parameters])


def _fides(name, known, limit, folder):
    """With pyPESTO's defaults, one start after another. Gives the time, the starts and the successes."""
    peer("fides")
    logging.disable(logging.INFO)
    optimize = peer("pypesto.optimize")
    importer = peer("pypesto.petab").PetabImporter.from_yaml(str(paths()[name]), output_folder=folder)
    problem = importer.create_problem()
    optimizer = optimize.FidesOptimizer(verbose=logging.ERROR)
    np.random.seed(1)
    total = 0.0
    heights = []
    while total < limit:
        seconds, result = once(lambda: optimize.minimize(problem, optimizer, n_starts=1, progress_bar=False))
        total += seconds
        heights.append(-result.optimize_result.list[0].fval)
    return total, len(heights), int(np.count_nonzero(np.array(heights) > known - AS_GOOD))


def beside_fides(name):
    """A success is a start that comes within 1.92 of the best known ln L."""
    peer("pypesto")
    problem, known = _loaded(name)
    problem.model.likelihood(problem.data).gradient([problem.nominal[key] for key in problem.model.parameters])
    seconds, runs = once(lambda: [problem.model.optimize(problem.data, seed=seed, workers=1) for seed in (11, 12, 13)])
    successes = [int(np.count_nonzero(run.log_likelihoods > known - AS_GOOD)) for run in runs]
    ours = seconds / max(sum(successes), 1)
    with tempfile.TemporaryDirectory() as folder:
        total, starts, theirs = _fides(name, known, np.clip(12 * ours, *PEER_LIMITS), folder)
    gap = max(run.max_log_likelihood for run in runs) - known
    found = f"{np.count_nonzero(successes)} of 3 runs of {duration(seconds / 3)}, best {gap:+.2f}; "
    found += f"the peer {theirs} of {starts} starts"
    yield versus(
        f"A success on {name}", ours, "fides" if theirs else "fides, none in", total / max(theirs, 1), 10, found
    )


def _optimized(name):
    warnings.simplefilter("ignore", sojourn.SojournWarning)
    problem, known = _loaded(name)
    seconds, found = once(lambda: problem.model.optimize(problem.data, seed=11, workers=1))
    return seconds, found.max_log_likelihood - known, found.reached(AS_GOOD), len(found.log_likelihoods)


def other_best_fits():
    for name in (name for name in paths() if name not in BESIDE_FIDES):
        answer = in_a_new_process(_optimized, name, limit=OWN_LIMIT)
        if answer is None:
            yield Row(f"Best fit of {name}", f"not ended in {OWN_LIMIT} s")
        else:
            seconds, gap, near, starts = answer
            found = f"{gap:+.2f} from the best known; {near} of {starts} starts near it"
            yield Row(f"Best fit of {name}", duration(seconds), target=judged("−1.92", gap > -AS_GOOD), accuracy=found)


def evidence(name):
    problem, _ = _loaded(name)
    runs = [once(functools.partial(problem.model.fit, problem.data, seed=s, workers=1)) for s in range(21, 26)]
    values = np.array([fit.log_evidence for _, fit in runs])
    errors = np.array([fit.log_evidence_error for _, fit in runs])
    apart = (abs(values[:, None] - values) / np.hypot(errors[:, None], errors)).max()
    listed = ", ".join(f"{value:.2f} ± {error:.2f}" for value, error in zip(values, errors, strict=True))
    accuracy = f"{listed}; {judged(f'at most {apart:.1f} errors apart', apart < 3)}"
    yield alone(
        f"Evidence of {name}, the slowest of five seeds", max(s for s, _ in runs), EVIDENCE_LIMITS[name], accuracy
    )


CASES = {"speed": speed}
if not is_quick():
    CASES |= {f"fides_{name}": functools.partial(beside_fides, name) for name in BESIDE_FIDES}
    CASES |= {"others": other_best_fits}
    CASES |= {f"evidence_{name}": functools.partial(evidence, name) for name in EVIDENCE_LIMITS}
