"""Compiled code stays inside its regions: guard rows between them keep their pattern."""

import gc
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import sojourn
from sojourn.runtime.native.workspace import JumpRegions, SolverRegions, Workspace

GUARD_ROWS = 8
PATTERN = np.int64(0x7FF8_DEAD_BEEF_0001)  # a NaN, so that reading it spoils the result too
STIFF = """
species A = 1, B = 0
dose = 1
k ~ uniform(0, 1e7)
s ~ uniform(0, 1)
A <-> B @ k, k
B -> 0 @ t / 10
at 1: A = A + dose
when B > 0.6: B = 0.5 * B
observe A ~ normal(A, s)
observe B ~ normal(B, s)
"""
CHAIN = "species A = 1, B = 0\nk ~ uniform(0, 9)\nA -> B @ erlang(k, 30)\nobserve B ~ normal(B, 1)"
NAMES = (f"model{number}" for number in itertools.count())  # a new name gets new solvers


class Guards:
    """Puts guard rows after each region. The region numbered `short` gets one row too few."""

    def __init__(self, monkeypatch, short=None):
        self.memories = []
        reserve, allocate = Workspace.reserve, Workspace.allocate

        def guarded_reserve(space, rows):
            guards = vars(space).setdefault("guards", [])
            first = reserve(space, rows - 1 if len(guards) == short and rows else rows)
            guards.append(reserve(space, GUARD_ROWS))
            return first

        def guarded_allocate(space):
            memory, address = allocate(space)
            rows = np.add.outer(space.guards, np.arange(GUARD_ROWS)).ravel()
            memory.view(np.int64)[rows] = PATTERN
            self.memories.append((memory.view(np.int64), rows))
            return memory, address

        monkeypatch.setattr(Workspace, "reserve", guarded_reserve)
        monkeypatch.setattr(Workspace, "allocate", guarded_allocate)

    @property
    def are_intact(self):
        assert self.memories
        return all((memory[rows] == PATTERN).all() for memory, rows in self.memories)


def solves():
    chain = sojourn.parse(CHAIN, name=next(NAMES)).likelihood(pd.DataFrame({"time": [1, 2], "B": [0.5, 1]}))
    chain.gradient([[0.5], [2]])
    model = sojourn.parse(STIFF, name=next(NAMES))
    data = pd.DataFrame({"time": [0, 2, 2, 3, 0.5, 4], "dose": [1, 1, 1, 1, 2, 2], "A": 0.5, "B": 0.4})
    loglik = model.likelihood(data)
    vectors = np.column_stack([np.geomspace(0.1, 1e4, 300), np.full(300, 0.5)])
    solved = model.solve([3, 1, 1], {"k": vectors[::20, 0], "s": 1})
    return [loglik.exact(vectors, residuals=True), loglik.gradient(vectors), loglik(vectors[0]), solved["B"]]


def jumps():
    ring = [f"species S{i} = 3\nS{i} -> S{(i + 1) % 200} @ 1" for i in range(200)]
    texts = ["species X = 20\nX -> 2 X @ erlang(1, 3)", "\n".join([*ring, "0 -> S0 @ 1 + sin(t)"])]
    models = [sojourn.parse(text, name=next(NAMES)) for text in texts]
    return [model.simulate_paths(5, runs=9, seed=1, workers=1).to_numpy() for model in models]


@pytest.mark.parametrize("job", [solves, jumps])
def test_no_region_is_overrun(job, monkeypatch):
    wanted = job()
    guards = Guards(monkeypatch)
    for found, unguarded in zip(job(), wanted, strict=True):
        assert np.isfinite(found).all() and np.array_equal(found, unguarded)
    assert guards.are_intact


@pytest.mark.parametrize("region", SolverRegions._fields)
def test_the_guards_notice_a_solver_region_that_is_a_row_short(region, monkeypatch):
    guards = Guards(monkeypatch, short=SolverRegions._fields.index(region))
    solves()
    assert not guards.are_intact


def test_the_guards_notice_a_short_region_of_a_gillespie_run(monkeypatch):
    guards = Guards(monkeypatch, short=1 + JumpRegions._fields.index("registers"))
    jumps()
    assert not guards.are_intact


def test_threads_that_start_together_keep_the_tables_that_they_read():
    def run(model):
        gc.collect()
        return model.simulate([1], runs=16, seed=1, workers=1)

    with ThreadPoolExecutor(4) as pool:
        for _ in range(3):
            model = sojourn.parse("species X = 0\n0 -> X @ 2e4 * t", name=next(NAMES))
            assert all(found == run(model) for found in list(pool.map(run, [model] * 4)))
