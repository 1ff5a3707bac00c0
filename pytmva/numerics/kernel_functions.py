"""An SVM's kernel functions, between events and blocks of others that lie along vector lanes."""
# mypy: disable-error-code="untyped-decorator"

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import float32, types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva._arrays import Array, Float32s, Float64s, aligned_zeros
from pytmva._jit import allocating_kernel, inlined, inner
from pytmva._threads import parallel_map, slices
from pytmva.numerics.intrinsics import LANES
from pytmva.numerics.leaves import LEAF, leaf_decay
from pytmva.numerics.llvm import (
    INDEX,
    accumulate,
    floats,
    fused,
    inline,
    load,
    offset,
    row_of,
    spread,
    store,
    tile,
)
from pytmva.numerics.stack import stack_array
from pytmva.numerics.vector_math import exp32

GAUSSIAN, POLYNOMIAL, SIGMOID = range(3)

_BLOCK = LEAF
_ROWS = 6  # events whose sums fit the registers together
_GROUP = 16 * _ROWS  # events that use a block while it is in the cache
_GROUP_SUMS, _GROUP_TOTALS = _GROUP * _BLOCK, _GROUP * LANES
_PAIRS_PER_TASK = 2**20


class Kernel(NamedTuple):
    """`exp(-Σ scales (x - y)²)`; or with `p = Σ scales x y + theta`, `p**order` or `tanh(p)`."""

    shape: int
    scales: Float32s
    theta: float = 0.0
    order: int = 1


