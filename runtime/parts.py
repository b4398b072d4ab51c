"""The compiled parts of the solver and of the Gillespie simulator, each built on first use and then cached."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from .cache import MachineCode, machine_code
from .compiling import compile_kernel, object_code, row_type


def _native(module: str, dual: bool | None = None) -> MachineCode:
    def build() -> Any:
        function = importlib.import_module(f".native.{module}", __package__).build
        return function() if dual is None else function(row_type(dual))

    return machine_code(f"{module} {dual}", lambda: object_code(build))


interpreter = partial(_native, "interpreter")
driver = partial(_native, "driver")
explicit_stepper = partial(_native, "explicit")
implicit_stepper = partial(_native, "implicit")
set_floors = partial(_native, "floors")
review_step = partial(_native, "review")
weigh_rounding = partial(_native, "rounding")
apply_switches = partial(_native, "switching")
find_switch = partial(_native, "crossings")
uniformize = partial(_native, "uniformization")
jump_driver = partial(_native, "jump_driver")
sparse_jumps = partial(_native, "sparse_jumps")


@dataclass(frozen=True)
class Kernel:
    """A generated function. Its source is written only if the cache lacks its code."""

    structure: str
    source: Callable[[], str]

    def code(self, *, dual: bool = False) -> MachineCode:
        return machine_code(f"kernel {dual} {self.structure}", lambda: compile_kernel(self.source(), dual))
