"""Quadratic forms of lower triangular matrices, for a block of events or one, rounded alike."""
# mypy: disable-error-code="untyped-decorator"

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva._arrays import Float64s, aligned_zeros
from pytmva._jit import inner, kernel
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.intrinsics import multiply_add, stack_space
from pytmva.numerics.llvm import (
    INDEX,
    accumulate,
    fused,
    inline,
    load,
    offset,
    row_of,
    spread,
    store,
    tile,
)

_ROWS, _STRIP = 6, 8  # a tile of rows and events that fits the registers
_BAND = 2 * _ROWS
_COLUMNS = 4  # whose products with a band fit them too
_TILE = _COLUMNS * _BAND


def in_bands(lower: Float64s) -> Float64s:
    """Turn matrices (count, rows, columns) into (count, bands, columns, rows of a band)."""
    bands = _zero_bands(*lower.shape[:2])
    for band, first in enumerate(range(0, lower.shape[1], _BAND)):
        rows = lower[:, first : first + _BAND]
        bands[:, band, :, : rows.shape[1]] = rows.swapaxes(1, 2)
    return bands


def inverse_in_bands(transposed: Float64s) -> Float64s:
    """Invert matrices, which are given as their transposes. numpy would not use their zeros."""
    bands = _zero_bands(*transposed.shape[:2])
    _invert(np.ascontiguousarray(transposed), bands)
    return bands


def _zero_bands(count: int, width: int) -> Float64s:
    return aligned_zeros((count, -(-width // _BAND), width, _BAND), np.float64)


@kernel
def _invert(transposed: Float64s, bands: Float64s) -> None:
    """Solve `inverse @ matrix = 1` for each band of the inverse, from its last column back."""
    width = transposed.shape[1]
    for k, columns in enumerate(transposed):
        for first in range(0, width, _BAND):
            band, stop = bands[k, first // _BAND], min(first + _BAND, width)
            far, near = stack_space(_TILE, np.float64), stack_space(_BAND, np.float64)
            for end in range(stop, 0, -_COLUMNS):
                start = max(end - _COLUMNS, 0)
                _band_products(band[end:], stop - end, columns[start, end:], width, far, _COLUMNS)
                for j in range(end - 1, start - 1, -1):
                    _band_products(band[j + 1 :], end - j - 1, columns[j, j + 1 :], 0, near, 1)
                    factor, own = 1 / columns[j, j], (j - start) * _BAND
                    for i in range(_BAND):
                        band[j, i] = ((first + i == j) - far[own + i] - near[i]) * factor


@inner
def quadratic_forms(bands: Float64s, squared: bool, x: Float64s, lanes: int, out: Float64s) -> None:
    """Give `x @ matrix @ x`, or the `squared` length of `matrix @ x`, for 1 or `BLOCK` lanes."""
    width = bands.shape[1]
    if lanes == 1:
        products, total = stack_space(_BAND, np.float64), 0.0
        for first in range(0, width, _BAND):
            stop = min(first + _BAND, width)
            _band_products(bands[first // _BAND], stop, x, 0, products, 1)
            for j in range(first, stop):
                product = products[j - first]
                total = multiply_add(product, product if squared else x[j], total)
        out[0] = total
        return
    out[:BLOCK] = 0
    for first in range(0, width, _ROWS):
        rows = bands[first // _BAND, 0, first % _BAND :]
        _add_rows(rows, first, min(first + _ROWS, width), squared, x, out)


@intrinsic(prefer_literal=True)
def _band_products(_: Any, band: Any, depth: Any, x: Any, step: Any, out: Any, count: Any) -> Any:
    """Multiply a band with `count` vectors, which lie `step` apart."""
    vector = ir.VectorType(ir.DoubleType(), 4)  # LLVM would take one of 12 apart at every step
    parts = range(0, _BAND, vector.count)

    def emit(builder: Any, band: Any, depth: Any, x: Any, step: Any, out: Any, _: Any) -> None:
        places = [(i, part) for i in range(count.literal_value) for part in parts]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in places]
        with cgutils.for_range(builder, depth) as loop:
            column = row_of(builder, band, _BAND, loop.index)
            for (i, part), total in zip(places, sums, strict=True):
                item = offset(builder, offset(builder, x, loop.index), builder.mul(step, INDEX(i)))
                factor = spread(builder, builder.load(item), vector.count)
                accumulate(builder, total, factor, load(builder, vector, column, part))
        for (i, part), total in zip(places, sums, strict=True):
            store(builder, builder.load(total), out, i * _BAND + part)

    return inline(types.void, (band, types.int64, x, types.int64, out, count), emit)


@intrinsic
def _add_rows(_: Any, rows: Any, first: Any, stop: Any, squared: Any, x: Any, out: Any) -> Any:
    """Add the terms of the rows from `first` up to `stop` to a block's totals."""
    vector = ir.VectorType(ir.DoubleType(), _STRIP)

    def emit(builder: Any, rows: Any, first: Any, stop: Any, *rest: Any) -> None:
        squared, x, out = rest
        with cgutils.for_range(builder, INDEX(BLOCK // _STRIP)) as strip:
            event = builder.mul(strip.index, INDEX(_STRIP))
            lanes = offset(builder, x, event), BLOCK
            products = tile(builder, [vector(None)] * _ROWS, stop, (rows, _BAND), lanes)
            for i, product in enumerate(products):
                row = builder.add(first, INDEX(i))
                with builder.if_then(builder.icmp_signed("<", row, stop)):
                    own = load(builder, vector, row_of(builder, *lanes, row))
                    other = builder.select(squared, product, own)
                    total = fused(builder, product, other, load(builder, vector, out, event))
                    store(builder, total, out, event)

    return inline(types.void, (rows, types.int64, types.int64, types.boolean, x, out), emit)
