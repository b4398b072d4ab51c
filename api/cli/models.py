"""Commands that need no data."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ...base.errors import SojournError, check_choice
from . import options
from .options import Closure, MeansOnly, Method, ModelFile, Plot, Seed, Settings, Times, Tolerance, Workers
from .output import draw, print_csv

_OPTIONS_OF = {
    "moments": {"closure", "means_only", "tolerance"},
    "ode": {"noise", "runs", "outputs", "hidden", "tolerance"},
    "ssa": {"runs", "initial", "outputs", "hidden", "max_events", "paths", "moments"},
}


def load_model(path: Path, settings: list[str] | None) -> Any:
    from ..loading import load_with

    model, rest = load_with(path, options.pairs(settings, "--set"))
    return model.with_params(options.numbers(rest))


def compile(
    model: ModelFile,
    emit: Annotated[str | None, Option(metavar="source|equations|latex", help="Print this, not the sizes.")] = None,
    method: Method = None,
    settings: Settings = None,
    closure: Closure = "normal",
    plot: Plot = None,
) -> None:
    """Build a model's kernels; show its sizes and waiting times.

    \b
    Example: sojourn compile tcell.sj --set d=0.03 --set l=0.07 --plot network.png
    """
    if emit is not None:
        check_choice(emit, ("source", "equations", "latex"), "--emit")
    build = load_model(model, settings).compile(method=method, closure=closure)
    print(getattr(build, emit) if emit else build)
    draw(plot, "model_figure", build.model)


def simulate(
    model: ModelFile,
    times: Times,
    method: Method = None,
    runs: Annotated[int | None, Option(metavar="N", help="Gillespie runs, or replicates of --noise.")] = None,
    settings: Settings = None,
    params: Annotated[
        Path | None, Option(metavar="FILE", help="A table with a row of parameters for each run.")
    ] = None,
    initial: Annotated[Path | None, Option(metavar="FILE", help="A table with a row of counts for each run.")] = None,
    noise: Annotated[bool, Option("--noise", help="Add the model's measurement noise.")] = False,
    paths: Annotated[bool, Option("--paths", help="Give every event up to the last time.")] = False,
    moments: Annotated[bool, Option("--moments", help="Keep only the sample moments of the runs.")] = False,
    hidden: Annotated[bool, Option("--hidden", help="Give the hidden states too.")] = False,
    outputs: Annotated[str | None, Option(metavar="NAMES", help="Give these, not the observables: X,Y.")] = None,
    means_only: MeansOnly = False,
    closure: Closure = "normal",
    tolerance: Tolerance = None,
    max_events: Annotated[float | None, Option(metavar="N", help="The limit for one run.  [default: 2e9]")] = None,
    seed: Seed = None,
    workers: Workers = None,
    plot: Plot = None,
) -> None:
    """Print moments, a deterministic solution or Gillespie runs.

    \b
    Example: sojourn simulate tcell.sj --times 0:48:25 --method ssa --runs 100 --set d=0.03,l=0.07
    """
    from ...base.progress import Reporter
    from ...inference.data import read_table

    loaded, when = load_model(model, settings), options.times(times)
    method = method or ("ode" if noise else loaded.default_method)
    check_choice(method, _OPTIONS_OF, "method")
    flags = {"noise": noise, "paths": paths, "moments": moments, "hidden": hidden, "means_only": means_only}
    given: dict[str, Any] = {
        "runs": runs,
        "initial": initial and read_table(initial, names=loaded.species),
        "outputs": outputs and [name.strip() for name in outputs.split(",")],
        "closure": None if closure == "normal" else closure,
        "tolerance": tolerance,
        "max_events": max_events,
    }
    given = {name: value for name, value in given.items() if value is not None} | {k: v for k, v in flags.items() if v}
    for name in given.keys() - _OPTIONS_OF[method]:
        fitting = " or ".join(other for other, names in _OPTIONS_OF.items() if name in names)
        raise SojournError(f"--{name.replace('_', '-')} goes with --method {fitting}, not {method}.")
    if paths and moments:
        raise SojournError("Choose either --paths or --moments.")
    if method != "moments":
        given["seed"] = seed
    if given.pop("paths", False):
        run, when = loaded.simulate_paths, when.max()
    elif given.pop("moments", False):
        run = loaded.simulate_moments
    else:
        run = {"moments": loaded.moments, "ode": loaded.solve, "ssa": loaded.simulate}[method]
    table = params and read_table(params, names=(*loaded.parameters, *loaded.fixed))
    with Reporter(None).task(f"Simulating {loaded.name}"):
        result = run(when, table, workers=workers, **given)
    print_csv(result.to_frame() if hasattr(type(result), "to_frame") else result)
    draw(plot, "simulation_figure", result)


def convert(model: ModelFile) -> None:
    """Print an SBML model as .sj text, to which you can add priors.

    \b
    Example: sojourn convert model.xml > model.sj
    """
    from ..loading import convert

    print(convert(model).rstrip("\n"))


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
