"""Full disks, damage, threads, and commands that share a store."""

import json
import multiprocessing
import re
import resource
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from commands import output, run, start

import sojourn
from sojourn.inference.spaces import executors

SPACE = "vary n in 2..9\nspecies X = 0\nk ~ uniform(0, n)\nobserve y ~ normal(k * t, 1)"
POINTS = pd.DataFrame({"time": [1, 2, 3], "y": [1.1, 1.8, 3.2]})


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "m.sj").write_text(SPACE)
    POINTS.to_csv(tmp_path / "d.csv", index=False)
    sojourn.select(tmp_path / "m.sj", POINTS, seed=1, out=tmp_path / "r.db")
    return tmp_path


def failure(folder, *words, largest_file=None):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    process = start(*words, cwd=folder, preexec_fn=largest_file and limit)
    printed, said = process.communicate(timeout=120)
    assert process.returncode and "Traceback" not in said
    return printed, said


@pytest.mark.parametrize("command", ["fit", "select"])
def test_two_commands_on_one_new_store(command, examples, tmp_path):
    words = [command, examples / "tcell_space.sj", "--data", examples / "tcell_counts.csv", "--out", tmp_path / "s.db"]
    for process in [start(*words, "--set", f"path=convert,m=8,n={n}") for n in (3, 4)]:
        output(process)
    stored = sojourn.load_result(tmp_path / "s.db")
    fresh = sojourn.select([fit.model for fit in stored], examples / "tcell_counts.csv")
    assert len(stored) == 2 and stored.probabilities == pytest.approx(fresh.probabilities, abs=0.01)


@pytest.mark.parametrize("words", [["fit", "m.sj", "--set", "n=2"], ["select", "m.sj"]], ids=["fit", "select"])
def test_a_result_is_printed_though_the_disk_is_full(folder, words):
    words = [*words, "--data", "d.csv", "--seed", 1, "--json"]
    wanted = json.loads(run(*words, cwd=folder))
    printed, said = failure(folder, *words, "--out", "s.db", largest_file=60_000)
    assert json.loads(printed) == wanted and "was not saved" in said
    assert json.loads(run(*words, "--out", "s.db", cwd=folder)) == wanted


def test_a_page_is_replaced_only_when_whole(folder):
    (folder / "page.html").write_text("the old page")
    assert "page.html" in failure(folder, "report", "r.db", "--out", "page.html", largest_file=100_000)[1]
    assert (folder / "page.html").read_text() == "the old page" and not list(folder.glob(".*"))


def test_a_plot_does_not_overwrite_a_store(folder):
    assert "overwrite" in failure(folder, "select", "m.sj", "--data", "d.csv", "--out", "s.png", "--plot", "./s.png")[1]
    shutil.copy(folder / "r.db", folder / "r.png")
    assert "left as it is" in failure(folder, "show", "r.png", "--plot", "r.png")[1]


def test_the_sql_names_the_target_of_each_upsert(tmp_path, monkeypatch):
    """SQLite needs that before 3.35."""
    statements = []
    connect = sqlite3.connect

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    sojourn.select(sojourn.parse_space(SPACE), POINTS, out=tmp_path / "s.db")
    assert {*re.findall(r"ON CONFLICT (.)|RETURNING", "".join(statements))} == {"("}


def test_zeroed_bytes_give_a_clear_error_or_no_harm(folder):
    content = (folder / "r.db").read_bytes()

    def whole(path):
        ranking = sojourn.load_result(path)
        return ranking.to_dict(), [fit.samples.tolist() for fit in ranking]

    wanted = whole(folder / "r.db")
    noticed = 0
    for first in range(0, len(content) - 100, 997):
        (folder / "z.db").write_bytes(content[:first] + bytes(100) + content[first + 100 :])
        try:
            assert whole(folder / "z.db") == wanted
        except sojourn.SojournError as error:
            noticed += 1
            assert "z.db" in str(error)
    assert noticed > 20


def test_draws_can_be_read_from_threads(folder):
    ranking = sojourn.load_result(folder / "r.db")
    with ThreadPoolExecutor(8) as pool:
        means = list(pool.map(lambda fit: fit.samples.mean(), ranking.fits * 50))
    assert means == [fit.samples.mean() for fit in ranking] * 50


def best_evidence(seed):
    executors.WORTH_PROCESSES = 0
    return sojourn.select(sojourn.parse_space(SPACE), POINTS, seed=seed, workers=2).best.log_evidence


def test_a_selection_inside_a_pool_of_processes():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        (found,) = pool.map(best_evidence, [1])
    assert found == sojourn.select(sojourn.parse_space(SPACE), POINTS, seed=1).best.log_evidence


def test_a_fault_of_our_own_is_not_a_failed_model(monkeypatch):
    monkeypatch.setattr(executors, "estimate", lambda *_: int("a fault"))
    with pytest.raises(ValueError, match="a fault") as caught:
        sojourn.select(sojourn.parse_space(SPACE), POINTS)
    assert not isinstance(caught.value, sojourn.SojournError)
