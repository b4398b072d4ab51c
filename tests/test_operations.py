"""Every operation means the same in each back end, and the lanes' functions are right at their edges."""

import itertools

import mpmath
import numpy as np
import pytest
import sympy
from tapes import by_opcode, on_lanes, slope_on_lanes

import sojourn
from sojourn.compiler import graph
from sojourn.compiler.codegen.derivation import symbolic
from sojourn.runtime.operations import OPERATIONS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SMALL = [0, 5e-324, 1e-310, 2.3e-308, 1e-20, 0.5, 1 - 1e-16, 1, 1 + 2.3e-16, 2, 2.5, 3]
LARGE = [709.78, 709.79, 745, 746, 2.0**52 + 1, 2.0**53, 1e300, 1.79e308, np.inf]
EDGES = np.array([sign * size for size in SMALL + LARGE for sign in (1.0, -1.0)] + [np.nan])
each_operation = pytest.mark.parametrize("name", OPERATIONS)


def arguments_for(name, low=-3):
    return np.random.default_rng(0).uniform(low, 3, (OPERATIONS[name].arity, 200))


def in_numpy(name, *arguments):
    return OPERATIONS[name].on_arrays(*arguments)


@each_operation
def test_lanes_agree_with_numpy(name):
    for arguments in (arguments_for(name), arguments_for(name).round()):
        np.testing.assert_allclose(on_lanes(name, *arguments), in_numpy(name, *arguments), rtol=1e-14, atol=1e-15)


@each_operation
def test_dual_numbers_and_sympy_agree_with_differences(name):
    arguments = arguments_for(name, low=0.1 if "power" in name else -3)
    symbols = sympy.symbols(f"x:{len(arguments)}")
    functions = {other: operation.on_arrays for other, operation in OPERATIONS.items()}
    for symbol, direction in zip(symbols, np.eye(len(arguments)), strict=True):
        step = 1e-7 * direction[:, None]
        wanted = (in_numpy(name, *arguments + step) - in_numpy(name, *arguments - step)) / 2e-7
        defined = np.isfinite(wanted)
        assert defined.sum() > 50
        formula = str(symbolic(name, *symbols).diff(symbol))
        derived = eval(formula, functions | dict(zip(map(str, symbols), arguments, strict=True)))
        for found in (slope_on_lanes(name, arguments, direction), derived + 0 * wanted):
            np.testing.assert_allclose(found[defined], wanted[defined], rtol=1e-5, atol=1e-7)


@each_operation
def test_bounds_hold_every_value_and_close_on_a_point(name):
    random = np.random.default_rng(1)
    bounded = 0
    for lows in arguments_for(name).T:
        highs = lows + random.exponential(0.5, len(lows))
        low, high = OPERATIONS[name].bounds(graph.apply, *zip(lows.tolist(), highs.tolist(), strict=True))
        values = in_numpy(name, *random.uniform(lows, highs, (100, len(lows))).T)
        assert not (values < low - 1e-12).any() and not (values > high + 1e-12).any()
        bounded += np.isfinite([low, high]).all()
    assert bounded > 50
    point = [(1.3, 1.3), (0.7, 0.7)][: OPERATIONS[name].arity]
    assert OPERATIONS[name].bounds(graph.apply, *point) == pytest.approx(
        [float(in_numpy(name, *np.array(point)[:, 0]))] * 2
    )


def test_an_unknown_opcode_gives_no_number():
    assert np.isnan(by_opcode(len(OPERATIONS), 2, 3))


def test_a_kernel_has_every_function_of_the_language():
    law = "exp(-t) + log(1 + t) + log10(1 + t) + sqrt(t) + abs(t - 1) + sin(t) + cos(t) + min(t, 1) + max(t, 1) + 2^t"
    logs = 3 * np.log(3) - 2
    parts = [1 - np.exp(-2), logs, logs / np.log(10), 2**2.5 / 3, 1, 1 - np.cos(2), np.sin(2), 1.5, 2.5, 3 / np.log(2)]
    assert sojourn.parse(f"species X = 0\nX' = {law}").solve([2], tolerance=1e-9)["X"] == pytest.approx(sum(parts))


def test_a_pole_in_what_does_not_move_leaves_the_slope_alone():
    assert slope_on_lanes("sqrt", [[0]], [0]) == 0
    assert slope_on_lanes("power", [[0], [2.5]], [0, 1]) == 0
    assert slope_on_lanes("max", [[-np.inf], [1]], [np.inf, 2]) == 2


def exactly(function, *arguments):
    with mpmath.workprec(200):
        return np.array([float(function(*map(mpmath.mpf, row))) for row in zip(*arguments, strict=True)])


@pytest.mark.parametrize("name", ["exp", "log"])
def test_exp_and_log_at_their_edges(name):
    np.testing.assert_allclose(on_lanes(name, EDGES), getattr(np, name)(EDGES), rtol=1e-15)


def test_exp_and_log_over_their_whole_ranges():
    x = np.append(np.linspace(-745, 709.7, 3000), np.arange(-1000, 1000) * np.log(2) / 2)
    np.testing.assert_allclose(on_lanes("exp", x), exactly(mpmath.exp, x), rtol=5e-16, atol=5e-324)
    x = np.concatenate([np.geomspace(5e-324, 1e308, 3000), 1 + np.geomspace(1e-15, 1, 99), np.sqrt([0.5, 2])])
    np.testing.assert_allclose(on_lanes("log", x), exactly(mpmath.log, x), rtol=7e-16)


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sin_and_cos_at_their_zeros_and_for_huge_angles(name):
    x = np.concatenate([np.arange(-999, 999) * np.pi / 2, np.geomspace(1e-300, 1e8, 2000), EDGES[: 2 * len(SMALL)]])
    np.testing.assert_allclose(on_lanes(name, x), exactly(getattr(mpmath, name), x), rtol=0, atol=5e-16)
    x = np.geomspace(1e8, 9e14, 500)
    assert (abs(on_lanes(name, x) - exactly(getattr(mpmath, name), x)) <= np.spacing(x)).all()
    assert np.isnan(on_lanes(name, [2.0**53, -1e22, 1e300, np.inf, np.nan])).all()


def test_sin_keeps_the_digits_of_a_tiny_angle():
    assert on_lanes("sin", [5e-324, -1e-200]).tolist() == [5e-324, -1e-200]


def test_power_at_its_edges():
    base, exponent = np.array(list(itertools.product(EDGES, EDGES))).T
    wanted = np.power(base + 0.0, exponent)  # zero has no sign here
    wanted[np.isnan(base) | np.isnan(exponent)] = np.nan  # C makes 1 of some of these, which would hide a failure
    wanted[(base == -np.inf) & (exponent != exponent.round())] = np.nan
    np.testing.assert_allclose(on_lanes("power", base, exponent), wanted, rtol=2e-13, atol=1e-323)
    assert on_lanes("species_power", [-1e-9, -2], [2.5, 3]) == pytest.approx([0, -8])
