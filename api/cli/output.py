"""Results on standard output, and pictures in files."""

import dataclasses
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from ...base.errors import SojournError, SojournWarning
from ...base.export import to_json, write_csv
from ...base.files import replacing

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from ..fit import Fit
    from ..model import Model
    from ..optimum import Optimum
    from ..selection import Selection


def print_csv(frame: "pd.DataFrame", missing: str = "") -> None:
    write_csv(frame, sys.stdout, missing=missing)


def print_result(result: "Fit[Model] | Selection", as_json: bool, plot: Path | None) -> None:
    print_and_draw(result, as_json, plot)
    if result.unsaved:
        raise SojournError(f"The result is printed in full, but was not saved. {result.unsaved}")


def print_and_draw(result: "Fit[Model] | Selection | Optimum", as_json: bool, plot: Path | None) -> None:
    """Its warnings go to standard error."""
    print(to_json(result.to_dict()) if as_json else dataclasses.replace(result.card(), notes=[]).text(), flush=True)
    for note in result.warnings:
        warnings.warn(note, SojournWarning, stacklevel=1)
    draw(plot, lambda figures: figures.result_figure(result))


def draw(path: Path | None, make: Callable[[ModuleType], "Figure"]) -> None:
    """`make` is given the module of figures, which is slow to import, and only if there is a path."""
    if path:
        from ..plots import figures

        with replacing(path) as partial:
            make(figures).savefig(partial)
