import matplotlib
import numpy as np
import pytest
from bs4 import BeautifulSoup
from matplotlib import pyplot
from matplotlib.figure import Figure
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


@pytest.fixture
def saved_figures(monkeypatch):
    figures, save = [], Figure.savefig

    def remember(figure, *arguments, **options):
        figures.append(figure)
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", remember)
    return figures


def is_drawn(ax):
    """A panel that failed holds one message, and nothing else."""
    return ax.has_data() or len(ax.texts) > 1


@pytest.mark.parametrize(
    ("line", "panels"),
    [
        ("compile tcell.sj", 2),
        ("compile tcell.sj --set d=0.1,l=0.1", 3),
        ("simulate tcell.sj --times 0:9:4 --set d=0.1,l=0.1", 3),
        ("simulate tcell.sj --times 0:9:4 --set d=0.1,l=0.1 --method ssa --runs 30", 4),
        ("simulate tcell.sj --times 30 --set d=0.1,l=0.1 --method ssa --runs 3 --paths", 2),
        ("summarize tcell_counts.csv", 3),
        ("fit yeast.sj --data yeast.csv", 3),
        ("select tcell.sj --data tcell_counts.csv", 1),
    ],
)
def test_commands_draw_every_panel(line, panels, examples, tmp_path, monkeypatch, saved_figures):
    monkeypatch.chdir(examples)
    done = CliRunner().invoke(app, [*line.split(), "--plot", str(tmp_path / "p.png")], catch_exceptions=False)
    assert not done.exit_code and pyplot.imread(tmp_path / "p.png").std() > 0.02
    (figure,) = saved_figures
    assert [is_drawn(ax) for ax in figure.axes] == [True] * panels


def test_the_report_draws_every_panel(ranking, tmp_path, saved_figures):
    sojourn.report(ranking, tmp_path / "r.html")
    panels = [ax for figure in saved_figures for ax in figure.axes if ax.get_visible()]
    assert len(panels) > 15 and all(map(is_drawn, panels))


def test_a_panel_that_cannot_be_drawn_says_why():
    _, failed, waits = plots.model_figure(sojourn.parse("species X = 1\nX -> 0 @ erlang(1, 500)")).axes
    assert not is_drawn(failed) and "too large" in failed.texts[0].get_text() and is_drawn(waits)


def test_the_report_repeats_the_balance_and_colours_a_misfit(examples, tmp_path):
    space = sojourn.load_space(examples / "tcell_space.sj").where(n=1, m=1)
    sojourn.select(space, examples / "tcell_counts.csv", errors="independent", balance="path", out=tmp_path / "r.db")
    page = BeautifulSoup(sojourn.report(tmp_path / "r.db", tmp_path / "r.html").read_text(), "html.parser")
    assert "--errors independent --balance path" in page.get_text()
    assert "does not fit" in page.find(class_="bad").get_text() and not page.find(class_="good")
