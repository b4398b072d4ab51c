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


def stepper(name: str) -> MachineCode:
    return machine_code(name, lambda: _native(name).build())


def generated_function(source: str, name: str) -> Any:
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(compile(source, "<sojourn kernel>", "exec"), namespace)
    return namespace[name]


@dataclass(frozen=True)
class Kernel:
    """A generated right-hand side, rhs(y, c, table, dy). Its source is written only if the cache lacks its code."""

    structure: str
    source: Callable[[], str]

    def code(self, *, dual: bool = False) -> MachineCode:
        def build() -> Any:
            pointers, rows = _native("pointers"), _rows(dual)
            return pointers.entry_point(generated_function(self.source(), "rhs"), rows, rows, pointers.Ints, rows)

        return machine_code(f"rhs {dual} {self.structure}", build)