class Basis(NamedTuple):
    """Kernels on some vectors. Their scales are applied once to an event, not to each pair."""

    shape: int
    order: int
    constant: float
    """`theta`, or what is left of a Gaussian's scales."""
    axes: Float32s
    """Rows of origin and factor."""
    vectors: Float32s
    """Shape (blocks, variables, lanes)."""

    @classmethod
    def of(cls, function: Kernel, vectors: Float32s) -> "Basis":
        shape, scales, constant, order = function
        axes = np.stack([np.zeros_like(scales), scales])
        if shape == GAUSSIAN:
            # The largest scale gets a power of two as its factor, which costs no digits. Other
            # factors round, so an offset is taken off first. Neither step lets a vector grow.
            largest = float(scales.max())
            constant = largest / 4.0 ** min(math.frexp(largest)[1] // 2, 0) or 1.0
            axes[1] = np.sqrt(scales / np.float64(constant))
            if len(vectors) and (rounds := scales < largest).any():
                axes[0] = np.clip(0, vectors.min(axis=0), vectors.max(axis=0)) * rounds
            vectors = (vectors - axes[0]) * axes[1]
        return cls(shape, order, float(constant), axes, _in_blocks(vectors))


class Expansion(NamedTuple):
    """A weighted sum of kernels on some vectors."""

    basis: Basis
    coefficients: Float64s
    """Shape (blocks, lanes), filled up with zeros."""

    @classmethod
    def of(cls, function: Kernel, vectors: Float32s, coefficients: Float64s) -> "Expansion":
        return cls(Basis.of(function, vectors), _in_blocks(coefficients[:, None])[:, 0])

    def at(self, values: Float32s) -> Float64s:
        sums = np.empty(len(values))
        size = max(1, _PAIRS_PER_TASK // max(self.coefficients.size, _BLOCK))
        parallel_map(
            lambda rows: sums_at(self, values[rows].ravel(), sums[rows]), slices(len(values), size)
        )
        return sums


def kernel_matrix(function: Kernel, rows: Float32s, columns: Float32s) -> Float32s:
    matrix = np.empty((len(rows), len(columns)), np.float32)
    _fill_matrix(Basis.of(function, columns), rows.ravel(), matrix)
    return matrix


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
    blocks = aligned_zeros((len(padded) // _BLOCK, rows.shape[1], _BLOCK), rows.dtype.type)
    blocks[:] = padded.reshape(-1, _BLOCK, rows.shape[1]).transpose(0, 2, 1)
    return blocks


@allocating_kernel
def sums_at(expansion: Expansion, events: Float32s, out: Array) -> None:
    """Fill `out` for events that lie end to end."""
    basis, values = expansion.basis, stack_array(_GROUP_SUMS, _GROUP_SUMS, np.float32)
    totals = stack_array(_GROUP_TOTALS, _GROUP_TOTALS, np.float64)
    scaled = np.empty(min(_GROUP, len(out) + _ROWS) * basis.axes.shape[1], np.float32)
    for first in range(0, len(out), _GROUP):
        count = min(_GROUP, len(out) - first)
        _scale(basis.axes, events, first, count, scaled)
        totals[: count * LANES] = 0.0
        for b in range(len(basis.vectors)):
            _fill_block(basis, b, scaled, count, values)
            _add_weighted(values, expansion.coefficients, b, count, totals)
        for i in range(count):
            total = 0.0
            for k in range(LANES):
                total += totals[i * LANES + k]
            out[first + i] = total


@allocating_kernel
def _fill_matrix(basis: Basis, events: Float32s, out: Float32s) -> None:
    values = stack_array(_GROUP_SUMS, _GROUP_SUMS, np.float32)
    scaled = np.empty(_GROUP * basis.axes.shape[1], np.float32)
    for first in range(0, len(out), _GROUP):
        count = min(_GROUP, len(out) - first)
        _scale(basis.axes, events, first, count, scaled)
        for b in range(len(basis.vectors)):
            _fill_block(basis, b, scaled, count, values)
            for i in range(count):
                own, row = values[i * _BLOCK :], out[first + i, b * _BLOCK :]
                for k in range(min(_BLOCK, len(row))):
                    row[k] = own[k]


@inner
def _scale(axes: Float32s, events: Float32s, first: int, count: int, scaled: Float32s) -> None:
    """Lay out each `_ROWS` events with their values interleaved."""
    width = axes.shape[1]
    for i in range(count):
        x, own = events[(first + i) * width :], scaled[_start(i, width) :]
        for j in range(width):
            own[j * _ROWS] = (x[j] - axes[0, j]) * axes[1, j]


@inlined
def _start(event: int, width: int) -> int:
    return (event - event % _ROWS) * width + event % _ROWS


@inner
def _fill_block(basis: Basis, block: int, scaled: Float32s, count: int, out: Float32s) -> None:
    """Fill `out` with a row for each event: its kernels with one block of vectors."""
    vectors, gaussian = basis.vectors[block], basis.shape == GAUSSIAN
    width, constant, together = len(vectors), float32(basis.constant), count - count % _ROWS
    for i in range(0, together, _ROWS):
        x, rows = scaled[i * width :], out[i * _BLOCK :]
        _arguments(gaussian, constant, vectors, width, x, rows, _ROWS, LANES)
    for i in range(together, count):
        x, rows = scaled[_start(i, width) :], out[i * _BLOCK :]
        _arguments(gaussian, constant, vectors, width, x, rows, 1, _BLOCK)
    if gaussian:
        for i in range(count):
            leaf_decay(out[i * _BLOCK :], float32(0))
    elif basis.shape == SIGMOID:
        for k in range(count * _BLOCK):
            out[k] = float32(1) - float32(2) / (exp32(float32(2) * out[k]) + float32(1))
    else:
        bases = stack_array(_GROUP_SUMS, count * _BLOCK, np.float32)
        for k in range(len(bases)):
            bases[k], out[k] = out[k], 1
        for _ in range(basis.order):
            for k in range(len(bases)):
                out[k] *= bases[k]


@intrinsic(prefer_literal=True)
def _arguments(
    _: Any,
    gaussian: Any,
    constant: Any,
    vectors: Any,
    width: Any,
    x: Any,
    out: Any,
    rows: Any,
    lanes: Any,
) -> Any:
    """Fill `rows` rows of `out` with what the kernel is a function of, `lanes` at a time.

    Distances are not made from dot products, which would lose their digits for near neighbours.
    """
    height, vector = rows.literal_value, floats(lanes.literal_value)

    def add_square(builder: Any, total: Any, a: Any, b: Any) -> None:
        step = builder.fsub(a, b)
        accumulate(builder, total, step, step)

    def emit(
        builder: Any, gaussian: Any, constant: Any, vectors: Any, width: Any, *rest: Any
    ) -> None:
        x, out, *_ = rest

        def fill(first: Any, add: Any, finish: Any) -> None:
            strip = offset(builder, vectors, first)
            sums = tile(builder, [vector(None)] * height, width, (x, _ROWS), (strip, _BLOCK), add)
            for i, total in enumerate(sums):
                result = finish(total, spread(builder, constant, vector.count))
                store(builder, result, offset(builder, out, first), i * _BLOCK)

        ways = (add_square, builder.fmul), (accumulate, builder.fadd)
        with builder.if_else(gaussian) as branches:
            for branch, way in zip(branches, ways, strict=True):
                with branch, cgutils.for_range(builder, INDEX(_BLOCK // vector.count)) as loop:
                    fill(builder.mul(loop.index, INDEX(vector.count)), *way)

    kinds = types.boolean, types.float32, vectors, types.int64, x, out, rows, lanes
    return inline(types.void, kinds, emit)


@intrinsic
def _add_weighted(_: Any, values: Any, weights: Any, block: Any, count: Any, totals: Any) -> Any:
    """Add each of `count` rows of values, times a block's weights, to `LANES` float64 totals."""
    doubles = ir.VectorType(ir.DoubleType(), LANES)

    def emit(builder: Any, values: Any, weights: Any, block: Any, count: Any, totals: Any) -> None:
        weights = row_of(builder, weights, _BLOCK, block)
        with cgutils.for_range(builder, count) as loop:
            row = row_of(builder, values, _BLOCK, loop.index)
            place = row_of(builder, totals, LANES, loop.index)
            total = load(builder, doubles, place)
            for first in range(0, _BLOCK, LANES):
                wide = builder.fpext(load(builder, floats(LANES), row, first), doubles)
                total = fused(builder, wide, load(builder, doubles, weights, first), total)
            store(builder, total, place)

    return inline(types.void, (values, weights, types.int64, types.int64, totals), emit)
