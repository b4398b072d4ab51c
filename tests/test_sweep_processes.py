"""One seed gives one ranking: on one worker, on two, on Dask, and after an interruption."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import psutil
import pytest
from commands import output, run, start, wait_until


@pytest.fixture(scope="module")
def job(tmp_path_factory, examples):
    path = tmp_path_factory.mktemp("sweep") / "space.sj"
    path.write_text((examples / "tcell_space.sj").read_text().replace("1, 2, 4, 8, 16, 32", "1..32"))
    return ["select", path, "--data", examples / "tcell_counts.csv", "--seed", 1, "--json"]


@pytest.fixture(scope="module")
def wanted(job):
    return json.loads(run(*job, "--workers", 1))


def fitted(store):
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(f"file:{store}?mode=rw", uri=True)) as connection:
        return connection.execute("SELECT count(findings) FROM models").fetchone()[0]
    return 0


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
def test_an_interrupted_sweep_resumes(job, wanted, tmp_path, sign):
    store = tmp_path / "r.db"
    process = start(*job, "--out", store, "--workers", 2, start_new_session=True)
    wait_until(lambda: fitted(store) > 20)
    os.killpg(process.pid, sign)
    assert "Traceback" not in process.communicate(timeout=30)[1] and process.returncode
    kept = fitted(store)
    assert 20 < kept < len(wanted["models"]) and "incomplete" in run("show", store, "--json")
    again = start(*job, "--out", store, "--workers", 2)
    printed, said = again.communicate()
    assert json.loads(printed) == wanted and f"holds {kept} results" in said


def test_a_sweep_survives_the_death_of_a_worker(job, wanted, tmp_path):
    process = start(*job, "--out", tmp_path / "r.db", "--workers", 2)
    wait_until(lambda: fitted(tmp_path / "r.db") > 20)
    next(child for child in psutil.Process(process.pid).children() if "LokyProcess" in str(child.cmdline())).kill()
    assert json.loads(output(process)) == wanted


def test_workers_end_with_a_parent_that_is_killed(job, tmp_path):
    process = start(*job, "--out", tmp_path / "r.db", "--workers", 2)
    wait_until(lambda: fitted(tmp_path / "r.db") > 20)
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.communicate(timeout=8)  # they share its pipes
    assert len(children) >= 2


def test_dask_workers_need_no_shared_disk_and_may_die(job, wanted, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--nthreads", "1"]
        command += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        workers = []
        try:
            for folder in (tmp_path / "one", tmp_path / "two"):
                folder.mkdir()
                environment = os.environ | {"SOJOURN_CACHE_DIR": str(folder)}
                workers.append(subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL))
            cluster.wait_for_workers(2, timeout=60)
            process = start(*job, "--out", tmp_path / "r.db", "--scheduler", cluster.scheduler_address)
            wait_until(lambda: fitted(tmp_path / "r.db") > 20)
            workers[0].kill()
            assert json.loads(output(process)) == wanted
            assert any((tmp_path / "two").glob("*.kernel"))
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
