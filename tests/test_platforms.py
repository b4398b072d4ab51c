"""Other systems' encodings and limits, and what is said while work goes on."""

import os
import shlex
import sys
import time

import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from commands import run, start

import sojourn
from sojourn.base import progress
from sojourn.base.workers import worker_count
from sojourn.runtime import memory

DECAY = "species TNFα = 10\nk ~ uniform(0.1, 2)\nTNFα -> 0 @ k\nobserve TNFα ~ normal(TNFα, 0.5)\n"
READINGS = pd.DataFrame({"time": [1, 2, 3], "TNFα": [6.2, 3.5, 2.4]})


def test_a_model_in_utf_16_and_output_into_a_pipe_on_windows(tmp_path):
    (tmp_path / "m.sj").write_text(DECAY, encoding="utf-16", newline="\r\n")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = run("simulate", tmp_path / "m.sj", "--times", "0", "--set", "k=1", env=environment, encoding="utf-8")
    assert printed.split() == ["time,TNFα", "0.0,10.0"]


def test_the_two_letters_mu_are_one_name():
    model = sojourn.parse("species X = 1\n\u00b5 ~ uniform(0, 1)\nX -> 0 @ \u03bc")
    assert model.parameters == ("\u00b5",)
    assert model.solve([1], {"\u03bc": 0.5})["X"] == model.solve([1], {"\u00b5": 0.5})["X"]
    assert not model.with_params({"\u03bc": 0.5}).parameters


@pytest.mark.skipif(sys.platform != "linux", reason="only there is a name any bytes")
def test_file_names_in_latin_1(tmp_path):
    model, data, store = (tmp_path / os.fsdecode(b"M\xe4use" + suffix) for suffix in (b".sj", b".csv", b".db"))
    model.write_text(DECAY)
    READINGS.to_csv(data, index=False)
    fit = sojourn.load(model).fit(data, out=store, seed=1, draws=500)
    assert sojourn.load_result(store).log_evidence == fit.log_evidence
    assert "M\ufffduse" in sojourn.report(store, tmp_path / "r.html").read_text()


def test_parameters_named_like_the_dimensions_of_arviz():
    fit = sojourn.parse(DECAY.replace("k", "chain")).fit(READINGS, seed=1, draws=500)
    assert float(fit.to_arviz().posterior["chain_"].mean()) == pytest.approx(fit.parameters["chain"]["mean"], rel=0.02)


SPACE = "vary n, m in 1..2\nrequire n <= m\nq = 1\n" + DECAY.replace("@ k", "@ erlang(q * k, n * m)")


def test_choices_that_leave_no_member_are_refused():
    with pytest.raises(sojourn.ModelError, match="do not meet this requirement"):
        sojourn.parse(SPACE, choices={"n": 2, "m": 1})
    with pytest.raises(sojourn.SojournError, match="No member has n = 2 and m = 1"):
        sojourn.parse_space(SPACE).where(n=2, m=1)


def test_the_command_in_a_report_gives_the_same_ranking(tmp_path):
    (tmp_path / "m.sj").write_text(SPACE)
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("day 2")):
        for row in (READINGS.columns, *READINGS.to_numpy()):
            sheet.append(list(row))
    book.save(tmp_path / "my data.xlsx")
    data = sojourn.read_data(tmp_path / "my data.xlsx", sheet="day 2")
    selection = sojourn.select(sojourn.load_space(tmp_path / "m.sj").where(m=2), data, {"q": 2}, workers=1, draws=500)
    page = BeautifulSoup(sojourn.report(selection, tmp_path / "r.html").read_text(), "html.parser")
    words = shlex.split(page.find("td", string="command").find_next("td").text)
    assert run(*words[1:], "--workers", 1).splitlines()[:12] == str(selection).splitlines()[:12]


def test_the_limits_of_a_job_are_honoured(monkeypatch, tmp_path):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert worker_count(None) == 1
    memory.require_memory(2e8, "This")
    with monkeypatch.context() as job, pytest.raises(sojourn.SojournError, match=r"needs 0\.2 GB"):
        job.setenv("SLURM_MEM_PER_NODE", "200")
        memory.require_memory(2e8, "This")
    (tmp_path / "slurm/job/step").mkdir(parents=True)
    (tmp_path / "slurm/job/step/memory.max").write_text("max\n")
    (tmp_path / "slurm/job/memory.max").write_text("200000000\n")
    (tmp_path / "cgroup").write_text("0::/slurm/job/step\n")
    monkeypatch.setattr(memory, "CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "GROUPS_OF_THE_PROCESS", tmp_path / "cgroup")
    with pytest.raises(sojourn.SojournError, match=r"needs 0\.2 GB"):
        memory.require_memory(2e8, "This")


def test_numba_without_its_compiler_is_a_clear_error(tmp_path):
    (tmp_path / "m.sj").write_text(DECAY)
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "SOJOURN_CACHE_DIR": str(tmp_path)}
    assert start("compile", tmp_path / "m.sj", env=environment).communicate()[1].startswith("Error: NUMBA_DISABLE_JIT")


def test_a_step_that_sends_no_news_is_not_silent(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LOG_INTERVAL", 0.01)
    said = ""
    with progress.heartbeat(lambda: "Working"), progress.Reporter(True).status("Fitting") as say:
        say("compiling")
        for _ in range(1000):
            said += capsys.readouterr().err
            if said.count("Fitting: compiling") > 1:
                return
            time.sleep(0.01)
    pytest.fail(said)
