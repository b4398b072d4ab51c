"""Each kind of kernel's arithmetic, as a share of the core's peak."""

import ast
import ctypes
import dataclasses
import functools
from types import SimpleNamespace

import numpy as np

import sojourn
from sojourn.base.options import DEFAULT_TOLERANCE
from sojourn.runtime.layout import LANES, address, aligned_rows
from sojourn.runtime.native.pointers import Rows, Word, as_words, call, entry_point
from sojourn.runtime.schedule import Schedule, Timeline
from sojourn.runtime.solver import Solver

from . import gillespie, moments, odes
from .measuring import Row, best

STEPPER_OPERATIONS = (2 * 28 + 7 + 4) / 6  # for each equation and evaluation: the stages' sums, and the error
DRAW_OPERATIONS = 56  # for each jump: two random numbers, a logarithm and the clock


def _operations(loop):
    arithmetic = (ast.BinOp, ast.AugAssign, ast.Compare, ast.Call)
    indexes = {id(node) for item in ast.walk(loop) if isinstance(item, ast.Subscript) for node in ast.walk(item)}
    nodes = (node for statement in loop.body for node in ast.walk(statement) if id(node) not in indexes)
    return len({ast.dump(node) for node in nodes if isinstance(node, arithmetic) and "'entry'" not in ast.dump(node)})


def _loops(source, kind):
    return [_operations(node) for node in ast.walk(ast.parse(source)) if isinstance(node, kind)]


def _address(built):
    return built.library.get_pointer_to_function(built.fndesc.llvm_func_name)


def multiply_and_add(rows, count):
    """Twelve independent chains, which keep the core's units full."""
    a, b, c, d, e, f, x = rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[11]
    g, h, i, j, k, m = rows[6], rows[7], rows[8], rows[9], rows[10], rows[11]
    for _ in range(count):
        a, b, c, d, e, f = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x, f * x + x
        g, h, i, j, k, m = g * x + x, h * x + x, i * x + x, j * x + x, k * x + x, m * x + x
    rows[0] = a + b + c + d + e + f + g + h + i + j + k + m


def _row(feature, operations, seconds):
    rows, start = aligned_rows(13)
    rows[:] = np.linspace(0.1, 0.5, 13)[:, None]
    built = entry_point(multiply_and_add, Rows, Word)
    saturate = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * 4)(_address(built))
    peak, rate = 24 * LANES * 1e7 / best(lambda: saturate(start, start, start + 64, 10**7))[0], operations / seconds
    return Row(feature, f"{rate / 1e9:.0f} Gop/s", f"peak {peak / 1e9:.0f} Gop/s", f"{rate / peak:.0%}")


def integration(name, program, times, inputs):
    """Evaluations are counted in a second solver, whose kernel is wrapped. Lanes that wait count as working."""
    tally, kernel = np.zeros(1, np.int64), program.kernel.code().address
    place = address(tally)

    def counting(y, c, table, dy):
        as_words(place)[0] += 1
        call(kernel, (y, c, table, dy))

    built = entry_point(counting, Word, Word, Word, Word)
    wrapped = SimpleNamespace(code=lambda dual: SimpleNamespace(address=_address(built)))
    plain, counted = (
        Solver(Schedule.of([Timeline(solved, times)]), DEFAULT_TOLERANCE)
        for solved in (program, dataclasses.replace(program, kernel=wrapped))
    )
    counted.outputs(inputs)
    loops = _loops(program.kernel.source(), ast.For)
    each = np.dot(loops, program.table[: len(loops)]) + STEPPER_OPERATIONS * program.states
    return _row(f"Arithmetic: {name}", LANES * each * tally[0], best(lambda: plain.outputs(inputs))[0])


def moment_kernel(states):
    from sojourn.compiler.equations.moments import all_statistics
    from sojourn.simulation.solving import moment_program

    model = moments.activation(states)[0]
    program = moment_program(model.layer(), tuple(all_statistics(model.observables)), "normal", 3).program
    yield integration(f"moments, {states} hidden states", program, moments.TIMES, moments.vectors(4000))


def ode_kernel(name):
    from sojourn.simulation.outputs import OutputChoice
    from sojourn.simulation.parameters import bind
    from sojourn.simulation.solving import rate_program

    model, params, times, *_ = odes.system(name)
    values, inputs, _ = bind(model.definition, params)
    program = rate_program(model.layer(values), OutputChoice(), False, 2).solvable.program
    yield integration(f"ODE, {name}", program, times, inputs)


def gillespie_kernel():
    network = gillespie.NETWORKS["Vilar oscillator"]
    model = sojourn.parse(network.text())
    jumps = len(model.simulate_paths(network.times[-1], runs=8, seed=1))
    seconds, _ = best(lambda: model.simulate(network.times, runs=8, seed=1, workers=1))
    each = _loops(model.compile(method="ssa").source, ast.While)[0] + DRAW_OPERATIONS
    yield _row("Arithmetic: Gillespie, Vilar oscillator", each * jumps, seconds)


CASES = {str(states): functools.partial(moment_kernel, states) for states in moments.STEPS}
CASES |= {name.split()[0]: functools.partial(ode_kernel, name) for name in ("yeast", "50 species")}
CASES |= {"gillespie": gillespie_kernel}
