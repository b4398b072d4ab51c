"""Runs each benchmark in a fresh process with an empty cache, and prints the table of docs/benchmarks.md."""

import argparse
import dataclasses
import importlib
import json
import os
import subprocess
import sys
import tempfile

from .measuring import ROOT, Row, Skipped

GROUPS = (
    "moments",
    "odes",
    "published",
    "petab_problems",
    "conditions",
    "gillespie",
    "evidence",
    "verdicts",
    "hierarchies",
    "sweeps",
    "commands",
    "sizes",
    "kernels",
    "coverage",
)
HEADER = Row("Feature", "Sojourn", "Peer", "Ratio", "Target", "Accuracy", "Peak memory")
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}


def cases(group):
    return importlib.import_module(f".{group}", __package__).CASES


def line(row):
    return "| " + " | ".join(dataclasses.astuple(row)) + " |"


def run_case(group, name, path):
    rows = []
    try:
        rows.extend(cases(group)[name]())
    except Skipped as reason:
        rows.append(Row(f"{group}: {name}", f"skipped: {reason}"))
    with open(path, "w") as file:
        json.dump([dataclasses.astuple(row) for row in rows], file)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("only", nargs="*", help=f"groups, or GROUP:CASE; from {', '.join(GROUPS)}")
    parser.add_argument("--quick", action="store_true", help="small samples, and no peer that takes minutes")
    parser.add_argument("--avx2", action="store_true", help="hold Sojourn's kernels to AVX2")
    parser.add_argument("--data", default=ROOT.parent / "shared/reference", help="the folder of reference data")
    parser.add_argument("--case", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.case:
        return run_case(*options.case)
    print(line(HEADER), "|---" * 7 + "|", sep="\n", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | (AVX2 if options.avx2 else {})
        environment |= {"SOJOURN_BENCHMARK_QUICK": "1" * options.quick, "SOJOURN_BENCHMARK_DATA": str(options.data)}
        environment |= {"OPENBLAS_NUM_THREADS": "1"}
        for group, _, wanted in (item.partition(":") for item in options.only or GROUPS):
            for name in [wanted] if wanted else cases(group):
                environment["SOJOURN_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
                command = [sys.executable, "-m", "benchmarks", "--case", group, name, f"{folder}/rows.json"]
                subprocess.run(command, env=environment, cwd=ROOT, stdout=sys.stderr, check=True)
                with open(f"{folder}/rows.json") as file:
                    print(*(line(Row(*cells)) for cells in json.load(file)), sep="\n", flush=True)


if __name__ == "__main__":
    main()
