"""Published SBML models beside libRoadRunner: speed at equal accuracy, and failures over the whole of their bounds."""

import contextlib
import functools
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import sojourn
from sojourn.base.options import DEFAULT_TOLERANCE

from .measuring import Row, best, is_quick, judged, peer, reference, versus

PEER_TOLERANCE = 1e-6
TOLERANCES = 10.0 ** -np.arange(3, 11, 0.5)  # ours is the loosest of these that is as accurate as the peer
EXACT = [(1e-11, 1e-17), (1e-11, 1e-13), (1e-10, 1e-12), (1e-9, 1e-11)]
DEEP = [(1e-9, 1e-18), (1e-10, 1e-40)]  # what differs has often grown back from a dip
BATCH = 256
COMPARED = 16  # vectors of the batch that the peer solves too
AGREEMENT = 1e-3  # of a curve's height
MOST_JUDGED = 10  # draws that differ; a tight solve can take the peer many seconds


@dataclass
class Problem:
    """A model in the condition with most inputs switched on, and those of its own parameters that are estimated."""

    name: str
    path: Path
    model: sojourn.Model
    settings: dict
    table: pd.DataFrame
    times: np.ndarray

    @classmethod
    def read(cls, folder):
        def table(pattern):
            return pd.read_csv(next(folder.glob(f"*{pattern}*.tsv")), sep="\t")

        path = next(folder.glob("*.xml"))
        model, readings = sojourn.load(path), table("easurement")
        parameters = table("arameters").set_index("parameterId")
        conditions = table("ondition").set_index("conditionId")
        condition = conditions.loc[(conditions.apply(pd.to_numeric, errors="coerce") > 0).sum(axis=1).idxmax()]
        nominal = parameters["nominalValue"].to_dict()
        given = nominal | {name: nominal.get(value, value) for name, value in condition.dropna().items()}
        settings = {name: float(value) for name, value in given.items() if name in model.fixed}
        estimated = parameters[(parameters["estimate"] == 1) & parameters.index.isin(model.fixed)]
        times = np.unique([0, *readings["time"][np.isfinite(readings["time"])]])
        times = times if len(times) > 1 else np.linspace(0, 100, 11)  # it is read only in the steady state
        return cls(folder.name.split("_")[0], path, model, settings, estimated, times)

    def scattered(self, count):
        factors = np.random.default_rng(0).uniform(0.9, 1.1, (count, len(self.table)))
        return factors * self.table["nominalValue"].to_numpy()

    def drawn(self, count):
        """Evenly on each parameter's own scale."""
        lower, upper = self.table["lowerBound"].to_numpy(float), self.table["upperBound"].to_numpy(float)
        shares = np.random.default_rng(1).random((count, len(self.table)))
        with np.errstate(all="ignore"):
            return np.where(
                self.table["parameterScale"] == "lin",
                lower + shares * (upper - lower),
                lower * (upper / lower) ** shares,
            )

    def ours(self, vectors, tolerance):
        """As (vectors, times, species). One vector may be given alone."""
        params = dict(zip(self.table.index, vectors.T, strict=True))
        found = self.settled.solve(self.times, params, tolerance=tolerance, workers=1)
        return np.stack([found[name] for name in self.model.species], axis=-1)

    @functools.cached_property
    def settled(self):
        return self.model.with_params(self.settings)


class Peer:
    def __init__(self, problem):
        roadrunner = peer("roadrunner")
        roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
        self.problem = problem
        self.runner = roadrunner.RoadRunner(str(problem.path))
        for name in problem.settings.keys() & set(self.runner.getInitialAssignmentIds()):
            self.runner.removeInitialAssignment(name)
        self.runner.timeCourseSelections = list(problem.model.species)
        self.runner.integrator.maximum_num_steps = 100_000  # between two times; five times its default

    def starts(self, vectors):
        """Every constant and initial amount. They are worked out before the clock starts, in the peer's favour."""
        model = self.runner.model
        rules = self.runner.getAssignmentRuleIds()
        free = np.array([i for i, name in enumerate(model.getGlobalParameterIds()) if name not in rules], np.int32)
        species = np.array([i for i, name in enumerate(model.getFloatingSpeciesIds()) if name not in rules], np.int32)
        found = []
        for vector in vectors:
            values = self.problem.settings | dict(zip(self.problem.table.index, vector, strict=True))
            for name in values.keys() - set(rules):
                model[f"init({name})"] = values[name]
            self.runner.resetAll()
            found.append(
                (free, model.getGlobalParameterValues(free), (species, model.getFloatingSpeciesAmounts(species)))
            )
        return found

    def solve(self, starts, tolerance=PEER_TOLERANCE, absolute=1e-12):
        """By default at its own default tolerances. NaN where it fails."""
        runner, model = self.runner, self.runner.model
        runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = tolerance, absolute
        results = np.full((len(starts), len(self.problem.times), len(self.problem.model.species)), np.nan)
        for index, (places, constants, state) in enumerate(starts):
            runner.reset()
            model.setGlobalParameterValues(places, constants)
            model.setFloatingSpeciesAmounts(*state)
            with contextlib.suppress(RuntimeError):
                results[index] = runner.simulate(times=self.problem.times)
        return results


