"""Takes input vectors, one to a lane, through setup, events, steps and readout, to outputs or a log-likelihood."""

from typing import Any

from numba import types

from ..layout import LANES
from ..plan import Score
from ..program import TIME_REGISTER
from .lanes import where
from .pointers import DualRows, Floats, Ints, Word, as_floats, as_rows, at, call, entry_point, inlined, unpacker
from .stepping import FLOOR, INVALID, NOT_FINITE, OK, STATUS, unpack_plan

unpack_score = unpacker(Score)


@inlined
def run(plan: Any, start: int, end: int, work: Any, source: int, destination: int, numbers: Any) -> None:
    rows = as_rows(work)
    call(plan.interpreter, (plan.code, Word(start), Word(end), work, at(rows, source), at(rows, destination), numbers))


@inlined
def scatter(rows: Any, count: int, lanes: int, destination: Any, stride: int) -> None:
    values = as_floats(rows)
    for lane in range(lanes):
        for row in range(count):
            destination[lane * stride + row] = values[row * LANES + lane]


@inlined
def solve(plan: Any, plan_address: int, stepper: int, sparsity: int, work: Any) -> None:
    rows = as_rows(work)
    control = at(rows, plan.scratch_at)
    for row in range(plan.states):
        rows[plan.state_at + row] = 0.0
    work[TIME_REGISTER] = 0.0
    run(plan, 0, plan.setup_end, work, plan.inputs_at, plan.state_at, plan.constants)
    control[FLOOR] = rows[plan.floor_register]
    control[STATUS] = where(control[FLOOR] > 0.0, OK, INVALID)
    for segment in range(plan.segment_count):
        part = at(plan.segments, 4 * segment)
        work[TIME_REGISTER] = plan.bounds[segment]
        run(plan, part[2], part[3], work, plan.state_at, plan.state_at, plan.constants)
        call(stepper, (plan_address, sparsity, rows, segment))
        for j in range(part[0], part[1]):
            samples = plan.samples_at + (j - part[0]) * plan.watched_count
            work[TIME_REGISTER] = plan.times[j]
            for position in range(plan.first_reading[j], plan.first_reading[j + 1]):
                reading = plan.readings[position]
                outputs, data = plan.outputs_at + reading * plan.outputs, at(plan.data, reading * plan.data_width)
                run(plan, plan.readout_start, plan.readout_end, work, samples, outputs, data)


@inlined
def log_likelihood(score: Any, outputs: Any, residuals: Any) -> None:
    """Leaves the residuals in `residuals`, and the total after them."""
    count = score.residual_count
    for k in range(count):
        residuals[k] = outputs[score.picks[k]] - score.values[k]
    residuals[count] = 0.0
    zero = residuals[count]
    total = zero
    for back in range(count):  # last first, so that W can be applied in place
        k = count - 1 - back
        length = score.row_starts[k + 1] - score.row_starts[k]
        weights, row = at(score.weights, score.row_starts[k]), at(residuals, k + 1 - length)
        a, b, c, d = zero, zero, zero, zero
        for block in range(length >> 2):
            j = 4 * block
            a, b = a + weights[j] * row[j], b + weights[j + 1] * row[j + 1]
            c, d = c + weights[j + 2] * row[j + 2], d + weights[j + 3] * row[j + 3]
        for j in range(length & ~3, length):
            a += weights[j] * row[j]
        residuals[k] = (a + b) + (c + d)
        total += residuals[k] * residuals[k]
    total = total * score.squares if score.squares else zero
    for term in range(score.term_count):
        total += outputs[score.terms[term]]
    residuals[count] = total + score.constant


def build(kind: Any) -> Any:
    width = 2 if kind == DualRows else 1

    def drive(
        plan_address: int,
        score_address: int,
        stepper: int,
        sparsity: int,
        work: Any,
        count: int,
        inputs: Any,
        results: Any,
        stride: int,
        statuses: Any,
    ) -> None:
        """Each vector gets `stride` results: the outputs; or the log-likelihood, after the residuals if they fit."""
        plan = unpack_plan(plan_address)
        rows = as_rows(work)
        control, gathered = at(rows, plan.scratch_at), as_floats(at(rows, plan.inputs_at))
        for batch in range((count + LANES - 1) // LANES):
            first = batch * LANES
            lanes = min(LANES, count - first)
            for lane in range(LANES):
                vector = at(inputs, (first + min(lane, lanes - 1)) * plan.inputs)
                for row in range(plan.inputs):
                    gathered[row * LANES + lane] = vector[row]
            solve(plan, plan_address, stepper, sparsity, work)
            status, found = control[STATUS], at(rows, plan.outputs_at)
            if score_address:
                score = unpack_score(score_address)
                log_likelihood(score, at(work, plan.outputs_at // width), at(work, plan.scratch_at // width))
                found = at(control, width * (score.residual_count + 1) - stride)
                total = control[width * score.residual_count]
                sound = total < 1e300  # minus infinity is a likelihood of zero, not a failure
            else:
                total = found[0] * 0.0
                for row in range(stride):
                    total += found[row] * 0.0
                sound = total == 0.0
            scatter(found, stride, lanes, at(results, first * stride), stride)
            control[STATUS] = where((status == OK) & ~sound, NOT_FINITE, status)
            for lane in range(lanes):
                statuses[first + lane] = types.int32(as_floats(control)[lane])

    return entry_point(drive, Word, Word, Word, Word, kind, Word, Floats, Floats, Word, Ints)
