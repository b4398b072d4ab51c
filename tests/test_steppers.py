"""The compiled steppers, held to even steps, converge at their orders; and the Jacobian is exact."""

import numpy as np
import pytest

import sojourn
from sojourn.compiler.assembly import assemble
from sojourn.compiler.equations.deterministic import rate_equations
from sojourn.compiler.equations.moments import all_statistics, moment_equations
from sojourn.runtime import parts
from sojourn.runtime.layout import address, aligned_rows
from sojourn.runtime.native.plan import MAX_STEPS
from sojourn.runtime.native.workspace import solver_workspace
from sojourn.runtime.schedule import Schedule, Timeline
from sojourn.runtime.solver import _Driver
from sojourn.runtime.tapes import TIME_REGISTER

MODEL = "species X = 1\nX' = -2 * t * X^2"  # X = 1 / (1 + t^2)


def error_with(steps, times, *, implicit):
    """The driver sets the workspace up. Then the stepper alone runs again, with its longest step set."""
    layer = sojourn.parse(MODEL).layer()
    program = assemble(layer.network, rate_equations(layer), [layer.network.observables["X"]], 0)
    driver = _Driver(Schedule.of([Timeline(program, times)]), None, 1e-2, MAX_STEPS, 1, stiff=True)
    driver.run(np.empty((1, 0)), np.empty((1, len(times))), np.empty(1, np.int32))
    (work, place), regions = driver._memory.workspace, solver_workspace(driver.sizes)[1]
    work[[regions.now, regions.state, regions.is_stiff]] = np.array([[0], [1], [implicit]])
    work[[regions.step, regions.longest_step]] = times[-1] / steps
    stepper = (parts.implicit_stepper if implicit else parts.explicit_stepper)().callable(4)
    while work[regions.now, 0] < times[-1]:  # a stepper hands over a lane that the other method would suit
        work[regions.is_stiff] = implicit
        stepper(driver._plan.address, place, 0, len(times))
    return abs(work[regions.samples :][: len(times), 0] - 1 / (1 + np.square(times))).max()


@pytest.mark.parametrize("implicit", [False, True])
@pytest.mark.parametrize("times", [[4.0], np.linspace(0.001, 4, 1000)], ids=["steps", "dense output"])
def test_both_methods_have_order_five(times, implicit):
    coarse, fine = (error_with(steps, times, implicit=implicit) for steps in (40, 80))  # errors far above rounding
    assert 4.6 < np.log2(coarse / fine) < 6


NETWORK = "species A = 3, B = 2\nA -> 2 A + B @ erlang(0.7, 3)\nB -> 0 @ erlang(0.4, 2)\n"
NONLINEAR = "f = A / (2 + A * B)\n2 A -> B @ 0.3 * t\nB -> A @ propensity(f * exp(-t * B) + f^2.5)"


@pytest.mark.parametrize(
    ("lines", "method"),
    [("", "moments"), ("2 B -> A @ 0.1 * t", "moments"), (NONLINEAR, "ode"), ("allow negative\n" + NONLINEAR, "ode")],
)
def test_the_jacobian_agrees_with_differences(lines, method):
    layer = sojourn.parse(NETWORK + lines).layer()
    equations = rate_equations(layer) if method == "ode" else moment_equations(layer, all_statistics("AB"), "normal")
    program = assemble(layer.network, equations, [], 0)
    jacobian, size, random = program.jacobian(), program.states, np.random.default_rng(0)
    point = np.append(random.uniform(1, 2, size), 0.8)  # the state, then the time
    coefficients = random.uniform(0.5, 1, (program.tapes.registers, 1))

    def run(kernel, table, rows, point):
        (y, y_at), (c, c_at), (result, result_at) = map(aligned_rows, (size, len(coefficients), rows))
        y[:], c[:] = point[:-1, None], coefficients
        c[TIME_REGISTER] = point[-1]
        kernel.code().callable(4)(y_at, c_at, address(table), result_at)
        return result[:, 0]

    matrix = run(jacobian.kernel, jacobian.table, jacobian.slots, point)
    for target, a, b in jacobian.chain:
        matrix[target] -= matrix[a] * matrix[b]
    found = np.zeros((size, size + 1))
    found[:, -1] = -matrix[size : 2 * size]
    for (row, column), slot in jacobian.entries.items():
        found[row, column] = -matrix[slot]
    above, below = (
        np.array([run(program.kernel, program.table, size, point + step) for step in sign * 1e-6 * np.eye(size + 1)])
        for sign in (1, -1)
    )
    assert found == pytest.approx((above - below).T / 2e-6, abs=1e-7)