def first_success(other, starts, tolerances):
    """By the peer, at the first pair of a relative and an absolute tolerance at which it succeeds."""
    found = other.solve(starts, *tolerances[0])
    for pair in tolerances[1:]:
        failed = np.flatnonzero(np.isnan(found).any(axis=(1, 2)))
        found[failed] = other.solve([starts[index] for index in failed], *pair)
    return found


def errors(found, exact):
    """For each vector, as a share of each curve's height. A curve counts as a millionth of the tallest, at least."""
    heights = abs(exact).max(axis=1, keepdims=True)
    heights = np.maximum(heights, 1e-6 * heights.max(axis=2, keepdims=True))
    return (abs(found - exact) / heights).max(axis=(1, 2))


def problems():
    folders = sorted(path for path in reference("petab/published").iterdir() if path.is_dir())
    return map(Problem.read, folders[:4] if is_quick() else folders)


def compare_speed(problem):
    """Our times in a batch and alone, at equal accuracy and by default; the peer's time; and the accuracies."""
    other, vectors = Peer(problem), problem.scattered(BATCH)
    vectors = vectors[np.isfinite(other.solve(other.starts(vectors))).all(axis=(1, 2))]  # some blow up
    few = vectors[:COMPARED]
    starts = other.starts(few)
    exact = first_success(other, starts, EXACT)
    theirs, solved = best(lambda: other.solve(starts))
    wanted = errors(solved, exact).max()
    for tolerance in TOLERANCES:
        error = errors(problem.ours(few, tolerance), exact).max()
        if error <= wanted:
            break
    sets = [dict(zip(problem.table.index, vector.tolist(), strict=True)) for vector in few]

    def seconds(tolerance):
        batch, _ = best(lambda: problem.ours(vectors, tolerance))
        single, _ = best(lambda: [problem.settled.solve(problem.times, params, tolerance=tolerance) for params in sets])
        return batch / len(vectors), single / COMPARED

    by_default = errors(problem.ours(few, DEFAULT_TOLERANCE), exact).max()
    accuracy = f"{error:.0e} at {tolerance:.0e}; the peer {wanted:.0e}", f"{by_default:.0e} by default"
    return np.array([*seconds(tolerance), *seconds(DEFAULT_TOLERANCE)]), theirs / COMPARED, accuracy


def speed():
    ratios = []
    for problem in problems():
        ours, theirs, accuracy = compare_speed(problem)
        ratios.append(theirs / ours)
        yield versus(f"{problem.name}, in a batch", ours[0], "libRoadRunner", theirs, 2, accuracy[0])
        yield versus(f"{problem.name}, alone", ours[1], "libRoadRunner", theirs, 0.5, accuracy[1])
    ways = {"in a batch": 10, "alone": 1, "in a batch, by default": None, "alone, by default": None}
    for (way, target), column in zip(ways.items(), np.transpose(ratios), strict=True):
        mean = np.exp(np.log(column).mean())
        goal = judged(f"{target}×", mean >= target) if target else ""
        yield Row(f"Geometric mean, {way}", "", ratio=f"{mean:.1f}×; the least {column.min():.1f}×", target=goal)


def bounds():
    """Where the two differ, the peer at a far tighter tolerance says which is wrong."""
    warnings.simplefilter("ignore", sojourn.SojournWarning)
    for problem in problems():
        other, vectors = Peer(problem), problem.drawn(100 if is_quick() else 1000)
        ours, theirs = problem.ours(vectors, DEFAULT_TOLERANCE), other.solve(other.starts(vectors))
        failures = [int((~np.isfinite(found).all(axis=(1, 2))).sum()) for found in (ours, theirs)]
        differ = np.flatnonzero(errors(ours, theirs) > AGREEMENT)
        judged_draws = differ[:MOST_JUDGED]
        exact = first_success(other, other.starts(vectors[judged_draws]), DEEP)
        nearer = errors(ours[judged_draws], exact) < errors(theirs[judged_draws], exact)
        yield Row(
            f"{problem.name}, failures in {len(vectors):,} draws",
            str(failures[0]),
            f"libRoadRunner {failures[1]}",
            target=judged("no more", failures[0] <= failures[1]),
            accuracy=f"{len(differ)} differ; ours is nearer to a tight solve in {nearer.sum()} of {len(nearer)}",
        )


CASES = {"speed": speed, "bounds": bounds}
