"""Ascents to maxima of the likelihood within bounds, many in one batch.

The method is Gauss-Newton in a trust region (Moré 1978), on exact slopes. Those cost as much as dozens of values, so
each set of them is used for several steps at once, and the best is taken.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .box import LOG_UNIT, Landscape

FIRST_RADIUS = 0.3
RADII = np.array([0.2, 1.0, 3.0])  # that are tried, as multiples of an ascent's own
SMALLEST_RADIUS = 1e-9
LONGEST_STEP = 0.3  # along each coordinate; for a step within a radius, in the root mean square
SCALED_DAMPINGS = (1e-4, 1e-2, 1.0)
NEWTON_STEPS = 12  # to find the damping that gives a radius
PACE_ITERATIONS = 5  # that an ascent's pace is taken over
MOST_ITERATIONS = 300  # also how long an ascent may need at that pace to catch up with the best
NUMBERS_AT_ONCE = 10_000_000  # slopes of residuals
HUGE_SLOPE = 1e100  # whose square would overflow


class Heights(NamedTuple):
    x: np.ndarray
    log_likelihood: np.ndarray


@dataclass(frozen=True, eq=False)
class _Quadratic:
    """The local model at some points, along their free coordinates."""

    residuals: np.ndarray
    jacobian: np.ndarray  # (points, coordinates, residuals)
    gradient: np.ndarray
    curvature: np.ndarray


def ascend(
    landscape: Landscape,
    starts: np.ndarray,
    least_gain: float,
    *,
    rival: float | None = None,
    held: np.ndarray | None = None,
    tick: Callable[[], None] = lambda: None,
) -> Heights:
    """An ascent ends when it gains less than `least_gain` an iteration. `held` marks coordinates that stay.

    With a `rival` height, it also ends when it is too slow to catch up with that or with another ascent.
    """
    x = starts.copy()
    held = np.zeros(x.shape, bool) if held is None else held
    heights = landscape.heights(x)
    radii = np.full(len(x), FIRST_RADIUS)
    active = heights > -np.inf
    history = [heights.copy()]
    block = max(1, NUMBERS_AT_ONCE // (x.shape[1] * landscape.readings))
    while active.any() and len(history) <= MOST_ITERATIONS:
        moving = np.flatnonzero(active)
        for rows in np.split(moving, range(block, len(moving), block)):
            x[rows], heights[rows], radii[rows] = _iterate(landscape, x[rows], heights[rows], radii[rows], held[rows])
            tick()
        history.append(heights.copy())
        active &= radii > SMALLEST_RADIUS
        if len(history) > PACE_ITERATIONS:
            pace = (heights[moving] - history[-1 - PACE_ITERATIONS][moving]) / PACE_ITERATIONS
            behind = 0.0 if rival is None else max(rival, heights.max()) - heights[moving]
            active[moving] &= (pace > least_gain) & (MOST_ITERATIONS * pace > behind)
    return Heights(x, heights)


@np.errstate(all="ignore")
def _iterate(
    landscape: Landscape, x: np.ndarray, heights: np.ndarray, radii: np.ndarray, held: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The new points, heights and radii. Steps are as (points, steps, coordinates)."""
    box = landscape.box
    model = _quadratic(landscape, x, held)
    tried = np.minimum(radii[:, None] * RADII, LONGEST_STEP * np.sqrt(x.shape[1]))
    solve = _damped_solver(model, tried)
    steps = box.clipped(x[:, None] + solve(model.gradient[:, None])) - x[:, None]
    results = landscape.results(x[:, None] + steps)
    lengths = np.linalg.norm(steps, axis=2)
    # What the residuals did beyond the linear model bends each step along its valley (Transtrum and Sethna 2012).
    excess = np.nan_to_num(results[..., :-1] - model.residuals[:, None] - steps @ model.jacobian, posinf=0, neginf=0)
    bends = np.nan_to_num(-solve(excess @ model.jacobian.transpose(0, 2, 1)))
    bends *= np.fmin(lengths / np.linalg.norm(bends, axis=2), 1)[..., None]
    points = box.clipped(x[:, None] + np.hstack([steps, steps + bends, _scaled_steps(model)]))
    points = np.where(held[:, None] | ~np.isfinite(points), x[:, None], points)
    others = landscape.heights(points[:, len(RADII) :].reshape(-1, x.shape[1])).reshape(len(x), -1)
    found = np.hstack([results[..., -1], others])
    rows = np.arange(len(x))
    best = found.argmax(axis=1)
    has_risen = found[rows, best] > heights
    kept = np.maximum(lengths, tried / 10)[rows, best % len(RADII)]
    return (
        np.where(has_risen[:, None], points[rows, best], x),
        np.maximum(found[rows, best], heights),
        np.where(has_risen, kept, RADII[0] * lengths[:, 0]),
    )


def _quadratic(landscape: Landscape, x: np.ndarray, held: np.ndarray) -> _Quadratic:
    """A coordinate that presses on its bound is not free. None is, where the slopes cannot be solved for."""
    results, slopes = landscape.with_slopes(x)
    is_sound = abs(slopes).max(axis=(1, 2)) < HUGE_SLOPE
    gradient = slopes[..., -1]
    is_pressed = np.where(gradient < 0, x <= landscape.box.lower, x >= landscape.box.upper)
    slopes[held | is_pressed | ~is_sound[:, None]] = 0
    jacobian = np.ascontiguousarray(slopes[..., :-1])
    return _Quadratic(results[:, :-1], jacobian, slopes[..., -1], jacobian @ jacobian.transpose(0, 2, 1))


def _damped_solver(model: _Quadratic, radii: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """It solves with the curvature, damped for each radius so that the step up the gradient stays within that."""
    values, axes = np.linalg.eigh(model.curvature)
    values = values.clip(0)[:, None]
    along = model.gradient[:, None] @ axes
    damping = np.broadcast_to(1e-15 * values[..., -1] + 1e-9, radii.shape)
    for _ in range(NEWTON_STEPS):
        damped = values + damping[..., None]
        squares = np.square(along / damped)
        length = np.sqrt(squares.sum(axis=2))
        damping = damping + np.fmax((length / radii - 1) * length**2 / (squares / damped).sum(axis=2), 0)
    return lambda sides: (sides @ axes / (values + damping[..., None])) @ axes.transpose(0, 2, 1)


def _scaled_steps(model: _Quadratic) -> np.ndarray:
    """With Marquardt's scaling, which also moves a parameter that has all but stopped mattering."""
    scales = np.sqrt(np.einsum("nii->ni", model.curvature)).clip(1e-150)
    correlations = model.curvature / scales[:, :, None] / scales[:, None, :]
    ridges = np.multiply.outer(SCALED_DAMPINGS, np.eye(scales.shape[1]))
    steps = np.linalg.solve(correlations[:, None] + ridges, (model.gradient / scales)[:, None, :, None])[..., 0]
    steps /= scales[:, None]
    # A parameter that acts in proportion needs the logarithm of the step that its slope suggests.
    return np.copysign(np.minimum(np.log1p(LOG_UNIT * abs(steps)) / LOG_UNIT, LONGEST_STEP), steps)
