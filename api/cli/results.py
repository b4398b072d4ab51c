"""Commands that read a result store."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ...base.display import Card, Table, counted
from ...base.errors import SojournError, check_choice
from ...base.export import to_json
from . import flags
from .flags import JsonFlag, PlotFlag, SeedFlag, SetFlag, StoreFile, TimesFlag
from .output import draw, print_csv, print_result

if TYPE_CHECKING:
    from ..fit import Fit
    from ..model import Model
    from ..selection import Selection

ModelFlag = Annotated[
    str | None,
    Option("--model", metavar="NAME", help="One model of a selection, by name, or 'best'; or an earlier fit."),
]


def _load(path: Path, member: str | None) -> "Fit[Model] | Selection":
    from ..from_store import earlier_fits, load_result
    from ..selection import Selection

    if member and member.endswith(")"):
        for fit in earlier_fits(path):
            if fit.name == member:
                return fit
    result = load_result(path)
    if member is None or not isinstance(result, Selection):
        return result
    try:
        return result[member]
    except KeyError as error:
        if member == "best":
            return result.best
        raise SojournError(f"{path}: {error.args[0]}") from None


def show(
    path: StoreFile,
    model: ModelFlag = None,
    earlier: Annotated[bool, Option("--earlier", help="List the fits that are no longer ranked.")] = False,
    as_json: JsonFlag = False,
    plot: PlotFlag = None,
) -> None:
    """Print a stored fit or ranking again.

    \b
    Example: sojourn show ranking.db --model best
    """
    if earlier:
        _print_earlier(path, as_json)
    else:
        print_result(_load(path, model), as_json, plot)


def _print_earlier(path: Path, as_json: bool) -> None:
    from ..from_store import earlier_fits

    fits = earlier_fits(path)
    if as_json:
        print(to_json([fit.to_dict(in_full=False) for fit in fits]))
        return
    rows = [
        [fit.name, fit.sampler, fit.errors.digest, "" if fit.log_evidence is None else f"{fit.log_evidence:.2f}"]
        for fit in fits
    ]
    tables = [Table(["name, for --model", "sampler", "errors", "ln Z"], rows, left=3)] if fits else []
    notes = ["Evidences are comparable only under the same errors."] if fits else []
    print(Card(f"{path} holds {counted(len(fits), 'earlier fit')}", {}, tables, notes).text())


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

    --set also picks a group, as in mouse=m3, or a new one: mouse=new.

    \b
    Example: sojourn predict ranking.db --times 0:72:37 --plot bands.png
    """
    given = flags.parse_pairs(settings, "--set")
    when = flags.parse_times(times)
    result = _load(path, model)
    groups = {column: given.pop(column) for column in result.best.comparison.data.columns if column in given}
    bands = result.predict(when, {**groups, **flags.parse_numbers(given)}, prior=prior, seed=seed)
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
