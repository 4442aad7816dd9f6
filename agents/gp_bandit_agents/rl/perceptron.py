"""A small network with two hidden layers of ReLUs, on many inputs at once.

With layers this narrow, separate calls to BLAS spend most of their time moving numbers. Here a
block of inputs stays in the processor's nearest cache from the first layer to the last. numpy
takes twice as long, and rounds equal inputs differently by their place, which would decide ties.
"""

from collections.abc import Sequence

import numpy as np

from gp_bandit_envs.arrays import Array, Observations
from gp_bandit_envs.numerics.jit import compiled, inlined_fused, use_widest_vectors

_LANES = 256  # inputs in a block, where unit i has the entries from i × _LANES on


def _padded(array: Array) -> Observations:
    """With zeros, to a multiple of four on every axis."""
    padded = np.zeros([size + -size % 4 for size in array.shape], np.float32)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def forward(layers: Sequence[tuple[Array, Array]], inputs: Observations) -> Observations:
    """The one output for each column of `inputs`, from each layer's (weight, bias)."""
    (w1, b1), (w2, b2), (w3, b3) = layers
    outputs = _forward(_padded(w1), _padded(b1), _padded(w2), _padded(b2), _padded(w3[0]), inputs)
    return np.asarray(outputs + b3, np.float32)


@inlined_fused
def _layer(weight: Observations, bias: Observations, x: Observations, y: Observations) -> None:
    """Four inputs and four units at a time, whose sixteen weights then stay in registers."""
    use_widest_vectors()
    for j in range(0, len(weight), 4):
        out = y[j * _LANES : (j + 4) * _LANES]
        for unit in range(4):
            start = bias[j + unit]
            for n in range(_LANES):
                out[unit * _LANES + n] = start
        for i in range(0, weight.shape[1], 4):
            own = x[i * _LANES : (i + 4) * _LANES]
            a = weight[j, i], weight[j, i + 1], weight[j, i + 2], weight[j, i + 3]
            b = weight[j + 1, i], weight[j + 1, i + 1], weight[j + 1, i + 2], weight[j + 1, i + 3]
            c = weight[j + 2, i], weight[j + 2, i + 1], weight[j + 2, i + 2], weight[j + 2, i + 3]
            d = weight[j + 3, i], weight[j + 3, i + 1], weight[j + 3, i + 2], weight[j + 3, i + 3]
            for n in range(_LANES):
                n1, n2, n3 = n + _LANES, n + 2 * _LANES, n + 3 * _LANES
                p, q, r, s = own[n], own[n1], own[n2], own[n3]
                out[n] = out[n] + a[0] * p + a[1] * q + a[2] * r + a[3] * s
                out[n1] = out[n1] + b[0] * p + b[1] * q + b[2] * r + b[3] * s
                out[n2] = out[n2] + c[0] * p + c[1] * q + c[2] * r + c[3] * s
                out[n3] = out[n3] + d[0] * p + d[1] * q + d[2] * r + d[3] * s
        for n in range(4 * _LANES):
            out[n] = np.float32(0) if out[n] < 0 else out[n]


@compiled
def _forward(
    w1: Observations, b1: Observations, w2: Observations, b2: Observations, w3: Observations,
    inputs: Observations,
) -> Observations:  # fmt: skip
    use_widest_vectors()
    count, ends = inputs.shape[1], (w1.shape[1] * _LANES, (w1.shape[1] + len(w1)) * _LANES)
    outputs = np.zeros(count + _LANES, np.float32)
    room = np.zeros(ends[1] + len(w2) * _LANES + 16, np.float32)
    room = room[-np.int64(room.ctypes.data) // 4 % 16 :]  # so that no vector spans two cache lines
    x, first, second = room[: ends[0]], room[ends[0] : ends[1]], room[ends[1] :]
    for start in range(0, count, _LANES):
        for i in range(len(inputs)):
            source, target = inputs[i, start : start + _LANES], x[i * _LANES :]
            for n in range(len(source)):
                target[n] = source[n]
        _layer(w1, b1, x, first)
        _layer(w2, b2, first, second)
        total = outputs[start:]
        for j in range(len(w3)):
            weight, unit = w3[j], second[j * _LANES :]
            for n in range(_LANES):
                total[n] += weight * unit[n]
    return outputs[:count]
