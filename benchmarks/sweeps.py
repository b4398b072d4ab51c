"""Whole model spaces: their time, their memory, and how right their evidences are."""

import functools
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import sojourn

from . import memocell_peer
from .measuring import Row, alone, is_quick, judged, once, peak_memory, reference, versus


def space(name):
    members = sojourn.load_space(*sorted(reference(name).glob("*.sj")))
    return members[:: len(members) // 100] if is_quick() else members


def sweep(members, data, **options):
    return once(lambda: sojourn.select(members, data, seed=1, workers=2, **options), time.perf_counter)


def audit(ranking, data):
    """Against long runs of single fits, which always nest and have other seeds."""
    random = np.random.default_rng(0)
    leading = [fit for fit in ranking if fit.log_evidence > ranking.best.log_evidence - 10]
    for label, pool, count in (("random", ranking.fits, 100), ("leading", leading, 40)):
        fits = [pool[i] for i in random.choice(len(pool), min(5 if is_quick() else count, len(pool)), replace=False)]
        long = [fit.model.fit(data, seed=2) for fit in fits]
        gaps = np.array([a.log_evidence - b.log_evidence for a, b in zip(fits, long, strict=True)])
        scores = gaps / np.hypot(*([fit.log_evidence_error for fit in group] for group in (fits, long)))
        rms, worst = np.sqrt(np.mean(scores**2)), abs(scores).max()
        if label == "random":
            found = f"RMS {rms:.2f} errors, worst {worst:.1f}"
            yield f"{len(fits)} random members", found, judged("0.5 to 1.5; 4", 0.5 <= rms <= 1.5 and worst <= 4)
        else:
            found = f"worst {abs(gaps).max():.3f} in ln Z"
            yield f"{len(fits)} of the {len(pool)} within 10 of the best", found, judged("0.1", abs(gaps).max() <= 0.1)


def whole(name):
    members, data = space(name), reference(f"{name}/summary.csv")
    with tempfile.TemporaryDirectory() as folder:
        seconds, ranking = sweep(members, data, out=(store := Path(folder, "ranking.db")))
        largest = max(fit.log_evidence_error for fit in ranking)
        accuracy = (
            f"{len(ranking.failures)} failed; errors up to {largest:.2f}; store {store.stat().st_size / 1e6:.0f} MB"
        )
        memory = f"{peak_memory()}; a worker {peak_memory(resource.RUSAGE_CHILDREN)}"
        yield alone(f"Ranking {len(members):,} {name} models on two cores", seconds, 300, accuracy, memory)
        yield alone("Its report", once(lambda: sojourn.report(store, Path(folder, "report.html")))[0], 20)
        for label, found, target in audit(ranking, data):
            yield Row(f"Its evidences against long runs, {label}", "", target=target, accuracy=found)


def growth():
    members, data = space("lineage"), reference("lineage/summary.csv")
    sweep(members[::47], data)
    few = members[::9]
    (small, _), (large, _) = sweep(few, data), sweep(members, data)
    feature = f"A member among {len(members):,}, on two cores"
    yield versus(feature, large / len(members), f"among {len(few):,}", small / len(few))
    calibrated, _ = sweep(few, reference("lineage/counts.csv"))
    yield versus(f"Ranking those {len(few):,} with calibrated errors", calibrated, "independent", small, 0.5)


def sample():
    members, data = space("lineage"), pd.read_csv(reference("lineage/summary.csv"))
    some = members[:: max(1, len(members) // 200)]
    sojourn.select(some, data, workers=1)
    ours, memory = once(lambda: sojourn.select(some, data, seed=1, workers=1))[0] / len(some), peak_memory()
    if is_quick():
        yield alone("A lineage member", ours, memory=memory)
        return
    (model,) = members.where(path="chain", na=4, nb=2, nx=5, ny=1, nz=3)
    channels = list(zip("XYXYZ", "YZXYZ", model.parameters, (4, 2, 5, 1, 3), strict=True))
    setup, found = once(lambda: memocell_peer.estimation(model, data, channels))
    theirs, _ = once(found.run_estimation)
    accuracy = f"ln Z {sojourn.select(model, data).best.log_evidence:.2f}; the peer {found.bay_est_log_evidence:.2f}"
    feature = f"A lineage member: the mean of {len(some)}, beside one of middling size"
    yield versus(feature, ours, "MemoCell", setup + theirs, 3000, accuracy, memory)


CASES = {name: functools.partial(whole, name) for name in ("lineage", "cd44")} | {"growth": growth, "sample": sample}
