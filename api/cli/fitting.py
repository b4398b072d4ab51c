"""Commands that take data."""

import warnings
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ...base.errors import SojournError, SojournWarning
from . import options
from .models import load_model
from .options import (
    Closure,
    DataFiles,
    Draws,
    Errors,
    Fractions,
    Json,
    MeansOnly,
    MinError,
    ModelFile,
    Out,
    Plot,
    Sampler,
    Seed,
    Settings,
    Sheet,
    Tolerance,
    Workers,
)
from .output import draw, print_csv, print_result


def _scoring(given: dict[str, Any]) -> dict[str, Any]:
    """The data and the likelihood's options, from a command's arguments."""
    from ...inference.data import read_data

    plain = {name: given[name] for name in ("errors", "min_error", "means_only", "closure", "tolerance")}
    return plain | {
        "data": read_data(given["data"], sheet=given["sheet"]),
        "fraction": options.fraction(given["fraction"]),
    }


def summarize(
    counts: Annotated[list[Path], Argument(metavar="COUNTS...", help="Files of counts.")],
    fraction: Fractions = None,
    min_error: MinError = None,
    means_only: MeansOnly = False,
    by: Annotated[list[str] | None, Option(metavar="COLUMN", help="A column that tells conditions apart.")] = None,
    sheet: Sheet = None,
    plot: Plot = None,
) -> None:
    """Print the moments of counts, with their standard errors.

    \b
    Example: sojourn summarize counts.xlsx --fraction 0.2 > summary.csv
    """
    from ...inference.data import read_data, summarize

    data, shares = read_data(list(counts), sheet=sheet), options.fraction(fraction)
    summary = summarize(data, fraction=shares, min_error=min_error, means_only=means_only, by=by or ())
    print_csv(summary)
    draw(plot, "data_figure", summary)


def loglik(
    model: ModelFile,
    data: DataFiles,
    params: Annotated[Path, Option(metavar="FILE", help="A table with a column for each estimated parameter.")],
    settings: Settings = None,
    errors: Errors = None,
    fraction: Fractions = None,
    min_error: MinError = None,
    means_only: MeansOnly = False,
    sheet: Sheet = None,
    closure: Closure = "normal",
    tolerance: Tolerance = None,
    workers: Workers = None,
    plot: Plot = None,
) -> None:
    """Add the log-likelihood to each row of a parameter table. A failed solve gives nan.

    \b
    Example: sojourn loglik tcell.sj --data counts.csv --params theta.csv
    """
    scoring = _scoring(locals())
    import numpy as np
    import pandas as pd

    from ...inference.data import read_table
    from ...inference.likelihood.comparison import Scoring
    from ...inference.likelihood.function import Likelihood

    loaded = load_model(model, settings)
    names = (*loaded.parameters, *loaded.fixed)
    table = read_table(params, names=names, keep_text=True)
    for name in (name for name in loaded.parameters if name not in table):
        raise SojournError(f"{params}: there is no column for the parameter '{name}'. Add one, or fix it with --set.")
    if unused := [name for name, column in table.items() if name not in (*names, "loglik") and column.dtype == float]:
        warnings.warn(f"{params}: not parameters, and only copied: {', '.join(unused)}.", SojournWarning, stacklevel=1)
    inputs = tuple(name for name in names if name in table)
    if not inputs:
        raise SojournError(f"{params}: no column is a parameter of {loaded.name}.")
    likelihood = Likelihood(loaded, Scoring.of(**scoring).calibrated([loaded]), inputs)
    vectors = np.column_stack([table[name] for name in inputs])
    frame = pd.DataFrame(table | {"loglik": likelihood.exact(vectors, workers, failed=np.nan)[:, 0]})
    print_csv(frame, missing="nan")
    if likelihood.failures:
        message = (
            f"{likelihood.failures:,} of {len(vectors):,} solves failed, and give nan: {likelihood.tally.report()}."
        )
        warnings.warn(message, SojournWarning, stacklevel=1)
    draw(plot, "loglik_figure", frame[[*inputs, "loglik"]])


def fit(
    model: ModelFile,
    data: DataFiles,
    sampler: Sampler = "nested",
    errors: Errors = None,
    out: Out = None,
    as_json: Json = False,
    settings: Settings = None,
    fraction: Fractions = None,
    min_error: MinError = None,
    means_only: MeansOnly = False,
    sheet: Sheet = None,
    draws: Draws = None,
    closure: Closure = "normal",
    tolerance: Tolerance = None,
    seed: Seed = None,
    workers: Workers = None,
    plot: Plot = None,
) -> None:
    """Estimate a model's parameters and its evidence.

    \b
    Example: sojourn fit tcell.sj --data counts.csv --out tcell.db --plot fit.png
    """
    scoring = _scoring(locals())
    loaded = load_model(model, settings)
    result = loaded.fit(sampler=sampler, seed=seed, draws=draws, workers=workers, out=out, progress=True, **scoring)
    print_result(result, as_json)
    draw(plot, "fit_figure", result)


def select(
    models: Annotated[list[Path], Argument(metavar="MODEL_OR_SPACE...", help="Model files, with or without 'vary'.")],
    data: DataFiles,
    out: Out = None,
    workers: Workers = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    balance: Annotated[
        list[str] | None,
        Option(metavar="VAR", help="Give each value of this 'vary' variable, or each 'file', equal prior."),
    ] = None,
    as_json: Json = False,
    sampler: Sampler = "nested",
    errors: Errors = None,
    settings: Settings = None,
    fraction: Fractions = None,
    min_error: MinError = None,
    means_only: MeansOnly = False,
    sheet: Sheet = None,
    draws: Draws = None,
    closure: Closure = "normal",
    tolerance: Tolerance = None,
    seed: Seed = None,
    plot: Plot = None,
) -> None:
    """Rank models by their evidence. With --out, the same command resumes after an interruption.

    \b
    Example: sojourn select lineages.sj --data counts.csv --out ranking.db --balance path
    """
    scoring = _scoring(locals())
    from ..jobs import select
    from ..loading import choice, load_space

    space, given = load_space(*models), options.pairs(settings, "--set")
    if chosen := {name: choice(given.pop(name)) for name in space.variables if name in given}:
        space = space.where(**chosen)
    how = {"sampler": sampler, "draws": draws, "seed": seed, "workers": workers, "scheduler": scheduler}
    result = select(space, params=options.numbers(given), out=out, balance=balance, progress=True, **how, **scoring)  # type: ignore[arg-type]
    print_result(result, as_json)
    draw(plot, "selection_figure", result)
