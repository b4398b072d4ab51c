"""Commands that read a result store."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ...base.errors import SojournError, check_choice
from . import flags
from .flags import JsonFlag, PlotFlag, SeedFlag, SetFlag, StoreFile, TimesFlag
from .output import draw, print_csv, print_result

if TYPE_CHECKING:
    from ..fit import Fit
    from ..model import Model
    from ..selection import Selection

ModelFlag = Annotated[
    str | None, Option("--model", metavar="NAME", help="One model of a selection, by name, or 'best'.")
]


def _load(path: Path, member: str | None) -> "Fit[Model] | Selection":
    from ..from_store import load_result
    from ..selection import Selection

    result = load_result(path)
    if member is None or not isinstance(result, Selection):
        return result
    try:
        return result[member]
    except KeyError as error:
        if member == "best":
            return result.best
        raise SojournError(f"{path}: {error.args[0]}") from None


def show(path: StoreFile, model: ModelFlag = None, as_json: JsonFlag = False, plot: PlotFlag = None) -> None:
    """Print a stored fit or ranking again.

    \b
    Example: sojourn show ranking.db --model best
    """
    print_result(_load(path, model), as_json, plot)


def predict(
    path: StoreFile,
    times: TimesFlag,
    settings: SetFlag = None,
    prior: Annotated[bool, Option("--prior", help="Draw the parameters from their priors.")] = False,
    model: ModelFlag = None,
    seed: SeedFlag = None,
    plot: PlotFlag = None,
) -> None:
    """Print the 50, 75 and 95% bands of a stored fit or ranking. A ranking gives its model average.

    \b
    Example: sojourn predict ranking.db --times 0:72:37 --plot bands.png
    """
    params = flags.parse_numbers(flags.parse_pairs(settings, "--set"))
    bands = _load(path, model).predict(flags.parse_times(times), params, prior=prior, seed=seed)
    print_csv(bands)
    draw(plot, lambda figures: figures.bands_figure(bands))


def export(
    path: StoreFile,
    what: Annotated[
        str, Option(metavar="table|draws|rates", help="'table' is the ranking, or a fit's summary.")
    ] = "table",
    model: ModelFlag = None,
    seed: SeedFlag = None,
) -> None:
    """Print a stored ranking, summary, draws or rates as CSV.

    \b
    Example: sojourn export ranking.db --what draws > draws.csv
    """
    from ..selection import Selection

    check_choice(what, ("table", "draws", "rates"), "--what")
    result = _load(path, model)
    if what == "table":
        print_csv(result.to_frame() if isinstance(result, Selection) else result.summary().reset_index())
    else:
        print_csv(result.draws(seed=seed) if what == "draws" else result.rates(seed=seed).reset_index())


def report(
    path: StoreFile,
    out: Annotated[Path, Option(metavar="FILE", callback=flags.writable, help="The page.")] = Path("report.html"),
    model: ModelFlag = None,
) -> None:
    """Write one self-contained HTML page on a stored fit or ranking.

    \b
    Example: sojourn report ranking.db --out report.html
    """
    from ..report import report

    report(_load(path, model), out)
    print(out)
