"""Each kind of kernel's arithmetic, as a share of what the core does in a large matrix product."""

import ast
import functools

import numpy as np

import sojourn
from sojourn.runtime.layout import LANES, address
from sojourn.runtime.native.pointers import Word, as_words, call, entry_point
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


def _row(feature, operations, seconds):
    matrix = np.ones((1000, 1000))
    peak, rate = 2e9 / best(lambda: matrix @ matrix)[0], operations / seconds
    return Row(feature, f"{rate / 1e9:.0f} Gop/s", f"matrix product {peak / 1e9:.0f} Gflop/s", f"{rate / peak:.0%}")


def integration(name, program, times, inputs):
    """Evaluations are counted in a second solver, whose kernel is wrapped. Lanes that wait count as working."""
    plain, counted = (Solver(program.program, program.kernel, times) for _ in range(2))
    tally, kernel = np.zeros(1, np.int64), counted._plan.kernel
    place = address(tally)

    def counting(y, c, table, dy):
        as_words(place)[0] += 1
        call(kernel, (y, c, table, dy))

    built = entry_point(counting, Word, Word, Word, Word)
    counted._packed._words[0] = built.library.get_pointer_to_function(built.fndesc.llvm_func_name)
    counted.outputs(inputs)
    loops = _loops(program.kernel.source(), ast.For)
    each = np.dot(loops, program.program.table[: len(loops)]) + STEPPER_OPERATIONS * program.program.states
    return _row(f"Arithmetic: {name}", LANES * each * tally[0], best(lambda: plain.outputs(inputs))[0])


def moment_kernel(states):
    from sojourn.api.modelling.solving import moment_program
    from sojourn.compiler.equations.moments import all_statistics

    model = moments.activation(states)[0]
    program = moment_program(model.layer(), tuple(all_statistics(model.observables)), "normal", 3)
    yield integration(f"moments, {states} hidden states", program, moments.TIMES, moments.vectors(4000))


def ode_kernel(name):
    from sojourn.api.modelling.outputs import Wanted
    from sojourn.api.modelling.parameters import bind
    from sojourn.api.modelling.solving import rate_program

    model, params, times, *_ = odes.system(name)
    signature, inputs, _ = bind(model.definition, params)
    yield integration(f"ODE, {name}", rate_program(model.layer(signature), Wanted(), False, 2)[0], times, inputs)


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
