"""Model text from files."""

import io
import json
import os
from pathlib import Path

from ..base.errors import SojournError
from ..base.files import shown
from .language.diagnostics import Source
from .sbml import to_text

PathLike = str | os.PathLike[str]
SBML_SUFFIXES = (".xml", ".sbml")
PETAB_SUFFIXES = (".yaml", ".yml")
CONVERTED = " (converted)"  # after the name of an SBML or PEtab file, since places are those of the converted text
MAX_BYTES = 100_000_000


def read_text(path: PathLike) -> str:
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise SojournError(f"{path}: a model file may hold at most {MAX_BYTES // 10**6} MB.")
        content = Path(path).read_bytes()
        # A byte-order mark, or else UTF-8. Other bytes are harmless in a comment, and an error anywhere else.
        return io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content), errors="replace").read()
    except OSError as error:
        raise SojournError(f"{path!s:.200}: cannot read the model ({error.strerror}).") from None


def convert(path: PathLike, *, concentrations: bool = False) -> str:
    """An SBML file as the text of a `.sj` file. With `concentrations`, those are what it observes."""
    return to_text(read_text(path), shown(path), concentrations=concentrations)


def is_petab(path: PathLike) -> bool:
    return Path(path).suffix.lower() in PETAB_SUFFIXES


def read_source(path: PathLike, *, concentrations: bool = False) -> Source:
    if is_petab(path):
        raise SojournError(
            f"{path} is a PEtab problem, which holds data too. Write its model and its data as files with "
            "'sojourn convert', or in Python use sojourn.load_petab."
        )
    if Path(path).suffix.lower() in SBML_SUFFIXES:
        return Source(f"{shown(path)}{CONVERTED}", convert(path, concentrations=concentrations))
    if concentrations:
        raise SojournError(f"{path}: only SBML has compartments. For a concentration, write 'observe C = X / volume'.")
    return Source(shown(path), read_text(path))
