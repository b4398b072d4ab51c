"""The compiled steppers, held to even steps, converge at their orders."""

import numpy as np
import pytest

import sojourn
from sojourn.runtime import parts, solver

# X = 1 / (1 + t^2). At rest at the start, it lets the first step be a full one.
MODEL = "species X = 1\nX' = -2 * t * X^2"


def error_with(steps, times, monkeypatch):
    monkeypatch.setattr(solver, "FEWEST_STEPS", steps)
    found = sojourn.parse(MODEL, name=f"steps{steps}").solve(times, tolerance=1e-2)["X"]
    return abs(found - 1 / (1 + np.square(times))).max()


def observed_order(times, monkeypatch):
    coarse, fine = (error_with(steps, times, monkeypatch) for steps in (40, 80))  # errors far above rounding
    return np.log2(coarse / fine)


def test_the_explicit_method_has_order_five(monkeypatch):
    assert 4.7 < observed_order([4], monkeypatch) < 6


def test_its_dense_output_has_order_five_too(monkeypatch):
    assert 4.7 < observed_order(np.linspace(0, 4, 1000), monkeypatch) < 6


def test_the_implicit_method_has_order_four(monkeypatch):
    plain = solver._Driver.__init__

    def always_implicit(self, schedule, scores, tolerance, width):
        plain(self, schedule, scores, tolerance, width, solver.sparsity.plan_elimination([{0}]))

    monkeypatch.setattr(solver._Driver, "__init__", always_implicit)
    monkeypatch.setattr(parts, "explicit_stepper", parts.implicit_stepper)
    assert observed_order([1], monkeypatch) == pytest.approx(4, abs=0.2)
