import ast
import subprocess
import sys
from pathlib import Path

import pytest
from commands import run

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("layer", "barred"), [("runtime", {"compiler", "api", "sympy", "jinja2"}), ("compiler", {"api"})]
)
def test_imports_go_one_way(layer, barred):
    for path in (ROOT / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", "") or "", *(alias.name for alias in node.names)]
                assert not barred & {part for name in names for part in name.split(".")}, path


def imported(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "sojourn", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_and_a_warm_fit_import_nothing_heavy(examples):
    assert not imported("--help") & {"numpy", "pandas", "numba"}
    job = ["fit", examples / "yeast.sj", "--data", examples / "yeast.csv", "--seed", 1]
    run(*job)
    assert not imported(*job) & {"sympy", "numba", "jinja2", "dynesty", "matplotlib", "scipy.stats", "arviz"}
