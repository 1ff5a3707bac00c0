"""An SVM's kernel functions, between one event and blocks of others that lie along vector lanes."""

from typing import NamedTuple

import numpy as np
from numba import float32

from pytmva._arrays import Array, Float32s, Float64s
from pytmva._jit import inner, kernel
from pytmva._threads import parallel_map, slices
from pytmva.numerics.intrinsics import multiply_add, stack_space
from pytmva.numerics.stack import stack_array
from pytmva.numerics.vector_math import exp32

GAUSSIAN, POLYNOMIAL, SIGMOID = range(3)

_BLOCK = 64
_TILE = 32  # events
_TILE_SUMS = _TILE * _BLOCK
_PAIRS_PER_TASK = 2**20
_FAINTEST = -60  # a smaller exponent adds nothing, and could lead to slow subnormal numbers


class Kernel(NamedTuple):
    """`exp(-Σ scales (x - y)²)`; or with `p = Σ scales x y + theta`, `p**order` or `tanh(p)`."""

    shape: int
    scales: Float32s
    theta: float = 0.0
    order: int = 1


class Expansion(NamedTuple):
    """A weighted sum of kernels on some vectors."""

    kernel: Kernel
    vectors: Float32s
    """Shape (blocks, variables, lanes)."""
    coefficients: Float64s
    """Shape (blocks, lanes), filled up with zeros."""

    @classmethod
    def of(cls, function: Kernel, vectors: Float32s, coefficients: Float64s) -> "Expansion":
        return cls(function, _in_blocks(vectors), _in_blocks(coefficients[:, None])[:, 0])

    def at(self, values: Float32s) -> Float64s:
        sums = np.empty(len(values))
        size = max(1, _PAIRS_PER_TASK // max(self.coefficients.size, _BLOCK))
        parallel_map(
            lambda rows: sums_at(self, values[rows].ravel(), sums[rows]), slices(len(values), size)
        )
        return sums


def kernel_matrix(function: Kernel, rows: Float32s, columns: Float32s) -> Float32s:
    blocks = _in_blocks(columns)
    matrix = np.empty((len(rows), len(blocks), _BLOCK), np.float32)
    _fill_matrix(function, blocks, rows, matrix)
    return np.ascontiguousarray(matrix.reshape(len(rows), len(blocks) * _BLOCK)[:, : len(columns)])


def slopes(function: Kernel, vectors: Float32s, coefficients: Float64s, at: Float32s) -> Float64s:
    """Return the gradient of a weighted sum of kernels at some events."""
    if function.shape == POLYNOMIAL:
        lower = kernel_matrix(function._replace(order=function.order - 1), at, vectors)
        return function.order * function.scales * (lower * coefficients @ vectors)
    matrix = kernel_matrix(function, at, vectors)
    if function.shape == SIGMOID:
        return function.scales * ((1 - np.square(matrix)) * coefficients @ vectors)
    terms = matrix * coefficients
    return 2 * function.scales * (terms @ vectors - terms.sum(axis=1)[:, None] * at)


def _in_blocks(rows: Array) -> Array:
    padded = np.zeros((len(rows) + -len(rows) % _BLOCK, rows.shape[1]), rows.dtype)
    padded[: len(rows)] = rows
    return padded.reshape(-1, _BLOCK, rows.shape[1]).transpose(0, 2, 1).copy()


@inner
def _fill_block(function: Kernel, vectors: Float32s, x: Float32s, out: Float32s) -> None:
    """Give the kernel between `x` and one block. Loops of fixed length stay in registers."""
    sums = stack_space(_BLOCK, np.float32)
    if function.shape == GAUSSIAN:
        for k in range(_BLOCK):
            sums[k] = 0
        for j in range(len(x)):
            value, scale = x[j], -function.scales[j]
            for k in range(_BLOCK):
                distance = vectors[j, k] - value
                sums[k] = multiply_add(distance * scale, distance, sums[k])
        for k in range(_BLOCK):
            out[k] = exp32(max(sums[k], float32(_FAINTEST)))
        return
    for k in range(_BLOCK):
        sums[k] = function.theta
    for j in range(len(x)):
        value = x[j] * function.scales[j]
        for k in range(_BLOCK):
            sums[k] = multiply_add(vectors[j, k], value, sums[k])
    if function.shape == SIGMOID:
        for k in range(_BLOCK):
            out[k] = float32(1) - float32(2) / (exp32(float32(2) * sums[k]) + float32(1))
        return
    for k in range(_BLOCK):
        out[k] = 1
    for _ in range(function.order):
        for k in range(_BLOCK):
            out[k] *= sums[k]


@kernel
def sums_at(expansion: Expansion, events: Float32s, out: Array) -> None:
    """Fill `out` for events that lie end to end. Several use a block while it is in the cache."""
    block, width = stack_array(_BLOCK, _BLOCK, np.float32), expansion.vectors.shape[1]
    totals = stack_array(_TILE_SUMS, _TILE_SUMS, np.float64)
    for first in range(0, len(out), _TILE):
        count = min(_TILE, len(out) - first)
        totals[: count * _BLOCK] = 0.0
        for b in range(len(expansion.vectors)):
            coefficients = expansion.coefficients[b]
            for i in range(count):
                x, own = events[(first + i) * width :][:width], totals[i * _BLOCK :]
                _fill_block(expansion.kernel, expansion.vectors[b], x, block)
                for k in range(_BLOCK):
                    own[k] = multiply_add(np.float64(block[k]), coefficients[k], own[k])
        for i in range(count):
            total = 0.0
            for part in totals[i * _BLOCK :][:_BLOCK]:
                total += part
            out[first + i] = total


@kernel
def _fill_matrix(function: Kernel, blocks: Float32s, rows: Float32s, out: Float32s) -> None:
    for i in range(len(rows)):
        for b in range(len(blocks)):
            _fill_block(function, blocks[b], rows[i], out[i, b])
