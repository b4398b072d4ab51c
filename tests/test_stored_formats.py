"""Stores of every released format open whole, and take more models."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import sojourn
from sojourn.inference.spaces.schema import FORMAT
from sojourn.runtime import solver

SAMPLES = Path(__file__).parent / "stores"
MISFITS = {1: [0.4331, 30.394], 2: [0.3773, 26.571], 3: [0.3773, 20.204]}  # as the version of that format gives them
each_format = pytest.mark.parametrize("number", range(1, FORMAT + 1))


def sample(number, folder):
    return Path(shutil.copy(SAMPLES / f"format_{number}.db", folder))


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


@each_format
def test_it_opens_whole_and_unchanged(number, tmp_path):
    path = sample(number, tmp_path)
    stored = sojourn.load_result(path)
    assert [fit.model.choices for fit in stored] == [{"n": 2}, {"n": 1}] and stored.best.errors.name == "calibrated"
    for name, text in sql(path, "SELECT name, findings FROM models"):
        findings = {key: value for key, value in json.loads(text).items() if key != "goodness"}
        assert findings.items() <= stored[name].to_dict().items()
    assert [fit.goodness.chi_square for fit in stored] == pytest.approx(MISFITS[number], rel=1e-3)
    assert [fit.goodness.fits for fit in stored] == [True, False]
    again = stored.best.model.fit(stored.best.comparison.data, errors=stored.best.errors, seed=1)
    assert stored.best.log_evidence == pytest.approx(again.log_evidence, abs=0.05)
    assert stored.best.draws()["k"].mean() == pytest.approx(again.parameters["k"]["mean"], rel=0.02)
    assert path.read_bytes() == (SAMPLES / path.name).read_bytes()


@pytest.mark.parametrize("description", ["equal", "given weights", "equal for each n", "equal for each and and file"])
def test_adding_to_format_1_migrates_it_and_keeps_its_results(description, tmp_path):
    path = sample(1, tmp_path)
    sql(path, "UPDATE comparison SET model_prior = ?", description)
    before = sojourn.load_result(path)
    old = {fit.name: fit.to_dict() for fit in before}
    assert before.to_dict()["model_prior"] == description
    sojourn.parse(before.best.model.text, name="more", choices={"n": 2}).fit(before.best.comparison.data, out=path)
    after = sojourn.load_result(path)
    assert sql(path, "PRAGMA user_version") == [(FORMAT,)] and len(after) == 3
    assert after.model_prior == before.model_prior and {name: after[name].to_dict() for name in old} == old


def test_printing_a_result_solves_nothing(examples, tmp_path, monkeypatch):
    space = sojourn.load_space(examples / "tcell_space.sj").where(m=8, n=3)
    results = [
        sojourn.select(space, examples / "tcell_counts.csv", out=tmp_path / "ranking.db"),
        sojourn.load(examples / "yeast.sj").fit(examples / "yeast.csv", out=tmp_path / "fit.db"),
    ]
    monkeypatch.delattr(solver._Driver, "_arguments")
    with pytest.raises(AttributeError):
        results[1].residuals()
    results += [results[0].best, sojourn.load_result(tmp_path / "ranking.db"), sojourn.load_result(tmp_path / "fit.db")]
    for result in results:
        assert "χ²" in repr(result) and "χ²" in result._repr_html_() and result.to_dict()["goodness_of_fit"]
