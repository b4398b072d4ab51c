"""A model as the solver takes it. The settings of an experiment's conditions are inputs, so one program serves all."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .chain import Chain
from .parts import Kernel
from .tapes import Tapes


@dataclass(frozen=True, eq=False)
class Jacobian:
    """Its kernel adds minus each partial derivative to a slot of a matrix. The chain rule is applied afterwards."""

    kernel: Kernel
    table: np.ndarray
    slots: int  # the diagonal comes first, then each row's derivative by the time
    entries: dict[tuple[int, int], int]  # the slot of each row and column
    chain: list[tuple[int, int, int]]  # in order: the first slot loses the product of the other two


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
    starts_steady: bool
    floor_register: int  # the size below which errors count absolutely; NaN where the inputs are invalid
    floor_follows_state: bool  # the state has unknown units, so the floor scales with it
    is_of_moments: bool
    has_hidden_switches: bool  # some switch changes at a time that is not known in advance
    guarded: tuple[int, ...]  # rows that fail the solve if they turn negative
    magnified: tuple[tuple[int, ...], ...]  # groups of rows whose sum an output reads on a log scale, or divides by
    chain: Chain | None  # the same equations, if uniformization suits them
    # Few solves need these two, so they are worked out on demand.
    jacobian: Callable[[], Jacobian]
    inputs_read: Callable[[], np.ndarray]  # truths, as (conditions or 1, outputs, inputs)
