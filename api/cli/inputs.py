"""The model and the data that a command names."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from typer import BadParameter

from ...base.errors import SojournError
from . import flags

if TYPE_CHECKING:
    from ...inference.data import Data
    from ..model import Model


class Inputs(NamedTuple):
    model: "Model"
    data: "Data"
    nominal: dict[str, float] | None = None  # of a PEtab problem


def missing(flag: str) -> BadParameter:
    return BadParameter("it is missing, and only a PEtab problem can do without it.", param_hint=f"'{flag}'")


def load_model(path: Path, settings: list[str] | None, *, concentrations: bool = False) -> "Model":
    from ..loading import load_with

    model, rest = load_with(path, flags.parse_pairs(settings, "--set"), concentrations=concentrations)
    return model.with_params(flags.parse_numbers(rest))


def load_inputs(path: Path, data: list[Path] | None, sheet: str | None, settings: list[str] | None) -> Inputs:
    from ...compiler.files import is_petab
    from ...inference.data import read_data
    from ..petab_problem import load_petab

    if not is_petab(path):
        if not data:
            raise missing("--data")
        read = read_data(list(data), sheet=sheet)
        return Inputs(load_model(path, settings), read)
    if data:
        raise SojournError(f"{path} has its own data. To use others, write its model as a file with 'sojourn convert'.")
    values = flags.parse_numbers(flags.parse_pairs(settings, "--set"))
    problem = load_petab(path)
    return Inputs(problem.model.with_params(values), problem.data, problem.nominal)
