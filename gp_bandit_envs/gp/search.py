"""Maximising many functions on the cube at once: for suprema, and for acquisition rules.

A batch of functions is one callable, f(rows, points), whose i-th value is that of function
rows[i] at points[i]. Distances are in `unit`s: one per axis, or a row of those for each function.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.numerics.jit import compiled, inlined

Functions: TypeAlias = Callable[[Ints, Floats], Floats]

# Columns of the state of one climb.
_VALUE, _RADIUS, _STEP, _PROBE = range(4)
_FINEST_PROBE = 1e-5


def spread(
    scores: Floats, points: Floats, apart: Floats, most: int, margin: float
) -> tuple[Ints, Ints]:
    """For each row of scores, up to `most` good points that lie further `apart` on some axis.

    Returns rows and point numbers, best first, and none more than `margin` below the row's best.
    """
    return _spread(scores, points, apart * np.ones((len(scores), 1)), most, margin)


@compiled
def _spread(
    scores: Floats, points: Floats, apart: Floats, most: int, margin: float
) -> tuple[Ints, Ints]:
    rows, chosen = np.empty(len(scores) * most, np.int64), np.empty(len(scores) * most, np.int64)
    left = np.empty(len(points), np.int64)
    total = 0
    for row in range(len(scores)):
        best = int(np.argmax(scores[row]))
        n_left = 0
        for i in range(len(points)):
            if scores[row, i] >= scores[row, best] - margin:
                left[n_left] = i
                n_left += 1
        for _ in range(most):
            rows[total], chosen[total] = row, best
            total += 1
            taken, kept = best, 0
            for k in range(n_left):
                i, far = left[k], False
                for axis in range(points.shape[1]):
                    far |= abs(points[i, axis] - points[taken, axis]) > apart[row, axis]
                if far:
                    if kept == 0 or scores[row, i] > scores[row, best]:
                        best = i
                    left[kept] = i
                    kept += 1
            n_left = kept
            if not n_left:
                break
    return rows[:total], chosen[:total]


def climb(
    f: Functions, rows: Ints, starts: Floats, unit: Floats, *, tolerance: float, rounds: int
) -> tuple[Floats, Floats]:
    """From each start, a local maximum and its value, by trust-region Newton steps.

    Derivatives are finite differences whose spacing shrinks with the step, so that a rough
    function is smoothed at first and resolved later. `f` is never asked outside the cube.
    """
    count, dim = starts.shape
    points, trials = starts.copy(), starts.copy()
    units = unit[rows] if unit.ndim > 1 else np.tile(unit, (count, 1))
    state = np.tile([-math.inf, 0.25, 0.0, 0.02], (count, 1))
    slopes, curvatures = np.zeros((count, dim)), np.zeros((count, dim, dim))
    active = np.arange(count)
    for _ in range(rounds):
        stencil_rows, stencils = _stencils(active, rows, trials, state, units)
        values = f(stencil_rows, stencils).reshape(len(active), -1)
        active = _advance(
            active, values, points, trials, state, slopes, curvatures, units, tolerance
        )
        if not len(active):
            break
    return points, state[:, _VALUE].copy()


def best_per_row(rows: Ints, values: Floats) -> Ints:
    """For each distinct row, in order, the position of its highest value."""
    order = np.lexsort((-values, rows))
    return order[np.flatnonzero(np.diff(rows[order], prepend=-1))]


@inlined
def _centre(x: float, probe: float) -> float:
    return min(max(x, probe), 1 - probe)


@compiled
def _stencils(
    active: Ints, rows: Ints, trials: Floats, state: Floats, units: Floats
) -> tuple[Ints, Floats]:
    """Per climb: the trial, a centre moved off the boundary, ± each axis, + each pair of axes."""
    dim = units.shape[1]
    size = 2 + 2 * dim + dim * (dim - 1) // 2
    stencil_rows = np.empty(len(active) * size, np.int64)
    points = np.empty((len(active) * size, dim))
    for n in range(len(active)):
        s, at = active[n], n * size
        probe, unit = state[s, _PROBE], units[s]
        for k in range(size):
            stencil_rows[at + k] = rows[s]
            for i in range(dim):
                points[at + k, i] = _centre(trials[s, i], probe * unit[i]) if k else trials[s, i]
        pair = at + 2 + 2 * dim
        for i in range(dim):
            ahead = min(points[at + 1, i] + probe * unit[i], 1.0)
            points[at + 2 + 2 * i, i] = ahead
            points[at + 3 + 2 * i, i] -= probe * unit[i]
            for j in range(i):
                points[pair, i], points[pair, j] = ahead, points[at + 2 + 2 * j, j]
                pair += 1
    return stencil_rows, points


@inlined
def _fit(
    values: Floats, point: Floats, probe: float, unit: Floats, slope: Floats, curvature: Floats
) -> bool:
    """The gradient and Hessian at `point` from its stencil. False where they are not finite."""
    dim = len(unit)
    pair = 2 + 2 * dim
    for i in range(dim):
        ahead, behind = values[2 + 2 * i], values[3 + 2 * i]
        slope[i] = (ahead - behind) / (2 * probe)
        curvature[i, i] = (ahead + behind - 2 * values[1]) / probe**2
        for j in range(i):
            mixed = (values[pair] - ahead - values[2 + 2 * j] + values[1]) / probe**2
            curvature[i, j] = curvature[j, i] = mixed
            pair += 1
    total = 0.0
    for i in range(dim):
        for j in range(dim):
            slope[i] += curvature[i, j] * (point[j] - _centre(point[j], probe * unit[j])) / unit[j]
        total += slope[i]
    return math.isfinite(total)


@inlined
def _newton_step(
    point: Floats, slope: Floats, curvature: Floats, radius: float, work: Floats
) -> None:
    """Solve (λ − H) step = slope into work[:, −1], with λ raised until the step is short enough.

    A coordinate that presses against the boundary is held there.
    """
    dim = len(point)
    damping = 0.0
    for _ in range(200):
        push = 0.0
        for i in range(dim):
            held = (point[i] <= 0 and slope[i] < 0) or (point[i] >= 1 and slope[i] > 0)
            for j in range(dim):
                work[i, j] = 0.0 if held else -curvature[i, j]
            work[i, i] = 1.0 if held else work[i, i] + damping
            work[i, dim] = 0.0 if held else slope[i]
            push += work[i, dim] ** 2
        if push == 0:
            return
        definite = True
        for i in range(dim):
            definite &= work[i, i] > 0
            for j in range(dim):
                factor = 0.0 if j == i else work[j, i] / work[i, i]
                for k in range(i, dim + 1):
                    work[j, k] -= factor * work[i, k]
        length = 0.0
        for i in range(dim):
            work[i, dim] /= work[i, i]
            length += work[i, dim] ** 2
        if definite and length <= radius**2:
            return
        damping = max(2 * damping, 0.25 * math.sqrt(push) / radius)
    for i in range(dim):
        work[i, dim] = 0.0


@compiled
def _advance(
    active: Ints,
    values: Floats,
    points: Floats,
    trials: Floats,
    state: Floats,
    slopes: Floats,
    curvatures: Floats,
    units: Floats,
    tolerance: float,
) -> Ints:
    """Accept or reject each trial, propose the next, and return the climbs that go on."""
    dim = units.shape[1]
    work = np.empty((dim, dim + 1))
    going, n_going = np.empty_like(active), 0
    for n in range(len(active)):
        s = active[n]
        unit = units[s]
        step, probe = state[s, _STEP], state[s, _PROBE]
        if values[n, 0] > state[s, _VALUE] or step == 0:
            state[s, _VALUE] = values[n, 0]
            for i in range(dim):
                points[s, i] = trials[s, i]
            state[s, _RADIUS] = min(max(state[s, _RADIUS], 2 * step), 1.0)
            modelled = _fit(values[n], points[s], probe, unit, slopes[s], curvatures[s])
        else:
            # Measure the derivatives afresh, on a finer stencil, before a shorter step.
            state[s, _RADIUS], modelled = step / 3, False
        step = 0.0
        if modelled:
            _newton_step(points[s], slopes[s], curvatures[s], state[s, _RADIUS], work)
        for i in range(dim):
            move = work[i, dim] * unit[i] if modelled else 0.0
            trials[s, i] = min(max(points[s, i] + move, 0.0), 1.0)
            step += ((trials[s, i] - points[s, i]) / unit[i]) ** 2
        state[s, _STEP] = step = math.sqrt(step)
        finest = max(tolerance, _FINEST_PROBE)
        state[s, _PROBE] = max(min(step / 8, 0.05) if modelled else probe / 2, finest)
        if modelled:
            done = step < tolerance and probe <= 4 * finest
        else:
            done = state[s, _RADIUS] < tolerance or (
                probe <= finest and values[n, 0] == state[s, _VALUE]
            )
        if not done:
            going[n_going] = s
            n_going += 1
    return going[:n_going]
