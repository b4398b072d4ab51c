"""A ranking follows from the data and the models, whatever its store held before; and no fit is lost."""

import json

import pandas as pd
import pytest
from commands import run

import sojourn

LINE = "species X = 0\nk ~ uniform(0, {})\nobserve y ~ normal(k * t, 1)"
POINTS = pd.DataFrame({"time": [1, 2, 3], "y": [1.1, 1.8, 3.2]})


def evidences(selection):
    return {fit.name: fit.log_evidence for fit in selection}


@pytest.fixture(scope="module")
def cells(examples):
    return sojourn.load_space(examples / "tcell_space.sj").where(path="convert", m=8), examples / "tcell_counts.csv"


def test_a_part_of_the_space_first_changes_nothing(cells, tmp_path, capsys):
    space, data = cells
    part = sojourn.select(space.where(n=5), data, seed=1, out=tmp_path / "s.db")
    whole = sojourn.select(space, data, seed=1, out=tmp_path / "s.db", progress=True)
    assert evidences(whole) == evidences(sojourn.select(space, data, seed=1))
    assert "another calibration" in capsys.readouterr().err
    (kept,) = sojourn.earlier_fits(tmp_path / "s.db")
    assert kept.log_evidence == part.best.log_evidence and (kept.samples == part.best.samples).all()
    assert kept.errors.to_bytes() == part.best.errors.to_bytes()


@pytest.mark.filterwarnings("ignore:With .* fitted again")
def test_the_order_of_single_fits_changes_nothing(cells, tmp_path):
    space, data = cells
    for name, models in (("up.db", space[2:4]), ("down.db", space[3:1:-1])):
        for model in models:
            model.fit(data, seed=1, out=tmp_path / name)
        wanted = evidences(sojourn.select(models, data, seed=1))
        assert evidences(sojourn.load_result(tmp_path / name)) == pytest.approx(wanted, abs=0.03)


def test_an_edited_file_replaces_its_old_text_which_can_be_asked_for(tmp_path):
    POINTS.to_csv(tmp_path / "d.csv", index=False)
    printed = []
    for bound in (2, 200):
        (tmp_path / "m.sj").write_text(LINE.format(bound))
        printed.append(json.loads(run("fit", "m.sj", "--data", "d.csv", "--out", "s.db", "--json", cwd=tmp_path)))
    assert json.loads(run("show", "s.db", "--json", cwd=tmp_path)) == printed[1] and printed[1]["name"] == "m"
    assert "m (fit 1)" in run("show", "s.db", "--earlier", cwd=tmp_path)
    old = json.loads(run("show", "s.db", "--model", "m (fit 1)", "--json", cwd=tmp_path))
    assert old == printed[0] | {"name": "m (fit 1)"}


def test_only_the_members_that_an_edit_changes_leave(tmp_path):
    def select(text, **choices):
        (tmp_path / "m.sj").write_text(text)
        return sojourn.select(sojourn.load_space(tmp_path / "m.sj").where(**choices), POINTS, out=tmp_path / "s.db")

    first = select("vary n in 2..4\n" + LINE.format("n"))
    second = select("# A comment\nvary n in 3..5\n" + LINE.format("n"), n=5)
    assert set(evidences(second)) == {"m[n=3]", "m[n=4]", "m[n=5]"}
    assert second["m[n=3]"].log_evidence == first["m[n=3]"].log_evidence
    assert len(select("vary n in 3..5\n" + LINE.format("2 * n"), n=5)) == 1


def test_files_of_one_name_in_two_folders_are_two_models(tmp_path):
    for bound in (2, 3):
        (tmp_path / str(bound)).mkdir()
        (tmp_path / f"{bound}/m.sj").write_text(LINE.format(bound))
        ranking = sojourn.select(tmp_path / f"{bound}/m.sj", POINTS, out=tmp_path / "s.db")
    assert set(evidences(ranking)) == {"m", "m (2)"}


def test_what_is_asked_for_is_what_is_given(tmp_path):
    space = sojourn.parse_space("vary n in 2, 3\n" + LINE.format("n"))
    path = tmp_path / "s.db"
    first = sojourn.select(space, POINTS, seed=1, out=path)
    alone = space[0].fit(POINTS, seed=1, out=path)
    assert len(alone.samples) > 5_000 and len(sojourn.load_result(path)[alone.name].samples) == len(alone.samples)
    assert space[0].fit(POINTS, out=path).seed == 1 and space[0].fit(POINTS, seed=2, out=path).seed == 2
    assert {len(fit.samples) for fit in sojourn.select(space, POINTS, draws=2_000, out=path)} == {2_000}
    assert {fit.methods[-1].method for fit in sojourn.select(space, POINTS, sampler="dynesty", out=path)} == {"dynesty"}
    assert len(sojourn.earlier_fits(path)) == 6
    assert sojourn.select(space, POINTS, out=path)[space[1].name].log_evidence == first[space[1].name].log_evidence


def test_errors_for_fewer_times_are_refused(cells):
    space, path = cells
    data = pd.read_csv(path)
    early = space[2].fit(data[data["time"] <= 24], seed=1)
    with pytest.raises(sojourn.SojournError, match="calibrated on other data"):
        space[2].fit(data, errors=early.errors)
