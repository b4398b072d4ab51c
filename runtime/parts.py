"""The compiled parts of the solver and of the Gillespie simulator, each built on first use and then cached."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .cache import MachineCode, machine_code


def _row_type(dual: bool) -> Any:
    from .native.pointers import DualRows, Rows

    return DualRows if dual else Rows


def interpreter(*, dual: bool) -> MachineCode:
    def build() -> Any:
        from .native import interpreter

        return interpreter.build(_row_type(dual))

    return machine_code(f"interpreter {dual}", build)


def driver(*, dual: bool) -> MachineCode:
    def build() -> Any:
        from .native import driver

        return driver.build(_row_type(dual))

    return machine_code(f"driver {dual}", build)


def _native(module: str, builder: str = "build") -> Callable[[], MachineCode]:
    def build() -> Any:
        return getattr(importlib.import_module(f".native.{module}", __package__), builder)()

    return lambda: machine_code(f"{module} {builder}", build)


explicit_stepper = _native("explicit")
implicit_stepper = _native("implicit")
set_floors = _native("floors", "build_setting")
review_step = _native("floors", "build_review")
weigh_rounding = _native("rounding")
apply_switches = _native("switching")
find_switch = _native("crossings")
jump_driver = _native("jump_driver")
sparse_jumps = _native("sparse_jumps")


@dataclass(frozen=True)
class Kernel:
    """A generated function. Its source is written only if the cache lacks its code."""

    structure: str
    source: Callable[[], str]

    def code(self, *, dual: bool = False) -> MachineCode:
        def build() -> Any:
            namespace: dict[str, Any] = {"__name__": __name__}
            exec(compile(self.source(), "<sojourn kernel>", "exec"), namespace)
            return namespace["build"](_row_type(dual))

        return machine_code(f"kernel {dual} {self.structure}", build)
