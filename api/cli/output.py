"""Results on standard output, and pictures in files."""

import dataclasses
import sys
import warnings
from pathlib import Path
from typing import Any

from ...base.errors import SojournWarning
from ...base.export import to_json, write_csv


def print_csv(frame: Any, missing: str = "") -> None:
    write_csv(frame, sys.stdout, missing=missing)


def print_result(result: Any, as_json: bool) -> None:
    """A fit or a selection. Its warnings go to standard error."""
    print(to_json(result.to_dict()) if as_json else dataclasses.replace(result.card(), notes=[]).text(), flush=True)
    for note in result.warnings:
        warnings.warn(note, SojournWarning, stacklevel=1)


def draw(path: Path | None, figure: str, *subjects: Any) -> None:
    """With the function of that name in `plots.figures`, which is imported only if there is a path."""
    if path:
        from ..plots import figures

        getattr(figures, figure)(*subjects).savefig(path)
