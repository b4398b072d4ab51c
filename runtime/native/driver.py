"""Takes tasks, one to a lane, through setup, events, steps and readout, to outputs or a log-likelihood.

A task is one vector of inputs in one condition. Tasks run condition by condition, so the lanes hold many vectors in one
condition, or one vector in many.
"""

import math
from typing import Any

from ..layout import LANES
from ..tapes import END_REGISTER, FIRST_DATUM_REGISTER, RESOLUTION_REGISTER, TIME_REGISTER
from .access import INVALID, NOT_FINITE, OK, UNSOLVED, fail, plan_at, run_tape
from .dense import sample_now
from .floors import UNSEEN
from .lanes import any_lane, splat, where
from .plan import HORIZON, MOST_EXPECTED_JUMPS
from .pointers import Floats, Ints, Rows, Word, as_floats, as_words, at, call, entry_point, inlined, spliced, view_as
from .scoring import log_likelihood, score_at


@inlined
def fill_lanes(rows: Any, table: Any, entries: Any, count: int) -> None:
    """Each lane gets its own entry of a table whose entries have `count` numbers."""
    for row in range(count):
        for lane in range(LANES):
            as_floats(rows)[row * LANES + lane] = table[entries[lane] * count + row]


@inlined
def read_lane(rows: Any, lane: int, destination: Any, count: int) -> None:
    for row in range(count):
        destination[row] = as_floats(rows)[row * LANES + lane]


@spliced
def take_tasks(plan: Any, work: Any, first: int, end: int) -> Any:
    """Give a lane to each of the next unsolved tasks. Returns how many there are, and where to go on."""
    statuses = as_floats(at(work, plan.regions.task_statuses))
    tasks = as_words(at(work, plan.regions.lane_tasks))
    lanes = 0
    while first < end and lanes < LANES:
        if statuses[first] == UNSOLVED:
            tasks[lanes] = first
            lanes += 1
        first += 1
    return lanes, first


@spliced
def load_lanes(plan: Any, work: Any, lanes: int, inputs: Any, vector_count: int) -> None:
    """Spare lanes repeat the last task."""
    sizes, regions = plan.sizes, plan.regions
    tasks = as_words(at(work, regions.lane_tasks))
    vectors = as_words(at(work, regions.lane_vectors))
    conditions = as_words(at(work, regions.lane_conditions))
    is_loaded = as_words(at(work, regions.is_loaded))
    for lane in range(LANES):
        condition, vectors[lane] = divmod(tasks[min(lane, lanes - 1)], vector_count)
        if conditions[lane] != condition:
            conditions[lane] = condition
            is_loaded[0] = False
    for lane in range(LANES):
        vector = at(inputs, vectors[lane] * sizes.vector)
        sources = at(plan.sources, conditions[lane] * sizes.inputs)
        for row in range(sizes.inputs):
            as_floats(at(work, regions.inputs))[row * LANES + lane] = vector[sources[row]]
    if not is_loaded[0]:
        is_loaded[0] = True
        fill_lanes(at(work, regions.inputs + sizes.inputs), plan.settings, conditions, sizes.settings)
        fill_lanes(at(work, regions.bounds), plan.bounds, conditions, sizes.segments + 1)
        fill_lanes(at(work, regions.times), plan.times, conditions, sizes.times)
        fill_lanes(at(work, regions.data), plan.data, conditions, sizes.readings * sizes.data_width)


@spliced
def read_out(plan: Any, work: Any, first_time: int, end_time: int) -> None:
    sizes, regions = plan.sizes, plan.regions
    for j in range(first_time, end_time):
        if not any_lane(work[regions.times + j] < math.inf):
            break
        work[TIME_REGISTER] = work[regions.times + j]
        samples = at(work, regions.samples + (j - first_time) * sizes.watched)
        for reading in range(plan.first_reading[j], plan.first_reading[j + 1]):
            data = at(work, regions.data + reading * sizes.data_width)
            for column in range(sizes.data_width):
                work[(FIRST_DATUM_REGISTER + column) * sizes.width] = data[column]
            outputs = at(work, regions.outputs + reading * sizes.outputs)
            run_tape(plan, plan.sections.readout.start, plan.sections.readout.stop, work, samples, outputs)


