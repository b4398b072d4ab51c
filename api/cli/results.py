"""Commands that read a result store."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ...base.errors import SojournError, check_choice
from . import options
from .options import Json, Plot, Seed, Settings, StoreFile, Times
from .output import draw, print_csv, print_result

Member = Annotated[str | None, Option("--model", metavar="NAME", help="One model of a selection, by name, or 'best'.")]


def _load(path: Path, member: str | None) -> Any:
    from ..selection import Selection
    from ..stored import load_result

    result = load_result(path)
    if member is None or not isinstance(result, Selection):
        return result
    try:
        return result[member]
    except KeyError as error:
        if member == "best":
            return result.best
        raise SojournError(f"{path}: {error.args[0]}") from None


def show(path: StoreFile, model: Member = None, as_json: Json = False, plot: Plot = None) -> None:
    """Print a stored fit or ranking again.

    \b
    Example: sojourn show ranking.db --model best
    """
    result = _load(path, model)
    print_result(result, as_json)
    draw(plot, "selection_figure" if hasattr(result, "fits") else "fit_figure", result)


def predict(
    path: StoreFile,
    times: Times,
    settings: Settings = None,
    prior: Annotated[bool, Option("--prior", help="Draw the parameters from their priors.")] = False,
    model: Member = None,
    seed: Seed = None,
    plot: Plot = None,
) -> None:
    """Print the 50, 75 and 95% bands of a stored fit or ranking. A ranking gives its model average.

    \b
    Example: sojourn predict ranking.db --times 0:72:37 --plot bands.png
    """
    params = options.numbers(options.pairs(settings, "--set"))
    bands = _load(path, model).predict(options.times(times), params, prior=prior, seed=seed)
    print_csv(bands)
    draw(plot, "bands_figure", bands)


def export(
    path: StoreFile,
    what: Annotated[
        str, Option(metavar="table|draws|rates", help="'table' is the ranking, or a fit's summary.")
    ] = "table",
    model: Member = None,
    seed: Seed = None,
) -> None:
    """Print a stored ranking, summary, draws or rates as CSV.

    \b
    Example: sojourn export ranking.db --what draws > draws.csv
    """
    check_choice(what, ("table", "draws", "rates"), "--what")
    result = _load(path, model)
    if what == "table":
        print_csv(result.to_frame() if hasattr(result, "fits") else result.summary().reset_index())
    else:
        print_csv(result.draws(seed=seed) if what == "draws" else result.rates(seed=seed).reset_index())


def report(
    path: StoreFile,
    out: Annotated[Path, Option(metavar="FILE", callback=options.writable, help="The page.")] = Path("report.html"),
    model: Member = None,
) -> None:
    """Write one self-contained HTML page on a stored fit or ranking.

    \b
    Example: sojourn report ranking.db --out report.html
    """
    from ..report import report

    report(_load(path, model), out)
    print(out)
