"""The flags that commands share, and how their text is read."""

import functools
import inspect
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ...base.errors import SojournError
from ...base.files import refuse_a_database
from ...base.options import spread_options

if TYPE_CHECKING:
    import numpy as np

PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps", ".tif", ".tiff", ".webp")
MAX_TIMES = 10_000_000


def writable(path: Path | None) -> Path | None:
    """Checked before the work, so that none is lost."""
    if path and (path.is_dir() or not os.access(path.parent, os.W_OK)):
        raise SojournError(f"{path}: cannot write a file there. Check that its folder exists.")
    if path:
        refuse_a_database(path)
    return path


def check_apart(out: Path | None, plot: Path | None) -> None:
    if out and plot and out.expanduser().resolve() == plot.resolve():
        raise SojournError(f"{out}: the plot would overwrite the store. Give --out and --plot different paths.")


def _picture(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in PICTURES:
        raise SojournError(f"{path}: the name of a plot must end in one of {', '.join(PICTURES)}.")
    return writable(path)


ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A .sj file, or an SBML .xml file.")]
ProblemFile = Annotated[Path, Argument(metavar="MODEL", help="A .sj or SBML .xml file, or a PEtab .yaml file.")]
StoreFile = Annotated[Path, Argument(metavar="PATH", help="What 'fit' or 'select' stored with --out.")]
_TIMES = Option(metavar="TIMES", help="A list such as 0,1,5, or 0:10:101 for 101 even points.")
TimesFlag = Annotated[str, _TIMES]
TimesUnlessPetab = Annotated[str | None, _TIMES]
SetFlag = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Fix a parameter, or choose a 'vary' variable's value."),
]
SeedFlag = Annotated[int | None, Option(metavar="N", help="Makes the result repeatable, for any number of workers.")]
WorkersFlag = Annotated[int | None, Option(metavar="N", help="How many cores to use.  [default: all]")]
PlotFlag = Annotated[
    Path | None, Option(metavar="FILE", callback=_picture, help="Draw the result: .png, .pdf or .svg.")
]
JsonFlag = Annotated[bool, Option("--json", help="Print JSON, not a table.")]
ClosureFlag = Annotated[str, Option(metavar="normal|lna", help="For moments that do not close exactly.")]
ToleranceFlag = Annotated[float | None, Option(metavar="X", help="The solver's relative accuracy.  [default: 1e-6]")]
MethodFlag = Annotated[
    str | None,
    Option(
        metavar="moments|ode|ssa", help="By default moments, or ode for differential equations or noisy observables."
    ),
]
_DATA = Option("--data", metavar="FILE", help="Counts, a summary or measurements. Repeat it for more files.")
DataFiles = Annotated[list[Path], _DATA]
DataUnlessPetab = Annotated[list[Path] | None, _DATA]
SheetFlag = Annotated[str | None, Option(metavar="NAME", help="The worksheet, if several hold data.")]
FractionFlag = Annotated[
    list[str] | None, Option("--fraction", metavar="[NAME=]G", help="The share of the cells that was counted.")
]
MinErrorFlag = Annotated[float | None, Option(metavar="E", help="The floor on standard errors.  [default: 1/N]")]
MeansOnlyFlag = Annotated[bool, Option("--means-only", help="Leave out variances and covariances.")]
ErrorsFlag = Annotated[
    str | None,
    Option(metavar="calibrated|independent", help="Counts get calibrated errors unless this says otherwise."),
]
SamplerFlag = Annotated[
    str, Option(metavar="auto|nested|dynesty|nuts", help="dynesty is a second opinion. NUTS gives no evidence.")
]
DrawsFlag = Annotated[int | None, Option(metavar="N", help="How many posterior draws to aim for.")]
StartsFlag = Annotated[int | None, Option(metavar="N", help="How many starts.  [default: 32 to 96]")]
ProfileFlag = Annotated[list[str] | None, Option(metavar="NAME|all", help="Parameters to profile, for intervals.")]
OutFlag = Annotated[Path | None, Option(metavar="PATH", help="A result store, to create or to add to.")]


# The flag of each field of the records in base/options.py, which hold the defaults.
_FLAGS = {
    "fraction": FractionFlag,
    "min_error": MinErrorFlag,
    "means_only": MeansOnlyFlag,
    "closure": ClosureFlag,
    "tolerance": ToleranceFlag,
    "sampler": SamplerFlag,
    "draws": DrawsFlag,
    "starts": StartsFlag,
    "profile": ProfileFlag,
    "seed": SeedFlag,
    "workers": WorkersFlag,
}


def with_option_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command a flag for each field of the records of options that it takes."""
    spread = spread_options(command)

    @functools.wraps(command)
    def run(*, fraction: list[str] | None, **given: Any) -> None:
        spread(fraction=_fraction(fraction), **given)

    signature = inspect.signature(spread)
    flags = [p.replace(annotation=_FLAGS.get(name, p.annotation)) for name, p in signature.parameters.items()]
    vars(run)["__signature__"] = signature.replace(parameters=flags)
    return run


def parse_number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise SojournError(f"{option}: {text!r:.40} is not a number.") from None


def parse_pairs(items: list[str] | None, option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in (part for listed in items or () for part in listed.split(",")):
        name, equals, value = (piece.strip() for piece in item.partition("="))
        if not (name and equals and value):
            raise SojournError(f"{option}: expected NAME=VALUE, with a point for decimals, but found {item!r:.40}.")
        if found.setdefault(name, value) != value:
            raise SojournError(f"{option}: '{name}' is given twice.")
    return found


def parse_numbers(texts: dict[str, str], option: str = "--set") -> dict[str, float]:
    return {name: parse_number(text, f"{option} {name}") for name, text in texts.items()}


def _fraction(items: list[str] | None) -> float | dict[str, float] | None:
    if items and len(items) == 1 and "=" not in items[0]:
        return parse_number(items[0], "--fraction")
    return parse_numbers(parse_pairs(items, "--fraction"), "--fraction") or None


def parse_times(text: str) -> "np.ndarray":
    import numpy as np

    return np.concatenate([_time_range(item) if ":" in item else [_time(item)] for item in text.split(",")])


def _time(text: str) -> float:
    return math.inf if text.strip().lower() == "inf" else parse_number(text, "--times")


def _time_range(text: str) -> "np.ndarray":
    import numpy as np

    parts = [parse_number(part, "--times") for part in text.split(":")]
    if len(parts) != 3 or not 1 <= parts[2] <= MAX_TIMES or parts[2] % 1:
        raise SojournError(
            f"--times: write a range as FIRST:LAST:COUNT, with 1 to {MAX_TIMES:,} points, not {text!r:.40}."
        )
    first, last, count = parts
    if count == 1:
        return np.array([first])
    # In this order, 0:1:11 gives 0.3, and not 0.30000000000000004.
    return np.append(first + (last - first) * np.arange(count - 1) / (count - 1), last)
