"""Timing, and the rows of the table."""

import importlib.util
import os
import resource
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"


class Skipped(Exception):
    """Says what is missing."""


@dataclass
class Row:
    feature: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    accuracy: str = ""
    memory: str = ""


def is_quick():
    return bool(os.environ.get("SOJOURN_BENCHMARK_QUICK"))


def reference(name):
    path = Path(os.environ["SOJOURN_BENCHMARK_DATA"]) / name
    if not path.exists():
        raise Skipped(f"the data '{name}' are absent")
    return path


def peer(module):
    if importlib.util.find_spec(module) is None:
        raise Skipped(f"{module} is not installed")
    return importlib.import_module(module)


def cpu_time():
    return time.process_time() + sum(os.times()[2:4])


def once(work, clock=cpu_time):
    """The seconds that it takes, children included, and its result."""
    began = clock()
    result = work()
    return clock() - began, result


def best(work, clock=cpu_time):
    """The same, for the fastest of the repeats that fit in about a second, after one to warm up."""
    work()
    trials = [once(work, clock)]
    trials += [once(work, clock) for _ in range(min(30, int((0.3 if is_quick() else 1.5) / (trials[0][0] + 1e-6))))]
    return min(trials, key=lambda trial: trial[0])


def peak_memory(who=resource.RUSAGE_SELF):
    """Of this process so far. Each case has its own process, and measures this before it loads a peer."""
    return f"{resource.getrusage(who).ru_maxrss / (1e6 if sys.platform == 'darwin' else 1e3):,.0f} MB"


def duration(seconds):
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{float(f'{seconds * scale:.3g}'):,g} {unit}"


def judged(text, met):
    return text if met else f"{text} (missed)"


def versus(feature, ours, name, theirs, target=None, accuracy="", memory=""):
    ratio = theirs / ours
    goal = "" if target is None else judged(f"{target:,}×", ratio >= target)
    shown = f"{float(f'{ratio:.3g}'):,.{int(ratio < 20)}f}×"
    return Row(feature, duration(ours), f"{name} {duration(theirs)}", shown, goal, accuracy, memory)


def alone(feature, seconds, limit=None, accuracy="", memory=""):
    goal = "" if limit is None else judged(duration(limit), seconds <= limit)
    return Row(feature, duration(seconds), target=goal, accuracy=accuracy, memory=memory)


def error(found, wanted):
    return float(np.max(np.abs(np.subtract(found, wanted)) / np.maximum(1, np.abs(wanted))))
