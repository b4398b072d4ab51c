"""Options are declared once, and reach users as keywords and as flags."""

import inspect
import pickle

import pytest
import typer

import sojourn
from sojourn.api.cli import app

LIKELIHOOD = {"errors": None, "fraction": None, "min_error": None, "means_only": False, "closure": "normal"}
SAMPLING = {"sampler": "auto", "seed": None, "draws": None, "workers": None}


@pytest.mark.parametrize(("function", "command"), [(sojourn.Model.fit, "fit"), (sojourn.select, "select")])
def test_help_shows_each_option_with_its_default(function, command):
    keywords = {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}
    flags = {flag.name: flag.default for flag in typer.main.get_command(app).commands[command].params}
    for shown in (keywords, flags):
        assert (LIKELIHOOD | SAMPLING).items() <= shown.items() and not {"options", "sampling"} & shown.keys()


def test_a_misspelt_option_is_an_error(examples):
    with pytest.raises(TypeError, match="sead"):
        sojourn.load(examples / "yeast.sj").fit(examples / "yeast.csv", sead=1)


def test_a_stored_fit_pickles_with_its_draws(examples, tmp_path):
    fit = sojourn.select(examples / "yeast.sj", examples / "yeast.csv", out=tmp_path / "r.db").best
    copy = pickle.loads(pickle.dumps(fit))
    assert isinstance(copy, sojourn.Fit) and isinstance(copy.model, sojourn.Model) and copy.to_dict() == fit.to_dict()
