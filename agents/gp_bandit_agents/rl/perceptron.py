"""A small network with two hidden layers of ReLUs, on many inputs at once.

With layers this narrow, separate calls to BLAS spend most of their time moving numbers. Here a
block of inputs stays in the processor's nearest cache from the first layer to the last. numpy
takes twice as long, and rounds equal inputs differently by their place, which would decide ties.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from llvmlite.binding import get_host_cpu_features
from numba.core import cgutils

from gp_bandit_envs.arrays import Array, Observations
from gp_bandit_envs.numerics.jit import compiled, in_llvm, use_widest_vectors

_WIDTH = 16 if get_host_cpu_features().get("avx512f") else 8  # floats in a register
_LANES = 96  # inputs in a block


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


def _plain_layer(
    weight: Observations, bias: Observations, x: Observations, y: Observations, *_sizes: int
) -> None:
    y[:] = np.maximum(weight @ x + bias[:, None], 0)


def _emit_layer(
    builder: Any, weight: Any, bias: Any, x: Any, y: Any, units: Any, inputs: Any
) -> None:
    """Four units on three vectors of inputs at a time, whose twelve sums stay in registers."""
    vector, number = ir.VectorType(ir.FloatType(), _WIDTH), units.type

    def at(array: Any, row: Any, length: Any, column: Any) -> Any:
        return builder.gep(array, [builder.add(builder.mul(row, length), column)])

    def vectors(block: Any, row: Any, column: Any) -> list[Any]:
        first = builder.bitcast(at(block, row, number(_LANES), column), vector.as_pointer())
        return [builder.gep(first, [number(n)]) for n in range(3)]

    def repeated(place: Any) -> Any:
        first = builder.insert_element(vector(None), builder.load(place), number(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _WIDTH)(None))

    with (
        cgutils.for_range_slice(builder, *map(number, (0, _LANES, 3 * _WIDTH))) as (column, _),
        cgutils.for_range_slice(builder, number(0), units, number(4)) as (start, _),
    ):
        rows = [builder.add(start, number(unit)) for unit in range(4)]
        sums = [
            [
                cgutils.alloca_once_value(builder, repeated(builder.gep(bias, [row])))
                for _ in range(3)
            ]
            for row in rows
        ]
        with cgutils.for_range(builder, inputs) as loop:
            values = [builder.load(place, align=4) for place in vectors(x, loop.index, column)]
            for row, own in zip(rows, sums, strict=True):
                factor = repeated(at(weight, row, inputs, loop.index))
                for total, value in zip(own, values, strict=True):
                    term = builder.fmul(factor, value, flags=["contract"])
                    builder.store(
                        builder.fadd(builder.load(total), term, flags=["contract"]), total
                    )
        for row, own in zip(rows, sums, strict=True):
            for total, place in zip(map(builder.load, own), vectors(y, row, column), strict=True):
                is_negative = builder.fcmp_ordered("<", total, vector(None))
                builder.store(builder.select(is_negative, vector(None), total), place, align=4)


_layer = in_llvm(_emit_layer, _plain_layer)


@compiled
def _forward(
    w1: Observations, b1: Observations, w2: Observations, b2: Observations, w3: Observations,
    inputs: Observations,
) -> Observations:  # fmt: skip
    use_widest_vectors()
    count, ends = inputs.shape[1], (w1.shape[1], w1.shape[1] + len(w1))
    outputs, size = np.zeros(count + _LANES, np.float32), (ends[1] + len(w2)) * _LANES
    room = np.zeros(size + 16, np.float32)
    skipped = -np.int64(room.ctypes.data) // 4 % 16  # so that no vector spans two cache lines
    block = room[skipped : skipped + size].reshape(-1, _LANES)
    x, first, second = block[: ends[0]], block[ends[0] : ends[1]], block[ends[1] :]
    for start in range(0, count, _LANES):
        for i in range(len(inputs)):
            for n in range(min(_LANES, count - start)):
                x[i, n] = inputs[i, np.uint64(start + n)]
        _layer(w1, b1, x, first, len(w1), len(x))
        _layer(w2, b2, first, second, len(w2), len(first))
        total = outputs[start:]
        for j in range(len(w3)):
            weight, unit = w3[j], second[j]
            for n in range(len(unit)):
                total[n] += weight * unit[n]
    return outputs[:count]
