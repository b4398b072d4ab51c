"""Sojourn: reaction networks with non-exponential waiting times, compiled and ranked by Bayesian evidence."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import plots as plots
    from .api.data import Data as Data
    from .api.data import event_times as event_times
    from .api.data import read_data as read_data
    from .api.data import summarize as summarize
    from .api.inference.fit import Fit as Fit
    from .api.inference.likelihood import Likelihood as Likelihood
    from .api.modelling.loading import convert as convert
    from .api.modelling.loading import load as load
    from .api.modelling.loading import load_space as load_space
    from .api.modelling.loading import parse as parse
    from .api.modelling.loading import parse_space as parse_space
    from .api.modelling.model import Model as Model
    from .api.modelling.space import ModelSpace as ModelSpace
    from .api.report import report as report
    from .api.sweep.selecting import select as select
    from .api.sweep.selection import Selection as Selection
    from .api.sweep.stored import load_result as load_result
    from .compiler.language.diagnostics import ModelError as ModelError
    from .runtime.errors import SojournError as SojournError
    from .runtime.errors import SojournWarning as SojournWarning

# Each name is imported on first use, so that the command line starts at once.
_HOMES = {
    "api": ["plots"],
    "api.data": ["Data", "event_times", "read_data", "summarize"],
    "api.inference.fit": ["Fit"],
    "api.inference.likelihood": ["Likelihood"],
    "api.modelling.loading": ["convert", "load", "load_space", "parse", "parse_space"],
    "api.modelling.model": ["Model"],
    "api.modelling.space": ["ModelSpace"],
    "api.report": ["report"],
    "api.sweep.selecting": ["select"],
    "api.sweep.selection": ["Selection"],
    "api.sweep.stored": ["load_result"],
    "compiler.language.diagnostics": ["ModelError"],
    "runtime.errors": ["SojournError", "SojournWarning"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("sojourn")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(__import__(f"{__name__}.{home}", fromlist=[name]), name)
            return globals()[name]
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
