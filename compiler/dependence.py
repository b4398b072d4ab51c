"""Which inputs each output depends on in each condition. A setting of zero cuts off whatever it multiplies."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import graph
from .graph import STATEFUL, Node, Value


def inputs_read(dynamics: Sequence[Value], outputs: Sequence[Value], inputs: int) -> np.ndarray:
    """Truths, as (conditions or 1, outputs, inputs). `dynamics` are all the values that can move the state."""
    nothing = np.zeros((1, inputs), bool)
    reads: dict[Value, np.ndarray] = {}
    zero: dict[Value, Any] = {}  # for each condition, as a column

    def is_zero(value: Value) -> Any:
        return zero[value] if isinstance(value, Node) else np.bool_(value == 0)

    for node in graph.ordered([*dynamics, *outputs]):
        zeros = list(map(is_zero, node.arguments))
        match node.op:
            case "setting":
                zero[node] = (node.detail == 0)[:, None]
            case "mul" | "only_if":
                zero[node] = zeros[0] | zeros[1]
            case "add" | "sub":
                zero[node] = zeros[0] & zeros[1]
            case "neg" | "div":
                zero[node] = zeros[0]
            case _:
                zero[node] = np.False_
        own = np.arange(inputs)[None] == node.detail if node.op == "input" else nothing
        reads[node] = _union([own, *(reads.get(argument, nothing) for argument in node.arguments)]) & ~zero[node]
    by_state = _union([nothing, *(reads.get(value, nothing) for value in dynamics)])
    by_output = [reads.get(value, nothing) | (by_state if _reads_state(value) else nothing) for value in outputs]
    return np.stack(np.broadcast_arrays(*by_output), axis=1)


def _union(truths: Sequence[np.ndarray]) -> np.ndarray:
    union = truths[0]
    for more in truths[1:]:
        union = union | more
    return union


def _reads_state(value: Value) -> bool:
    return graph.level(value) == STATEFUL or any(node.op == "held" for node in graph.ordered([value]))
