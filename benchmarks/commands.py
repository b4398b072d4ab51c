"""Each command as a whole process: the very first run, then with a warm cache."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd

from .measuring import EXAMPLES, alone, best, once, peak_memory

RATES = "--set d=0.04,l=0.07"
COMMANDS = {
    "--help": 0.3,
    "fit tcell.sj --data tcell_counts.csv": 3,
    "fit yeast.sj --data yeast.csv": 3,
    "select tcell_space.sj --data tcell_counts.csv": None,
    "compile tcell.sj": None,
    f"simulate tcell.sj --times 0:60:11 {RATES}": None,
    f"simulate tcell.sj --times 0:60:11 {RATES} --method ssa --runs 100000": None,
    "summarize tcell_counts.csv": None,
    "loglik tcell.sj --data tcell_counts.csv --params theta.csv": None,
    "predict ranking.db --times 0:60:61": None,
    "report ranking.db": 20,
}


def _run(line, folder):
    command, environment = [sys.executable, "-m", "sojourn", *line.split()], os.environ | {"SOJOURN_CACHE_DIR": folder}
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def commands():
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
        thetas = pd.DataFrame(np.random.default_rng(0).uniform(0, 0.15, (100_000, 2)), columns=["d", "l"])
        thetas.to_csv(f"{folder}/theta.csv", index=False)
        first = "select tcell_space.sj --data tcell_counts.csv --out ranking.db"
        seconds, _ = once(lambda: _run(first, folder), time.perf_counter)
        yield alone("The README's command, from an empty cache", seconds, 20, "", peak_memory(resource.RUSAGE_CHILDREN))
        for line, limit in COMMANDS.items():
            seconds, _ = best(lambda line=line: _run(line, folder), time.perf_counter)
            yield alone(f"`sojourn {line}`" + ", 100,000 rows" * ("theta" in line), seconds, limit)


def million_rows():
    with tempfile.TemporaryDirectory() as folder:
        columns = {name: np.random.default_rng(seed).poisson(20, 10**6) for seed, name in enumerate("XYZ")}
        rows = np.arange(10**6)
        pd.DataFrame({"replicate": rows // 20, "time": rows % 20, **columns}).to_csv(f"{folder}/big.csv", index=False)
        seconds, _ = once(lambda: _run("summarize big.csv", folder), time.perf_counter)
        yield alone("`sojourn summarize`, a million rows", seconds, 10, "", peak_memory(resource.RUSAGE_CHILDREN))


CASES = {"each": commands, "rows": million_rows}
