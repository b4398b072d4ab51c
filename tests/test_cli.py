import io
import json
import signal
import time

import numpy as np
import pandas as pd
import pytest
from commands import run, start
from typer.testing import CliRunner

import sojourn
from sojourn.api.cli import app


@pytest.fixture(autouse=True)
def among_the_examples(monkeypatch, examples):
    monkeypatch.chdir(examples)


def printed(line, *more):
    return CliRunner().invoke(app, [*line.split(), *map(str, more)], catch_exceptions=False).stdout


def table(line, *more):
    return pd.read_csv(io.StringIO(printed(line, *more)))


@pytest.mark.parametrize("command", [command.callback.__name__ for command in app.registered_commands])
def test_help_has_an_example(command):
    assert f"Example: sojourn {command}" in printed(f"{command} --help")


def test_simulate_prints_each_kind_of_data_file():
    rates = "--set d=0.04 --set l=0.075"
    moments = table(f"simulate tcell.sj --times 0:10:101 {rates}")
    assert list(moments) == ["time", "statistic", "variable", "other", "value"] and moments["time"].nunique() == 101
    assert list(table(f"simulate tcell.sj --times 2,0 --method ode {rates}")) == ["time", "M", "A"]
    runs = f"simulate tcell.sj --times 50 --method ssa --runs 99 --seed 1 {rates} --workers"
    assert printed(runs, 1) == printed(runs, 2) and table(runs, 1)["replicate"].nunique() == 99


def test_loglik_adds_a_column_and_marks_failures(tmp_path):
    (tmp_path / "theta.csv").write_text("l,d\n0.07,0.04\n-1,0.04\n")
    with pytest.warns(sojourn.SojournWarning, match="1 of 2 solves failed"):
        found = table("loglik tcell.sj --data tcell_counts.csv --params", tmp_path / "theta.csv")
    assert found["loglik"][0] == pytest.approx(sojourn.load("tcell.sj").likelihood("tcell_counts.csv")([0.04, 0.07]))
    assert np.isnan(found["loglik"][1])


def test_json_of_a_fit_and_of_a_selection(tmp_path):
    fit = json.loads(printed("fit tcell.sj --data tcell_counts.csv --json --seed 1"))
    assert {"name", "log_evidence", "log_evidence_error", "likelihood_calls", "solver_failures"} <= fit.keys()
    assert {"mean", "sd", "median", "lower", "upper", "hpd", "ess"} <= fit["parameters"]["d"].keys()
    found = json.loads(printed("select tcell_space.sj --data tcell_counts.csv --json --set m=8 --out", tmp_path / "r"))
    assert found["models"][0]["choices"] == {"path": "convert", "n": 3, "m": 8}
    assert found["marginals"]["path"]["convert"] > 0.99
    assert len(table("export", tmp_path / "r")) == 10
    assert set(table("predict --times 0,70", tmp_path / "r")["band"]) == {"curve", "measurement"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compile missing.sj", "missing.sj: cannot read"),
        ("simulate tcell.sj --times 1 --set l=1", "'d' is estimated"),
        ("simulate tcell.sj --times 1:2 --set d=1,l=1", "FIRST:LAST:COUNT"),
        ("simulate tcell.sj --times 1 --set dd=1", "no parameter 'dd'"),
        ("simulate yeast.sj --times 1 --method ssa", "differential equation"),
        ("fit tcell.sj --data yeast.csv", "glc"),
        ("fit tcell.sj --data tcell_counts.csv --plot nowhere/fit.png", "cannot write"),
        ("predict tcell.sj --times 1", "result store"),
    ],
)
def test_a_mistake_gives_one_message(line, message):
    process = start(*line.split())
    result, errors = process.communicate()
    assert process.returncode and not result and message in errors
    assert errors.count("Error") == 1 and "Traceback" not in errors


def test_ctrl_c_stops_a_long_simulation(tmp_path):
    (tmp_path / "m.sj").write_text("species X = 1000\n0 -> X @ 1000\nX -> 0 @ 1")
    job = ["simulate", tmp_path / "m.sj", "--method", "ssa", "--runs", 1000, "--times"]
    run(*job, 0.1)
    process = start(*job, 5e5)
    time.sleep(3)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=30)[1] and process.returncode == 130
