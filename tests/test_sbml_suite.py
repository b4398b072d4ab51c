"""The time-course cases of the SBML Test Suite, within their own tolerances, under default settings."""

import re
import tarfile
from collections import Counter

import numpy as np
import pandas as pd

import sojourn

REFUSALS = re.compile(r"delay|algebraic|fast reaction|priority|persistent|constraint|notanumber|no value|uses '\w+'")


def listed(text):
    return [name.strip() for name in text.split(",") if name.strip()]


def outcome(folder):
    lines = next(folder.glob("*-settings.txt")).read_text().splitlines()
    settings = {key: value for key, _, value in (line.partition(":") for line in lines)}
    wanted = pd.read_csv(next(folder.glob("*-results.csv"))).to_numpy(float)
    for column, name in enumerate(listed(settings["variables"]), 1):
        is_concentration = name in listed(settings["concentration"])
        try:
            model = sojourn.load(max(folder.glob("*-sbml-*.xml")), concentrations=is_concentration)
        except sojourn.SojournError as error:
            return "refused" if REFUSALS.search(str(error)) else f"{folder.name}: {error}"
        times = float(settings["start"]) + np.linspace(0, float(settings["duration"]), int(settings["steps"]) + 1)
        own = f"{name}_" if name in ("t", "time", "inf") else name
        found = model.solve(times, outputs=own)[own]
        if not np.allclose(found, wanted[:, column], float(settings["relative"]), float(settings["absolute"])):
            return f"{folder.name}: {name} is wrong"
    return "right"


def test_most_cases_match_and_the_rest_are_refused_by_name(reference, tmp_path):
    with tarfile.open(reference / "sbml" / "semantic.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    outcomes = Counter(map(outcome, sorted(tmp_path.iterdir())))
    assert set(outcomes) == {"right", "refused"}
    assert outcomes["right"] >= 0.7 * outcomes.total()
