"""The compiled parts of the solver and of the Gillespie simulator, each built on first use and then cached."""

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


def explicit_stepper() -> MachineCode:
    def build() -> Any:
        from .native import explicit

        return explicit.build()

    return machine_code("explicit", build)


def implicit_stepper() -> MachineCode:
    def build() -> Any:
        from .native import implicit

        return implicit.build()

    return machine_code("implicit", build)


def jump_driver() -> MachineCode:
    def build() -> Any:
        from .native import jump_driver

        return jump_driver.build()

    return machine_code("jump_driver", build)


def sparse_jumps() -> MachineCode:
    def build() -> Any:
        from .native import sparse_jumps

        return sparse_jumps.build()

    return machine_code("sparse_jumps", build)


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
