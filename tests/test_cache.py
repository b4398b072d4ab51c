import itertools
import os
import shutil

import numpy as np
import psutil
import pytest
from commands import output, run, start, wait_until

import sojourn
from sojourn.runtime import cache, compiling

MODEL = "species {0} = {1}, B = 0\n{2} ~ {3}\n{0} -> B @ erlang({2}, {4})\nB -> 2 B @ erlang(0.3, {5})"
JOB = ["simulate", "m.sj", "--times", "1", "--set", "k=1"]


def test_values_names_priors_and_steps_compile_nothing(tmp_path, monkeypatch):
    sojourn.parse(MODEL.format("A", 1, "k", "uniform(0, 1)", 3, 8)).compile()
    shutil.copytree(cache.cache_folder(), tmp_path / "own")
    monkeypatch.setenv("SOJOURN_CACHE_DIR", str(tmp_path / "own"))
    before, hashes = set(cache.entries()), set()
    for parts in (
        ("A", 1, "k", "uniform(0, 1)", 3, 8),
        ("M", 9, "d", "gamma(2, 1)", 1, 1),
        ("Z", 2, "k", "beta(1, 2)", 40, 2),
    ):
        model = sojourn.parse(MODEL.format(*parts))
        hashes.add(model.compile().hash)
        model.moments([1], {parts[2]: 0.5})
    assert len(hashes) == 1 and set(cache.entries()) == before
    assert sojourn.parse(MODEL.format("A", 1, "k", "uniform(0, 1)", 3, 8) + "\nB -> 0 @ 1").compile().hash not in hashes


def test_many_new_kernels_leave_memory_bounded(tmp_path, monkeypatch):
    def solve_new(terms):
        laws = " + ".join(f"{function}(X)" for function in terms)
        assert sojourn.parse(f"species X = 1\nX' = -X + 0 * ({laws})").solve([1])["X"] == pytest.approx(np.exp(-1))

    solve_new(["abs"])
    shutil.copytree(cache.cache_folder(), tmp_path / "own")
    monkeypatch.setenv("SOJOURN_CACHE_DIR", str(tmp_path / "own"))
    monkeypatch.setattr(cache, "MOST_LOADED", 8)
    monkeypatch.setattr(compiling, "KERNELS_IN_THIS_PROCESS", 0)
    monkeypatch.setattr(compiling, "KERNELS_FOR_A_HELPER", 50)
    sizes = []
    for terms in itertools.islice(itertools.product(["abs", "sin", "cos", "exp", "log"], repeat=3), 100):
        solve_new(terms)
        sizes.append(psutil.Process().memory_info().rss)
    assert sizes[-1] - sizes[40] < 60 * 0.15e6  # LLVM would keep half a megabyte of each


def test_generated_source_holds_none_of_the_users_text():
    model = sojourn.parse("species evil_x = 1\nevil_k = 1\nevil_label: evil_x -> 0 @ erlang(evil_k, 2)  # evil")
    for method in ("moments", "ode", "ssa"):
        build = model.compile(method=method)
        assert "evil" not in build.source and "evil_k" in build.equations and r"evil\_k" in build.latex


def test_killed_concurrent_and_damaged_builds(tmp_path):
    (tmp_path / "m.sj").write_text(MODEL.format("A", 1, "k", "uniform(0, 1)", 1, 2))
    folder = tmp_path / "cache"
    place = {"cwd": tmp_path, "env": os.environ | {"SOJOURN_CACHE_DIR": str(folder)}}
    killed = start(*JOB, **place)
    wait_until(lambda: any(folder.glob("*.lock")))
    killed.kill()
    killed.communicate()
    first, second = map(output, [start(*JOB, **place), start(*JOB, **place)])
    assert first == second and float(first.splitlines()[1].split(",")[-1]) == pytest.approx(0.367879, abs=1e-5)
    entry = min(folder.glob("*.kernel"), key=lambda path: path.stat().st_size)
    whole = entry.read_bytes()
    entry.write_bytes(whole[:-200] + bytes(200))
    assert run(*JOB, **place) == first and not entry.read_bytes().endswith(bytes(200))
    (folder / "notes.txt").write_text("mine")
    assert "0 kernels" in run("cache", "--clear", **place) and [path.name for path in folder.iterdir()] == ["notes.txt"]
