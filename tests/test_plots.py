import matplotlib
import numpy as np
import pytest
from bs4 import BeautifulSoup
from matplotlib import pyplot
from scipy import stats
from typer.testing import CliRunner

import sojourn
from sojourn import plots
from sojourn.api.cli import app

matplotlib.use("Agg")
RATES = {"d": 0.04, "l": 0.075}
HOSTILE = "<script>$\\x$</script>"


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def ranking(examples):
    space = sojourn.parse_space(f"# {HOSTILE}\n" + (examples / "tcell_space.sj").read_text(), name=HOSTILE)
    return sojourn.select(
        [*space.where(path="convert"), sojourn.load(examples / "tcell.sj")], examples / "tcell_counts.csv"
    )


def test_a_species_has_one_colour_everywhere(examples):
    model, given = sojourn.load(examples / "tcell.sj"), pyplot.subplots()[1]
    assert plots.moments(model.moments([0, 9], RATES), ax=given) is given
    drawn = [given, plots.paths(model.simulate([0, 9], RATES)), plots.waiting_times(model, RATES)]
    found = [{line.get_label()[0]: matplotlib.colors.to_hex(line.get_color()) for line in ax.lines} for ax in drawn]
    assert found[0] == found[1] == found[2] and found[0]["M"] != found[0]["A"]
    times, density = drawn[2].lines[0].get_data()
    assert density == pytest.approx(stats.gamma.pdf(times, 3, scale=1 / 0.12))


def test_graphs_have_a_node_for_each_state(examples):
    model = sojourn.load(examples / "tcell.sj")
    assert sum(text.get_bbox_patch() is not None for text in plots.hidden_layer(model).texts) == 3 + 8
    assert {"M", "A", "×2", "divide\n8 stages"} <= {text.get_text() for text in plots.network(model).texts}


def test_plots_of_a_selection_show_its_probabilities(ranking):
    assert [bar.get_width() for bar in plots.ranking(ranking).patches] == pytest.approx(ranking.probabilities[:12])
    cells = plots.heat_map(ranking, "m", "n").images[0].get_array()
    assert np.asarray(cells.sum(axis=1)) == pytest.approx([*ranking.marginals["n"].values()])
    assert len(plots.fit(ranking, "variance", variable="A").containers[0][0].get_xdata()) == 11
    assert plots.corner(ranking.best).shape == (2, 2)


def test_the_report_is_self_contained_and_escapes_text(ranking, tmp_path):
    page = BeautifulSoup(sojourn.report(ranking, tmp_path / "r.html").read_text(), "html.parser")
    assert not page.find_all(["script", "link"]) and HOSTILE in page.get_text()
    assert page.h2.get_text() == "Conclusion" and ranking.best.name in page.p.get_text()
    assert len(page.find_all("img")) == 7 and all(img["src"].startswith("data:") for img in page.find_all("img"))


def test_a_report_never_replaces_a_store(ranking, tmp_path):
    (tmp_path / "r.db").write_text("results")
    with pytest.raises(sojourn.SojournError, match="left as it is"):
        sojourn.report(ranking, tmp_path / "r.db")


@pytest.mark.parametrize(
    "line",
    [
        "compile tcell.sj",
        "simulate tcell.sj --times 0:9:4 --set d=0.1,l=0.1",
        "simulate tcell.sj --times 0:9:4 --set d=0.1,l=0.1 --method ssa --runs 30",
        "simulate tcell.sj --times 30 --set d=0.1,l=0.1 --method ssa --runs 3 --paths",
        "summarize tcell_counts.csv",
        "fit yeast.sj --data yeast.csv",
        "select tcell.sj --data tcell_counts.csv",
    ],
)
def test_commands_draw(line, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(examples)
    assert (
        not CliRunner()
        .invoke(app, [*line.split(), "--plot", str(tmp_path / "p.png")], catch_exceptions=False)
        .exit_code
    )
    assert pyplot.imread(tmp_path / "p.png").std() > 0.02
