"""A model as the solver takes it. The settings of an experiment's conditions are inputs, so one program serves all."""

from dataclasses import dataclass

import numpy as np

from .parts import Kernel
from .tapes import Tapes


@dataclass(frozen=True, eq=False)
class Program:
    kernel: Kernel
    tapes: Tapes
    table: np.ndarray  # what the kernel's loops run over
    inputs: int
    data_width: int  # how many numbers come with each reading
    states: int
    outputs: int
    start: float
    floor_register: int  # the size below which errors count absolutely; NaN where the inputs are invalid
    floor_follows_state: bool  # the state has unknown units, so the floor scales with it
    time_dependent: bool
    guarded: tuple[int, ...]  # rows that fail the solve if they turn negative
