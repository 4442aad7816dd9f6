"""The Fourier series in one dimension, where a draw is so cheap that general loops would dominate.

Its coefficients belong to 1, cos θ, sin θ, cos 2θ, sin 2θ, and so on, with θ = 2πx/period.
"""

import math

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.gp.samplers.series import MARGIN, FourierSeries, rotated
from gp_bandit_envs.numerics.jit import compiled, compiled_in_place, inlined
from gp_bandit_envs.numerics.waves import cosine

Pair = tuple[float, float]


class FourierLine(FourierSeries):
    def evaluate(self, draws: Floats, rows: Ints, points: Floats) -> Floats:
        room = np.empty((3, len(rows)))
        _write_values(
            draws.reshape(len(draws), -1), self._periods, rows, np.ascontiguousarray(points), room
        )
        values: Floats = room[0]
        return values

    def peak(self, draws: Floats, reach: Floats) -> tuple[Floats, Floats]:
        places = _highest(
            draws.reshape(len(draws), -1), self._periods[0], self._scan(draws, reach),
            self._axes[0], reach, MARGIN * self._sd,
        )[:, None]  # fmt: skip
        return places, self.evaluate(draws, np.arange(len(draws)), places)


@inlined
def _horner(total: Pair, series: Floats, row: int, i: int, cos: float, sin: float) -> Pair:
    """(total + a − ib) exp(iθ), for the coefficients a and b of one frequency."""
    a, b = series[np.uint64(row), np.uint64(i)], series[np.uint64(row), np.uint64(i + 1)]
    return rotated(total[0] + a, total[1] - b, cos, sin)


@compiled_in_place
def _write_values(
    series: Floats, periods: Floats, rows: Ints, points: Floats, room: Floats
) -> None:
    count, period, values, cos, sin = len(rows), periods[0], room[0], room[1], room[2]
    for n in range(count):
        values[n] = points[n, 0] / period
    for n in range(count):
        cos[n], sin[n] = cosine(values[n]), cosine(values[n] - 0.25)
    # Four points at a time, since each sum must wait for its own last step.
    for p in range(0, count, 4):
        q, r, s = min(p + 1, count - 1), min(p + 2, count - 1), min(p + 3, count - 1)
        at_p = at_q = at_r = at_s = (0.0, 0.0)
        for i in range(series.shape[1] - 2, 0, -2):
            at_p = _horner(at_p, series, rows[p], i, cos[p], sin[p])
            at_q = _horner(at_q, series, rows[q], i, cos[q], sin[q])
            at_r = _horner(at_r, series, rows[r], i, cos[r], sin[r])
            at_s = _horner(at_s, series, rows[s], i, cos[s], sin[s])
        values[p], values[q], values[r], values[s] = at_p[0], at_q[0], at_r[0], at_s[0]
    for n in range(count):
        values[n] += series[rows[n], 0]


@inlined
def _derivatives(series: Floats, row: int, period: float, x: float) -> tuple[float, float, float]:
    """The value at x, less the constant term, and the first two derivatives."""
    step_cos, step_sin = cosine(x / period), cosine(x / period - 0.25)
    cos, sin, value, slope, bend, rate = 1.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for i in range(1, series.shape[1], 2):
        a, b = series[np.uint64(row), np.uint64(i)], series[np.uint64(row), np.uint64(i + 1)]
        cos, sin = rotated(cos, sin, step_cos, step_sin)
        rate += math.tau / period
        term = a * cos + b * sin
        value += term
        slope += rate * (b * cos - a * sin)
        bend -= rate * rate * term
    return value, slope, bend


@compiled
def _highest(
    series: Floats, period: float, scan: Floats, nodes: Floats, reach: Floats, margin: float
) -> Floats:
    """Where each series is highest on [0, reach], from its `scan` at the nodes.

    Newton's method climbs from each node that is near the top and not clearly below a neighbour,
    since a flat top can hide two peaks. It stays between the neighbours, by halving if need be.
    """
    places, last = np.empty(len(series)), len(nodes) - 1
    for row in range(len(series)):
        top = best = -math.inf
        for node in range(last + 1):
            top = scan[row, node] if scan[row, node] > top else top
        for node in range(last + 1):
            if scan[row, node] < top - margin:
                continue
            before, after = max(node - 1, 0), min(node + 1, last)
            if scan[row, node] < max(scan[row, before], scan[row, after]) - margin / 8:
                continue
            x = min(nodes[node], reach[row])
            low, high = nodes[before], min(nodes[after], reach[row])
            for _ in range(60):
                value, slope, bend = _derivatives(series, row, period, x)
                low, high = (x, high) if slope > 0 else (low, x)
                step = -slope / bend
                is_sound = bend < 0 and low <= x + step <= high
                is_last = is_sound and abs(step) < 3e-4 * nodes[1]  # it leaves about its square
                if is_last:
                    x, value = x + step, value + slope * step / 2
                if value > best:
                    places[row], best = x, value
                if is_last or high - low < 1e-7 * nodes[1]:
                    break
                x = x + step if is_sound else (low + high) / 2
    return places
