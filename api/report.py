"""One self-contained HTML page on a fit or a selection."""

import base64
import io
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ..base.display import Table
from ..base.errors import SojournError
from ..inference.spaces.store import Location, StoredArrays, versions
from ..templates import render
from .fit import Fit
from .plots import figures
from .selection import Selection
from .stored import load_result

SHOWN_MODELS, SHOWN_FILES = 25, 5
_BANDS = (
    "Points are the data. The shades hold the curve with probability 50, 75 and 95%, and the dashes hold 95% of new "
    "measurements. Residuals should scatter about zero, mostly within the grey stripe."
)


def report(result: Fit | Selection | Location, out: Location = "report.html") -> Path:
    """Write the page for a fit, a selection or the path of a result store."""
    result, path = result if isinstance(result, Fit | Selection) else load_result(result), Path(out)
    if path.suffix.lower() not in (".html", ".htm") and path.is_file() and path.stat().st_size:
        raise SojournError(f"{out} exists and is not a page, so it is left as it is. Give a name that ends in .html.")
    selection = result if isinstance(result, Selection) else None
    fits = result.weighted_fits()[0]
    best, sources = fits[0], {fit.model.source.file: fit.model.text for fit in fits}
    page = render(
        "report.html.jinja",
        title=f"Ranking of {len(fits):,} models" if selection else f"Fit of {best.name}",
        best=best,
        selection=selection,
        warnings=result.warnings,
        ranking=selection and selection.table(SHOWN_MODELS),
        failures=selection and selection.failure_table(SHOWN_MODELS),
        figures={name: (_encoded(figure), caption) for name, figure, caption in _figures(result) if figure.axes},
        sources=[*sources.items()][:SHOWN_FILES],
        more_sources=max(len(sources) - SHOWN_FILES, 0),
        recipe=_recipe(best, selection, list(sources)),
    )
    path.write_text(page, encoding="utf-8")
    return path


def _encoded(figure: Figure) -> tuple[str, float]:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None})
    return base64.b64encode(buffer.getvalue()).decode(), figure.get_figwidth()


def _figures(result: Fit | Selection) -> Iterator[tuple[str, Figure, str]]:
    best = result.weighted_fits()[0][0]
    averaged = " The bands average over the models by their probabilities." * isinstance(result, Selection)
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
    elif "nested_z" in best.arrays:
        yield "sampler", figures.sampler_figure(best), "The evidence should level off near the reported value."
    if best.model.layer().network.channels:
        yield "model", figures.model_figure(best.model, best.best_fit), "The model at its best fit."


def _recipe(best: Fit, selection: Selection | None, files: list[str]) -> Table:
    """What it takes to get the same result again."""
    scoring, names = best.scoring, [sheet.source for sheet in best.scoring.data.sheets]
    options: dict[str, Any] = {"data": names, "set": dict(best.model.overrides), "seed": best.seed}
    options["set"] |= {} if selection else best.model.choices
    options |= {"sampler": best.sampler, "draws": best.findings.draws, **scoring.options}
    options["errors"] = None if best.model.is_noisy else best.errors.name
    if selection and selection.model_prior.startswith("equal for each "):
        options["balance"] = selection.model_prior.removeprefix("equal for each ").split(" and ")
    words = ["sojourn", "select" if selection else "fit", *(file.removesuffix(" (converted)") for file in files)]
    for name, value in options.items():
        values = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else value
        for item in values if isinstance(values, list) else [values]:
            if item is not None and item is not False and item not in ("nested", "normal"):
                words += [f"--{name.replace('_', '-')}", *[str(item)] * (item is not True)]
    used = best.arrays.store.versions() if isinstance(best.arrays, StoredArrays) else [versions()]
    rows = [
        ["command", shlex.join(words)],
        ["data", f"{', '.join(names)}: {best.findings.data_points:,} values, hash {scoring.data.digest[:16]}"],
        *[["model prior", selection.model_prior if selection else ""]] * bool(selection),
        *(["versions", ", ".join(f"{name} {number}" for name, number in found.items())] for found in used),
    ]
    return Table(["", ""], rows, left=2)
