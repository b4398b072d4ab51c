"""The expectation of a propensity and of its gradient: exact if it is linear, else by closure."""

import itertools
from collections.abc import Callable
from typing import Any

from .. import graph
from ..flows import Flow
from ..graph import STATEFUL, Affine, Node, Value, state
from ..language.diagnostics import ModelError
from .kinds import Expectation, Shape

MAX_LAW_OPERATIONS = 150
MAX_LAW_SPECIES = 16


def linear_form(flow: Flow) -> Affine | None:
    if graph.level(flow.rate) == STATEFUL:
        return graph.affine(flow.rate)
    if len(flow.factors) == 1:
        return {flow.factors[0][0]: flow.rate, None: 0.0}
    return None if flow.factors else {None: flow.rate}


def closed_expectations(
    flow: Flow, covariance: Callable[[int, int], Value], *, normal: bool
) -> tuple[Value, dict[int, Value]]:
    """Normal closure averages the law over a Gaussian. The linear-noise approximation takes it at the mean."""
    variables: dict[int, int] = {}
    coefficients: list[Value] = []
    budget = itertools.count()

    def shape(value: Value) -> Shape:
        if next(budget) > 2 * MAX_LAW_OPERATIONS or len(variables) > MAX_LAW_SPECIES:
            problem = (
                f"Moment closure takes rate laws of up to {MAX_LAW_OPERATIONS} operations on {MAX_LAW_SPECIES} species."
            )
            raise ModelError(flow.channel.span, problem, "Simplify this one, or use the methods 'ssa' or 'ode'.")
        if not isinstance(value, Node) or value.level < STATEFUL:
            coefficients.append(value)
            return "c", len(coefficients) - 1
        if value.op == "state":
            return "y", variables.setdefault(value.detail, len(variables))
        return value.op, *map(shape, value.arguments)

    law = shape(flow.propensity(discrete=normal))
    pairs = itertools.combinations_with_replacement(variables, 2) if normal else ()
    arguments: tuple[Any, ...] = (*map(state, variables), *coefficients, *itertools.starmap(covariance, pairs))

    def expected(derivative: int | None) -> Node:
        return Node(
            "expectation", arguments, STATEFUL, Expectation(law, len(variables), len(coefficients), derivative, normal)
        )

    return expected(None), {counter: expected(position) for counter, position in variables.items()}
