"""Commands that need no data."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ...base.errors import SojournError, check_choice
from ...base.options import DEFAULT_CLOSURE
from . import flags
from .flags import (
    ClosureFlag,
    MeansOnlyFlag,
    MethodFlag,
    ModelFile,
    PlotFlag,
    ProblemFile,
    SeedFlag,
    SetFlag,
    TimesUnlessPetab,
    ToleranceFlag,
    WorkersFlag,
)
from .inputs import load_model, missing
from .output import draw, print_csv

ConcentrationsFlag = Annotated[bool, Option("--concentrations", help="For SBML: observe concentrations, not amounts.")]
_OPTIONS_OF = {
    "moments": {"closure", "means_only", "tolerance"},
    "ode": {"noise", "runs", "outputs", "hidden", "tolerance"},
    "ssa": {"runs", "initial", "outputs", "hidden", "max_events", "paths", "moments"},
}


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
    model: ProblemFile,
    times: TimesUnlessPetab = None,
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

    A PEtab problem gives the model's value for each measurement, or with --times the observables of each experiment.

    \b
    Example: sojourn simulate tcell.sj --times 0:48:25 --method ssa --runs 100 --set d=0.03,l=0.07
    """
    from ...base.progress import Reporter
    from ...compiler.files import is_petab
    from ...inference.data import read_table
    from ...simulation.build import default_method
    from ...simulation.trajectories import Trajectories

    options: dict[str, Any] = {
        "runs": runs,
        "initial": initial,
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
    if is_petab(model):
        others = {"method": method not in (None, "ode"), "params": params, "concentrations": concentrations}
        _check_for_petab([*given, *ssa_forms, *(name for name, value in others.items() if value)])
        _simulate_petab(model, times, settings, given, plot)
        return
    if times is None:
        raise missing("--times")
    loaded = load_model(model, settings, concentrations=concentrations)
    when = flags.parse_times(times)
    method = method or ("ode" if noise else default_method(loaded))
    _check_method(method, [*given, *ssa_forms])
    if initial:
        given["initial"] = read_table(initial, names=loaded.species)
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


def _check_for_petab(given: list[str]) -> None:
    for flag in (f"--{name.replace('_', '-')}" for name in given if name != "tolerance"):
        raise SojournError(f"{flag} does not go with a PEtab problem. Write its model out with 'sojourn convert'.")


def _simulate_petab(
    path: Path, times: str | None, settings: list[str] | None, options: dict[str, Any], plot: Path | None
) -> None:
    from ..petab_problem import load_petab

    when = None if times is None else flags.parse_times(times)
    values = flags.parse_numbers(flags.parse_pairs(settings, "--set"))
    problem = load_petab(path)
    print_csv(problem.simulate(when, values, **options))
    draw(plot, lambda figures: figures.experiments_figure(problem.simulate(when if times else problem.span, values)))


def _check_method(method: str, given: list[str]) -> None:
    check_choice(method, _OPTIONS_OF, "method")
    for name in given:
        if name not in _OPTIONS_OF[method]:
            fitting = " or ".join(other for other, names in _OPTIONS_OF.items() if name in names)
            raise SojournError(f"--{name.replace('_', '-')} goes with --method {fitting}, not {method}.")
    if "paths" in given and "moments" in given:
        raise SojournError("Choose either --paths or --moments.")


def convert(
    model: Annotated[Path, Argument(metavar="MODEL", help="An SBML .xml file, or a PEtab .yaml file.")],
    concentrations: ConcentrationsFlag = False,
    out: Annotated[Path | None, Option(metavar="FOLDER", help="For a PEtab problem's files.  [default: .]")] = None,
) -> None:
    """Print an SBML model as .sj text, or write a PEtab problem as a .sj file and a .csv file.

    \b
    Example: sojourn convert model.xml > model.sj
    """
    from ...compiler.files import convert, is_petab

    if is_petab(model):
        from ..petab_problem import load_petab

        if concentrations:
            raise SojournError("--concentrations does not go with a PEtab problem, which has its own observables.")
        print(*load_petab(model).write(out or "."), sep="\n")
    elif out:
        raise SojournError("--out goes with a PEtab problem. For SBML, send the text to a file with '>'.")
    else:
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
