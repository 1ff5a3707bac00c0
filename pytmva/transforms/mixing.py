"""Applying and undoing a `Mix`, with TMVA's arithmetic in type and in order."""
# mypy: disable-error-code="untyped-decorator"

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pytmva._arrays import LARGEST, Float32s, Float64s
from pytmva._jit import inner
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.llvm import inline, offset, row_of, store, tile
from pytmva.transforms.steps import MAX_MIXED, Mix

_EVENTS, _STRIP = 6, 8  # a tile of events and columns that fits the registers
_GROUP_VALUES, _GROUP_SUMS = _EVENTS * MAX_MIXED, _EVENTS * _STRIP


def mix_table(step: Mix) -> Float64s:
    """Return the columns, the centre, the inverse, and then the matrix in strips of columns."""
    width = len(step.columns)
    strips = np.pad(step.matrix, [(0, 0), (0, -width % _STRIP)]).reshape(width, -1, _STRIP)
    parts = [np.array(step.columns), step.centre, mix_inverse(step.matrix), strips.swapaxes(0, 1)]
    return np.concatenate(parts, axis=None)


def mix_inverse(matrix: Float64s) -> Float64s:
    """Invert with the rows brought to one size, as each is in the units of its own variable."""
    sizes = np.abs(matrix).max(axis=1).clip(1e-300)
    return np.linalg.pinv(matrix / sizes[:, None]) / sizes


@inner
def mix(table: Float64s, width: int, values: Float32s, n_inputs: int) -> None:
    """Work in place on events that lie end to end."""
    deviations, sums = stack_space(_GROUP_VALUES, np.float64), stack_space(_GROUP_SUMS, np.float64)
    for first in range(0, len(values), _EVENTS * n_inputs):
        x = values[first : first + _EVENTS * n_inputs]
        count = len(x) // n_inputs
        for j in range(width):
            column, centre = np.uint64(table[j]), table[width + j]
            for e in range(count):
                deviations[j * _EVENTS + e] = x[np.uint64(e * n_inputs) + column] - centre
        for start in range(0, width, _STRIP):
            strip = table[(2 + width + start) * width :]
            if count == _EVENTS:
                _mixed_strips(strip, width, deviations, 0, sums, _EVENTS)
            else:
                for e in range(count):
                    _mixed_strips(strip, width, deviations, e, sums, 1)
            for i in range(min(_STRIP, width - start)):
                column = np.uint64(table[start + i])
                for e in range(count):
                    total = sums[e * _STRIP + i]
                    x[np.uint64(e * n_inputs) + column] = capped(total, total)


@intrinsic(prefer_literal=True)
def _mixed_strips(_: Any, strip: Any, width: Any, x: Any, first: Any, sums: Any, count: Any) -> Any:
    """Give `count` events, from `first` on, their products with `_STRIP` columns of a matrix."""
    vector, height = ir.VectorType(ir.DoubleType(), _STRIP), count.literal_value

    def add(builder: Any, total: Any, a: Any, b: Any) -> None:  # TMVA rounds the product too
        builder.store(builder.fadd(builder.load(total), builder.fmul(a, b)), total)

    def emit(builder: Any, strip: Any, width: Any, x: Any, first: Any, sums: Any, _: Any) -> None:
        x, sums = (
            offset(builder, x, first),
            row_of(builder, sums, _STRIP, first),
        )
        totals = tile(builder, [vector(None)] * height, width, (x, _EVENTS), (strip, _STRIP), add)
        for e, total in enumerate(totals):
            store(builder, total, sums, e * _STRIP)

    return inline(types.void, (strip, types.int64, x, types.int64, sums, count), emit)


@inner
def unmix(table: Float64s, width: int, out: Float64s) -> None:
    sums = stack_space(MAX_MIXED, np.float64)
    inverse = table[2 * width :]
    for i in range(width):
        sums[i] = table[width + i]
        for j in range(width):
            sums[i] += out[int(table[j])] * inverse[j * width + i]
    for i in range(width):
        out[int(table[i])] = sums[i]


@inner
def capped(y: float, source: float) -> float:
    """Stop an overflow at the largest float32: a later step would turn infinity into NaN."""
    return math.copysign(LARGEST, y) if abs(y) > LARGEST and not math.isinf(source) else y
