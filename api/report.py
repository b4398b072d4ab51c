"""One self-contained HTML page on a fit or a selection."""

import base64
import io
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from matplotlib.figure import Figure

from ..base.display import Table
from ..base.errors import SojournError
from ..base.files import refuse_a_database, replacing
from ..base.options import SamplerOptions, changed_options
from ..compiler.files import CONVERTED
from ..inference.data.sources import file_and_sheet
from ..inference.spaces.database import Location
from ..inference.spaces.store import current_versions
from ..templates import render
from .fit import Fit
from .from_store import load_result
from .model import Model
from .plots import figures
from .selection import Selection

SHOWN_MODELS = 25
SHOWN_FILES = 5
_BANDS = (
    "Points are the data. The shades hold the curve with probability 50, 75 and 95%, and the dashes hold 95% of new "
    "measurements. Residuals should scatter about zero, mostly within the grey stripe."
)


def report(result: Fit[Model] | Selection | Location, out: Location = "report.html") -> Path:
    """Write the page for a fit, a selection or the path of a result store."""
    if not isinstance(result, Fit | Selection):
        result = load_result(result)
    path = Path(out)
    refuse_a_database(path)
    if path.suffix.lower() not in (".html", ".htm") and path.is_file() and path.stat().st_size:
        raise SojournError(f"{out} exists and is not a page, so it is left as it is. Give a name that ends in .html.")
    selection = result if isinstance(result, Selection) else None
    fits, _ = result.weighted_fits()
    best = result.best
    sources = {fit.model.source.file: fit.model.text for fit in fits}
    page = render(
        "report.html.jinja",
        title=f"Ranking of {len(fits):,} models" if selection else f"Fit of {best.name}",
        best=best,
        description=best.observations.description,
        selection=selection,
        warnings=result.warnings,
        ranking=selection and selection.table(SHOWN_MODELS),
        failures=selection and selection.failure_table(SHOWN_MODELS),
        figures={name: (_encoded(figure), caption) for name, figure, caption in _figures(result) if figure.axes},
        sources=[*sources.items()][:SHOWN_FILES],
        more_sources=max(len(sources) - SHOWN_FILES, 0),
        recipe=_recipe(best, selection, list(sources)),
    )
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")
    return path


def _encoded(figure: Figure) -> tuple[str, float]:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None})
    return base64.b64encode(buffer.getvalue()).decode(), figure.get_figwidth()


def _figures(result: Fit[Model] | Selection) -> Iterator[tuple[str, Figure, str]]:
    best = result.best
    averaged = " The bands average over the models by their probabilities." if isinstance(result, Selection) else ""
    if isinstance(result, Selection):
        yield "ranking", figures.selection_figure(result), "Error bars come from the errors of the evidences."
        yield "marginals", figures.marginal_figure(result), "The probability of each choice, summed over the others."
    yield "fit", figures.fit_figure(result), _BANDS + averaged
    yield "waits", figures.wait_figure(result), "How long an individual stays, with 50, 75 and 95% bands." + averaged
    if best.parameters:
        yield "priors", figures.prior_figure(best), "A posterior that looks like its prior has learnt little."
    if len(best.parameters) > 1:
        yield "corner", figures.corner_figure(best), "Pairs of parameters, with their 50, 75 and 95% regions."
    if best.divergences is not None:
        yield "sampler", figures.sampler_figure(best), "The chains should overlap, with no drift."
    elif best.read_draws().nested_run:
        yield "sampler", figures.sampler_figure(best), "The evidence should level off near the reported value."
    if best.model.layer().network.channels:
        yield (
            "model",
            figures.model_figure(best.model, best.model.of_groups(best.best_fit)),
            "The model at its best fit.",
        )


def _command(best: Fit[Model], selection: Selection | None, files: list[str]) -> str:
    """The one that gives the same result again."""
    words = ["sojourn", "select" if selection else "fit", *(file.removesuffix(CONVERTED) for file in files)]
    sampling = SamplerOptions(seed=best.seed, sampler=best.sampler, draws=best.findings.draws)
    tables = [file_and_sheet(s.source) for s in best.comparison.data.sheets if not s.source.endswith(CONVERTED)]
    sheets = list({sheet for _, sheet in tables if sheet})
    models = [fit.model for fit in selection or [best]]
    shared_choices = {
        name: value
        for name, value in best.model.choices.items()
        if all(model.choices.get(name) == value for model in models)
    }
    given = {
        "data": [file for file, _ in tables],
        "sheet": sheets if len(sheets) == 1 else [],
        "set": {name: value for model in models for name, value in model.overrides} | shared_choices,
        **changed_options(sampling),
        **changed_options(best.comparison.options),
        "errors": best.observations.description.errors_option or [],
        "balance": list(selection.model_prior.balance) if selection else [],
    }
    for name, value in given.items():
        words += _words(f"--{name.replace('_', '-')}", value)
    return shlex.join(words)


def _words(flag: str, value: object) -> list[str]:
    if isinstance(value, Mapping):
        value = [f"{name}={item}" for name, item in value.items()]
    if isinstance(value, list):
        return [word for item in value for word in (flag, str(item))]
    return [flag] if value is True else [flag, str(value)]


def _recipe(best: Fit[Model], selection: Selection | None, files: list[str]) -> Table:
    """What it takes to get the same result again."""
    data = best.comparison.data
    sources = ", ".join(sheet.source for sheet in data.sheets)
    rows = [
        ["command", _command(best, selection, files)],
        ["data", f"{sources}: {best.findings.data_points:,} values, hash {data.digest[:16]}"],
    ]
    if selection:
        rows.append(["model prior", str(selection.model_prior)])
    for versions in best.stored_versions or [current_versions()]:
        rows.append(["versions", ", ".join(f"{name} {number}" for name, number in versions.items())])
    return Table(["", ""], rows, left=2)
