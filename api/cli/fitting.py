"""Commands that take data."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ...base.errors import SojournError, SojournWarning
from ...base.options import CountOptions, LikelihoodOptions, OptimizerOptions, SamplerOptions
from . import flags
from .flags import (
    DataFiles,
    DataUnlessPetab,
    ErrorsFlag,
    JsonFlag,
    OutFlag,
    PlotFlag,
    ProblemFile,
    SetFlag,
    SheetFlag,
    WorkersFlag,
    with_option_flags,
)
from .inputs import load_inputs, missing
from .output import draw, print_and_draw, print_csv, print_result

if TYPE_CHECKING:
    import numpy as np

    from ..model import Model


@with_option_flags
def summarize(
    counts: Annotated[list[Path], Argument(metavar="COUNTS...", help="Files of counts.")],
    *,
    options: CountOptions,
    by: Annotated[list[str] | None, Option(metavar="COLUMN", help="A column that tells conditions apart.")] = None,
    sheet: SheetFlag = None,
    plot: PlotFlag = None,
) -> None:
    """Print the moments of counts, with their standard errors.

    \b
    Example: sojourn summarize counts.xlsx --fraction 0.2 > summary.csv
    """
    from ...inference.data import read_data, summarize

    summary = summarize(read_data(list(counts), sheet=sheet), by=by or (), **vars(options))
    print_csv(summary)
    draw(plot, lambda figures: figures.data_figure(summary))


def _parameter_table(path: Path, model: "Model") -> tuple[dict[str, "np.ndarray"], tuple[str, ...]]:
    """Its columns, and the names of those that are parameters."""
    from ...inference.data import read_table

    names = (*model.parameters, *model.fixed)
    table = read_table(path, names=names, keep_text=True)
    for name in model.parameters:
        if name not in table:
            raise SojournError(f"{path}: there is no column for the parameter '{name}'. Add one, or fix it with --set.")
    unused = [name for name, column in table.items() if name not in (*names, "loglik") and column.dtype == float]
    if unused:
        warnings.warn(f"{path}: not parameters, and only copied: {', '.join(unused)}.", SojournWarning, stacklevel=1)
    given = tuple(name for name in names if name in table)
    if not given:
        raise SojournError(f"{path}: no column is a parameter of {model.name}.")
    return table, given


def _nominal_table(nominal: dict[str, float] | None, model: "Model") -> tuple[dict[str, "np.ndarray"], tuple[str, ...]]:
    import numpy as np

    if nominal is None:
        raise missing("--params")
    for name in model.parameters:
        if name not in nominal:
            raise SojournError(f"'{name}' has no nominal value. Give it one, or a table of values with --params.")
    return {name: np.array([nominal[name]]) for name in model.parameters}, model.parameters


@with_option_flags
def loglik(
    model: ProblemFile,
    data: DataUnlessPetab = None,
    params: Annotated[
        Path | None,
        Option(metavar="FILE", help="A column for each estimated parameter. For PEtab, the nominal values by default."),
    ] = None,
    *,
    settings: SetFlag = None,
    sheet: SheetFlag = None,
    errors: ErrorsFlag = None,
    options: LikelihoodOptions,
    workers: WorkersFlag = None,
    plot: PlotFlag = None,
) -> None:
    """Add the log-likelihood to each row of a parameter table. A failed solve gives nan.

    \b
    Example: sojourn loglik tcell.sj --data counts.csv --params theta.csv
    """
    import numpy as np
    import pandas as pd

    from ...inference.calibration.calibrate import likelihood_of
    from ...inference.observations.comparison import Comparison
    from ...inference.observations.grouping import grouped_for, with_groups

    loaded, read, nominal = load_inputs(model, data, sheet, settings)
    loaded = with_groups(loaded, grouped_for([loaded], read))
    table, given = _parameter_table(params, loaded) if params else _nominal_table(nominal, loaded)
    likelihood = likelihood_of(loaded, Comparison(read, options), errors, given)
    vectors = np.column_stack([table[name] for name in given]) if given else np.empty((1, 0))
    frame = pd.DataFrame(table | {"loglik": likelihood.exact(vectors, workers, failed=np.nan)[:, 0]})
    print_csv(frame, missing="nan")
    if likelihood.failures:
        failed = f"{likelihood.failures:,} of {len(vectors):,} solves failed"
        warnings.warn(f"{failed}, and give nan: {likelihood.tally.report()}.", SojournWarning, stacklevel=1)
    draw(plot, lambda figures: figures.loglik_figure(frame[[*given, "loglik"]]))


@with_option_flags
def fit(
    model: ProblemFile,
    data: DataUnlessPetab = None,
    *,
    out: OutFlag = None,
    as_json: JsonFlag = False,
    settings: SetFlag = None,
    sheet: SheetFlag = None,
    errors: ErrorsFlag = None,
    options: LikelihoodOptions,
    sampling: SamplerOptions,
    plot: PlotFlag = None,
) -> None:
    """Estimate a model's parameters and its evidence.

    \b
    Example: sojourn fit tcell.sj --data counts.csv --out tcell.db --plot fit.png
    """
    flags.check_apart(out, plot)
    loaded, read, _ = load_inputs(model, data, sheet, settings)
    result = loaded.fit(read, out=out, progress=True, errors=errors, **vars(options), **vars(sampling))
    print_result(result, as_json, plot)


@with_option_flags
def optimize(
    model: ProblemFile,
    data: DataUnlessPetab = None,
    *,
    as_json: JsonFlag = False,
    settings: SetFlag = None,
    sheet: SheetFlag = None,
    errors: ErrorsFlag = None,
    options: LikelihoodOptions,
    searching: OptimizerOptions,
    plot: PlotFlag = None,
) -> None:
    """Find the best fit within the priors' bounds, and profile likelihoods.

    \b
    Example: sojourn optimize yeast.sj --data yeast.csv --profile all --plot profiles.png
    """
    loaded, read, _ = load_inputs(model, data, sheet, settings)
    profile = [name.strip() for names in searching.profile or () for name in names.split(",")]
    given = vars(options) | vars(searching) | {"profile": profile}
    print_and_draw(loaded.optimize(read, progress=True, errors=errors, **given), as_json, plot)


@with_option_flags
def select(
    models: Annotated[list[Path], Argument(metavar="MODEL_OR_SPACE...", help="Model files, with or without 'vary'.")],
    data: DataFiles,
    *,
    out: OutFlag = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    balance: Annotated[
        list[str] | None,
        Option(metavar="VAR", help="Give each value of this 'vary' variable, or each 'file', equal prior."),
    ] = None,
    as_json: JsonFlag = False,
    settings: SetFlag = None,
    sheet: SheetFlag = None,
    errors: ErrorsFlag = None,
    options: LikelihoodOptions,
    sampling: SamplerOptions,
    plot: PlotFlag = None,
) -> None:
    """Rank models by their evidence. With --out, the same command resumes after an interruption.

    \b
    Example: sojourn select lineages.sj --data counts.csv --out ranking.db --balance path
    """
    from ...inference.data import read_data
    from ..loading import choice, load_space
    from ..sweep import select

    flags.check_apart(out, plot)
    read = read_data(list(data), sheet=sheet)
    space = load_space(*models)
    given = flags.parse_pairs(settings, "--set")
    chosen = {name: choice(given.pop(name)) for name in space.variables if name in given}
    result = select(
        space.where(**chosen) if chosen else space,
        read,
        flags.parse_numbers(given),
        out=out,
        scheduler=scheduler,
        balance=balance,
        progress=True,
        errors=errors,
        **vars(options),
        **vars(sampling),
    )
    print_result(result, as_json, plot)