@inlined
def set_up(plan: Any, work: Any, is_deep: float) -> None:
    sizes, regions = plan.sizes, plan.regions
    inputs = at(work, regions.inputs)
    for row in range(sizes.states):
        work[regions.state + row] = 0.0
    work[TIME_REGISTER] = work[regions.bounds]
    work[END_REGISTER * sizes.width] = work[regions.bounds + sizes.segments]
    work[RESOLUTION_REGISTER * sizes.width] = 1e-300  # until the floors are set
    run_tape(plan, plan.sections.setup.start, plan.sections.setup.stop, work, inputs, at(work, regions.state))
    work[regions.floors] = work[plan.floor_register]
    work[regions.status] = where(work[plan.floor_register] > 0.0, OK, INVALID)
    work[regions.is_deep] = is_deep
    if plan.parts.set_floors:
        for value in range(sizes.states // sizes.width):
            work[regions.histories + value] = UNSEEN
        work[regions.least_amount] = math.inf
    size = splat(0.0)
    for row in range(0, sizes.inputs * (sizes.width - 1), 2):
        size += abs(inputs[row] * inputs[row + 1])
    work[regions.parameter_size] = size


@inlined
def cross_segment(plan: Any, work: Any, is_start: bool, end: Any, first_time: int, end_time: int) -> None:
    """From stop to stop. Each method takes its own lanes, from wherever they stand."""
    regions = plan.regions
    work[regions.stop] = work[regions.now] if plan.parts.apply_switches else end
    while True:
        if plan.parts.apply_switches:
            call(plan.parts.apply_switches, (plan, work, Word(is_start), end))
        is_start = False
        sample_now(plan, work, first_time, end_time)
        running = (work[regions.status] == OK) & (work[regions.now] < work[regions.stop])
        is_stiff = (work[regions.is_stiff] > 0.0) | (work[regions.stop] >= HORIZON)
        work[regions.is_stiff] = where(is_stiff, 1.0, 0.0)
        if not plan.parts.implicit:
            fail(plan, work, running & is_stiff, UNSOLVED)
            running &= ~is_stiff
        if not any_lane(running):
            break
        stepper = plan.parts.explicit if any_lane(running & ~is_stiff) else plan.parts.implicit
        call(stepper, (plan, work, first_time, end_time))


@spliced
def solve_lanes(plan: Any, work: Any, is_deep: float) -> None:
    """Segment -1 leads to a steady start, and has no times."""
    regions = plan.regions
    set_up(plan, work, is_deep)
    for segment in range(-plan.starts_steady, plan.sizes.segments):
        if segment <= 0:
            work[regions.now] = work[regions.bounds]
            work[regions.latest_time] = work[regions.bounds] if segment else splat(math.inf)
            work[regions.step] = 0.0
            work[regions.longest_step] = math.inf
            work[regions.is_stiff] = is_deep  # only the implicit method knows what rounding leaves of a slope
        first_time = Word(plan.first_times[max(segment, 0)])
        end_time = Word(plan.first_times[segment + 1])
        end = work[regions.bounds + segment + 1] if segment >= 0 else splat(HORIZON)
        if segment <= 0 or any_lane(end >= HORIZON):  # the way to a steady state has its own limit
            work[regions.steps_taken] = work[regions.undefined_steps] = 0.0
        is_uniformized = end < end
        if plan.parts.uniformize:
            jumps = work[plan.speed_register] * (end - work[regions.now])
            is_uniformized = (work[regions.status] == OK) & (jumps < MOST_EXPECTED_JUMPS)
            end = where(is_uniformized, work[regions.now], end)
        cross_segment(plan, work, segment == -plan.starts_steady, end, first_time, end_time)
        if any_lane(is_uniformized):
            call(plan.parts.uniformize, (plan, work, where(is_uniformized, 1.0, 0.0)))
        read_out(plan, work, first_time, end_time)


@spliced
def open_tasks(plan: Any, work: Any, vectors: int, inputs: Any) -> None:
    """A task whose condition reads nothing that has a slope is not solved: the slope of its score is zero."""
    sizes = plan.sizes
    statuses = as_floats(at(work, plan.regions.task_statuses))
    totals = as_floats(at(work, plan.regions.task_totals))
    for task in range(vectors * sizes.conditions):
        statuses[task] = UNSOLVED
    for task in range(vectors * sizes.conditions if plan.is_scored and sizes.width == 2 else 0):
        condition, vector = divmod(task, vectors)
        is_needed = inputs[vector * sizes.vector + 1] != 0.0  # the value comes with the slope along the first input
        for index in range(sizes.inputs >> 1):
            has_slope = inputs[vector * sizes.vector + plan.sources[condition * sizes.inputs + 2 * index + 1]] != 0.0
            is_needed |= has_slope & (plan.inputs_read[condition * (sizes.inputs >> 1) + index] != 0)
        if not is_needed:
            statuses[task] = OK
            totals[2 * task] = totals[2 * task + 1] = 0.0


@inlined
def note_status(plan: Any, work: Any, lane: int, is_finite: bool) -> None:
    status = as_floats(at(work, plan.regions.status))[lane]
    task = as_words(at(work, plan.regions.lane_tasks))[lane]
    as_floats(at(work, plan.regions.task_statuses))[task] = NOT_FINITE if status == OK and not is_finite else status


@spliced
def keep_outputs(plan: Any, work: Any, lanes: int, results: Any, stride: int) -> None:
    outputs = at(work, plan.regions.outputs)
    # An output of an ODE may be 0 / 0 at some time, as a share of nothing is, and the solution still be sound.
    checked, count = (outputs, stride) if plan.is_of_moments else (at(work, plan.regions.state), plan.sizes.states)
    zeros = splat(0.0)
    for row in range(count):
        zeros += checked[row] * 0.0  # NaN in a lane with any number that is not finite
    work[plan.regions.residuals] = zeros
    for lane in range(lanes):
        read_lane(outputs, lane, at(results, as_words(at(work, plan.regions.lane_tasks))[lane] * stride), stride)
        note_status(plan, work, lane, as_floats(at(work, plan.regions.residuals))[lane] == 0.0)


@spliced
def sum_over_conditions(plan: Any, work: Any, vectors: int, results: Any, stride: int, statuses: Any) -> None:
    """In the order of the conditions, so that no sum depends on which tasks shared the lanes."""
    width = plan.sizes.width
    task_statuses = as_floats(at(work, plan.regions.task_statuses))
    totals = as_floats(at(work, plan.regions.task_totals))
    for vector in range(vectors):
        worst = OK
        for condition in range(plan.sizes.conditions):
            worst = max(worst, task_statuses[condition * vectors + vector])
        statuses[vector] = int(worst)
        for part in range(width if plan.is_scored else 0):
            total = 0.0
            for condition in range(plan.sizes.conditions):
                total += totals[(condition * vectors + vector) * width + part]
            results[(vector + 1) * stride - width + part] = total


def build(kind: Any) -> Any:
    as_numbers = view_as(kind)

    @spliced
    def keep_scores(plan: Any, work: Any, lanes: int, results: Any, stride: int) -> None:
        width = plan.sizes.width
        regions = plan.regions
        tasks = as_words(at(work, regions.lane_tasks))
        vectors = as_words(at(work, regions.lane_vectors))
        conditions = as_words(at(work, regions.lane_conditions))
        residuals = at(work, regions.residuals)
        lane = Word(0)
        while lane < lanes:
            condition = conditions[lane]
            score = score_at(plan.scores[condition])
            log_likelihood(score, as_numbers(at(work, regions.outputs)), as_numbers(residuals))
            while lane < lanes and conditions[lane] == condition:
                total = at(as_floats(at(work, regions.task_totals)), tasks[lane] * width)
                read_lane(at(residuals, score.residual_count * width), lane, total, width)
                note_status(plan, work, lane, total[0] < 1e300)  # minus infinity is a likelihood of zero
                if stride > width:
                    kept = at(results, vectors[lane] * stride + score.first_residual * width)
                    read_lane(residuals, lane, kept, score.kept_count * width)
                    if as_floats(at(work, regions.task_statuses))[tasks[lane]] != OK and score.kept_count:
                        kept[(score.kept_count - 1) * width] = math.nan
                lane += 1

    def drive(plan_address: int, work: Any, count: int, inputs: Any, results: Any, stride: int, statuses: Any) -> None:
        """Each vector gets `stride` results: the outputs; or the log-likelihood, after the residuals if they fit."""
        plan = plan_at(plan_address)
        done = 0
        while done < count:
            vectors = min(plan.sizes.vectors_in_a_chunk, count - done)
            tasks = vectors * plan.sizes.conditions
            chunk_results = at(results, done * stride)
            open_tasks(plan, work, vectors, at(inputs, done * plan.sizes.vector))
            for is_deep in range(2 if plan.parts.implicit else 1):
                cursor = Word(0)
                while True:
                    lanes, cursor = take_tasks(plan, work, cursor, tasks)
                    if not lanes:
                        break
                    load_lanes(plan, work, lanes, at(inputs, done * plan.sizes.vector), vectors)
                    solve_lanes(plan, work, float(is_deep))
                    if plan.is_scored:
                        keep_scores(plan, work, lanes, chunk_results, stride)
                    else:
                        keep_outputs(plan, work, lanes, chunk_results, stride)
            sum_over_conditions(plan, work, vectors, chunk_results, stride, at(statuses, done))
            done += vectors

    return entry_point(drive, Word, Rows, Word, Floats, Floats, Word, Ints)
