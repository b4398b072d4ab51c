"""The solver's compiled parts, each built on first use and then cached."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .cache import MachineCode, machine_code


def _native(name: str) -> Any:
    return importlib.import_module(f".native.{name}", __package__)


def _rows(dual: bool) -> Any:
    return _native("pointers").DualRows if dual else _native("pointers").Rows


def interpreter(*, dual: bool) -> MachineCode:
    return machine_code(f"interpreter {dual}", lambda: _native("interpreter").build(_rows(dual)))


def driver(*, dual: bool) -> MachineCode:
    return machine_code(f"driver {dual}", lambda: _native("driver").build(_rows(dual)))


def part(name: str) -> MachineCode:
    """The entry point of a module of `native` that has only one form."""
    return machine_code(name, lambda: _native(name).build())


@dataclass(frozen=True)
class Kernel:
    """A generated function. Its source is written only if the cache lacks its code."""

    structure: str
    source: Callable[[], str]

    def code(self, *, dual: bool = False) -> MachineCode:
        def build() -> Any:
            namespace: dict[str, Any] = {"__name__": __name__}
            exec(compile(self.source(), "<sojourn kernel>", "exec"), namespace)
            return namespace["build"](_rows(dual))

        return machine_code(f"kernel {dual} {self.structure}", build)
