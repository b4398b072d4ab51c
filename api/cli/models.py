"""Commands that need no data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ...base.errors import SojournError, check_choice
from ...base.options import DEFAULT_CLOSURE
from . import flags
from .flags import (
    ClosureFlag,
    MeansOnlyFlag,
    MethodFlag,
    ModelFile,
    PlotFlag,
    SeedFlag,
    SetFlag,
    TimesFlag,
    ToleranceFlag,
    WorkersFlag,
)
from .output import draw, print_csv

if TYPE_CHECKING:
    from ..model import Model

ConcentrationsFlag = Annotated[bool, Option("--concentrations", help="For SBML: observe concentrations, not amounts.")]
_OPTIONS_OF = {
    "moments": {"closure", "means_only", "tolerance"},
    "ode": {"noise", "runs", "outputs", "hidden", "tolerance"},
    "ssa": {"runs", "initial", "outputs", "hidden", "max_events", "paths", "moments"},
}


def load_model(path: Path, settings: list[str] | None, *, concentrations: bool = False) -> "Model":
    from ..loading import load_with

    model, rest = load_with(path, flags.parse_pairs(settings, "--set"), concentrations=concentrations)
    return model.with_params(flags.parse_numbers(rest))


def compile(
    model: ModelFile,
    emit: Annotated[str | None, Option(metavar="source|equations|latex", help="Print this, not the sizes.")] = None,
    method: MethodFlag = None,
    settings: SetFlag = None,
    closure: ClosureFlag = DEFAULT_CLOSURE,
    plot: PlotFlag = None,
) -> None:
    """Build a model's kernels; show its sizes and waiting times.

    \b
    Example: sojourn compile tcell.sj --set d=0.03 --set l=0.07 --plot network.png
    """
    if emit is not None:
        check_choice(emit, ("source", "equations", "latex"), "--emit")
    loaded = load_model(model, settings)
    build = loaded.compile(method=method, closure=closure)
    print(getattr(build, emit) if emit else build)
    draw(plot, lambda figures: figures.model_figure(loaded))


def simulate(
    model: ModelFile,
    times: TimesFlag,
    method: MethodFlag = None,
    runs: Annotated[int | None, Option(metavar="N", help="Gillespie runs, or replicates of --noise.")] = None,
    settings: SetFlag = None,
    params: Annotated[
        Path | None, Option(metavar="FILE", help="A table with a row of parameters for each run.")
    ] = None,
    initial: Annotated[Path | None, Option(metavar="FILE", help="A table with a row of counts for each run.")] = None,
    noise: Annotated[bool, Option("--noise", help="Add the model's measurement noise.")] = False,
    paths: Annotated[bool, Option("--paths", help="Give every event up to the last time.")] = False,
    moments: Annotated[bool, Option("--moments", help="Keep only the sample moments of the runs.")] = False,
    hidden: Annotated[bool, Option("--hidden", help="Give the hidden states too.")] = False,
    outputs: Annotated[str | None, Option(metavar="NAMES", help="Give these, not the observables: X,Y.")] = None,
    concentrations: ConcentrationsFlag = False,
    means_only: MeansOnlyFlag = False,
    closure: ClosureFlag = DEFAULT_CLOSURE,
    tolerance: ToleranceFlag = None,
    max_events: Annotated[float | None, Option(metavar="N", help="The limit for one run.  [default: 2e9]")] = None,
    seed: SeedFlag = None,
    workers: WorkersFlag = None,
    plot: PlotFlag = None,
) -> None:
    """Print moments, a deterministic solution or Gillespie runs.

    \b
    Example: sojourn simulate tcell.sj --times 0:48:25 --method ssa --runs 100 --set d=0.03,l=0.07
    """
    from ...base.progress import Reporter
    from ...inference.data import read_table
    from ...simulation.build import default_method
    from ...simulation.trajectories import Trajectories

    loaded = load_model(model, settings, concentrations=concentrations)
    when = flags.parse_times(times)
    method = method or ("ode" if noise else default_method(loaded))
    options: dict[str, Any] = {
        "runs": runs,
        "initial": initial and read_table(initial, names=loaded.species),
        "outputs": outputs and [name.strip() for name in outputs.split(",")],
        "closure": None if closure == DEFAULT_CLOSURE else closure,
        "tolerance": tolerance,
        "max_events": max_events,
        "noise": noise,
        "hidden": hidden,
        "means_only": means_only,
    }
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    ssa_forms = [name for name, is_chosen in (("paths", paths), ("moments", moments)) if is_chosen]
    _check_method(method, [*given, *ssa_forms])
    table = None if params is None else read_table(params, names=(*loaded.parameters, *loaded.fixed))
    with Reporter(None).task(f"Simulating {loaded.name}"):
        if method == "moments":
            result = loaded.moments(when, table, workers=workers, **given)
        elif method == "ode":
            result = loaded.solve(when, table, seed=seed, workers=workers, **given)
        elif paths:
            result = loaded.simulate_paths(when.max(), table, seed=seed, workers=workers, **given)
        elif moments:
            result = loaded.simulate_moments(when, table, seed=seed, workers=workers, **given)
        else:
            result = loaded.simulate(when, table, seed=seed, workers=workers, **given)
    print_csv(result.to_frame() if isinstance(result, Trajectories) else result)
    draw(plot, lambda figures: figures.simulation_figure(result))


def _check_method(method: str, given: list[str]) -> None:
    check_choice(method, _OPTIONS_OF, "method")
    for name in given:
        if name not in _OPTIONS_OF[method]:
            fitting = " or ".join(other for other, names in _OPTIONS_OF.items() if name in names)
            raise SojournError(f"--{name.replace('_', '-')} goes with --method {fitting}, not {method}.")
    if "paths" in given and "moments" in given:
        raise SojournError("Choose either --paths or --moments.")


def convert(model: ModelFile, concentrations: ConcentrationsFlag = False) -> None:
    """Print an SBML model as .sj text, to which you can add priors.

    \b
    Example: sojourn convert model.xml > model.sj
    """
    from ...compiler.files import convert

    print(convert(model, concentrations=concentrations).rstrip("\n"))


def cache(clear: Annotated[bool, Option("--clear", help="Remove every kernel.")] = False) -> None:
    """Show where compiled kernels are kept. SOJOURN_CACHE_DIR moves them.

    \b
    Example: sojourn cache --clear
    """
    from ...runtime import cache

    if clear:
        cache.clear()
    sizes = [path.stat().st_size for path in cache.entries()]
    print(f"{cache.cache_folder()}\n{len(sizes):,} kernels, {sum(sizes) / 1e6:.2f} MB")
